"""The whole scene at a size where blur is small and the network is quick."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from station_reconstruction.common import Region
from station_reconstruction.stack.defocus import bands, estimates, evidence, network
from station_reconstruction.stack.defocus.depth_map import DepthMap, lay_out
from station_reconstruction.stack.defocus.halos import Halos, lamps_in_focus
from station_reconstruction.stack.defocus.lens import distances, to_steps
from station_reconstruction.stack.defocus.shots import EqualisedShots

MOST_PIXELS = 400_000
MOST_SHOTS = 16
SHARP = np.array([[0, np.inf]])
GREY = np.full(3, 1 / 3, np.float32)
SAMPLED_ROWS = 7
"""A left-out shot is compared on one row in so many."""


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


def working_pictures(shots: EqualisedShots, chosen: Sequence[int]) -> np.ndarray:
    """(shot, y, x, 3) at the overview's size, on the working curve."""
    shrink = overview_shrink(shots.whole)
    box = shots.whole.shrunk(shrink)
    return np.array([shots.to_working(shots.read(shot, box, shrink)) for shot in chosen])


def grey_pictures(shots: EqualisedShots, chosen: Sequence[int]) -> np.ndarray:
    """As `working_pictures`, but (shot, y, x)."""
    return working_pictures(shots, chosen) @ GREY


class Overview:
    """`pictures` are from `working_pictures`; the estimator's lens is in their pixels."""

    def __init__(self, pictures: np.ndarray, estimator: estimates.LinearEstimator) -> None:
        self.estimator = estimator
        count, self._height, self._width, _ = pictures.shape
        below, right = (-side % network.MULTIPLE for side in pictures.shape[1:3])
        size = self._height + below, self._width + right
        self._bands = np.empty((size[0], count * bands.BANDS, size[1] * 3), np.float32)
        """(y, shot x band, x x channel), so that one row of pixels fits in the cache."""
        for shot, picture in enumerate(pictures):
            padded = cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REFLECT_101)
            for band, values in enumerate(bands.split(padded)):
                self._bands[:, shot * bands.BANDS + band] = values.reshape(size[0], -1)

    def find_layout(self) -> DepthMap:
        known, height = self.estimator, len(self._bands)
        detector = evidence.detectors(known.lens, known.settings, known.focus_steps)
        grey = (self._bands.reshape(-1, 3) @ GREY).reshape(
            height, len(known.settings), bands.BANDS, -1
        )
        blocks = grey.reshape(height // 2, 2, *grey.shape[1:3], -1, 2)
        detail = blocks[:, :, :, :-1].transpose(3, 0, 4, 2, 1, 5)
        votes, power = evidence.weigh(detail.reshape(*detail.shape[:4], 4), detector)
        guide = self.estimator.weights(estimates.ANY_DEPTH, SHARP)[0, 0] @ self._bands
        layout = lay_out(votes, power, guide.reshape(height, -1, 3))
        denoised = grey[:, :, 2:].sum(2)
        position = lamps_in_focus(layout.position, denoised, known)
        return replace(layout, position=Halos(known, position).without_rims(denoised))

    def photo(self, layout: DepthMap, target: np.ndarray) -> np.ndarray:
        """(y, x, 3) on the working curve."""
        [ingredients] = self.ingredients(layout, target)
        photo = network.blend(ingredients).transpose(1, 2, 0)
        if np.isinf(target[0, 1]):
            halos = Halos(self.estimator, layout.position)
            photo = halos.without_glow(photo, self._selected(halos.sharpest))
        return photo[: self._height, : self._width]

    def ingredients(self, layout: DepthMap, targets: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
        """What the network makes each photo from."""
        depths = to_steps(layout.extremes, self.estimator.focus_steps)
        for table, context in zip(*self.estimator.tables(targets), strict=True):
            found = self._estimates(table, layout.rows)
            yield {"estimates": found, "depths": depths, "context": context, "hints": layout.hints}

    def left_out_error(self, layout: DepthMap, shot: int) -> float:
        """The mean square error, in sRGB, of one shot's first linear estimate from the others."""
        target, others = self.estimator.settings[[shot]], self.estimator.without(shot)
        own = np.arange(shot * bands.BANDS, (shot + 1) * bands.BANDS)
        [table] = others.weights(estimates.ROUGH_DEPTH, target)
        table = np.insert(table, [own[0]] * len(own), 0, axis=1)
        sample = slice(0, self._height, SAMPLED_ROWS)
        values = self._bands[sample].reshape(-1, table.shape[1], layout.rows.shape[1], 3)
        weights = table[layout.rows[sample, :, 0] - estimates.DEPTHS]
        predicted = (weights[:, :, None] @ values.swapaxes(1, 2))[:, :, 0]
        error = bands.from_working(predicted) - bands.from_working(values[:, own].sum(1))
        return float(np.mean(error[:, : self._width] ** 2))

    def _selected(self, shots: np.ndarray) -> np.ndarray:
        """(y, x, 3), each pixel from the shot that `shots` (y, x) names."""
        y, x = np.arange(shots.shape[0])[:, None], np.arange(shots.shape[1])
        values = self._bands.reshape(len(shots), -1, bands.BANDS, shots.shape[1], 3)
        return values[y, shots, :, x].sum(2)

    def _estimates(self, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(estimate, 3, y, x)."""
        height, width, local = rows.shape
        found = np.empty((height, width, local + estimates.FIXED_ROWS, 3), np.float32)
        for y, values in enumerate(self._bands):
            found[y, :, :local] = table[rows[y]] @ values.reshape(-1, width, 3).swapaxes(0, 1)
            fixed = table[-estimates.FIXED_ROWS :] @ values
            found[y, :, local:] = fixed.reshape(-1, width, 3).swapaxes(0, 1)
        return found.transpose(2, 3, 0, 1)
