"""A plan that shows pictures in turn, and saves a frame of each."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from capture_station.config.plan.video import CameraPlan


class PatternsPlan(CameraPlan):
    kind: Literal["patterns"] = "patterns"
    patterns: Path
    """A folder of pictures in name order, or a .npy file of (pattern, y, x)."""
    cycles: int = Field(1, ge=1, le=100_000)
    """How often all the patterns are shown."""
    average: int = Field(1, ge=1, le=1000)
    """The exposures whose mean is one frame."""

    @field_validator("patterns", mode="before")
    @classmethod
    def _is_named(cls, patterns: Any) -> Any:
        if not isinstance(patterns, str | Path):
            raise ValueError("give a folder, a .npy file, or an array of (pattern, y, x)")
        return patterns
