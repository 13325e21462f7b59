"""Linear estimates of an unshot photo: weighted sums of the shots' bands.

Each is the posterior mean under one guess about the depths near a pixel. None is right everywhere,
so all are made, and a network blends them. The weights for one photo form a table, and a pixel's
depth picks its rows.
"""

from typing import NamedTuple

import numpy as np

from station_reconstruction.stack.defocus import bands, evidence
from station_reconstruction.stack.defocus.lens import ThinLens, depth_grid, distances

DEPTHS = 80
PAIR_DEPTHS = 16
SURROUND = 15
"""The side in px of the window whose nearest and farthest depths may blur into a pixel."""

BRIGHTENING = 0.05
MEAN_POWER = 1e3
FIXED_ROWS = 4
"""The last rows of a table hold for any pixel: any depth, interpolation and the two anchors."""


class Hypothesis(NamedTuple):
    """`shares` (row, depth) divides a patch's power among depths.

    `noise` is on the scale of `bands.SCENE_POWER`. `slack` is the share of power that changes from
    setting to setting in ways that the lens model does not explain.
    """

    shares: np.ndarray
    noise: float
    slack: float


def around(centres: np.ndarray, spread: float, stray: float = 0.0) -> np.ndarray:
    """Shares (centre, depth): a bump at each position in 0..1, and `stray` at any depth."""
    bump = np.exp(-0.5 * ((np.linspace(0, 1, DEPTHS) - centres[:, None]) / spread) ** 2)
    return (1 - stray) * bump / bump.sum(1, keepdims=True) + stray / DEPTHS


def _pair_shares() -> np.ndarray:
    far, near = np.tril_indices(PAIR_DEPTHS)
    layer = around(np.linspace(0, 1, PAIR_DEPTHS), 0.02, stray=0.002)
    between = np.array([layer[a : b + 1].mean(0) for a, b in zip(near, far, strict=True)])
    return (layer[near] + layer[far] + between) / 3


ONE_DEPTH = Hypothesis(
    around(np.linspace(0, 1, DEPTHS), 0.008, stray=0.003), noise=0.04, slack=0.02
)
ROUGH_DEPTH = Hypothesis(
    around(np.linspace(0, 1, DEPTHS), 0.03, stray=0.03), noise=0.08, slack=0.12
)
TWO_DEPTHS = Hypothesis(_pair_shares(), noise=0.05, slack=0.06)
ANY_DEPTH = Hypothesis(around(np.array([0.5]), 0.3), noise=0.05, slack=0.2)


def local_rows(position: np.ndarray, near: np.ndarray, far: np.ndarray) -> list[np.ndarray]:
    """The rows that a pixel uses, from its own depth and the extremes around it, all in 0..1."""
    own, front, back = ((p * (DEPTHS - 1)).round() for p in (position, near, far))
    low, high = ((p * (PAIR_DEPTHS - 1)).round() for p in (near, far))
    pair = 2 * DEPTHS + high * (high + 1) / 2 + low
    return [DEPTHS + own, pair, own, DEPTHS + front, DEPTHS + back]


def interpolation(settings: np.ndarray, targets: np.ndarray, focus_steps: int) -> np.ndarray:
    """Weights (target, shot) by ordinary kriging: linear interpolation, if only focus varies."""
    count = len(settings)
    system, wanted = np.ones((count + 1, count + 1)), np.ones((count + 1, len(targets)))
    # The small negative diagonal makes repeated settings share their weight.
    system[:count, :count] = distances(settings, settings, focus_steps) - 1e-6 * np.eye(count)
    system[count, count] = 0
    wanted[:count] = distances(settings, targets, focus_steps)
    return np.linalg.solve(system, wanted)[:count].T


