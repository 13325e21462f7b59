"""A hidden Markov model of the panel's phase, which stray and missed strobes change."""

import numpy as np

_SLIP = 1e-3
"""The prior chance, for each exposure, of a stray strobe and of a missed one. It is far above any
usable rig's, so that it is the frames that decide."""
_JUMP, _JUMP_IN_TROUBLE = 1e-8, 1e-5
"""Of a slip by any other given number of codes: out of the blue, and straight after a slip."""
_GOES_ON = 0.5
"""That the next strobe is missed too, or has a stray one too."""


class SlipModel:
    """A state is a phase, and whether the panel is in step, stuck on one code, or racing ahead."""

    def __init__(self, length: int) -> None:
        same = np.eye(length)
        early, late = np.roll(same, 1, axis=1), np.roll(same, -1, axis=1)
        chances = np.full((3, 3), _SLIP)
        chances[:, 0], chances[1, 1], chances[2, 2] = (1, _GOES_ON, _GOES_ON), _GOES_ON, _GOES_ON
        rows = zip(chances, (_JUMP, _JUMP_IN_TROUBLE, _JUMP_IN_TROUBLE), strict=True)
        steps = np.block([[a * same, b * late, c * early + jump] for (a, b, c), jump in rows])
        self._steps = steps / steps.sum(axis=1, keepdims=True)
        self.ignorance = np.ones(3 * length)

    def smooth(
        self, before: np.ndarray, exposures: np.ndarray, likelihoods: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Forward-backward: each frame's posterior (frame, phase), and its forward message.

        `before` is the message of the frame before the first. `exposures` (frame,) counts from
        each frame's predecessor, and `likelihoods` is (frame, phase).
        """
        evidence = np.tile(likelihoods, 3)
        steps = [
            np.linalg.matrix_power(self._steps, n) if n > 1 else self._steps for n in exposures
        ]
        forward, backward = np.empty_like(evidence), np.ones_like(evidence)
        for frame, step in enumerate(steps):
            message = before @ step * evidence[frame]
            before = forward[frame] = message / message.sum()
        for frame in range(len(steps) - 1, 0, -1):
            message = steps[frame] @ (evidence[frame] * backward[frame])
            backward[frame - 1] = message / message.sum()
        posterior = (forward * backward).reshape(len(steps), 3, -1).sum(axis=1)
        return posterior / posterior.sum(axis=1, keepdims=True), forward
