"""The keys of every plan."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field

from capture_station.config.target import Target
from capture_station.config.validation import Duration, Metadata, Table, require_utf8

WEEK_S = 7 * 86_400
_Plan = TypeVar("_Plan", bound="BasePlan")


class BasePlan(Table):
    name: str = Field("", max_length=100)
    notes: str = Field("", max_length=20_000)
    metadata: Metadata = Field(default_factory=dict)
    """The user's own keys, which become coordinates of the take's array."""
    wait_s: Duration = Field(0, ge=0, le=WEEK_S)
    """Before the first take."""
    repeat: int = Field(1, ge=1, le=10_000)
    interval_s: Duration = Field(0, ge=0, le=WEEK_S)
    """From the start of one take to the start of the next."""
    reconstruct: bool = False
    target: Target | None = None

    @property
    def capped(self) -> bool:
        """Whether the lens is covered on purpose, so that no picture can prove anything."""
        return self.target is not None and self.target.kind == "dark"

    def as_keys(self) -> dict[str, Any]:
        """As JSON values, which `parse_plan` reads back."""
        return self.model_dump(mode="json", exclude_none=True)

    def located(self: _Plan, locate: Callable[[Path], Path]) -> _Plan:
        """The plan with `locate` applied to each key that is a path."""
        return self.model_copy(
            update={k: require_utf8(locate(v)) for k, v in self if isinstance(v, Path)}
        )


class ManualPlan(BasePlan):
    """What a take of a script's snaps has in place of a plan."""

    kind: Literal["manual"] = "manual"
