"""The bench itself: what it is, its live view and its controls."""

import json
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from capture_station.client import Client
from capture_station.client.hold import Camera
from capture_station.config.plan import LightFieldPlan
from capture_station.config.validation import Table
from capture_station.console.controls import Controls
from capture_station.console.live import LiveFeed
from capture_station.console.pictures import develop
from capture_station.console.routes.replies import Json, screen_picture
from capture_station.console.served_bench import ServedBench


class ExposureChanges(Table):
    f_number: float | None = None
    exposure_s: float | None = None
    iso: int | None = None


def routes(served: ServedBench, client: Client, controls: Controls, live: LiveFeed) -> APIRouter:
    router = APIRouter()

    @router.get("/about")
    def about() -> Json:
        bench = served()
        return {
            "bench": str(bench.path),
            "data": str(bench.data_folder),
            "simulated": bench.simulated,
            "cameras": [role for role in bench.devices if role.endswith("camera")],
            "modulator": "modulator" in bench.devices,
            "edition": served.edition,
            "lens": bench.lens.model_dump(),
            "grid": bench.panel.grid,
            "code_sets": list(dict.fromkeys(["default", *bench.panel.codes])),
            "video": LightFieldPlan(frames=1).model_dump(
                include={"codes", "rate_hz", "exposure_s", "gain_db"}
            ),
        }

    router.add_api_route("/daemon/start", served.start_daemon, methods=["POST"])
    router.add_api_route("/daemon/restart", served.restart_daemon, methods=["POST"])

    @router.post("/devices/open")
    def open_devices() -> None:
        client.request("open_devices")

    @router.get("/live")
    def live_picture(
        camera: Camera,
        after: int = 0,
        disparity: Annotated[float | None, Query(ge=-20, le=20)] = None,
    ) -> Response:
        if (found := live.next(camera, after, disparity)) is None:
            return Response(status_code=204)
        picture, facts = found
        return Response(picture, headers={"Facts": json.dumps(facts)}, media_type="image/jpeg")

    @router.post("/controls/focus")
    def focus(count: Annotated[int, Body(embed=True)]) -> None:
        controls.use(lambda hold: hold.set_focus(count=count))

    @router.post("/controls/exposure")
    def expose(changes: ExposureChanges) -> None:
        controls.use(lambda hold: hold.set_exposure(**changes.model_dump()))

    @router.post("/controls/video")
    def set_video(changes: Json) -> None:
        controls.use(lambda hold: hold.set_video(**changes))

    @router.post("/controls/test-shot")
    def test_shot() -> Response:
        file = controls.use(lambda hold: hold.snap()).content
        assert isinstance(file, bytes)
        return screen_picture(develop(file))

    router.add_api_route("/controls/release", controls.release, methods=["POST"])
    router.add_api_route("/controls/abort", controls.abort, methods=["POST"])
    return router
