"""Commands that reconstruct light fields and export from them."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.output import AsJson, progress_bar, say, say_json
from capture_station.cli.tree import export, reconstruct
from capture_station.errors import InputError
from station_reconstruction.lightfield.methods import DEFAULT_METHOD, METHODS

Result = Annotated[Path, typer.Argument(help="A light-field result.")]


class Move(str, Enum):
    view = "view"
    focus = "focus"
    orbit = "orbit"


@reconstruct.command("lightfield")
def reconstruct_lightfield(
    source: Annotated[Path, typer.Argument(help="A take, or a folder with frames.csv.")],
    out: Annotated[Path, typer.Option(help="A new folder, or a result to finish or add to.")],
    method: Annotated[str, typer.Option(help=f"One of: {', '.join(METHODS)}.")] = DEFAULT_METHOD,
    frames: Annotated[
        str, typer.Option(metavar="A:B", help="From A up to but not including B, counting from 0.")
    ] = ":",
    window: Annotated[
        int | None, typer.Option(help="Dictionary method: always use this many frames.")
    ] = None,
    dictionary: Annotated[
        Path | None, typer.Option(help="Dictionary method: a file from `station train dictionary`.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compute every view of every frame. Run it again to resume."""
    from capture_station.processing import lightfield
    from capture_station.storage.result import PREVIEW

    with progress_bar() as progress:
        result = lightfield.reconstruct(
            source,
            out,
            method=method,
            frames=_span(frames),
            window=window,
            dictionary=dictionary,
            scheduler=scheduler,
            progress=progress,
        )
    count, (rows, columns) = len(result.numbers), result.grid
    near, far = result.disparity_range
    if as_json:
        report = {"result": out, "method": method, "frames": count, "grid": result.grid}
        say_json(report | {"disparity_range": [near, far]})
    else:
        say(f"{out} holds {rows}x{columns} views of {count} frame{'s' * (count != 1)}.")
        say(f"Focus runs from {near:+.2f} (near) to {far:+.2f} px per view. See {out / PREVIEW}.")


def _span(text: str) -> slice:
    try:
        first, stop = (int(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise InputError(
            f"--frames is {text!r}. Write A:B, such as 10:20; for frame 10 alone, 10:11."
        ) from None
    return slice(first, stop)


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
