"""A plan in the daemon's queue, as the daemon and its clients both see it."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from capture_station.errors import Aborted, error_with_code

State = Literal["queued", "running", "reconstructing", "finished", "failed", "aborted"]


class Job(BaseModel):
    id: str
    plan: dict[str, Any]
    out: Path
    """The take, or the folder of numbered takes if the plan repeats."""
    state: State = "queued"
    takes: list[Path] = []
    """Those begun so far."""
    results: list[Path] = []
    frames: int = 0
    """Saved in the latest take."""
    planned: int = 0
    error: dict[str, str] | None = None
    kept: bool = True
    """Whether it goes on after the daemon restarts."""
    client: str = ""

    @property
    def ended(self) -> bool:
        return self.state in ("finished", "failed", "aborted")

    def raise_unless_finished(self) -> None:
        if self.error:
            raise error_with_code(**self.error)
        if self.state != "finished":
            raise Aborted(f"Job {self.id} was cancelled.")
