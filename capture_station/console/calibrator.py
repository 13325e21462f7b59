"""A guided calibration that runs behind the page, so that a reload loses nothing."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from capture_station.client import Client, Event
from capture_station.config.bench import Bench
from capture_station.console.controls import Controls
from capture_station.errors import Busy, InputError, explain
from capture_station.processing.calibration import report
from capture_station.processing.calibration.guide import (
    FILE_NAME,
    Guide,
    instruments,
    needs_operator,
)
from capture_station.processing.calibration.steps import Request, Step
from capture_station.storage import calibration

log = logging.getLogger(__name__)

REPORT = "report.png"
Json = dict[str, Any]


class Run:
    """One instrument's way through its steps. Its methods take long, and `state` does not."""

    def __init__(self, guide: Guide) -> None:
        self.guide = guide
        self.steps: list[Step] = []
        self.progress: Json | None = None
        self.problem: str | None = None
        self._findings: dict[str, str] = {}

    def state(self) -> Json:
        instrument = self.guide.request.instrument
        steps = [
            {
                "name": step.name,
                "title": step.title,
                "instruction": step.instruction,
                "distance_m": step.distance_m,
                "kind": step.plan.kind,
                "finding": self._findings.get(step.name),
            }
            for step in self.steps
        ]
        return {
            "instrument": instrument,
            "attended": needs_operator(self.guide.bench, instrument),
            "steps": steps,
            "progress": self.progress,
            "problem": self.problem,
        }

    def advance(self, stage: str, done: int = 0, total: int = 0) -> None:
        self.progress = {"stage": stage, "done": done, "total": total}

    def review_earlier(self) -> None:
        self.steps, shot = self.guide.steps(), self.guide.takes()
        for step in self.steps:
            if step.name in shot:
                try:
                    self._findings[step.name] = self.guide.review(step, self.advance)
                except InputError as error:
                    self.problem = f"{step.title}: {error}"

    def shoot(self, client: Client, step: Step) -> None:
        def follow(event: Event) -> None:
            if event["event"] == "saved":
                self.advance("Capturing", event["frames"], event["planned"])

        self._findings.pop(step.name, None)
        client.capture(step.plan, self.guide.new_take(step), follow)
        self.advance("Measuring")
        finding = self.guide.review(step, self.advance)
        self.steps = self.guide.steps()
        self._findings[step.name] = finding


class Calibrator:
    def __init__(self, bench: Bench, client: Client, controls: Controls) -> None:
        self._bench, self._client, self._controls = bench, client, controls
        self._folder = bench.data_folder / "calibrations"
        self._run: Run | None = None
        self._working = threading.Lock()

    def run_state(self) -> Json | None:
        return run.state() if (run := self._run) else None

    def overview(self) -> Json:
        """What the bench applies now, and the runs that can be continued."""
        file = self._bench.locate(self._bench.calibration)
        current = calibration.load(file) if file.exists() else calibration.Calibration()
        runs = sorted(guide.parent for guide in self._folder.glob(f"*/{FILE_NAME}"))
        latest = self.latest_report()
        return {
            "instruments": {
                name: getattr(current, name) is not None for name in instruments(self._bench)
            },
            "summary": report.summary(current),
            "advice": report.advice(current),
            "report": latest.parent.name if latest and file.exists() else None,
            "unfinished": [run.name for run in runs if not (run / REPORT).exists()],
        }

    def latest_report(self) -> Path | None:
        reports = self._folder.glob(f"*/{REPORT}")
        return max(reports, key=lambda path: path.lstat().st_mtime, default=None)

    def start(self, request: Request) -> None:
        self.leave()
        self.resume(Guide.start(self._bench, request).folder)

    def resume(self, folder: Path) -> None:
        self.leave()
        run = self._run = Run(Guide(self._bench, folder))
        self._behind(run, "Preparing", run.review_earlier)

    def shoot(self, name: str, distance_m: float | None) -> None:
        run = self._begun()
        step = next((step for step in run.steps if step.name == name), None)
        if step is None:
            raise InputError(f"This calibration has no step {name!r}. Reload the page.")
        measured = step.at(distance_m) if step.distance_m and distance_m is not None else step
        self._controls.release()
        self._behind(run, "Starting", lambda: run.shoot(self._client, measured))

    def finish(self) -> None:
        run = self._begun()

        def install() -> None:
            run.guide.finish()
            self._run = None

        self._behind(run, "Fitting, and drawing the report", install)

    def leave(self) -> None:
        """The run's takes stay, and it can be resumed."""
        if self._working.locked():
            raise _busy()
        self._run = None

    def _begun(self) -> Run:
        if self._run is None:
            raise InputError("No calibration is under way. Start one.")
        return self._run

    def _behind(self, run: Run, stage: str, work: Callable[[], None]) -> None:
        def carry_out() -> None:
            try:
                work()
            except Exception as error:
                if explain(error) is None:
                    log.exception("The calibration step failed.")
                # A step is shot again, so the daemon's line on resuming its take does not apply.
                lines = str(explain(error) or repr(error)).splitlines()
                run.problem = "\n".join(line for line in lines if "`station resume`" not in line)
            finally:
                run.progress = None
                self._working.release()

        if not self._working.acquire(blocking=False):
            raise _busy()
        run.problem = None
        run.advance(stage)
        threading.Thread(target=carry_out, name="calibration", daemon=True).start()


def _busy() -> Busy:
    return Busy("A calibration step is under way. Wait for it, or abort its capture.")
