"""Commands that export from a stack result. `photo` and `depth` serve light fields too."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.output import progress_bar, remark, say
from capture_station.cli.tree import export
from capture_station.errors import InputError

_STACK, _LIGHT_FIELD = "For a stack", "For a light field"

Result = Annotated[Path, typer.Argument(help="A folder that `station reconstruct` made.")]
Picture = Annotated[Path, typer.Option(help="A .png, .tif or .jpg file.")]
FNumber = Annotated[
    float | None, typer.Option(help="By default the widest aperture.", rich_help_panel=_STACK)
]
Area = Annotated[
    tuple[int, int, int, int] | None,
    typer.Option(metavar="X Y W H", help="Only this part, in pixels.", rich_help_panel=_STACK),
]
Shrink = Annotated[
    int | None, typer.Option(min=1, help="Divide both sides by 2, 4...", rich_help_panel=_STACK)
]
Bits = Annotated[
    int | None,
    typer.Option(
        help="8, 16, or 32 for a float TIFF. By default as the shots had.", rich_help_panel=_STACK
    ),
]
Linear = Annotated[
    bool | None,
    typer.Option("--linear/--srgb", help="Float TIFFs and light fields are linear by default."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.", rich_help_panel=_STACK),
]
Frame = Annotated[
    int | None, typer.Option(help="By default the result's first.", rich_help_panel=_LIGHT_FIELD)
]


class Format(str, Enum):
    png = "png"
    tif = "tif"
    jpg = "jpg"


@export.command("stack")
def export_stack(
    result: Result,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    f_number: FNumber = None,
    file_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.png,
    region: Area = None,
    shrink: Shrink = None,
    bits: Bits = None,
    linear: Linear = None,
    scheduler: Scheduler = None,
) -> None:
    """The photo at every focus step, as 000.png onwards."""
    from capture_station.processing import stack

    opened, form = stack.StackResult(result), stack.Form(region, shrink or 1, bits, linear)
    with progress_bar() as progress:
        encoding = stack.export_stack(
            opened, out, f_number, form, f".{file_format.value}", scheduler, progress
        )
    say(f"Wrote {opened.focus_steps} photos to {out}, in {encoding}.")


@export.command("photo")
def export_photo(
    result: Result,
    focus: Annotated[float, typer.Option(help="A focus step, or a disparity in px per view.")],
    out: Picture,
    f_number: FNumber = None,
    region: Area = None,
    shrink: Shrink = None,
    bits: Bits = None,
    linear: Linear = None,
    scheduler: Scheduler = None,
    frame: Frame = None,
    aperture: Annotated[
        float | None,
        typer.Option(help="Width in views. By default all of them.", rich_help_panel=_LIGHT_FIELD),
    ] = None,
    viewpoint: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="DOWN RIGHT", help="In views from the middle.", rich_help_panel=_LIGHT_FIELD
        ),
    ] = None,
) -> None:
    """One photo at any focus and aperture."""
    if _is_light_field(result):
        from capture_station.processing import lightfield

        _refuse("a light field", region=region, shrink=shrink, bits=bits, scheduler=scheduler)
        srgb = linear is False or out.suffix.lower() in (".jpg", ".jpeg")
        lightfield.export_photo(
            result, out, frame, focus, aperture, viewpoint or (0, 0), f_number, srgb
        )
        return say(f"Wrote {out}, in {'sRGB' if srgb else 'linear light'}.")

    from capture_station.processing import stack

    _refuse("a stack", frame=frame, aperture=aperture, viewpoint=viewpoint)
    opened, form = stack.StackResult(result), stack.Form(region, shrink or 1, bits, linear)
    with progress_bar() as progress:
        encoding = stack.export_photo(opened, out, focus, f_number, form, scheduler, progress)
    return say(f"Wrote {out}, in {encoding}.")


@export.command("sharp")
def export_sharp(
    result: Result,
    out: Picture,
    region: Area = None,
    shrink: Shrink = None,
    bits: Bits = None,
    linear: Linear = None,
) -> None:
    """A stack's all-in-focus picture."""
    from capture_station.processing import stack

    form = stack.Form(region, shrink or 1, bits, linear)
    say(f"Wrote {out}, in {stack.export_sharp(stack.StackResult(result), out, form)}.")


@export.command("depth")
def export_depth(
    result: Result,
    out: Annotated[Path, typer.Option(help="A .tif file, which will hold float32.")],
    confidence: Annotated[
        Path | None, typer.Option(help="Also write how far to trust it, from 0 to 1, here.")
    ] = None,
    metres: Annotated[
        bool, typer.Option("--metres", help="Needs a calibration.", rich_help_panel=_STACK)
    ] = False,
    region: Area = None,
    shrink: Shrink = None,
    frame: Frame = None,
) -> None:
    """Depth in focus steps or metres; for a light field, disparity in px per view."""
    if _is_light_field(result):
        from capture_station.processing import lightfield

        _refuse("a light field", metres=metres or None, region=region, shrink=shrink)
        lightfield.export_disparity(result, out, frame, confidence)
        return say(f"Wrote {out}, in px per view.")

    from capture_station.processing import stack

    _refuse("a stack", frame=frame)
    form = stack.Form(region, shrink or 1)
    stack.export_depth(stack.StackResult(result), out, metres, confidence, form)
    return say(f"Wrote {out}, in {'metres' if metres else 'focus steps'}.")


@export.command("cloud")
def export_cloud(
    result: Result,
    out: Annotated[Path, typer.Option(help="A new .ply file.")],
    least_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out points whose depth is less sure.")
    ] = 0.2,
    shrink: Shrink = None,
) -> None:
    """A calibrated stack as a coloured point cloud, in metres."""
    from capture_station.processing import stack

    points = stack.export_cloud(stack.StackResult(result), out, least_confidence, shrink or 1)
    say(f"Wrote {points:,} points to {out}.")
    if not points:
        remark("No depth is that sure. Try a lower --least-confidence.")


def _is_light_field(result: Path) -> bool:
    from capture_station.storage.result import read_manifest

    return read_manifest(result).kind == "lightfield"


def _refuse(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} does not apply to {kind} result. Leave it out.")
