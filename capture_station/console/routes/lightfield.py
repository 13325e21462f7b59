"""The light-field viewer. Its terms are those of `LightFieldResult.photo`."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from capture_station.config.validation import Table
from capture_station.console.library import Library
from capture_station.console.routes.downloads import ExportRequest, exported
from capture_station.console.routes.replies import Json, screen_picture
from capture_station.errors import InputError
from capture_station.images.write import encode_png
from capture_station.processing.export.provenance import of_frame
from capture_station.processing.export.viewing import describe_light_field
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.output_transform import for_screen

_DEPTH_WIDTH_PX = 400
_CLICK_RADIUS_PX = 3


class LightFieldSight(Table):
    result: str
    frame: int
    focus: float = 0
    aperture: float = 1
    down: float = 0
    right: float = 0
    shrink: int = Field(1, ge=1, le=64)


def routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/lightfield")

    def opened(name: str) -> LightFieldResult:
        return library.result(name, LightFieldResult)

    def photo(sight: LightFieldSight) -> np.ndarray:
        looking = sight.focus, sight.aperture, (sight.down, sight.right)
        return for_screen(opened(sight.result).photo(sight.frame, *looking, sight.shrink))

    @router.get("")
    def describe(result: str) -> Json:
        return describe_light_field(opened(result))

    @router.get("/picture")
    def picture(sight: Annotated[LightFieldSight, Query()]) -> Response:
        return screen_picture(photo(sight))

    @router.get("/download")
    def download(sight: Annotated[LightFieldSight, Query()]) -> Response:
        field = opened(sight.result)
        provenance = sight.model_dump(exclude={"result"}) | of_frame(field, sight.frame)
        return Response(encode_png(photo(sight), "srgb", 8, provenance), media_type="image/png")

    @router.get("/point")
    def point(result: str, frame: int, x: int, y: int) -> Json:
        return {"focus": _disparity_at(opened(result), frame, x, y)}

    @router.post("/export")
    def export(wish: ExportRequest, request: Request) -> Response:
        return exported(opened(wish.result), wish, request)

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