class LinearEstimator:
    """Weights for the shots at `settings`, whose relative noise variances are `noisiness`."""

    def __init__(
        self, lens: ThinLens, settings: np.ndarray, focus_steps: int, noisiness: np.ndarray
    ) -> None:
        self.lens, self.settings, self.focus_steps = lens, settings, focus_steps
        self._noisiness = noisiness
        self._noise = np.kron(np.diag(noisiness), bands.overlaps().sum(-1))
        self._transfer = self._transfer_to(settings)

    def without(self, shot: int) -> "LinearEstimator":
        settings, noisiness = (
            np.delete(each, shot, 0) for each in (self.settings, self._noisiness)
        )
        return LinearEstimator(self.lens, settings, self.focus_steps, noisiness)

    def weights(self, guess: Hypothesis, targets: np.ndarray) -> np.ndarray:
        """(target, row of the guess, shot x band)."""
        return self._weights([guess], targets)

    def tables(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tables (target, row, shot x band), and what the network is told of each.

        That is (target, [itself, anchor, anchor], [focus, blur per step, weight]). The anchors are
        the two shots that interpolation leans on most.
        """
        plain = interpolation(self.settings, targets, self.focus_steps)
        anchors = np.argsort(-plain.round(4), axis=1, kind="stable")[:, :2]
        whole_shots = np.concatenate([plain[:, None], np.eye(len(self.settings))[anchors]], 1)
        modelled = self._weights([ONE_DEPTH, ROUGH_DEPTH, TWO_DEPTHS, ANY_DEPTH], targets)
        tables = np.concatenate([modelled, whole_shots.repeat(bands.BANDS, -1)], 1)
        focus, f_number = np.concatenate([targets[:, None], self.settings[anchors]], 1).T
        weight = np.vstack([np.isinf(targets[:, 1]), np.take_along_axis(plain, anchors, 1).T])
        context = np.array([focus, self.lens.blur_per_step / f_number, weight]).T
        return tables.astype(np.float32), context.astype(np.float32)

    def _transfer_to(self, settings: np.ndarray) -> np.ndarray:
        return self.lens.transfer(settings, depth_grid(self.focus_steps, DEPTHS))

    def _weights(self, guesses: list[Hypothesis], targets: np.ndarray) -> np.ndarray:
        power = bands.overlaps() * bands.SCENE_POWER
        among, among_stray = self._covariance(self.settings, power)
        towards, towards_stray = self._covariance(targets, power.sum(1, keepdims=True))
        # A mean that is unknown and very large makes the weights keep brightness.
        mean = np.tile(np.arange(bands.BANDS) == bands.BANDS - 1, len(self.settings))[:, None]
        found = []
        for shares, noise, slack in guesses:
            covariance = np.tensordot(shares, among - slack * among_stray, 1)
            covariance += noise * self._noise + MEAN_POWER * mean * mean.T
            cross = np.tensordot(shares, towards - slack * towards_stray, 1) + MEAN_POWER * mean
            found.append(np.linalg.solve(covariance, cross))
        return np.concatenate(found).transpose(2, 0, 1).astype(np.float32)

    def _covariance(self, targets: np.ndarray, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(depth, shot x band, target x band), and how much of it a slack of 1 takes away.

        Slack grows with the distance between settings, and spares what no shot blurs.
        """
        wanted = self._transfer_to(targets)
        products = self._transfer[:, :, None] * wanted[:, None]
        # Off linear light, blurring a texture also brightens it, by the power that it loses.
        first, second = (
            (1 - each**2) @ evidence.band_spectra().T for each in (self._transfer, wanted)
        )
        products += BRIGHTENING * (first @ second.swapaxes(1, 2))[..., None]
        blurred = 1 - np.mean(self._transfer, (0, 1)).clip(0) ** 2
        reach = self.focus_steps / self.settings[:, 1].min()
        lost = -np.expm1(-distances(self.settings, targets, self.focus_steps) / reach)
        whole = np.tensordot(products, power, (-1, -1))
        stray = np.tensordot(products, power * blurred, (-1, -1)) * lost[..., None, None]
        shape = DEPTHS, len(self._noise), -1
        return whole.swapaxes(2, 3).reshape(shape), stray.swapaxes(2, 3).reshape(shape)
