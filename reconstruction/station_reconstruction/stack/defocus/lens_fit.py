"""The lens, and each shot's true focus, that make the photos likeliest."""

from dataclasses import dataclass

import numpy as np

from station_reconstruction.stack.defocus import evidence
from station_reconstruction.stack.defocus.lens import ThinLens

BLOCK_SIDE = 8
MOST_BLOCKS = 500
WIDEST_RADII = np.geomspace(0.7, 100, 15)
"""What is tried first for the blur radius in px across the whole range, at the widest aperture."""

ROUNDS = 14
NUDGE = 1e-3
MISS_COST = 12.0
"""Evidence per block that it takes to believe a miss of one whole gap between shots."""


def textured_moments(brightness: np.ndarray) -> np.ndarray:
    """(band, block, shot, shot), for a sample of the better textured half of (shot, y, x)."""
    detail = evidence.blocks(brightness, BLOCK_SIDE)
    detail = detail.reshape(len(detail), -1, *detail.shape[-2:])
    contrast = np.square(detail[1]).mean((1, 2))
    order = np.argsort(contrast)[len(contrast) // 2 :]
    return evidence.moments(detail[:, order[:: -(-len(order) // MOST_BLOCKS)]])


@dataclass(frozen=True)
class BlockSample:
    """`textured_moments` of the shots at `settings`."""

    moments: np.ndarray
    settings: np.ndarray
    focus_steps: int

    def evidence_for(self, lens: ThinLens) -> float:
        """Per block, each at its best depth."""
        detector = evidence.detectors(lens, self.settings, self.focus_steps)
        return -np.log(evidence.misfits(self.moments, detector).min(2)).sum(0).min(1).mean()

    def first_guess(self) -> ThinLens:
        """The best of a wide range of blurs."""
        blurs = WIDEST_RADII * self.settings[:, 1].min() / self.focus_steps
        return max((ThinLens(float(blur), softness=0.6) for blur in blurs), key=self.evidence_for)

    def refine(self, lens: ThinLens, *, known: bool = False) -> tuple[ThinLens, np.ndarray]:
        """The lens, and by how many steps each shot missed. A `known` lens keeps its blur.

        Climbs by the gradient's sign alone, with strides that grow, and halve on turning.
        """
        gap = self.focus_steps / len(np.unique(self.settings[:, 0]))
        unknowns = np.r_[np.log(lens.blur_per_step), lens[1:], np.zeros(len(self.settings))]
        stride = np.r_[0.0 if known else 0.08, 0.15, 0.2, np.full(len(self.settings), 0.03 * gap)]
        heading = np.zeros_like(unknowns)
        # Misses that are all alike only move the scene, and a ramp only changes the blur per step.
        trend = np.vander(self.settings[:, 0], 1 if known else 2)
        for _ in range(ROUNDS):
            slope = self.gradient(unknowns)
            slope[3:] -= 2 * MISS_COST * unknowns[3:] / gap**2 / len(self.settings)
            stride *= np.where(slope * heading < 0, 0.5, 1.2)
            heading = np.sign(slope)
            unknowns += stride * heading
            unknowns[1:3] = unknowns[1:3].clip(0, 1 - NUDGE)
            unknowns[3:] -= trend @ np.linalg.lstsq(trend, unknowns[3:], rcond=None)[0]
        return _lens(unknowns), unknowns[3:]

    def gradient(self, unknowns: np.ndarray) -> np.ndarray:
        """Of the evidence, by [log of blur per step, softness, cusp, each shot's miss]."""
        transfer = self._transfer(unknowns)
        pull = 2 * self._pull(evidence.covariances(transfer)) @ transfer
        # A shot's focus changes its own transfer alone, so one nudge serves all shots.
        nudges = NUDGE * (np.arange(len(unknowns)).clip(max=3) == np.arange(4)[:, None])
        changes = [
            np.einsum("bdsf,bdsf->s", pull, self._transfer(unknowns + nudge) - transfer) / NUDGE
            for nudge in nudges
        ]
        return np.r_[np.sum(changes[:3], 1), changes[3]]

    def _transfer(self, unknowns: np.ndarray) -> np.ndarray:
        settings = self.settings + unknowns[3:, None] * [1, 0]
        return evidence.slab_transfer(_lens(unknowns), settings, self.focus_steps)

    def _pull(self, covariance: np.ndarray) -> np.ndarray:
        """The gradient of the evidence by the signal's covariance: (band, depth, shot, shot)."""
        bands, count, shots, _ = self.moments.shape
        inverse = np.linalg.inv(covariance)
        misfit = evidence.misfits(self.moments, evidence.unit_scaled(inverse))
        depth = np.log(misfit.min(2)).sum(0).argmin(1)
        band, block = np.ogrid[:bands, :count]
        noise = misfit[band, block, :, depth].argmin(2)
        scale = np.einsum("bnst,bnst->bn", self.moments, inverse[band, noise, depth])
        members = np.zeros((bands, *misfit.shape[2:], count))
        members[band, noise, depth, block] = 1 / count
        scaled = (self.moments / scale[..., None, None]).reshape(bands, 1, count, -1)
        seen = (members @ scaled).reshape(inverse.shape)
        expected = members.sum(-1)[..., None, None] / shots
        return (inverse @ seen @ inverse - expected * inverse).sum(1)


def _lens(unknowns: np.ndarray) -> ThinLens:
    return ThinLens(float(np.exp(unknowns[0])), float(unknowns[1]), float(unknowns[2]))
