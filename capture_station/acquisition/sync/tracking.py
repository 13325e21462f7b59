"""Proof of each frame's code from that frame's own brightness. See docs/phase-proof.md."""

from collections import deque
from itertools import groupby

import numpy as np

from capture_station.acquisition.sync.lighting import (
    EDGE_FRAMES,
    CodeLevels,
    Prediction,
    WindowFits,
)
from capture_station.acquisition.sync.lock import find_lock, lifted
from capture_station.acquisition.sync.parallax import PictureMemory
from capture_station.acquisition.sync.proof import Observation, Proven, Prover
from capture_station.acquisition.sync.slips import SlipModel
from station_reconstruction.lightfield.signature import window_length

CONFIRMATIONS = 12
"""Windows in a row that establish the code set. Another set may fit a few of them by chance."""
MOST_DOUBT = 1e-10
"""The posterior chance of any other code. A stray strobe that the next missed one undoes has a
prior of 1e-6, so a frame must itself tell its code from both neighbours, by 10,000 to 1."""
_LEVEL_DEVIATIONS = 2.5
"""A rival code gets the benefit of this much doubt about its level."""
_HINDSIGHT_FRAMES = 4
"""So many later frames have their say first: after a jump, some may fit the old phase by chance."""
_FIRST_NOISE = 0.01
"""Assumed for the first step, whose misfit comes from the nominal levels."""
_BATCH_FRAMES = 20
_TOLD_APART, _RULED_OUT = 1e-8, 1e-30


