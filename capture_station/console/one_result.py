"""All that `station view` serves. It imports nothing of the bench, and so starts quickly."""

from pathlib import Path

from fastapi import APIRouter

from capture_station.console.library import Library
from capture_station.console.routes import lightfield, stack
from capture_station.processing.sources import open_result


def routers(result: Path) -> list[APIRouter]:
    """It sees nothing but that result, whose name is then "."."""
    kind = open_result(result).manifest.kind
    library, router = Library(result), APIRouter()
    about = {"viewing": {"title": result.resolve().name, "kind": kind, "path": str(library.root)}}
    router.add_api_route("/about", lambda: about)
    return [router, stack.routes(library), lightfield.routes(library)]
