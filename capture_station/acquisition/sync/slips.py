"""A hidden Markov model of the panel's phase, which stray and missed strobes change."""

import numpy as np

_CHANCES = (
    # In step, missed strobe, stray strobe, a jump by any one given number of codes
    (1.0, 1e-3, 1e-3, 1e-8),  # after an exposure that was in step
    (0.5, 0.5, 1e-3, 1e-8),  # after a missed strobe: the panel may be stuck
    (0.5, 1e-3, 0.5, 1e-8),  # after a stray one
    (1.0, 1e-3, 1e-3, 1e-5),  # after a jump
)
"""The prior for each exposure. It expects far more faults than a usable rig has, so that it is the
frames that decide."""
_LONGEST_GAP = 100
"""After so many lost frames, every slip is likely enough to need ruling out."""


class SlipModel:
    """A state is a phase, and how the panel came to it."""

    def __init__(self, length: int) -> None:
        same = np.eye(length)
        early, late = np.roll(same, 1, axis=1), np.roll(same, -1, axis=1)
        moves = same, late, early, np.ones_like(same)
        steps = np.block(
            [[p * move for p, move in zip(row, moves, strict=True)] for row in _CHANCES]
        )
        self._steps = steps / steps.sum(axis=1, keepdims=True)
        self.ignorance = np.ones(len(steps))

    def smooth(
        self, before: np.ndarray, exposures: np.ndarray, likelihoods: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Forward-backward: each frame's posterior (frame, phase), and its forward message.

        `before` is the message of the frame before the first. `exposures` (frame,) counts from
        each frame's predecessor, and `likelihoods` is (frame, phase).
        """
        evidence = np.tile(likelihoods, len(_CHANCES))
        forward, backward = np.empty_like(evidence), np.ones_like(evidence)
        for frame in range(len(evidence)):
            message = _carried(before, self._steps, exposures[frame]) * evidence[frame]
            before = forward[frame] = message / message.sum()
        for frame in range(len(evidence) - 1, 0, -1):
            message = _carried(evidence[frame] * backward[frame], self._steps.T, exposures[frame])
            backward[frame - 1] = message / message.sum()
        posterior = (forward * backward).reshape(len(evidence), len(_CHANCES), -1).sum(axis=1)
        return posterior / posterior.sum(axis=1, keepdims=True), forward


def _carried(message: np.ndarray, steps: np.ndarray, exposures: int) -> np.ndarray:
    for _ in range(min(exposures, _LONGEST_GAP)):
        message = message @ steps
    return message
