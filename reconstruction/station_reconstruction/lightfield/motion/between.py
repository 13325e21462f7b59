"""The frames between two key frames, from their finished views.

Both keys' windows hold such a frame, so their views have already learned what it can tell. They are
carried along the trajectories, and the frame itself says at each pixel which key shows it better,
as where something covers that pixel in one of them. What neither explains is added to all views.
"""

from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.film import CLIPPED
from station_reconstruction.lightfield.motion.flow.trajectories import Motion, advanced
from station_reconstruction.lightfield.motion.flow.warping import warp
from station_reconstruction.lightfield.motion.key_frames import brightening
from station_reconstruction.lightfield.motion.window import MARGIN, Window

_POOLED_PX = 0.8
_SQUARE_PX = 8
_STEADY_CHANGE, _STEADY_MISS = 0.5, 3
"""Over the noise's variance: how far the keys may differ in a steady square, and the frame may."""
_REGION_SQUARES, _MOST_MISSED = 4, 0.15
"""The keys fail if any region of that side differs from them by this much of the mean light."""


class KeyFrame(NamedTuple):
    window: Window
    motion: Motion
    views: np.ndarray
    """(view, channel, y, x), finished."""
    maps: dict[str, np.ndarray]


class Between(NamedTuple):
    """How to make a frame of two keys."""

    keys: tuple[KeyFrame, KeyFrame]
    shifts: np.ndarray
    weights: np.ndarray
    added: np.ndarray
    """These three as `warp` takes them."""

    def views(self, room: np.ndarray) -> np.ndarray:
        earlier, later = self.keys
        return warp((earlier.views, later.views), self.shifts, self.weights, self.added, room)

    def maps(self) -> dict[str, np.ndarray]:
        """Each pixel's are those of the key that counts more there."""
        shifts = [_spread(each, 2, self.weights.shape[1:]) for each in self.shifts]
        flags, border = cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP, cv2.BORDER_REPLICATE
        earlier, later = (
            {name: cv2.remap(x, shift, None, flags, None, border) for name, x in key.maps.items()}
            for key, shift in zip(self.keys, shifts, strict=True)
        )
        taken = self.weights[1] > self.weights[0]
        return {name: np.where(taken, later[name], earlier[name]) for name in earlier}


def between(number: int, earlier: KeyFrame, later: KeyFrame) -> Between | None:
    """None if the keys do not explain that frame, as after a jerk. It and they must not be lost."""
    if earlier.window.shaken or later.window.shaken:
        return None
    keys, noise, size = (earlier, later), earlier.motion.noise, earlier.window.shape[1:]
    shifts, (first, second) = zip(*(_carried(key, number) for key in keys), strict=True)
    along = (number - earlier.window.number) / (later.window.number - earlier.window.number)
    energies, change = (_energy(first), _energy(second)), second - first
    against = [
        distance * (_pooled(energy) + 2 * noise)
        for distance, energy in zip((along, 1 - along), energies, strict=True)
    ]
    # What is steady stays the earlier key's to the bit, and so takes no room in a result.
    moving = _spread(
        (_by_square(cv2.add(*map(abs, shifts)), 2).any(2))
        | (_by_square(_energy(change)) > _STEADY_CHANGE * noise)
        | (_by_square(energies[0]) > _STEADY_MISS * noise),
        _SQUARE_PX,
        size,
    )
    share = against[0] / (against[0] + against[1]) * moving
    change *= share
    missed = np.add(first, change, first)
    energy = _energy(missed)
    worst = cv2.blur(_by_square(energy), (_REGION_SQUARES, _REGION_SQUARES)).max()
    if worst > (_MOST_MISSED * earlier.window.greys[0].mean()) ** 2 + _STEADY_MISS * noise:
        return None
    missed *= (1 - noise / np.maximum(_pooled(energy), noise)) * moving
    ratio = brightening(earlier.window, earlier.motion, later.window, later.motion)
    gain = np.float32(1 + along * (ratio - 1))
    weights = np.array([(1 - share) * gain, share * (gain / ratio)])
    return Between(keys, np.array(shifts), weights, missed)


def _carried(key: KeyFrame, number: int) -> tuple[np.ndarray, np.ndarray]:
    """That frame's shifts into the key, and (channel, y, x) by which it differs from it then."""
    window, frames = key.window, number - key.window.number
    [at] = np.flatnonzero(window.times == frames)
    trajectories = 2 * advanced(key.motion.trajectories, frames)
    speed, bend = (np.ascontiguousarray(each) for each in np.split(trajectories, 2, 2))
    shifts = frames * (frames * bend - speed)
    # Two moments that have the exposure's variance stand for its streak.
    streak = speed * np.float32(window.exposure_share / 12**0.5)
    coded = np.tensordot(window.codes[at].ravel(), key.views, 1)
    recorded = window.frames[at][:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    moments, halves = (
        np.array([shifts - streak, shifts + streak]),
        np.full(coded[:1].shape, -0.5, "f"),
    )
    evened = key.motion.gains[at] * recorded
    missed = warp((coded, coded), moments, halves.repeat(2, 0), evened, evened)
    return shifts, np.maximum(missed, 0, out=missed, where=recorded >= CLIPPED)


def _energy(planes: np.ndarray) -> np.ndarray:
    return np.einsum("cyx,cyx->yx", planes, planes) / len(planes)


def _pooled(energy: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(energy, (5, 5), _POOLED_PX)


def _by_square(values: np.ndarray, px: int = 1) -> np.ndarray:
    """The mean in each square, of values (y, x, ...) that are `px` apart."""
    side = _SQUARE_PX // px
    whole = cv2.copyMakeBorder(
        values, 0, -len(values) % side, 0, -values.shape[1] % side, cv2.BORDER_REPLICATE
    )
    return cv2.resize(whole, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA)


def _spread(values: np.ndarray, px: int, size: tuple[int, ...]) -> np.ndarray:
    """Values (y, x, ...) that are `px` apart, at each pixel."""
    return values.repeat(px, 1).repeat(px, 0)[: size[0], : size[1]]
