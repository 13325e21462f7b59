"""The command that reconstructs light fields."""

from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.options import (
    Frames,
    OwnOptions,
    Scheduler,
    TransferCurve,
    Workers,
    frame_span,
    own_options,
)
from capture_station.cli.output import AsJson, progress_bar
from capture_station.cli.results import report_result
from capture_station.cli.tree import reconstruct
from station_reconstruction.lightfield.methods import METHODS


@reconstruct.command(
    "lightfield",
    epilog="Example: station reconstruct lightfield take --frames 0:100:5 --out result",
)
def reconstruct_lightfield(
    source: Annotated[Path, typer.Argument(help="A take, or a folder with frames.csv.")],
    out: Annotated[Path, typer.Option(help="A new folder, or a result to finish or add to.")],
    method: Annotated[
        str | None,
        typer.Option(
            help=f"{', '.join(METHODS.modules)}, or an installed one. The first is the default."
        ),
    ] = None,
    frames: Frames = ":",
    region: Annotated[
        tuple[int, int, int, int] | None,
        typer.Option(metavar="X Y W H", help="Only this part of the frames."),
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Store views uncompressed, in ten times the space.")
    ] = False,
    bayer: Annotated[
        str | None, typer.Option(metavar="RGGB", help="Plain frames are a mosaic of this pattern.")
    ] = None,
    black: Annotated[float | None, typer.Option(help="In the plain frames' counts.")] = None,
    white: Annotated[float | None, typer.Option(help="In the plain frames' counts.")] = None,
    exposure_share: Annotated[
        float | None, typer.Option(help="The plain frames' exposure over the frame period.")
    ] = None,
    transfer: TransferCurve = None,
    white_balance: Annotated[
        str | None,
        typer.Option(metavar="auto|none|R,B", help="By default auto for a take, and else none."),
    ] = None,
    window: Annotated[
        int | None, typer.Option(help="Dictionary method: always use this many frames.")
    ] = None,
    dictionary: Annotated[
        Path | None, typer.Option(help="Dictionary method: a file from `station train dictionary`.")
    ] = None,
    option: OwnOptions = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Compute every view of every frame. Run it again to resume."""
    from capture_station.processing import lightfield

    with progress_bar() as progress:
        result = lightfield.reconstruct(
            source,
            out,
            method=method,
            frames=frame_span(frames),
            region=region,
            exact=exact,
            bayer=bayer,
            black=black,
            white=white,
            exposure_share=exposure_share,
            transfer=transfer,
            white_balance=white_balance,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **{"window": window, "dictionary": dictionary} | own_options(option, METHODS, method),
        )
    report_result(result, as_json)
