"""The web application: the page, its files, and errors as the page expects them."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from capture_station.console.guard import Guard
from capture_station.console.wording import for_page
from capture_station.errors import InputError, StationError, explain
from station_reconstruction.errors import ReconstructionError

STATIC = Path(__file__).with_name("static")
_NO_TELEMETRY: Any = dict.fromkeys(("auto_configure", "tracing", "metrics", "logs"), False)
"""FastAPI would export traces to wherever another program's environment variables say."""
_HTTP_STATUS = {"bad_input": 400, "denied": 403, "no_daemon": 503}

# Windows' registry may call them plain text, which browsers refuse to run.
mimetypes.add_type("text/javascript", ".js")


def make_app(routers: Sequence[APIRouter], token: str) -> ASGIApp:
    app = FastAPI(openapi_url=None, telemetry=_NO_TELEMETRY)
    page = (STATIC / "index.html").read_text(encoding="utf-8").replace("TOKEN", token)
    app.add_api_route("/", lambda: HTMLResponse(page))
    app.mount(f"/{token}/static", StaticFiles(directory=STATIC))
    for router in routers:
        app.include_router(router, prefix=f"/{token}")
    for kind in (StationError, ReconstructionError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _as_response)
    return Guard(app, token)


def _as_response(_: Request, cause: Exception) -> JSONResponse:
    if isinstance(cause, RequestValidationError):
        problem = cause.errors()[0]
        cause = InputError(f"{problem['loc'][-1]}: {problem['msg']}.")
    error = explain(cause)
    assert error
    status = _HTTP_STATUS.get(error.code, 409)
    return JSONResponse({"code": error.code, "message": for_page(str(error))}, status)
