"""Browsing takes, and reconstructing them."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from capture_station.console import imports
from capture_station.console.library import Library
from capture_station.console.pictures import result_thumbnail, take_thumbnail
from capture_station.console.routes.replies import Json, Text, screen_picture
from capture_station.processing.background import Reconstructions
from capture_station.storage.records import Choice
from capture_station.storage.take import is_take


def routes(library: Library, reconstructions: Reconstructions) -> APIRouter:
    router = APIRouter(prefix="/takes")

    @router.get("")
    def entries() -> list[Json]:
        return library.entries()

    @router.get("/thumbnail")
    def thumbnail(path: str, index: int | None = None) -> Response:
        if is_take(library.path(path)):
            pixels = take_thumbnail(library.take(path), index)
        else:
            pixels = result_thumbnail(library.any_result(path))
        return screen_picture(pixels, {"Cache-Control": "private, max-age=600"})

    @router.get("/shots")
    def shots(take: str) -> list[Json]:
        return [{"focus": shot.focus, **asdict(shot.reported)} for shot in library.take(take).shots]

    @router.get("/choice")
    def choice(take: str) -> Json | None:
        """What a sweep found and chose, once it has."""
        return next((asdict(choice) for choice in library.take(take).all(Choice)), None)

    @router.post("/import")
    def begin_import(
        purpose: Annotated[imports.Purpose, Body()], name: Text, size: Annotated[int, Body()]
    ) -> str | None:
        return library.name(imports.begin(library, purpose, name, size))

    @router.post("/import/file")
    async def import_file(folder: str, name: str, request: Request) -> None:
        await imports.receive(library, folder, name, request.stream())

    @router.post("/import/finish")
    def finish_import(folder: Text) -> str | None:
        return library.name(imports.finish(library, folder))

    @router.post("/reconstruct")
    def reconstruct(take: Text) -> None:
        reconstructions.add(library.source(take))

    @router.post("/cancel-reconstruction")
    def cancel(take: Text) -> None:
        reconstructions.cancel(library.path(take))

    return router
