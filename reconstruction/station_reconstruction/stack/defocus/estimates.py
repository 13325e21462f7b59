"""Linear estimates of an unshot photo: weighted sums of the shots' bands.

Each is the posterior mean under one hypothesis about the depths near a pixel. None is right
everywhere, so all are made, and a network blends them. The weights for one photo form a table, and
a pixel's depth picks its rows.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from station_reconstruction.stack.defocus import bands, evidence
from station_reconstruction.stack.defocus.lens import ThinLens, depth_grid
from station_reconstruction.stack.interpolation import distances, interpolation

DEPTHS = 80
PAIR_DEPTHS = 16

BRIGHTENING = 0.05
"""Off linear light, blurring a texture brightens it, by this much of the power that it loses."""

MEAN_POWER = 1e3
"""A mean that is unknown and very large makes the weights keep brightness."""

ESTIMATES = 13
INTERPOLATION = 10
"""Its place among the estimates."""

RESIDUALS = 4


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


_EVERY = np.linspace(0, 1, DEPTHS)
ONE_DEPTH = Hypothesis(around(_EVERY, 0.008, stray=0.003), noise=0.04, slack=0.02)
ROUGH_DEPTH = Hypothesis(around(_EVERY, 0.03, stray=0.03), noise=0.1, slack=0.12)
NOISY = Hypothesis(around(_EVERY[::2], 0.02, stray=0.02), noise=3, slack=0.06)
FAINT = Hypothesis(around(_EVERY[::4], 0.05, stray=0.1), noise=80, slack=0.12)
TWO_DEPTHS = Hypothesis(_pair_shares(), noise=0.05, slack=0.06)
ANY_DEPTH = Hypothesis(around(np.array([0.5]), 0.3), noise=0.05, slack=0.2)


class Tables(NamedTuple):
    """The weights for one photo. The last axis of each is shot x band."""

    own: np.ndarray
    """(depth, `ESTIMATES` + `RESIDUALS`): see `LinearEstimator.tables`."""
    pairs: np.ndarray
    """(pair of depths)"""
    anchors: np.ndarray
    """The two shots that interpolation leans on most."""
    leaning: np.ndarray
    """Their weights in it."""

    def at(self, own: np.ndarray, near: np.ndarray, far: np.ndarray) -> np.ndarray:
        """(block, estimate, shot x band), from `depth_rows` of a block and of its surroundings."""
        weights = self.own[own]
        low, high = (
            (rows * (PAIR_DEPTHS - 1) + DEPTHS // 2) // (DEPTHS - 1) for rows in (near, far)
        )
        weights[:, 1], weights[:, 2] = self.own[near, 0], self.own[far, 0]
        weights[:, 3] = self.pairs[high * (high + 1) // 2 + low]
        return weights


def depth_rows(position: np.ndarray) -> np.ndarray:
    """The rows of a table for positions in 0..1."""
    return (position.clip(0, 1) * (DEPTHS - 1)).round().astype(np.intp)


class LinearEstimator:
    """Weights for the shots at `settings`, whose relative noise variances are `noisiness`."""

    def __init__(
        self, lens: ThinLens, settings: np.ndarray, focus_steps: int, noisiness: np.ndarray
    ) -> None:
        self.lens, self.settings, self.focus_steps = lens, settings, focus_steps
        self._noise = np.kron(np.diag(noisiness), bands.overlaps().sum(-1))
        self._mean = np.tile(np.arange(bands.BANDS) == bands.BANDS - 1, len(settings))[:, None]

    def tables(self, targets: np.ndarray) -> Iterator[Tables]:
        """For each target, the estimates in this order.

        Rough depth; the nearest, the farthest, and both of the depths around (left to `Tables.at`);
        exact depth; noisy; faint; the first without one, and without two, fine bands; any depth;
        interpolation; the anchors. Then each anchor's two `left_out` residuals.
        """
        towards = self._covariance(targets, _power().sum(1, keepdims=True))
        hypotheses = ROUGH_DEPTH, ONE_DEPTH, NOISY, FAINT, ANY_DEPTH, TWO_DEPTHS
        solved = [self._weights(each, *towards) for each in hypotheses]
        band = np.arange(len(self._noise)) % bands.BANDS
        whole_shots = np.eye(len(self.settings)).repeat(bands.BANDS, 1)
        plain = interpolation(self.settings, targets, self.focus_steps)
        for shares, rough, one, noisy, faint, anywhere, pairs in zip(plain, *solved, strict=True):
            anchors = np.argsort(-shares.round(4), kind="stable")[:2]
            own = [rough] * 4 + [one, noisy.repeat(2, 0), faint.repeat(4, 0)]
            own += [rough * (band > 0), rough * (band > 1), anywhere, shares @ whole_shots]
            own += [*whole_shots[anchors], *self.left_out(anchors[0]), *self.left_out(anchors[1])]
            table = np.stack(np.broadcast_arrays(*own), 1).astype(np.float32)
            yield Tables(table, pairs.astype(np.float32), anchors, shares[anchors])

    def left_out(self, shot: int) -> tuple[np.ndarray, np.ndarray]:
        """Weights that give a shot minus its prediction from the others.

        They are (depth, shot x band) for the model at rough depth, which needs no new solve, and
        (shot x band) for interpolation.
        """
        own = slice(shot * bands.BANDS, (shot + 1) * bands.BANDS)
        modelled = np.linalg.solve(self._precision[:, own, own], self._precision[:, own]).sum(1)
        others = np.delete(self.settings, shot, 0)
        [plain] = interpolation(others, self.settings[[shot]], self.focus_steps)
        return modelled, np.insert(-plain, shot, 1).repeat(bands.BANDS)

    @cached_property
    def _precision(self) -> np.ndarray:
        return np.linalg.inv(self._among(ROUGH_DEPTH))

    @cached_property
    def _transfer(self) -> np.ndarray:
        return self._transfer_to(self.settings)

    @cached_property
    def _shared(self) -> tuple[np.ndarray, np.ndarray]:
        return self._covariance(self.settings, _power())

    def _transfer_to(self, settings: np.ndarray) -> np.ndarray:
        return self.lens.transfer(settings, depth_grid(self.focus_steps, DEPTHS))

    def _among(self, hypothesis: Hypothesis) -> np.ndarray:
        """The covariance (row, shot x band, shot x band) of what was shot."""
        (whole, stray), (shares, noise, slack) = self._shared, hypothesis
        covariance = np.tensordot(shares, whole - slack * stray, 1)
        covariance += noise * self._noise + MEAN_POWER * self._mean * self._mean.T
        return covariance

    def _weights(self, hypothesis: Hypothesis, whole: np.ndarray, stray: np.ndarray) -> np.ndarray:
        """(target, row, shot x band), from the targets' `_covariance`."""
        cross = np.tensordot(hypothesis.shares, whole - hypothesis.slack * stray, 1)
        cross += MEAN_POWER * self._mean
        if hypothesis is ROUGH_DEPTH:
            return (self._precision @ cross).transpose(2, 0, 1)
        return np.linalg.solve(self._among(hypothesis), cross).transpose(2, 0, 1)

    def _covariance(self, targets: np.ndarray, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(depth, shot x band, target x band), and how much of it a slack of 1 takes away.

        Slack grows with the distance between settings, and spares what no shot blurs.
        """
        wanted = self._transfer_to(targets)
        products = self._transfer[:, :, None] * wanted[:, None]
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


def _power() -> np.ndarray:
    return bands.overlaps() * bands.SCENE_POWER
