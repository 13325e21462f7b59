"""The command that scores methods."""

from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.options import OwnOptions, own_options
from capture_station.cli.output import AsJson, progress_bar, remark, say, say_json
from capture_station.cli.tree import app

_STACK, _LIGHT_FIELD = "For a stack", "For a light field"


@app.command(epilog="Example: station evaluate full-1 --count 16 --method defocus --method spline")
def evaluate(
    source: Annotated[
        Path, typer.Argument(help="A fully captured stack, or a folder of a light field's views.")
    ],
    method: Annotated[
        list[str] | None, typer.Option(help="Once for each method. By default the default one.")
    ] = None,
    count: Annotated[
        int | None, typer.Option(help="How many shots or frames each is given. Frames: one cycle.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A new or empty folder. By default SOURCE-METHOD-COUNT, here."),
    ] = None,
    prior: Annotated[
        Path | None, typer.Option(help="A file from `station train prior`.", rich_help_panel=_STACK)
    ] = None,
    no_align: Annotated[
        bool,
        typer.Option("--no-align", help="The shots are aligned already.", rich_help_panel=_STACK),
    ] = False,
    codes: Annotated[
        Path | None,
        typer.Option(
            help="A table of codes. By default the shipped.", rich_help_panel=_LIGHT_FIELD
        ),
    ] = None,
    noise: Annotated[
        float | None,
        typer.Option(help="RMS, where white is 1. By default 0.002.", rich_help_panel=_LIGHT_FIELD),
    ] = None,
    pan: Annotated[
        float | None,
        typer.Option(help="Move the scene by this many px a frame.", rich_help_panel=_LIGHT_FIELD),
    ] = None,
    option: OwnOptions = None,
    as_json: AsJson = False,
) -> None:
    """Score methods on shots that they were not given, or on a light field's true views."""
    from capture_station.processing import evaluation

    listed = [name.strip() for names in method or () for name in names.split(",")]
    names = evaluation.method_names(source, listed)
    out = out or Path("-".join([source.resolve().name, *names, *[str(count)] * bool(count)]))
    options = {"prior": prior, "codes": codes, "noise": noise, "pan": pan, **own_options(option)}
    with progress_bar() as progress:
        report = evaluation.evaluate(
            source,
            out,
            methods=names,
            count=count,
            progress=progress,
            align=False if no_align else None,
            **options,
        )
    for note in report.notes:
        remark(f"note: {note}")
    if as_json:
        return say_json(report.summary())
    return say(f"{report}\nEach PSNR is of {report.scores[0].scored} pictures. See {out}.")
