"""The whole scene at a size where blur is small and the network is quick."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from station_reconstruction.cores import in_threads
from station_reconstruction.stack.defocus import bands, estimates, network
from station_reconstruction.stack.defocus.estimates import LinearEstimator
from station_reconstruction.stack.defocus.lens import to_steps
from station_reconstruction.stack.defocus.restraint import restrained
from station_reconstruction.stack.interpolation import distances

MOST_SHOTS = 16
NARROW = 1.8
"""Times the widest f-number."""

SURROUND = 7
"""The side in blocks of the window whose nearest and farthest depths may blur into a block."""

_LEFT_OUT = slice(8, 12)
"""The features that hold the model's and interpolation's errors in brightness, for each anchor."""

_LOG_SCALE, _LOG_OFFSET = 2.5, 3.3
_PIXEL_PAIR = np.dtype((np.void, 24))
"""Two float32 colour pixels, which numpy copies much faster as one value."""


def has_narrow_shots(settings: np.ndarray) -> bool:
    """Such shots show detail at every depth, and see past near edges, which wide ones cannot."""
    return bool(settings[:, 1].max() >= NARROW * settings[:, 1].min())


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


def nearest_shots(
    settings: np.ndarray, target: np.ndarray, focus_steps: int, most: int | None = None
) -> list[int]:
    """Up to `MOST_SHOTS` shots, the most like the target, in their own order."""
    unlike = distances(target, settings, focus_steps)[0]
    return sorted(np.argsort(unlike, kind="stable")[: most or MOST_SHOTS].tolist())


class Overview:
    """Photos from `pictures` (y, x, 3) on the working curve, whose sides suit the network.

    The estimator's lens is in their pixels. Weights are looked up for blocks of 2 px.
    """

    def __init__(self, pictures: Sequence[np.ndarray], estimator: LinearEstimator) -> None:
        self.estimator = estimator
        height, width = (side // 2 for side in pictures[0].shape[:2])
        self._bands = np.empty((height, len(pictures), bands.BANDS, width, 2), _PIXEL_PAIR)
        """One row of blocks fits in the processor's cache."""

        def split(shot: int) -> None:
            for band, values in enumerate(bands.split(network.opponent(pictures[shot]))):
                pairs = values.reshape(height, 2, -1).view(_PIXEL_PAIR)
                self._bands[:, shot, band] = pairs.swapaxes(1, 2)

        list(in_threads(split, range(len(pictures))))

    def photo(self, position: np.ndarray, target: np.ndarray) -> np.ndarray:
        """(y, x, 3) on the working curve, for a scene whose depth is `position` (y, x) in 0..1."""
        [(found, features)] = self.network_inputs(position, target)
        photo = network.blend(found, features)
        if not has_narrow_shots(self.estimator.settings):  # so detail is inferred, and not seen
            first, plain = (network.shuffled(found[k]) for k in (0, estimates.INTERPOLATION))
            errors = np.exp((features[_LEFT_OUT] - _LOG_OFFSET) * _LOG_SCALE)
            photo = restrained(photo, first, first + plain, errors[:2] + errors[2:])
        return network.rgb(photo)

    def network_inputs(
        self, position: np.ndarray, targets: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each target: estimates (estimate, pixel, colour, row, column), and features.

        Estimates after the first are differences from it. A change to either array needs a new
        `network.INPUTS_VERSION`.
        """
        known, own = self.estimator, np.ascontiguousarray(position[::2, ::2])
        window = np.ones((SURROUND, SURROUND), np.uint8)
        extremes = np.array([own, cv2.erode(own, window), cv2.dilate(own, window)])
        depths, rows = to_steps(extremes, known.focus_steps), estimates.depth_rows(extremes)

        def blur(setting: np.ndarray, depth: np.ndarray) -> np.ndarray:
            radius = float(known.lens.blur_per_step / setting[1]) * (float(setting[0]) - depth)
            return 2 * radius / (abs(radius) + 3)

        for target, tables in zip(targets, known.tables(targets), strict=True):
            found = self._estimates(tables, rows)
            power = np.einsum("rpcyx,rpcyx->rcyx", *[found[estimates.ESTIMATES :]] * 2)
            errors = np.concatenate([power[:, 0], power[:, 1] + power[:, 2]])
            told = np.isinf(target[1]), *(2 * tables.leaning - 1)
            features = [
                *blur(target, depths),
                *(blur(anchor, depths[0]) for anchor in known.settings[tables.anchors]),
                *(np.full_like(own, each) for each in told),
                *(
                    np.log(cv2.blur(each, (3, 3)) + 1e-6) / _LOG_SCALE + _LOG_OFFSET
                    for each in errors
                ),
            ]
            yield found[: estimates.ESTIMATES], np.array(features, np.float32)

    def _estimates(self, tables: estimates.Tables, rows: np.ndarray) -> np.ndarray:
        height, width = rows.shape[1:]
        found = np.empty((tables.own.shape[1], 4, 3, height, width), np.float32)
        for y, pairs in enumerate(self._bands):
            values = pairs.view(np.float32).reshape(-1, width, 12).swapaxes(0, 1)
            row = tables.at(*rows[:, y]) @ values
            found[..., y, :] = row.reshape(width, -1).T.reshape(-1, 4, 3, width)
        found[1 : estimates.ESTIMATES] -= found[0]
        return found
