"""The light-field viewer. Its terms are those of `LightFieldResult.photo`."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from capture_station.config.validation import Table
from capture_station.console.library import Library
from capture_station.console.pictures import for_screen
from capture_station.console.routes.replies import Json, screen_picture, while_wanted
from capture_station.errors import InputError
from capture_station.images.write import encode_png
from capture_station.processing.lightfield import LightFieldResult, export_video
from capture_station.processing.lightfield.video import Move

_DEPTH_WIDTH_PX = 400
_CLICK_RADIUS_PX = 3


class Sight(Table):
    result: str
    frame: int
    focus: float = 0
    aperture: float = 1
    down: float = 0
    right: float = 0
    shrink: int = Field(1, ge=1, le=64)


class Clip(Sight):
    move: Move = "view"
    held: bool = False
    """Whether time stands still at `frame`."""


def routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/lightfield")

    def opened(name: str) -> LightFieldResult:
        return library.result(name, LightFieldResult)

    def photo(sight: Sight) -> np.ndarray:
        looking = sight.focus, sight.aperture, (sight.down, sight.right)
        return for_screen(opened(sight.result).photo(sight.frame, *looking, sight.shrink))

    @router.get("")
    def describe(result: str) -> Json:
        field = opened(result)
        return {
            **field.manifest.provenance,
            "size": field.shape[1::-1],
            "created": field.manifest.created,
            "grid": field.grid,
            "rate_hz": field.rate_hz,
            "frames": field.numbers,
            "unseen": [span for stretch in field.details.stretches for span in stretch.unseen],
            "disparity_range": field.disparity_range,
            "calibrated": field.details.calibrated,
        }

    @router.get("/picture")
    def picture(sight: Annotated[Sight, Query()]) -> Response:
        return screen_picture(photo(sight))

    @router.get("/download")
    def download(sight: Annotated[Sight, Query()]) -> Response:
        provenance = opened(sight.result).manifest.provenance | sight.model_dump(exclude={"result"})
        return Response(encode_png(photo(sight), "srgb", 8, provenance), media_type="image/png")

    @router.get("/point")
    def point(result: str, frame: int, x: int, y: int) -> Json:
        return {"focus": _disparity_at(opened(result), frame, x, y)}

    @router.get("/clip")
    def clip(wish: Annotated[Clip, Query()], request: Request) -> Response:
        with tempfile.TemporaryDirectory() as folder:
            export_video(
                opened(wish.result).path,
                out := Path(folder, "clip.mp4"),
                wish.move,
                frame=wish.frame if wish.held else None,
                focus=None if wish.move == "focus" else wish.focus,
                aperture=wish.aperture,
                viewpoint=(wish.down, wish.right),
                progress=while_wanted(request),
            )
            return Response(out.read_bytes(), media_type="video/mp4")

    return router


def _disparity_at(field: LightFieldResult, frame: int, x: int, y: int) -> float:
    """The middle disparity around a pixel, since a click is not exact."""
    height, width, _ = field.shape
    if not (0 <= x < width and 0 <= y < height):
        raise InputError(f"({x}, {y}) is not within the picture's {width}x{height} pixels.")
    shrink = -(-width // _DEPTH_WIDTH_PX)
    rows, columns = (
        slice(max(at // shrink - _CLICK_RADIUS_PX, 0), at // shrink + _CLICK_RADIUS_PX + 1)
        for at in (y, x)
    )
    return float(np.median(_disparity(field, frame, shrink)[rows, columns]))


@lru_cache(maxsize=4)
def _disparity(field: LightFieldResult, frame: int, shrink: int) -> np.ndarray:
    return field.depth(frame, shrink)[0]
