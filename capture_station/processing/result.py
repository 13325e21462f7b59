"""What results of both instruments have in common."""

from pydantic import BaseModel


class LeftOut(BaseModel):
    file: str
    reason: str


class ResultDetails(BaseModel):
    """The manifest's `details`, to which each kind adds its own."""

    notes: list[str] = []
    """What was assumed or corrected."""
    left_out: list[LeftOut] = []
    """The source's files that were not used."""
