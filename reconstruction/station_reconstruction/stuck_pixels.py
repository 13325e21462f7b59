"""Hot, dead and stuck pixels: specks that stay as they are while the picture changes."""

from collections.abc import Sequence
from functools import partial, reduce

import cv2
import numpy as np

from station_reconstruction.cores import in_threads

_LEAST_EXCESS = 0.07
"""Of white."""
_MOST_SHARE = 2e-3
"""With more such specks than this share of the pixels, they are the scene's."""
_MOST_CANDIDATES = 200_000
_BAND_ROWS = 48
_DOWN, _ACROSS = np.mgrid[-2:3, -2:3].reshape(2, -1)
_RING = np.maximum(abs(_DOWN), abs(_ACROSS))


def find_stuck(shots: Sequence[np.ndarray], white: float) -> np.ndarray:
    """(pixel, y x), from three or more unaligned (y, x, channel) shots of different focus."""
    least, some = _LEAST_EXCESS * white, [shots[0], shots[len(shots) // 2], shots[-1]]
    bands = list(
        in_threads(partial(_candidates, some, least / 2), range(0, len(some[0]), _BAND_ROWS))
    )
    found = []
    for sign, places in zip((1, -1), zip(*bands, strict=True), strict=True):
        y, across = np.vstack(places)[:_MOST_CANDIDATES].T
        found.append(_confirmed(shots, sign, least, y, *np.divmod(across, some[0].shape[2])))
    stuck = np.unique(np.vstack(found), axis=0)
    height, width, _ = shots[0].shape
    return stuck if len(stuck) <= _MOST_SHARE * height * width else stuck[:0]


def find_frozen(frames: Sequence[np.ndarray], white: float) -> np.ndarray:
    """(pixel, y x) that stand out and never change in (y, x, channel) frames, unlike all around.

    A film's specks that lie in focus do not blur either, so `find_stuck` cannot serve there.
    """
    lowest, highest = reduce(np.minimum, frames), reduce(np.maximum, frames)
    frozen = (lowest == highest).astype(np.uint8)
    crowd = cv2.boxFilter(frozen, -1, (5, 5), normalize=False).reshape(frozen.shape)
    y, x, channel = np.nonzero(frozen & (crowd <= 2))
    # Among neighbours 2 px away, which have its colour in a mosaic too, one more may be stuck.
    # A clipped highlight has several that are nearly as bright.
    stuck, own = np.isin(lowest[y, x, channel], (0, highest.max())), lowest[y, x, channel, None]
    for step in (1, 2)[frozen.shape[2] == 1 :]:
        rows, columns = _around(frozen.shape, y, x, step)
        apart = np.sort(abs(frames[0][rows, columns, channel[:, None]] - own)[:, _RING == 1])
        stuck &= apart[:, 1] > 2 * _LEAST_EXCESS * white
    found = np.unique(np.column_stack([y, x])[stuck], axis=0)
    return found if len(found) <= _MOST_SHARE * frozen[..., 0].size else found[:0]


def repaired(pixels: np.ndarray, stuck: np.ndarray, step: int = 1) -> np.ndarray:
    """A copy of (y, x, channel) with those pixels made from their sound neighbours.

    In a mosaic, neighbours of the same colour lie a `step` of 2 apart.
    """
    y, x = _around(pixels.shape, stuck[:, 0], stuck[:, 1], step)
    width = pixels.shape[1]
    sound = ~np.isin(y * width + x, stuck[:, 0] * width + stuck[:, 1])
    weights = sound / (_DOWN**2 + _ACROSS**2 + 1e-3) ** 2 + 1e-12
    means = np.einsum("pn,pnc->pc", weights / weights.sum(axis=1, keepdims=True), pixels[y, x])
    pixels = pixels.copy()
    pixels[stuck[:, 0], stuck[:, 1]] = means + 0.5 * (pixels.dtype.kind == "u")
    return pixels


def _around(
    shape: tuple[int, ...], y: np.ndarray, x: np.ndarray, step: int = 1
) -> list[np.ndarray]:
    """Rows and columns, each as (pixel, 25), mirrored at the border."""
    places = y[:, None] + step * _DOWN, x[:, None] + step * _ACROSS
    return [side - 1 - abs(side - 1 - abs(at)) for at, side in zip(places, shape, strict=False)]


def _candidates(shots: Sequence[np.ndarray], least: float, top: int) -> list[np.ndarray]:
    """In one band, the values that stand above, and below, all that surrounds them in any shot.

    Each is a row, and a place among that row's values.
    """
    start = max(top - 1, 0)
    bands = [shot[start : top + _BAND_ROWS + 1] for shot in shots]
    lowest, highest = reduce(np.minimum, bands), reduce(np.maximum, bands)
    found = []
    for pair in ((lowest, cv2.medianBlur(highest, 3)), (cv2.medianBlur(lowest, 3), highest)):
        rows = (part.reshape(len(part), -1)[top - start :][:_BAND_ROWS] for part in pair)
        excess = cv2.subtract(*rows)
        places = np.divmod(np.flatnonzero(excess > excess.dtype.type(least)), excess.shape[1])
        found.append(np.column_stack([places[0] + top, places[1]]))
    return found


def _confirmed(
    shots: Sequence[np.ndarray],
    sign: int,
    least: float,
    y: np.ndarray,
    x: np.ndarray,
    channel: np.ndarray,
) -> np.ndarray:
    """(pixel, y x): the candidates that stand alone and steady in all shots, with their fringes."""
    rows, columns = _around(shots[0].shape, y, x)
    patches = sign * np.array([shot[rows, columns, channel[:, None]] for shot in shots], np.float32)
    centre, outer = patches[..., _RING == 0][..., 0], patches[..., _RING == 2]
    excess = patches - np.median(outer, axis=2, keepdims=True)
    height = excess[..., _RING == 0][..., 0]
    lowest = height.min(axis=0)
    # Blur would change a real speck's height. A stuck value stays, whatever lies around it.
    steady = np.minimum(np.ptp(centre, axis=0), np.ptp(height, axis=0)) < 0.2 * lowest
    # The end of a line is no speck. In a shot that is sharp here, texture may reach as high.
    alone = (centre - outer.max(axis=2) > lowest / 2).sum(axis=0) > len(shots) / 2
    narrow = np.median(excess[..., _RING == 1], axis=2).mean(axis=0) < 0.55 * lowest
    sure = (lowest > least) & steady & alone & narrow
    # Demosaicing and compression spread a speck over its neighbours.
    fringe = (excess.min(axis=0) > 0.2 * lowest[:, None]) & (_RING < 2) & sure[:, None]
    return np.column_stack([rows[fringe], columns[fringe]])
