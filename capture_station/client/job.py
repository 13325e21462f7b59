"""A plan in the daemon's queue, as the daemon and its clients both see it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, computed_field

from capture_station.config.plan import StoredPlan
from capture_station.errors import Aborted, error_with_code

State = Literal["queued", "running", "reconstructing", "finished", "failed", "aborted", "cancelled"]
ENDED = ("finished", "failed", "aborted", "cancelled")


class Job(BaseModel):
    id: str
    plan: StoredPlan
    out: Path
    """The take, or the folder of numbered takes if the plan repeats."""
    state: State = "queued"
    takes: list[Path] = []
    """Those begun so far."""
    results: list[Path] = []
    frames: int = 0
    """Saved in the latest take."""
    planned: int = 0
    unusable_by_take: dict[str, int] = {}
    """By the take's name: its frames that were lost or have no proven label."""
    error: dict[str, str] | None = None
    """`code`, `message`, and `device` if one is known to be at fault."""
    paused: bool = False
    kept: bool = True
    """Whether it goes on after the daemon restarts."""
    client: str = ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unusable(self) -> int:
        return sum(self.unusable_by_take.values())

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    def raise_unless_finished(self) -> None:
        if self.error:
            raise error_with_code(**self.error)
        if self.state != "finished":
            raise Aborted(f"Job {self.id} was cancelled.")
