"""Plans and the queue."""

import shutil
from typing import Literal

import tomlkit
from fastapi import APIRouter, Response

from capture_station.acquisition.estimate import estimate as dry_run
from capture_station.client import Client
from capture_station.config.plan import BasePlan, Plan, parse_plan
from capture_station.console.controls import Controls
from capture_station.console.routes.replies import Json, Text
from capture_station.console.served_bench import ServedBench
from capture_station.processing.stack import StackResult
from capture_station.processing.stack.next_shot import begin_longer_take


def routes(bench: ServedBench, client: Client, controls: Controls) -> APIRouter:
    router, library = APIRouter(), bench.library

    def planned(keys: Json) -> Plan:
        return parse_plan(keys).located(lambda path: library.path(str(path)))

    @router.post("/plans/estimate")
    def estimate(plan: Json) -> Json:
        existing = next(path for path in (library.root, *library.root.parents) if path.exists())
        return {**client.estimate(planned(plan)), "free_bytes": shutil.disk_usage(existing).free}

    @router.post("/plans/file")
    def new_plan_file(plan: Json) -> Response:
        checked = planned(plan)
        dry_run(bench(), checked)
        return _plan_file(checked)

    @router.get("/plans/of-take")
    def takes_plan_file(take: str) -> Response:
        return _plan_file(library.take(take).manifest.plan)

    @router.post("/jobs/submit")
    def submit(plan: Json) -> None:
        client.submit(planned(plan))
        controls.release()

    @router.post("/jobs/resume")
    def resume(take: Text) -> None:
        client.submit_resume(library.take(take).path)
        controls.release()

    @router.post("/jobs/add-shot")
    def add_shot(result: Text) -> str | None:
        first = library.result(result, StackResult)
        library.path(str(first.source))  # refuses a take outside the data folder
        take = begin_longer_take(first, reconstruct=True)
        client.submit_resume(take.path)
        controls.release()
        return library.name(take.path)

    @router.post("/jobs/cancel")
    def cancel(job: Text) -> None:
        client.cancel(job)

    @router.post("/run/{action}")
    def steer(action: Literal["pause", "resume"]) -> None:
        client.request(action)

    return router


def _plan_file(plan: BasePlan) -> Response:
    keys = {
        **plan.model_dump(include={"kind"}),
        **plan.model_dump(mode="json", exclude_defaults=True),
    }
    return Response(tomlkit.dumps(keys), media_type="application/toml")
