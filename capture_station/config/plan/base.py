"""The keys of every plan."""

from pydantic import Field

from capture_station.config.target import Target
from capture_station.config.validation import (
    Table,
)

WEEK_S = 7 * 86_400


class BasePlan(Table):
    name: str = Field("", max_length=100)
    notes: str = Field("", max_length=20_000)
    wait_s: float = Field(0, ge=0, le=WEEK_S)
    """Before the first take."""
    repeat: int = Field(1, ge=1, le=10_000)
    interval_s: float = Field(0, ge=0, le=WEEK_S)
    """From the start of one take to the start of the next."""
    reconstruct: bool = False
    target: Target | None = None
