"""The stack viewer."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from capture_station.console.library import Library
from capture_station.console.routes.replies import Json, screen_picture, while_wanted
from capture_station.console.stack_views import Painter, Sight, depth_at, pixel_plot
from capture_station.images.write import encode_png
from capture_station.processing.sheet import coloured_depth
from capture_station.processing.stack import StackResult


def routes(library: Library) -> APIRouter:
    router, painter = APIRouter(prefix="/stack"), Painter()

    @router.get("")
    def describe(result: str) -> Json:
        stack = library.result(result, StackResult)
        return {
            **stack.summary(),
            "created": stack.manifest.created,
            "shots": [setting._asdict() for setting in stack.settings],
            "depth_colours": coloured_depth(np.linspace(0, 1, 12)[None], 0, 1)[0].tolist(),
        }

    @router.get("/picture")
    def picture(sight: Annotated[Sight, Query()], request: Request) -> Response:
        stack = library.result(sight.result, StackResult)
        pixels, sketched = painter.paint(stack, sight, while_wanted(request))
        return screen_picture(pixels, {"Sketch": "yes"} if sketched else None)

    @router.get("/download")
    def download(sight: Annotated[Sight, Query()], request: Request) -> Response:
        stack = library.result(sight.result, StackResult)
        pixels, _ = Painter().paint(stack, sight, while_wanted(request))
        provenance = stack.manifest.provenance | sight.model_dump(exclude={"result"})
        return Response(encode_png(pixels, "srgb", 8, provenance), media_type="image/png")

    @router.get("/point")
    def point(result: str, x: int, y: int) -> Json:
        return depth_at(library.result(result, StackResult), x, y)

    @router.get("/plot")
    def plot(result: str, x: int, y: int) -> Json:
        return pixel_plot(library.result(result, StackResult), x, y)

    return router