class PhaseTracker(Prover):
    """`levels` is each code's expected brightness on any scale, such as its count of open cells."""

    kind = "frame"

    def __init__(self, levels: np.ndarray, rate_hz: float) -> None:
        self._span = window_length(len(levels))
        super().__init__(len(levels), self._span)
        self._nominal, self._rate_hz = np.asarray(levels, float), rate_hz
        self._slips, self._pictures = SlipModel(self.length), PictureMemory(self.length)
        self._message = self._slips.ignorance
        self._frames: list[Observation] = []
        self._judged = 0
        """So many of `_frames` have had their verdict, and stay to fill the others' windows."""
        self._unseen = self._since_proof = 0
        self._outliers: list[float] = []
        self._locks: list[int] = []
        self._misfits: deque[float] = deque(maxlen=self.patience)

    def add(self, frame: Observation) -> list[Proven]:
        self._frames.append(frame)
        self._since_proof += 1
        if not self.established:
            self._try_to_lock()
            return []
        self._unseen += 1
        return self.catch_up() if self._unseen >= _BATCH_FRAMES else []

    def catch_up(self, last: bool = False) -> list[Proven]:
        if not self.established or self._judged == len(self._frames):
            return []
        fits, waiting = self._fit(), self._frames[self._judged :]
        self._misfits.extend(fits.misfits[-max(self._unseen, 1) :].tolist())
        predicted = fits.predict(sorted(self._misfits)[len(self._misfits) // 5])
        numbers = np.array([frame.number for frame in self._frames])
        exposures = np.diff(numbers, prepend=numbers[0] - 1)[self._judged :]
        posterior, messages = self._slips.smooth(
            self._message, exposures, self._likelihoods(predicted)
        )
        if self._unseen:
            self._levels.learn(fits, self._unseen)
        phases, fitting = predicted.phase[self._judged :], predicted.fits[self._judged :]
        sure = fitting & (posterior[np.arange(len(waiting)), phases] > 1 - MOST_DOUBT)
        # An unproven frame waits for the last window that it can be part of.
        hopeful = ~sure & (np.arange(len(waiting), 0, -1) < self._span - EDGE_FRAMES)
        count = len(waiting) if last else max(int(hopeful.argmax()) - _HINDSIGHT_FRAMES, 0)
        verdicts = list(zip(waiting, phases.tolist(), sure.tolist(), strict=True))[:count]
        for (frame, phase, proven), fit in zip(verdicts, fitting, strict=False):
            if fit:
                self._pictures.remember(frame, (frame.number + phase) % self.length, proven)
        self._note_newest(phases, sure)
        if count:
            self._message = messages[count - 1]
        self._forget_judged(count)
        return _runs([(frame.number, phase) for frame, phase, proven in verdicts if proven])

    def _try_to_lock(self) -> None:
        del self._frames[: -self._span - CONFIRMATIONS + 1]
        if len(self._frames) < self._span:
            return
        lock = find_lock(self._frames[-self._span :], self._nominal, self._rate_hz)
        self._locks = [*self._locks[1 - CONFIRMATIONS :], lock.phase] if lock else []
        if not lock or self._locks != [lock.phase] * CONFIRMATIONS:
            return
        self._levels = CodeLevels(lifted(self._nominal, self._nominal) ** lock.contrast)
        fits = self._fit()
        if fits.has_outlier() and self._may_be_a_fault(float(abs(fits.residuals).max())):
            return
        self._levels.learn(fits, CONFIRMATIONS, noise=_FIRST_NOISE)
        self._levels.learn(self._fit(), CONFIRMATIONS)
        # The lock says little about a window's newest frames, so the model starts before them.
        locked = len(self._frames) - self._span // 2
        every_pair = min(self.length, self._span) + 2
        for frame in self._frames[: max(locked, every_pair)]:
            self._pictures.remember(frame, (frame.number + lock.phase) % self.length, True)
        self.established, self.phase, self._since_proof = True, lock.phase, 0
        self._forget_judged(locked)

    def _may_be_a_fault(self, outlier: float) -> bool:
        """A fault would be learned as a code's level. One that outlasts the frames is a level."""
        self._outliers.append(outlier)
        waited, usual = len(self._outliers), outlier < 1.3 * min(self._outliers)
        return waited <= (len(self._frames) if usual else self.patience - len(self._frames) - 2)

    def _fit(self) -> WindowFits:
        numbers, ticks, brightness, _ = zip(*self._frames, strict=True)
        self._seen = lifted(np.array(brightness), self._nominal)
        return WindowFits(
            np.array(numbers),
            np.array(ticks, np.int64),
            self._seen,
            self._levels.values,
            self._span,
            self._rate_hz,
        )

    def _likelihoods(self, predicted: Prediction) -> np.ndarray:
        """(waiting frame, phase). A frame that fits no code says nothing about any."""
        frames, new = self._frames[self._judged :], slice(self._judged, None)
        codes = np.add.outer([frame.number for frame in frames], np.arange(self.length))
        codes %= self.length
        rows, phases, light = (
            np.arange(len(frames)),
            predicted.phase[new],
            predicted.light[new, None],
        )
        doubts = np.sqrt(self._levels.doubts[codes[rows, phases, None], codes].clip(0))
        misses = abs(self._seen[new, None] / self._levels.values[codes] - light)
        misses -= _LEVEL_DEVIATIONS * doubts * abs(light)
        errors = (misses.clip(0) / predicted.spread[new, None]) ** 2
        errors[~predicted.fits[new]] = 0
        likelihoods = np.exp((errors.min(axis=1, keepdims=True) - errors) / 2) + _RULED_OUT
        for step in (-1, 1):
            rivals = (phases + step) % self.length
            alike = likelihoods[rows, rivals] > _TOLD_APART * likelihoods[rows, phases]
            for row in np.flatnonzero(alike & predicted.fits[new]):
                if self._pictures.rules_out(frames[row], codes[row, phases[row]], step):
                    likelihoods[row, rivals[row]] = _RULED_OUT
        return likelihoods

    def _note_newest(self, phases: np.ndarray, sure: np.ndarray) -> None:
        if sure.any():
            self._since_proof = int(sure[::-1].argmax())
            self.phase = int(phases[sure][-1])
        if self._since_proof > self._span // 2:
            self.phase = None

    def _forget_judged(self, count: int) -> None:
        surplus = max(self._judged + count - self._span + 1, 0)
        del self._frames[:surplus]
        self._judged, self._unseen = self._judged + count - surplus, 0


def _runs(phases: list[tuple[int, int]]) -> list[Proven]:
    """From (number, phase) in rising order."""
    runs = groupby(enumerate(phases), key=lambda each: (each[1][0] - each[0], each[1][1]))
    spans = [([number for _, (number, _) in run], phase) for (_, phase), run in runs]
    return [Proven(numbers[0], numbers[-1] + 1, phase) for numbers, phase in spans]
