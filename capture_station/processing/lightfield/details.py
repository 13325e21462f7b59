"""What a light-field result's manifest says about its frames."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from capture_station.processing.result import ResultDetails
from capture_station.storage.calibration import DisparityScale

FARTHEST_GUESS = 12
"""A lost frame is estimated from its neighbours if one of them lies within this many frames."""

Count = Annotated[int, Field(gt=0, le=100_000)]
FrameNumber = Annotated[int, Field(ge=0, le=10**9)]


class SegmentRecord(BaseModel):
    first: FrameNumber
    stop: FrameNumber
    fingerprint: str
    unseen: list[tuple[FrameNumber, FrameNumber]]
    """Spans of lost or unproven frames. Views of these are estimated from their neighbours."""
    survey: dict[str, Any] | None = None

    def within_reach(self) -> list[range]:
        """The frames that were filmed, or lie near enough to one that was."""
        spans, start = [], self.first
        for first, stop in self.unseen:
            begin = first + FARTHEST_GUESS * (first > self.first)
            end = stop - FARTHEST_GUESS * (stop < self.stop)
            if begin < end:
                spans.append(range(start, begin))
                start = end
        return [span for span in (*spans, range(start, self.stop)) if span]


class LightFieldDetails(ResultDetails):
    grid: tuple[Count, Count]
    shape: tuple[Count, Count, Count]
    white: Count
    rate_hz: float = Field(gt=0, allow_inf_nan=False)
    calibrated: bool
    metric: DisparityScale | None = None
    segments: list[SegmentRecord] = Field(alias="stretches", min_length=1)

    def was_filmed(self, frame: int) -> bool:
        """False for a lost or unproven frame, whose views come from its neighbours alone."""
        unseen = (span for segment in self.segments for span in segment.unseen)
        return not any(first <= frame < stop for first, stop in unseen)

    def within_reach(self) -> list[range]:
        return [span for segment in self.segments for span in segment.within_reach()]
