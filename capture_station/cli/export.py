"""The `export` commands, one for each line of `FORMATS`, with the options that it lists."""

from enum import Enum
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from capture_station.cli.options import frame_span
from capture_station.cli.output import progress_bar, remark, say
from capture_station.cli.tree import export as commands
from capture_station.processing.export import export
from capture_station.processing.export.formats import FORMATS, Format, SourceKind, flag


class FileFormat(str, Enum):
    png = "png"
    tif = "tif"
    jpg = "jpg"


class _Option(NamedTuple):
    kind: Any
    help: str
    settings: dict[str, Any] = {}  # noqa: RUF012


_OPTIONS = {
    "focus": _Option(float, "A focus step, or a disparity in px per view; where a pull starts."),
    "focus_to": _Option(float, "Where a pull of focus ends."),
    "f_number": _Option(float, "By default the widest aperture; in an OME-TIFF, each whole stop."),
    "f_number_to": _Option(float, "Where a pull of the aperture ends. By default the narrowest."),
    "aperture": _Option(float, "Width in views; 1 is a pinhole."),
    "aperture_to": _Option(float, "Where a pull of the aperture ends. By default all views."),
    "viewpoint": _Option(
        tuple[float, float], "In views from the middle.", {"metavar": "DOWN RIGHT"}
    ),
    "frame": _Option(int, "One frame. By default pictures show the first, and clips play all."),
    "frames": _Option(str, "Every Sth from A up to but not including B.", {"metavar": "A:B[:S]"}),
    "move": _Option(
        str,
        "For a light field: view (the default), focus, aperture, orbit, follow or depth. "
        "For a stack: focus (the default) or aperture.",
        {"metavar": "MOVE", "parser": lambda name: name.lower()},
    ),
    "follow": _Option(
        tuple[float, float], "Keep in focus what lies here in the first frame.", {"metavar": "X Y"}
    ),
    "tiles": _Option(tuple[int, int], "By default 8 6.", {"metavar": "COLUMNS ROWS"}),
    "confidence": _Option(Path, "Also write how far to trust the depth, from 0 to 1, here."),
    "metres": _Option(bool, "Distances. It needs a calibration."),
    "least_confidence": _Option(
        float, "Leave out points whose depth is less sure. By default 0.2.", {"min": 0, "max": 1}
    ),
    "format": _Option(
        FileFormat, "Of a folder's files. By default png.", {"case_sensitive": False}
    ),
    "region": _Option(tuple[int, int, int, int], "Only this part, in px.", {"metavar": "X Y W H"}),
    "shrink": _Option(int, "Divide both sides by 2, 4...", {"min": 1}),
    "bits": _Option(int, "8, 16, or 32 for a float TIFF. By default what suits the source."),
    "linear": _Option(
        bool,
        "By default floats and light fields are linear, and the rest keeps the shots' colours.",
    ),
    "scheduler": _Option(str, "Compute on this Dask cluster.", {"metavar": "ADDRESS"}),
    "method": _Option(str, "The light-field method that reconstructs it."),
    "workers": _Option(int, "Use at most this many cores.", {"min": 1}),
}
_PANELS: dict[SourceKind, str] = {
    "stack": "For a stack",
    "lightfield": "For a light field",
    "take": "For a take",
}


def _add_command(what: str, entry: Format) -> None:
    def run(source: Path, out: Path, **options: Any) -> None:
        if options.get("frames"):
            options["frames"] = frame_span(options["frames"])
        if options.get("format"):
            options["format"] = options["format"].value
        with progress_bar() as progress:
            done = export(what, source, out, progress=progress, **options)
        for note in done.notes:
            remark(f"note: {note}")
        say(f"Wrote {done.path}: {done.contents}.")

    run.__signature__ = Signature(_parameters(entry))  # type: ignore[attr-defined]
    run.__annotations__ = {}
    example = f"Example: station export {what} {entry.example}"
    commands.command(what, help=entry.summary, epilog=example)(run)


def _parameters(entry: Format) -> list[Parameter]:
    served = {kind: names for kind in _PANELS if (names := entry.options(kind)) is not None}
    sources = ["a result"] * (set(served) != {"take"}) + ["a take"] * ("take" in served)
    about = f"The folder of {' or '.join(sources)}."
    named = "|".join(source[2:].upper() for source in sources)
    source = Annotated[Path, typer.Argument(metavar=named, help=about)]
    out = Annotated[Path, typer.Option(help=entry.out)]
    parameters = [
        Parameter("source", Parameter.KEYWORD_ONLY, annotation=source),
        Parameter("out", Parameter.KEYWORD_ONLY, annotation=out),
    ]
    for name, (kind, text, settings) in _OPTIONS.items():
        if takers := [each for each, names in served.items() if name in names]:
            panel = None if len(takers) == len(served) else _PANELS[takers[0]]
            flags = "--linear/--srgb" if name == "linear" else flag(name)
            option = typer.Option(flags, help=text, rich_help_panel=panel, **settings)
            default = Parameter.empty if name in entry.required.split() else None
            annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
            parameters.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            )
    return parameters


for _what, _entry in FORMATS.items():
    _add_command(_what, _entry)
