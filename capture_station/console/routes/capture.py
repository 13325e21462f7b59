"""Plans and the queue, and the state that the page polls."""

import shutil
from dataclasses import asdict
from typing import Literal

import tomlkit
from fastapi import APIRouter, Response

from capture_station.client import Client, Job
from capture_station.config.plan import parse_plan
from capture_station.console.controls import Controls
from capture_station.console.library import Library
from capture_station.console.reconstructions import Reconstructions
from capture_station.console.routes.replies import Json, Text
from capture_station.errors import NoDaemon

_ENDED_JOBS_SHOWN = 6


def routes(
    client: Client, controls: Controls, library: Library, reconstructions: Reconstructions
) -> APIRouter:
    router = APIRouter()

    @router.get("/state")
    def state() -> Json:
        """All that changes. The page holds none of it, so a reload loses nothing."""
        try:
            daemon, jobs = client.status(), client.jobs()
            daemon["job"] = daemon["job"] and daemon["job"]["id"]
        except NoDaemon:
            daemon, jobs = None, []
        ended = [job for job in jobs if job.ended][-_ENDED_JOBS_SHOWN:]
        shown = [*(job for job in jobs if not job.ended), *reversed(ended)]
        return {
            "daemon": daemon,
            "holding": controls.held,
            "jobs": [_describe(job, library) for job in shown],
            "reconstructions": [
                asdict(work) | {"take": library.name(work.take)} for work in reconstructions.all()
            ],
        }

    @router.post("/plans/estimate")
    def estimate(plan: Json) -> Json:
        existing = next(path for path in (library.root, *library.root.parents) if path.exists())
        return {**client.estimate(plan), "free_bytes": shutil.disk_usage(existing).free}

    @router.post("/plans/file")
    def plan_file(plan: Json) -> Response:
        checked = parse_plan(plan)
        keys = {"kind": checked.kind, **checked.model_dump(mode="json", exclude_defaults=True)}
        return Response(tomlkit.dumps(keys), media_type="application/toml")

    @router.post("/jobs/submit")
    def submit(plan: Json) -> None:
        client.submit(plan)
        controls.release()

    @router.post("/jobs/resume")
    def resume(take: Text) -> None:
        client.submit_resume(library.take(take).path)
        controls.release()

    @router.post("/jobs/cancel")
    def cancel(job: Text) -> None:
        client.cancel(job)

    @router.post("/run/{action}")
    def steer(action: Literal["pause", "resume"]) -> None:
        client.request(action)

    return router


def _describe(job: Job, library: Library) -> Json:
    return {
        **job.model_dump(
            include={"id", "state", "frames", "planned", "unusable", "paused", "error"}
        ),
        "kind": job.plan.kind,
        "title": job.plan.name or job.out.name,
        "repeat": job.plan.repeat,
        "begun": len(job.takes),
        "take": library.name(job.takes[-1]) if job.takes else None,
        "result": library.name(job.results[-1]) if job.results else None,
    }
