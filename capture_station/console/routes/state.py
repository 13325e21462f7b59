"""The state that the page polls."""

from dataclasses import asdict

from fastapi import APIRouter

from capture_station.client import Client, Job
from capture_station.console.controls import Controls
from capture_station.console.library import Library
from capture_station.console.routes.replies import Json
from capture_station.console.served_bench import ServedBench
from capture_station.console.wording import for_page
from capture_station.errors import NoDaemon
from capture_station.processing.background import Reconstructions
from capture_station.storage.result import is_result
from capture_station.storage.take import is_take

_ENDED_JOBS_SHOWN = 6


def routes(
    bench: ServedBench, client: Client, controls: Controls, reconstructions: Reconstructions
) -> APIRouter:
    router, library = APIRouter(), bench.library

    @router.get("/state")
    def state() -> Json:
        """All that changes. The page holds none of it, so a reload loses nothing."""
        try:
            daemon, jobs = client.status(), client.jobs()
            daemon["job"] = daemon["job"] and daemon["job"]["id"]
            for device in daemon["devices"].values():
                device["problem"] = device["problem"] and for_page(device["problem"])
            bench.follow(daemon["instance"])
        except NoDaemon:
            daemon, jobs = None, []
        ended = [job for job in jobs if job.ended][-_ENDED_JOBS_SHOWN:]
        shown = [*(job for job in jobs if not job.ended), *reversed(ended)]
        return {
            "daemon": daemon,
            "edition": bench.edition,
            "holding": controls.held,
            "jobs": [_describe(job, library) for job in shown],
            "reconstructions": [
                asdict(work)
                | {"take": library.name(work.take), "problem": for_page(work.problem or "")}
                for work in reconstructions.all()
            ],
        }

    return router


def _describe(job: Job, library: Library) -> Json:
    listed = job.takes and is_take(job.takes[-1]) and not job.plan.target
    take = job.takes[-1] if listed else None
    result = job.results[-1] if job.results and is_result(job.results[-1]) else None
    return {
        **job.model_dump(include={"id", "state", "frames", "planned", "unusable"}),
        "ended": job.ended,
        "problem": job.error and for_page(job.error["message"]),
        "kind": job.plan.kind,
        "auto": getattr(job.plan, "auto", False),
        "title": job.plan.name or job.out.name,
        "repeat": job.plan.repeat,
        "begun": len(job.takes),
        "take": take and library.name(take),
        "result": result and library.name(result),
    }
