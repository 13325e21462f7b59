"""What every kind of proof is given, and what it gives.

A *phase* is what to add to a frame's number to get its place in the running order, modulo the
order's length. It stays the same for as long as the panel steps once for each exposure.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple

import numpy as np

ProofKind = Literal["frame", "markers", "delay"]


class Observation(NamedTuple):
    number: int
    """Counts exposures, and so skips lost frames."""
    tick: int
    """The time in frame periods, which skips missed triggers too."""
    brightness: float
    """The mean above black."""
    thumbnail: np.ndarray | None = None
    """Block means above black, flattened."""


class Proven(NamedTuple):
    """Frames `first` up to but not including `stop` have this phase."""

    first: int
    stop: int
    phase: int


class Prover(ABC):
    """Follows a stream of frames in constant memory, and reports each proven frame once."""

    kind: ClassVar[ProofKind]

    def __init__(self, length: int, span: int) -> None:
        """One proof needs `span` frames."""
        self.length = length
        self.patience = max(4 * span, 100)
        """So many frames in a row without a proof mean that the rig is at fault."""
        self.established = False
        """Whether the frames have been seen to show this running order."""
        self.phase: int | None = None
        """Of the newest frames, as far as is known."""

    @abstractmethod
    def add(self, frame: Observation) -> list[Proven]:
        """The frames that are proven by now, and were not before."""

    def catch_up(self, last: bool = False) -> list[Proven]:
        """Judge now what `add` would leave for later. With `last`, no more frames will come."""
        return []


class TrustedDelay(Prover):
    """For a panel that this computer steps itself: each frame was exposed after its picture's
    measured delay, and its number says which picture that was. The first cycle is a trial."""

    kind = "delay"

    def __init__(self, length: int) -> None:
        super().__init__(length, span=length)
        self.phase = 0

    def add(self, frame: Observation) -> list[Proven]:
        self.established = frame.number + 1 >= self.length
        return [Proven(frame.number, frame.number + 1, 0)]
