"""From a stream of coded frames to their labels, by whichever proof the running order allows."""

from collections import deque
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import cv2
import numpy as np

from capture_station.acquisition.sync.lock import find_lock
from capture_station.acquisition.sync.markers import MarkerTracker
from capture_station.acquisition.sync.proof import Observation, Proven, Prover, TrustedDelay
from capture_station.acquisition.sync.stream import Arrival, FrameSource
from capture_station.acquisition.sync.tracking import PhaseTracker
from capture_station.config.codes import RELOAD, RunningOrder, has_signature
from capture_station.errors import BenchError
from station_drivers.interfaces import VideoFormat
from station_reconstruction.lightfield.signature import window_length

FORMER_CODES = (
    "The board holds the default codes of an earlier release, and takes record those. "
    f"For today's, of which more frames can be proven, {RELOAD}."
)
MOST_CLIPPED = 0.25
"""A frame with a larger share of clipped pixels is no sum of views, and gets no label."""
_SAMPLED_ROWS, _THUMBNAIL_SIDE = 128, 28
_BLACK = 0.005
"""Of the range from black to white."""
_UNLIKE = 3.5
"""Where no signature vouches for a frame, it must be within this factor of its earlier cycles.
A lamp that flickers by 50% makes 3."""


class Label(NamedTuple):
    """Frame `first` has `code`, and so on in turn until `stop`. Marker frames have no code."""

    first: int
    stop: int
    code: int | None
    phase: int


