"""Commands that reconstruct light fields and export from them."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.options import (
    Frames,
    OwnOptions,
    Scheduler,
    Workers,
    frame_span,
    own_options,
)
from capture_station.cli.output import AsJson, progress_bar, say
from capture_station.cli.results import report_result
from capture_station.cli.tree import export, reconstruct
from station_reconstruction.lightfield.methods import METHODS

Result = Annotated[Path, typer.Argument(help="A light-field result.")]


class Move(str, Enum):
    view = "view"
    focus = "focus"
    orbit = "orbit"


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
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **{"window": window, "dictionary": dictionary} | own_options(option),
        )
    report_result(result, as_json)


@export.command("views")
def export_views(
    result: Result,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    frame: Annotated[int | None, typer.Option(help="By default the result's first.")] = None,
    srgb: Annotated[bool, typer.Option("--srgb", help="sRGB instead of linear light.")] = False,
) -> None:
    """All views of one light-field frame, as 16-bit view_RR_CC.png."""
    from capture_station.processing import lightfield

    lightfield.export_views(result, out, frame, srgb)
    say(f"Wrote the views to {out}, in {'sRGB' if srgb else 'linear light'}.")


@export.command("video")
def export_video(
    result: Result,
    out: Annotated[Path, typer.Option(help="A new .mp4 file.")],
    move: Annotated[
        Move,
        typer.Option(case_sensitive=False, help="One view, a focus pull or an orbit."),
    ] = Move.view,
    frame: Annotated[int | None, typer.Option(help="Hold this frame instead of playing.")] = None,
    focus: Annotated[
        float | None, typer.Option(help="Disparity in px per view; where a pull starts.")
    ] = None,
    focus_to: Annotated[float | None, typer.Option(help="Where a pull ends.")] = None,
    aperture: Annotated[
        float | None, typer.Option(help="Width in views. By default 1, and all in a pull.")
    ] = None,
    viewpoint: Annotated[
        tuple[float, float], typer.Option(metavar="DOWN RIGHT", help="In views from the middle.")
    ] = (0, 0),
) -> None:
    """A light field as an MP4 clip that browsers play."""
    from capture_station.processing import lightfield

    with progress_bar() as progress:
        lightfield.export_video(
            result,
            out,
            move.value,
            frame=frame,
            focus=focus,
            focus_to=focus_to,
            aperture=aperture,
            viewpoint=viewpoint,
            progress=progress,
        )
    say(f"Wrote {out}.")
