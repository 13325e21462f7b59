"""`station repertoire`."""

from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.output import say
from capture_station.cli.tree import app
from capture_station.errors import InputError


@app.command()
def repertoire(
    out: Annotated[Path, typer.Option(help="The .repz file to write.")] = Path("station.repz"),
    config: Annotated[Path, typer.Option(help="The bench file.")] = Path("station.toml"),
    sequence: Annotated[
        Path | None, typer.Option(help="The vendor's .seq3 file, if the bench file names none.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write the bench's aperture codes as a repertoire for the modulator."""
    from capture_station.config.bench import load_bench
    from capture_station.daemon.repertoire import write_repertoire

    if out.suffix.lower() != ".repz":
        raise InputError(f"MetroCon opens only .repz files. Name {out} so.")
    if out.exists() and not force:
        raise InputError(f"{out} exists. Name another file, or add --force to replace it.")
    orders = write_repertoire(load_bench(config), out, sequence)
    for number, order in enumerate(orders):
        say(f"{number:3}  {order.name}: {len(order.codes)} codes")
    say(f"Wrote {out}. Load it into the board with MetroCon, then run `station check`.")
