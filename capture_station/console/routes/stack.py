"""The stack viewer."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from capture_station.console.library import Library
from capture_station.console.routes.downloads import ExportRequest, exported
from capture_station.console.routes.replies import Json, screen_picture, while_wanted
from capture_station.console.stack_views import Painter, StackSight, depth_at, pixel_plot
from capture_station.images.write import encode_png
from capture_station.processing.export.provenance import of_setting
from capture_station.processing.export.viewing import describe_stack
from capture_station.processing.stack import StackResult


def routes(library: Library) -> APIRouter:
    router, painter = APIRouter(prefix="/stack"), Painter()

    @router.get("")
    def describe(result: str) -> Json:
        return describe_stack(library.result(result, StackResult))

    @router.get("/picture")
    def picture(sight: Annotated[StackSight, Query()], request: Request) -> Response:
        stack = library.result(sight.result, StackResult)
        pixels, sketched = painter.paint(stack, sight, while_wanted(request))
        return screen_picture(pixels, {"Sketch": "yes"} if sketched else None)

    @router.get("/download")
    def download(sight: Annotated[StackSight, Query()], request: Request) -> Response:
        stack = library.result(sight.result, StackResult)
        pixels, _ = Painter().paint(stack, sight, while_wanted(request))
        provenance = sight.model_dump(exclude={"result"}) | stack.provenance
        if sight.layer == "photo":
            provenance |= of_setting(stack, stack.setting(sight.focus, sight.f_number))
        file = encode_png(pixels, "srgb", 8, provenance, tags=stack.details.tags)
        return Response(file, media_type="image/png")

    @router.post("/export")
    def export(wish: ExportRequest, request: Request) -> Response:
        return exported(library.result(wish.result, StackResult), wish, request)

    @router.get("/point")
    def point(result: str, x: int, y: int) -> Json:
        return depth_at(library.result(result, StackResult), x, y)

    @router.get("/plot")
    def plot(result: str, x: int, y: int) -> Json:
        return pixel_plot(library.result(result, StackResult), x, y)

    return router
