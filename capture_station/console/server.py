"""Serving the page on loopback."""

import os
import secrets
import socket
import sys
import tempfile
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import APIRouter

from capture_station.console.app import make_app
from capture_station.errors import InputError

USUAL_PORT = 8470
"""Tried first, because the browser keeps drafts apart by port."""


def serve(
    routers: Sequence[APIRouter], port: int | None, browse: bool, announce: Callable[[str], None]
) -> None:
    """Tell `announce` the page's address, and answer until interrupted."""
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        make_app(routers, token),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    with _listen(port) as listener, tempfile.TemporaryDirectory() as private:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        announce(address)
        if browse and _has_screen():
            _open_browser(address, Path(private))
        uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(InputError):
            return _listen(USUAL_PORT)
    try:
        listener = socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on port {port}: {cause}. Name another --port.") from None
    # Connections inherit this. Without it a small picture can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _has_screen() -> bool:
    desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(desktop) and sys.stdout.isatty()


def _open_browser(address: str, private: Path) -> None:
    """By way of a file, since every user of the machine can read the browser's command line."""
    page = private / "station.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
    webbrowser.open(page.as_uri())
