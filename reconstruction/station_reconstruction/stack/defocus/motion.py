"""Small motion between shots, which aligning whole pictures leaves: a swaying leaf, parallax.

Ordinary flow mistakes a change of blur for motion. Here the shots of each block are shifted until
together they fit the lens model: Lucas and Kanade's method, with the model's inverse covariance as
its measure. Shifts are kept only where they remove most of the misfit.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from station_reconstruction.blocks import block_means
from station_reconstruction.common import Progress
from station_reconstruction.stack.defocus import bands, evidence
from station_reconstruction.stack.defocus.lens import ThinLens
from station_reconstruction.stack.defocus.overview import MOST_SHOTS
from station_reconstruction.stack.defocus.shots import EqualisedShots

BLOCK = 8
"""Flow is found for blocks of this many of the overview's pixels a side."""

SHRINKS = 4, 2, 1
"""Of the overview. Each level follows motion of up to about 2 of its own pixels."""

ROUNDS = 2
BAND = 2
DAMPING = 0.1
EXPLAINED = 0.55, 0.7
"""Shifts go from ignored to believed as they remove these shares of the misfit."""

NOTICEABLE = 0.02
"""The share of the detail's power below which a misfit is not worth explaining."""

SLIGHT, FEW_BLOCKS = 0.25, 0.005
"""If fewer blocks move by more px than that at half size, nothing is worth following."""

FAINT = 0.001**2


def find_flows(shots: EqualisedShots, lens: ThinLens, progress: Progress) -> np.ndarray | None:
    """(shot, row, column, [x, y]) in full-size px: where each shot shows what belongs in a block.

    None if nothing moved. Things end up at their mean place over the shots.
    """
    shrink, flows = shots.shrink, []
    groups = np.array_split(np.arange(shots.count), -(-shots.count // MOST_SHOTS))
    for group in groups:
        grey, flow = shots.greys(group.tolist()), None
        for further in SHRINKS:
            known = lens.shrunk(shrink * further), shots.settings[group], shots.burst.focus_steps
            small = np.array([block_means(picture, further) for picture in grey])
            flow = _Level(small, evidence.detectors(*known)[BAND]).refined(flow)
            if further == 2 and np.mean(abs(flow).max((0, 3)) > SLIGHT) < FEW_BLOCKS:
                flow = np.zeros((len(group), *np.array(grey.shape[1:]) // BLOCK, 2), np.float32)
                break
        flows.append(shrink * np.asarray(flow))
        progress("Following motion", len(flows), len(groups))
    return np.concatenate(flows) if any(flow.any() for flow in flows) else None


@dataclass(frozen=True)
class _Level:
    """Grey pictures (shot, y, x), and their detectors (noise share, depth, shot, shot)."""

    pictures: np.ndarray
    detectors: np.ndarray

    def refined(self, coarser: np.ndarray | None) -> np.ndarray:
        """Flow in this level's pixels, from that of the level above."""
        count, height, width = self.pictures.shape
        rows, columns = -(-height // BLOCK), -(-width // BLOCK)
        start = np.zeros((count, rows, columns, 2), np.float32)
        if coarser is not None:
            start += [2 * cv2.resize(each, None, fx=2, fy=2)[:rows, :columns] for each in coarser]
        flow, first = start, self._products(start)
        products, (weighing, before) = first, self._best_fit(first)
        for _ in range(ROUNDS):
            flow = flow + _step(products, weighing, flow - start)
            products = self._products(flow)
            weighing, after = self._best_fit(products)
        power = np.einsum("yxss->yx", first[:, :, 0, :, 0])
        scale = before + NOTICEABLE * power + count * FAINT
        explained = _pooled((before - after) / scale * np.sqrt(scale)) / _pooled(np.sqrt(scale))
        belief = np.interp(explained, EXPLAINED, (0, 1)).astype(np.float32)
        return start + (flow - start) * cv2.dilate(belief, np.ones((3, 3), np.uint8))[..., None]

    def _products(self, flow: np.ndarray) -> np.ndarray:
        """Mean products of the moved shots' band and slopes: (row, column, 3, shot, 3, shot)."""
        count, rows, columns, _ = flow.shape
        y, x = np.indices((rows * BLOCK, columns * BLOCK), np.float32)
        values = np.empty((rows, columns, 3, count, BLOCK, BLOCK), np.float32)
        for shot, picture in enumerate(self.pictures):
            across, down = cv2.split(cv2.resize(flow[shot], x.shape[::-1]))
            moved = cv2.remap(
                picture, x + across, y + down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
            )
            band = bands.single(moved, BAND)
            for kind, plane in enumerate([band, *np.gradient(band)[::-1]]):
                values[:, :, kind, shot] = plane.reshape(rows, BLOCK, columns, BLOCK).swapaxes(1, 2)
        products = evidence.moments(values.reshape(rows, columns, 3 * count, -1))
        return products.reshape(rows, columns, 3, count, 3, count)

    def _best_fit(self, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each block, the detector that fits best, and the misfit under it."""
        moments = products[:, :, 0, :, 0]
        detectors = self.detectors.reshape(-1, *moments.shape[2:])
        misfits = np.tensordot(moments, detectors, ((2, 3), (1, 2)))
        return detectors[misfits.argmin(2)], misfits.min(2)


def _step(products: np.ndarray, weighing: np.ndarray, so_far: np.ndarray) -> np.ndarray:
    """One Gauss-Newton step for all shots together, pooled over neighbouring blocks."""
    count, rows, columns, _ = so_far.shape
    weighed = products * weighing[:, :, None, :, None]
    misfit = weighed[:, :, 0, :, 0].mean((2, 3)) * count + FAINT
    system = _pooled(
        weighed[:, :, 1:, :, 1:].reshape(rows, columns, 2 * count, -1) / misfit[..., None, None]
    )
    pull = _pooled(weighed[:, :, 1:, :, 0].sum(-1) / misfit[..., None, None])
    pull += DAMPING * so_far.transpose(1, 2, 3, 0)
    system += DAMPING * np.eye(2 * count, dtype=np.float32)
    step = -np.linalg.solve(system, pull.reshape(rows, columns, -1, 1))
    return step.reshape(pull.shape).transpose(3, 0, 1, 2)


def _pooled(values: np.ndarray) -> np.ndarray:
    """A binomial mean of (row, column, ...) over 3 x 3 blocks."""
    for axis in (0, 1):
        places = np.arange(values.shape[axis])
        before, after = (values.take(places + side, axis, mode="clip") for side in (-1, 1))
        values = (before + 2 * values + after) / 4
    return values
