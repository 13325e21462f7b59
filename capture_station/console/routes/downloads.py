"""Exports that the viewers hand to the browser. A folder goes as a ZIP file."""

import shutil
import tempfile
from pathlib import Path
from typing import Literal

from fastapi import Request
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from capture_station.console.routes.replies import while_wanted
from capture_station.processing.export import export
from capture_station.processing.result import Result


class ExportRequest(BaseModel, extra="forbid"):
    """An export's name and options. None of them names a file or a host."""

    result: str
    what: str
    suffix: Literal["png", "tif", "ome.tif", "mp4", "ply", "html", "zip"]
    focus: float | None = None
    f_number: float | None = None
    metres: bool | None = None
    linear: bool | None = None
    move: str | None = None
    frame: int | None = None
    first_frame: int | None = None
    aperture: float | None = None
    aperture_to: float | None = None
    viewpoint: tuple[float, float] | None = None
    follow: tuple[float, float] | None = None


def exported(result: Result, wish: ExportRequest, request: Request) -> FileResponse:
    options = wish.model_dump(exclude={"result", "what", "suffix", "first_frame"})
    if wish.first_frame is not None:
        options["frames"] = slice(wish.first_frame, None)
    scratch = tempfile.TemporaryDirectory()
    try:
        out = Path(scratch.name, "export" if wish.suffix == "zip" else f"export.{wish.suffix}")
        path = export(wish.what, result, out, progress=while_wanted(request), **options).path
        file = shutil.make_archive(str(path), "zip", path) if path.is_dir() else path
    except BaseException:
        scratch.cleanup()
        raise
    # As an attachment, so that an exported page never runs at the console's own address.
    return FileResponse(file, filename=Path(file).name, background=BackgroundTask(scratch.cleanup))
