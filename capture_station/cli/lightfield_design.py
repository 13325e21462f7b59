"""Commands that prepare for light fields: choosing codes and training a dictionary."""

import random
import re
from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.output import AsJson, progress_bar, say, say_json
from capture_station.cli.tree import design, train
from capture_station.errors import InputError
from station_reconstruction.lightfield.methods import DEFAULT_METHOD

Grid = Annotated[str, typer.Option(metavar="ROWSxCOLUMNS", help="The aperture's cells.")]


@design.command("codes", epilog="Example: station design codes --grid 4x6 --out codes.csv")
def design_codes(
    out: Annotated[Path, typer.Option(help="A new CSV file, with a code on each line.")],
    method: Annotated[
        str,
        typer.Option(help="For dictionary, the least coherence; else the least expected error."),
    ] = DEFAULT_METHOD,
    grid: Grid = "5x5",
    count: Annotated[
        int | None, typer.Option(min=2, max=300, help="Codes in a cycle; by default one a cell.")
    ] = None,
    candidates: Annotated[
        int | None,
        typer.Option(min=1, help="Sets to try: 1,000,000 for dictionary, else 20,000."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="To make the same set again.")] = None,
    draw: Annotated[Path | None, typer.Option(help="Also draw the codes in this picture.")] = None,
    as_json: AsJson = False,
) -> None:
    """Choose aperture codes that are invertible and whose phase shows in the brightness."""
    from capture_station.config.tables import format_code_table
    from capture_station.images.write import most_bits, write_picture
    from capture_station.processing.destination import exporting, require_new, require_replaceable
    from capture_station.processing.lightfield import codes as designs
    from capture_station.storage.files import write_durably

    require_new(out)
    if draw:
        most_bits(draw)
        require_replaceable(draw, "design codes")
    seed = random.randrange(1_000_000) if seed is None else seed
    with progress_bar() as progress:
        codes = designs.design_codes(_grid(grid), method, count, candidates, seed, progress)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_durably(out, format_code_table(codes).encode())
    if draw:
        with exporting(draw, "design codes") as path:
            write_picture(path, designs.draw_codes(codes), "srgb", provenance={"method": method})
    report = designs.describe_codes(codes) | {"seed": seed}
    if as_json:
        return say_json(report)
    summary = (
        "{codes} codes with {fewest_open} to {most_open} cells open, from seed {seed}.\n"
        "Expected error {expected_error_db:.1f} dB, condition number {condition:.0f}, signature "
        "strength {signature_strength:.3f}, viewpoint step {viewpoint_step_cells:.2f} cells."
    )
    return say(f"Wrote {out}: {summary.format(**report)}")


@train.command("dictionary", epilog="Example: station train dictionary --out atoms.npz")
def train_dictionary(
    out: Annotated[Path, typer.Option(help="A new .npz file.")],
    atoms: Annotated[int, typer.Option(help="Up to 10,000.")] = 2048,
    patches: Annotated[int, typer.Option(help="Up to 500,000.")] = 60_000,
    rounds: Annotated[int, typer.Option(min=1, max=1000, help="Of K-SVD.")] = 8,
    grid: Grid = "5x5",
    codes: Annotated[
        Path | None, typer.Option(help="Learn the windows for these codes, not the default ones.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: AsJson = False,
) -> None:
    """Learn atoms and window lengths from rendered light fields. Run it again to resume."""
    from capture_station.config.tables import read_code_table
    from capture_station.processing.destination import require_new
    from capture_station.processing.lightfield import training

    require_new(out)
    sizes = training.DictionaryTraining(atoms, patches, rounds, _grid(grid), seed)
    table = read_code_table(codes, sizes.grid) if codes else None
    with progress_bar() as progress:
        dictionary, unexplained = training.train_dictionary(sizes, out, table, progress)
    windows = dict(zip(dictionary.speeds.tolist(), dictionary.windows.tolist(), strict=True))
    if as_json:
        return say_json({"atoms": atoms, "unexplained": unexplained, "windows": windows})
    say(f"Wrote {atoms} atoms to {out}. They leave {unexplained:.1%} of the patches' energy.")
    steps = ", ".join(f"{frames} at {speed:g}" for speed, frames in windows.items())
    return say(f"Frames to use, by px per frame: {steps}.")


def _grid(text: str) -> tuple[int, int]:
    from capture_station.config.tables import MAX_GRID_SIDE

    if sides := re.fullmatch(r"\s*(\d{1,3})\s*[x\u00d7]\s*(\d{1,3})\s*", text.lower()):
        rows, columns = int(sides[1]), int(sides[2])
        if rows * columns >= 3 and max(rows, columns) <= MAX_GRID_SIDE:
            return rows, columns
    raise InputError(
        f"--grid is {text!r}. Write rows and columns as in 5x5: each at most {MAX_GRID_SIDE}, "
        "and at least 3 cells in all."
    )
