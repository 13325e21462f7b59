"""`console` and `view`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from capture_station.cli.options import BENCH_FILE, Config
from capture_station.cli.output import remark, say
from capture_station.cli.tree import app

if TYPE_CHECKING:
    from fastapi import APIRouter

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="By default 8470, or else any that is free.")
]
Browser = Annotated[bool, typer.Option(help="Open the page, if run in a terminal on a desktop.")]


@app.command(epilog="Example: station console --config station.toml")
def console(config: Config = BENCH_FILE, port: Port = None, browser: Browser = True) -> None:
    """Work the bench from a web page: live view, capture, calibration, takes and results."""
    from capture_station.console import whole_bench

    with whole_bench.routers(config) as routers:
        _serve(routers, port, browser)


@app.command(epilog="Example: station view data/flowers-result")
def view(
    result: Annotated[Path, typer.Argument(help="A folder that `station reconstruct` wrote.")],
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Refocus a result in a web page. It needs no bench."""
    from capture_station.console import one_result

    _serve(one_result.routers(result), port, browser)


def _serve(routers: "list[APIRouter]", port: int | None, browser: bool) -> None:
    from capture_station.console.server import serve

    def announce(address: str) -> None:
        say(address)
        remark("Open that address in a browser on this machine. Ctrl-C stops serving it.")

    with suppress(KeyboardInterrupt):
        serve(routers, port, browser, announce)
