"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from capture_station.errors import InputError

if TYPE_CHECKING:
    from capture_station.client import Client
    from station_reconstruction.registry import Registry

BENCH_FILE = Path("station.toml")
Config = Annotated[Path, typer.Option("--config", metavar="FILE", help="The bench file.")]
Remote = Annotated[
    Path | None,
    typer.Option(metavar="KEY", help="Reach another machine's daemon with this key file."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Use at most this many cores. By default, all.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
]
OwnOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="An option that the method declares."),
]
TransferCurve = Annotated[
    str | None,
    typer.Option(
        help="The curve of files that declare none: srgb, linear, bt709 or a gamma. "
        "For a light field it also overrules a declared one."
    ),
]
Frames = Annotated[
    str,
    typer.Option(metavar="A:B[:STRIDE]", help="From A up to but not including B, counting from 0."),
]


def own_options(
    words: list[str] | None, methods: "Registry[Any] | None" = None, method: str | None = None
) -> dict[str, Any]:
    """Given `methods`, they are checked here, lest one pass for an option of the command."""
    from capture_station.processing.method_options import MethodOptions

    options = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        if not equals:
            raise InputError(f"--option is {word!r}. Write NAME=VALUE, such as window=9.")
        options[name.strip().replace("-", "_")] = value
    if options and methods:
        MethodOptions(methods, method, options)
    return options


def frame_span(text: str) -> slice:
    try:
        first, stop, *stride = (int(end) if end.strip() else None for end in text.split(":", 2))
    except ValueError:
        raise InputError(
            f"--frames is {text!r}. Write A:B, such as 10:20; for frame 10 alone, 10:11; "
            "for every fifth, ::5."
        ) from None
    return slice(first, stop, *stride)


def bench_file_of(made_on: str) -> Path:
    """The one that a take names, if it is still there, or else the usual one."""
    return Path(made_on) if Path(made_on).is_file() else BENCH_FILE


def client_for(config: Path, remote: Path | None, *, start: bool = False) -> "Client":
    """`start` allows a private daemon where none runs."""
    from capture_station.client import connect, connect_remote

    return connect_remote(remote) if remote else connect(config, start=start)
