"""Training a dictionary on rendered light fields."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture_station.config.codes import DEFAULT_CODES, DEFAULT_GRID
from capture_station.config.tables import read_code_table
from capture_station.errors import InputError
from capture_station.processing.lightfield.dictionaries import save_dictionary
from capture_station.storage.files import replacing
from station_reconstruction.common import Progress, silent
from station_reconstruction.lightfield.design import random_codes
from station_reconstruction.lightfield.dictionary import Dictionary, ksvd, windows
from station_reconstruction.lightfield.film import normalised
from station_targets.scenes import MovingScene, make_scene

MOST_ATOMS, MOST_PATCHES = 10_000, 500_000
_PATCHES_PER_SCENE = 500
_MOST_SCENES = 400
_SCENE_SIZE = (160, 128)
_WIDEST_DISPARITY = 1.8
"""In px per view. Beyond this, the outer views of a patch show different things."""
_FIRST_HELD_OUT_SEED = 1_000_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DictionaryTraining:
    atoms: int
    patches: int
    rounds: int
    grid: tuple[int, int]
    seed: int = 0

    def __post_init__(self) -> None:
        if not 16 <= self.atoms <= MOST_ATOMS:
            raise InputError(f"--atoms is {self.atoms}. Give 16 to {MOST_ATOMS:,}.")
        most_patches = MOST_PATCHES * 25 // max(self.grid[0] * self.grid[1], 25)
        if not self.atoms <= self.patches <= most_patches:
            raise InputError(
                f"--patches is {self.patches}. Give at least one for each of the {self.atoms} "
                f"atoms, and at most {most_patches:,} on this grid."
            )

    @property
    def command(self) -> str:
        return (
            f"station train dictionary --atoms {self.atoms} --patches {self.patches} "
            f"--rounds {self.rounds} --grid {self.grid[0]}x{self.grid[1]} --seed {self.seed}"
        )


def train_dictionary(
    training: DictionaryTraining,
    out: Path,
    codes: np.ndarray | None = None,
    progress: Progress = silent,
) -> tuple[Dictionary, float]:
    """Write a dictionary, and give it with the share of the patches' energy that it leaves out.

    The windows are learned for `codes`, 0/1 as (code, row, column): by default the shipped ones, or
    random ones on another grid. A checkpoint beside `out` lets the same call carry on later.
    """
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    resumed = _read_checkpoint(checkpoint, training)
    out.parent.mkdir(parents=True, exist_ok=True)
    patches = rendered_patches(training.grid, training.patches, training.seed, progress)
    random = np.random.default_rng(training.seed)
    atoms, done, unexplained = resumed or (ksvd.first_atoms(patches, training.atoms, random), 0, 1)
    while done < training.rounds:
        progress("K-SVD", done, training.rounds)
        (atoms, unexplained), done = ksvd.improve(atoms, patches), done + 1
        with replacing(checkpoint, durable=True) as unfinished, unfinished.open("wb") as file:
            np.savez(file, command=training.command, atoms=atoms, done=done, left=unexplained)
    progress("K-SVD", done, training.rounds)
    atoms = atoms.reshape(-1, *training.grid, ksvd.PATCH_PX, ksvd.PATCH_PX)
    codes = _usual_codes(training.grid) if codes is None else codes
    scenes = held_out_light_fields(training.grid, 3 + training.atoms // 256)
    quality = windows.quality_table(atoms, normalised(codes), scenes, progress=progress)
    dictionary = Dictionary(atoms, np.array(windows.SPEEDS), windows.best_windows(quality))
    save_dictionary(out, dictionary, training.command)
    checkpoint.unlink(missing_ok=True)
    return dictionary, unexplained


def rendered_patches(
    grid: tuple[int, int], count: int, seed: int, progress: Progress = silent
) -> np.ndarray:
    """float32 (patch, value), each of mean 0 and length 1."""
    random = np.random.default_rng(seed)
    patches = np.empty((count, grid[0] * grid[1] * ksvd.PATCH_PX**2), np.float32)
    shares = np.array_split(patches, min(-(-count // _PATCHES_PER_SCENE), _MOST_SCENES))
    for done, share in enumerate(shares, 1):
        views = rendered_light_field(grid, int(random.integers(_FIRST_HELD_OUT_SEED)))
        share[:] = ksvd.sample_patches(views, len(share), random)
        progress("Rendering", done, len(shares))
    return patches


def held_out_light_fields(grid: tuple[int, int], count: int) -> list[np.ndarray]:
    """Light fields that no training has seen."""
    return [rendered_light_field(grid, _FIRST_HELD_OUT_SEED + n) for n in range(count)]


def rendered_light_field(grid: tuple[int, int], seed: int) -> np.ndarray:
    """float32 (row, column, y, x, RGB) of a scene with a range of disparity of its own."""
    near, far = np.sort(np.random.default_rng(seed).uniform(-1, 1, 2)) * _WIDEST_DISPARITY
    return MovingScene(make_scene(seed, _SCENE_SIZE), grid, (near, far)).views()


def _usual_codes(grid: tuple[int, int]) -> np.ndarray:
    if grid == DEFAULT_GRID:
        return read_code_table(DEFAULT_CODES)
    cells = grid[0] * grid[1]
    return random_codes(grid, np.full(max(cells, 25), cells // 2), np.random.default_rng(0))


def _read_checkpoint(
    path: Path, training: DictionaryTraining
) -> tuple[np.ndarray, int, float] | None:
    if not path.exists():
        return None
    with np.load(path) as stored:
        if stored["command"] != training.command:
            raise InputError(
                f"{path} belongs to `{stored['command']}`. Run that to finish it, or delete it."
            )
        log.warning("Carrying on after round %d.", stored["done"])
        return stored["atoms"], int(stored["done"]), float(stored["left"])
