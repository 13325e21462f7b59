"""The guided calibration."""

import io
import zipfile
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Response
from fastapi.responses import FileResponse

from capture_station.config.validation import validate
from capture_station.console.calibrator import Calibrator
from capture_station.console.library import Library
from capture_station.console.routes.replies import Json, Text
from capture_station.errors import InputError
from capture_station.processing.calibration.steps import Request
from station_targets.printing import pages


def routes(calibrator: Calibrator, library: Library) -> APIRouter:
    router = APIRouter(prefix="/calibration")
    router.add_api_route("", calibrator.overview)
    router.add_api_route("/run", calibrator.run_state)
    router.add_api_route("/finish", calibrator.finish, methods=["POST"])
    router.add_api_route("/leave", calibrator.leave, methods=["POST"])

    @router.post("/start")
    def start(request: Json) -> None:
        calibrator.start(validate(Request, request, "Calibration"))

    @router.post("/resume")
    def resume(run: Text) -> None:
        calibrator.resume(library.path(f"calibrations/{run}"))

    @router.post("/shoot")
    def shoot(step: Text, distance_m: Annotated[float | None, Body()] = None) -> None:
        calibrator.shoot(step, distance_m)

    @router.get("/report")
    def report() -> FileResponse:
        if (latest := calibrator.latest_report()) is None:
            raise InputError("There is no report yet. Calibrate first.")
        return FileResponse(library.path(str(latest)))

    @router.get("/charts")
    def charts(paper: Literal["a4", "letter"]) -> Response:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, pdf in pages(paper):
                archive.writestr(name, pdf)
        return Response(file.getvalue(), media_type="application/zip")

    return router