def observe(arrival: Arrival, video: VideoFormat) -> tuple[Observation, float]:
    """What the proof needs of a frame, and the share of its pixels that are clipped."""
    rows = arrival.pixels[:: len(arrival.pixels) // _SAMPLED_ROWS | 1]
    rows = rows.reshape(len(rows), -1)
    down, across = (max(side // _THUMBNAIL_SIDE // 2 * 2, 2) for side in rows.shape)
    height, width = len(rows) // down, rows.shape[1] // across
    whole_blocks = rows[: height * down, : width * across].astype(np.float32)
    blocks = cv2.resize(whole_blocks, (width, height), interpolation=cv2.INTER_AREA).ravel()
    blocks -= video.black
    clipped = np.count_nonzero(rows >= video.white) / rows.size
    return Observation(arrival.number, arrival.tick, float(blocks.mean()), blocks), clipped


def sensor_facts(video: VideoFormat) -> dict[str, Any]:
    """What a live viewer needs to show a frame, and a snap to record it."""
    return {
        key: getattr(video, key)
        for key in ("black", "white", "bayer", "rate_hz", "exposure_s", "gain_db")
    }


class Labeller:
    """`strobed` says that a board plays the order. `measured` gives codes as calibrated."""

    def __init__(
        self,
        source: FrameSource,
        order: RunningOrder,
        strobed: bool,
        measured: Callable[[np.ndarray], np.ndarray] = lambda codes: codes,
    ) -> None:
        self.video, self._source, self._order = source.video, source, order
        self._strobed, self._added = strobed, order.added if strobed else 0
        self._rivals: list[tuple[np.ndarray, Prover]]
        codes, rate_hz = order.own_codes, source.video.rate_hz
        if strobed and order.marker:
            polarities = (1, -1) if order.probe or order.pictures else (1,)
            self._rivals = [(codes, MarkerTracker(len(order.codes), order.marker, polarities))]
        elif strobed or (not order.marker and has_signature(codes, rate_hz)):
            sets = [codes] if order.former is None or not strobed else [codes, order.former]
            self._rivals = [(c, PhaseTracker(measured(c).sum(axis=(1, 2)), rate_hz)) for c in sets]
        else:
            self._rivals = [(codes, TrustedDelay(len(codes)))]
        self.codes, self.prover = self._rivals[0]
        """The set that the frames show, once the prover is established."""
        self.most_clipped = 0.0
        """The largest share of a labelled frame's pixels."""
        self._recent: deque[tuple[Observation, float]] = deque(maxlen=self.prover.patience)
        self._usual: dict[int, deque[float]] = {}
        self._labels: list[Label] = []
        self._doubts, self._black = 0, _BLACK * (source.video.white - source.video.black)

    def fetch(self) -> Arrival | None:
        if (arrival := self._source.fetch()) is None:
            return None
        frame, clipped = observe(arrival, self.video)
        self._recent.append((frame, clipped))
        self._doubts += 1
        if self.prover.established:
            self._accept(self.prover.add(frame))
            return arrival
        for codes, prover in self._rivals:
            self._accept(prover.add(frame))
            if prover.established:
                self.codes, self.prover, self._doubts = codes, prover, 0
                break
        return arrival

    @property
    def shows_former(self) -> bool:
        return self.codes is self._order.former

    @property
    def has_alike_neighbours(self) -> bool:
        """Whether some frames can be proven only by their pictures."""
        counts = self.codes.sum(axis=(1, 2), dtype=float)
        return self.prover.kind == "frame" and bool(np.isclose(counts, np.roll(counts, 1)).any())

    def labels(self, hurried: bool = False, last: bool = False) -> list[Label]:
        """Those not given before. They come in batches unless `hurried`."""
        if hurried or last:
            self._accept(self.prover.catch_up(last))
        labels, self._labels = self._labels, []
        return labels

    def facts(self, arrival: Arrival) -> dict[str, Any]:
        code = self.code_of(arrival.number)
        cells = None if code is None or self._order.whole_panel else self.codes[code].tolist()
        shown = {"order": self._order.name, "length": len(self.codes), "code": code, "cells": cells}
        return shown | sensor_facts(self.video)

    def code_of(self, number: int) -> int | None:
        """For those who cannot wait for a frame's own proof: what follows from the newest one."""
        phase = self.prover.phase
        return None if phase is None else self._code(number, phase)

    def require_sound(self) -> None:
        """Stop a film that is mostly clipped, or has proven nothing for too long."""
        count, order = len(self._recent), self._order
        if self._recent[-1][1] > MOST_CLIPPED and not (order.probe or order.pictures):
            markers = sum(order.marker[: self._added]) * -(-count // self.prover.length)
            clipped = [share for _, share in self._recent if share > MOST_CLIPPED]
            if len(clipped) - markers > max(count, 25) / 3:
                raise BenchError(
                    f"The frames are clipped: {np.median(clipped):.0%} of their pixels are white. "
                    'Lower exposure_s or gain_db, dim the light, or set exposure_s = "auto".',
                    "video_camera",
                )
        if self._doubts >= self.prover.patience:
            self._accept(self.prover.catch_up())
        if self._doubts >= self.prover.patience:
            cause = self._fault_of_light()
            raise BenchError(
                f"The last {self._doubts} frames do not show the "
                f"{'patterns' if order.pictures else 'code set'} {order.name!r}. "
                + (cause or self._fault_of_panel()),
                "video_camera" if cause else "modulator",
            )

    def _code(self, number: int, phase: int) -> int | None:
        code = (number + phase) % self.prover.length - self._added
        return code if code >= 0 else None

    def _accept(self, proofs: list[Proven]) -> None:
        recent = {frame.number: (frame, share) for frame, share in self._recent} if proofs else {}
        for first, stop, phase in proofs:
            codes = [(number, self._code(number, phase)) for number in range(first, stop)]
            sound = [(n, c) for n, c in codes if c is None or self._is_sound(recent.get(n), c)]
            in_turn = groupby(
                enumerate(sound), lambda each: (each[1][0] - each[0], each[1][1] is None)
            )
            for _, group in in_turn:
                run = [frame for _, frame in group]
                self._labels.append(Label(run[0][0], run[-1][0] + 1, run[0][1], phase))
                if run[0][1] is not None:
                    self._doubts = sum(number > run[-1][0] for number in recent)

    def _is_sound(self, seen: tuple[Observation, float] | None, code: int) -> bool:
        """Whether a frame in a proven run may have its label. A lost one may."""
        if seen is None or self._order.probe or self._order.pictures:
            return True
        frame, clipped = seen
        if self.prover.kind != "frame":
            earlier = self._usual.setdefault(code, deque([frame.brightness], maxlen=3))
            usual, floor = np.median(earlier), self._black / 2
            earlier.append(frame.brightness)
            if not usual / _UNLIKE - floor <= frame.brightness <= usual * _UNLIKE + floor:
                return False
            if all(other.brightness < self._black for other, _ in reversed(self._recent)):
                return False
        if clipped <= MOST_CLIPPED:
            self.most_clipped = max(self.most_clipped, clipped)
        return clipped <= MOST_CLIPPED

    def _last_cycle(self) -> tuple[np.ndarray, np.ndarray]:
        """Its frames' brightness, and their shares of clipped pixels."""
        cycle = list(self._recent)[-max(self.prover.length, window_length(1)) :]
        return np.array([frame.brightness for frame, _ in cycle]), np.array([c for _, c in cycle])

    def _fault_of_light(self) -> str | None:
        brightness, clipped = self._last_cycle()
        if brightness.max() < self._black:
            return "They are black. Check the lens cap and the light, or raise gain_db."
        if np.median(clipped) > MOST_CLIPPED:
            return "They are mostly clipped. Lower exposure_s or gain_db, or dim the light."
        return None

    def _fault_of_panel(self) -> str:
        brightness, levels = self._last_cycle()[0], self._order.codes.mean(axis=(1, 2))
        if brightness.std() / brightness.mean() < 0.2 * min(levels.std() / levels.mean(), 0.5):
            return (
                "Their brightness does not follow any codes, so the panel is not stepping. "
                f"Check its power and the {'strobe' if self._strobed else 'video'} cable, "
                "and run `station check`."
            )
        if not self._strobed:
            return "Check delay_s, white_is_open and lookup under [panel], and run `station check`."
        if self._shows_inverse(1 - levels):
            return (
                f"They show the codes' inverse. Change white_is_open under [panel], and {RELOAD}."
            )
        other = "other patterns" if self._order.pictures else "another code set"
        return (
            f"The board seems to hold {other}: {self._order.reload}. "
            "If it is loaded, look for stray strobes or unsteady light."
        )

    def _shows_inverse(self, inverse: np.ndarray) -> bool:
        frames = [frame for frame, _ in self._recent]
        if not self._order.marker:
            window = frames[-window_length(len(inverse)) :]
            return find_lock(window, inverse, self.video.rate_hz) is not None
        tracker = MarkerTracker(len(inverse), self._order.marker, (-1,))
        return any(tracker.add(frame) for frame in frames)
