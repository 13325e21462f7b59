"""Choosing shots, and the table that lists them."""

from collections.abc import Sequence
from pathlib import Path

from capture_station.config.plan.stack import MAX_CHOSEN_SHOTS
from capture_station.config.tables import format_table
from capture_station.errors import InputError
from capture_station.processing.destination import require_new
from capture_station.processing.stack.priors import learned_for, read_prior
from capture_station.storage.files import write_durably
from station_reconstruction.common import Progress, silent
from station_reconstruction.stack.burst import REFERENCE_F_NUMBERS, REFERENCE_FOCUS_STEPS, Setting
from station_reconstruction.stack.methods import DEFAULT_METHOD, choose_shots

LARGEST_GRID = 4000


def best_shots(
    count: int,
    method: str | None = None,
    prior: Path | None = None,
    focus_steps: int | None = None,
    f_numbers: Sequence[float] | None = None,
    progress: Progress = silent,
) -> list[Setting]:
    """What is not said of the grid comes from the prior, or else from the reference bench."""
    trained = read_prior(prior) if prior else None
    focus_steps = focus_steps or (len(trained["focus"]) if trained else REFERENCE_FOCUS_STEPS)
    f_numbers = f_numbers or (trained["f_numbers"].tolist() if trained else REFERENCE_F_NUMBERS)
    if count > MAX_CHOSEN_SHOTS or focus_steps * len(f_numbers) > LARGEST_GRID:
        raise InputError(
            f"{count} shots among {focus_steps * len(f_numbers)} settings is beyond the limit of "
            f"{MAX_CHOSEN_SHOTS} among {LARGEST_GRID}. Ask for fewer."
        )
    method = method or DEFAULT_METHOD
    learned = learned_for(method, focus_steps, f_numbers, prior, progress)
    return choose_shots(count, focus_steps, f_numbers, method, learned)


def shot_table(shots: Sequence[Setting]) -> str:
    return format_table(Setting._fields, [[f"{value:g}" for value in shot] for shot in shots])


def write_shots(path: Path, shots: Sequence[Setting]) -> None:
    """Only an earlier choice is replaced: a folder's shots.csv, which names its files, is not."""
    if not (path.is_file() and path.read_bytes().startswith(shot_table([]).encode())):
        require_new(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, shot_table(shots).encode())
