"""One instrument's way through the steps of a calibration, as the page shows it."""

from typing import Any

from capture_station.client import Client, Event
from capture_station.errors import InputError
from capture_station.processing.calibration.guide import Guide, needs_operator
from capture_station.processing.calibration.install import applied, newer_parts
from capture_station.processing.calibration.report import differences
from capture_station.processing.calibration.steps import Step
from capture_station.storage.calibration import Calibration

Json = dict[str, Any]


class CalibrationRun:
    """Its methods take long, and `state` does not."""

    def __init__(self, guide: Guide) -> None:
        self.guide, self.name = guide, guide.folder.name
        self.steps: list[Step] = []
        self.progress: Json | None = None
        self.problem: str | None = None
        self.job: str | None = None
        """The capture that is under way or waits in the queue."""
        self._findings: dict[str, str] = {}
        self._fitted: Calibration | None = None

    def state(self) -> Json:
        instrument = self.guide.request.instrument
        steps = [
            {
                "name": step.name,
                "title": step.title,
                "instruction": step.instruction,
                "distance_m": step.distance_m,
                "finding": self._findings.get(step.name),
            }
            for step in self.steps
        ]
        return {
            "name": self.name,
            "instrument": instrument,
            "attended": needs_operator(self.guide.bench, instrument),
            "steps": steps,
            "progress": self.progress,
            "problem": self.problem,
            "job": self.job,
            "outcome": self._outcome(),
        }

    def advance(self, stage: str, done: int = 0, total: int = 0) -> None:
        self.progress = {"stage": stage, "done": done, "total": total}

    def review(self) -> None:
        """Judge every take afresh, since a later step rests on the earlier ones."""
        self._fitted, shot, findings = None, self.guide.takes(), {}
        try:
            for step in self.guide.steps():
                if step.name in shot:
                    findings[step.name] = self.guide.review(step, self.advance)
            if len(findings) == len(self.guide.steps()):
                self._fitted = self.guide.fit()
        finally:
            self.steps, self._findings = self.guide.steps(), findings

    def shoot(self, client: Client, step: Step) -> None:
        def follow(event: Event) -> None:
            if event["event"] == "saved":
                self.advance("Capturing", event["frames"], event["planned"])

        job = client.submit(step.plan, self.guide.new_take(step), kept=False)
        self.job = job.id
        self.advance("Waiting for the bench")
        try:
            client.wait(job, follow)
        finally:
            self.job = None
        self.advance("Measuring")
        self.review()

    def finish(self, replace_newer: bool) -> None:
        if self._fitted is None:
            raise InputError("A step has no usable take yet. Shoot it first.")
        self.guide.finish(self._fitted, replace_newer)

    def _outcome(self) -> Json | None:
        """What finishing would change."""
        if (fitted := self._fitted) is None:
            return None
        present = applied(self.guide.bench)
        return {"differences": differences(present, fitted), "newer": newer_parts(present, fitted)}
