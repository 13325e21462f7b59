"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from capture_station.client import Client

BENCH_FILE = Path("station.toml")
Config = Annotated[Path, typer.Option("--config", metavar="FILE", help="The bench file.")]
Remote = Annotated[
    Path | None,
    typer.Option(metavar="KEY", help="Reach another machine's daemon with this key file."),
]


def client_for(config: Path, remote: Path | None, *, start: bool = False) -> "Client":
    """`start` allows a private daemon where none runs."""
    from capture_station.client import connect, connect_remote

    return connect_remote(remote) if remote else connect(config, start=start)
