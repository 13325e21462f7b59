"""The whole scene at a size where blur is small and the networks are quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from station_reconstruction.common import Region
from station_reconstruction.stack.defocus import bands, estimates, evidence, networks
from station_reconstruction.stack.defocus.lens import distances, to_steps
from station_reconstruction.stack.defocus.shots import Shots

MOST_PIXELS = 400_000
MOST_SHOTS = 16
SHARP = np.array([[0, np.inf]])
SAMPLED_ROWS = 7
TEXTURE = 0.5, 2.0
"""Evidence between these takes confidence from none to full."""


def overview_shrink(whole: Region) -> int:
    shrink = 1
    while whole.width * whole.height > MOST_PIXELS * shrink**2:
        shrink *= 2
    return shrink


def spread_shots(settings: np.ndarray, focus_steps: int) -> list[int]:
    """Up to `MOST_SHOTS` shots, as unlike as can be, in their own order."""
    # Blur at every depth tells little at narrow apertures, but they alone show everything sharp.
    places = np.c_[3 * settings[:, 0] / focus_steps, np.log(settings[:, 1]) / 2]
    chosen, gaps = [0], np.full(len(settings), np.inf)
    while len(chosen) < min(MOST_SHOTS, len(settings)):
        gaps = np.minimum(gaps, np.linalg.norm(places - places[chosen[-1]], axis=1))
        gaps[chosen] = -1
        chosen.append(int(gaps.argmax()))
    return sorted(chosen)


def nearest_shots(settings: np.ndarray, target: np.ndarray, focus_steps: int) -> list[int]:
    """Up to `MOST_SHOTS` shots, the most like the target, in their own order."""
    unlike = distances(target, settings, focus_steps)[0]
    return sorted(np.argsort(unlike, kind="stable")[:MOST_SHOTS].tolist())


def working_pictures(shots: Shots, chosen: Sequence[int]) -> np.ndarray:
    """(shot, y, x, 3) at the overview's size, on the working curve."""
    shrink = overview_shrink(shots.whole)
    box = shots.whole.shrunk(shrink)
    return np.array([shots.to_working(shots.read(shot, box, shrink)) for shot in chosen])


def grey_pictures(shots: Shots, chosen: Sequence[int]) -> np.ndarray:
    """As `working_pictures`, but (shot, y, x)."""
    return working_pictures(shots, chosen) @ np.full(3, 1 / 3, np.float32)


@dataclass(frozen=True)
class Layout:
    """What the depth network found, at the overview's size made up to `networks.MULTIPLE`."""

    position: np.ndarray
    confidence: np.ndarray
    hints: np.ndarray

    @cached_property
    def extremes(self) -> np.ndarray:
        """([own, nearest around, farthest around], y, x)."""
        own = self.position.astype(np.float32).clip(0, 1)
        window = np.ones((estimates.SURROUND,) * 2, np.uint8)
        return np.array([own, cv2.erode(own, window), cv2.dilate(own, window)])

    @cached_property
    def rows(self) -> np.ndarray:
        """(y, x, estimate): each pixel's rows in a table of weights."""
        return np.stack(estimates.local_rows(*self.extremes), -1).astype(np.intp)


class Overview:
    """`pictures` are from `working_pictures`; the estimator's lens is in their pixels."""

    def __init__(self, pictures: np.ndarray, estimator: estimates.Estimator) -> None:
        self.estimator = estimator
        count, self._height, self._width, _ = pictures.shape
        below, right = (-side % networks.MULTIPLE for side in pictures.shape[1:3])
        size = self._height + below, self._width + right
        self._bands = np.empty((size[0], count * bands.BANDS, size[1] * 3), np.float32)
        """(y, shot x band, x x channel), so that one row of pixels fits in the cache."""
        for shot, picture in enumerate(pictures):
            padded = cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REFLECT_101)
            for band, values in enumerate(bands.split(padded)):
                self._bands[:, shot * bands.BANDS + band] = values.reshape(size[0], -1)

    def find_layout(self) -> Layout:
        lens, settings, steps = (
            self.estimator.lens,
            self.estimator.settings,
            self.estimator.focus_steps,
        )
        detector = evidence.detectors(lens, settings, steps)
        height = len(self._bands)
        grey = self._bands.reshape(-1, 3) @ np.full(3, 1 / 3, np.float32)
        grey = grey.reshape(height // 2, 2, len(settings), bands.BANDS, -1, 2)[:, :, :, :-1]
        detail = grey.transpose(3, 0, 4, 2, 1, 5)
        votes, power = evidence.weigh(detail.reshape(*detail.shape[:4], 4), detector)
        guide = self.estimator.weights(estimates.ANY_DEPTH, SHARP)[0, 0] @ self._bands
        guide = guide.reshape(height, -1, 3).transpose(2, 0, 1)
        position, chance, hints = networks.find_depth(votes, power, guide)
        # The network may guess well from the surroundings, but a guess is not a measurement.
        texture = np.interp(cv2.GaussianBlur(_contrast(votes), (0, 0), 1.5), TEXTURE, (0, 1))
        confidence = chance * cv2.resize(texture, chance.shape[::-1])
        return Layout(position, confidence.astype(np.float16), hints.astype(np.float16))

    def photo(self, layout: Layout, target: np.ndarray) -> np.ndarray:
        """(y, x, 3) on the working curve."""
        (table,), (context,) = self.estimator.tables(target)
        depths = to_steps(layout.extremes, self.estimator.focus_steps)
        photo = networks.blend(self._estimates(table, layout.rows), depths, context, layout.hints)
        return photo[:, : self._height, : self._width].transpose(1, 2, 0)

    def left_out_error(self, layout: Layout, shot: int) -> float:
        """The mean square error, in sRGB, of one shot's first linear estimate from the others."""
        target, others = self.estimator.settings[[shot]], self.estimator.without(shot)
        own = np.arange(shot * bands.BANDS, (shot + 1) * bands.BANDS)
        table = np.insert(
            others.weights(estimates.ROUGH_DEPTH, target)[0], [own[0]] * len(own), 0, 1
        )
        sample = slice(0, self._height, SAMPLED_ROWS)
        values = self._bands[sample].reshape(-1, table.shape[1], layout.rows.shape[1], 3)
        weights = table[layout.rows[sample, :, 0] - estimates.DEPTHS]
        predicted = (weights[:, :, None] @ values.swapaxes(1, 2))[:, :, 0]
        error = bands.from_working(predicted) - bands.from_working(values[:, own].sum(1))
        return float(np.mean(error[:, : self._width] ** 2))

    def _estimates(self, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(estimate, 3, y, x)."""
        height, width, local = rows.shape
        found = np.empty((height, width, local + estimates.FIXED_ROWS, 3), np.float32)
        for y, values in enumerate(self._bands):
            found[y, :, :local] = table[rows[y]] @ values.reshape(-1, width, 3).swapaxes(0, 1)
            fixed = table[-estimates.FIXED_ROWS :] @ values
            found[y, :, local:] = fixed.reshape(-1, width, 3).swapaxes(0, 1)
        return found.transpose(2, 3, 0, 1)


def _contrast(votes: np.ndarray) -> np.ndarray:
    """How far the best depth stands out from the rest, over a few blocks."""
    pooled = np.array([cv2.blur(plane, (3, 3)) for plane in votes.sum(0)])
    return pooled.max(0) - pooled.mean(0)
