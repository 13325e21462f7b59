"""The guided calibration."""

import io
import zipfile
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Response

from capture_station.config.validation import validate
from capture_station.console.calibrator import Calibrator
from capture_station.console.routes.replies import Json, Text
from capture_station.processing.calibration.steps import Request
from station_targets.printing import pages


def routes(calibrator: Calibrator) -> APIRouter:
    router = APIRouter(prefix="/calibration")
    router.add_api_route("", calibrator.overview)
    router.add_api_route("/run", calibrator.run_state)

    @router.post("/start")
    def start(request: Json) -> None:
        calibrator.start(validate(Request, request, "Calibration"))

    @router.post("/resume")
    def resume(run: Text) -> None:
        calibrator.resume(run)

    @router.post("/discard")
    def discard(run: Text) -> None:
        calibrator.discard(run)

    @router.post("/shoot")
    def shoot(run: Text, step: Text, distance_m: Annotated[float | None, Body()] = None) -> None:
        calibrator.shoot(run, step, distance_m)

    @router.post("/finish")
    def finish(run: Text, replace_newer: Annotated[bool, Body()] = False) -> None:
        calibrator.finish(run, replace_newer)

    @router.post("/leave")
    def leave(run: Text) -> None:
        calibrator.leave(run)

    @router.get("/report")
    def report() -> Response:
        return Response(calibrator.report(), media_type="image/png")

    @router.get("/charts")
    def charts(paper: Literal["a4", "letter"]) -> Response:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, pdf in pages(paper):
                archive.writestr(name, pdf)
        return Response(file.getvalue(), media_type="application/zip")

    return router
