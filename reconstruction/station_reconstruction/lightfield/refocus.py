"""Photos from a light field, at any focus, aperture and viewpoint."""

from collections.abc import Callable

import cv2
import numpy as np

from station_reconstruction.errors import ReconstructionError

Viewpoint = tuple[float, float]
"""(down, right) from the middle of the grid, in views."""

_LAST_RESORT = np.float32(1e-7)
_SAMPLES = 8
"""Points along each side of a cell, to find how much of it an aperture covers."""


def aperture_weights(
    grid: tuple[int, int], diameter: float | None = None, viewpoint: Viewpoint = (0, 0)
) -> np.ndarray:
    """Each view's share of a round aperture, as (row, column) that sums to 1.

    `diameter` is in views; None opens the whole grid. An aperture of 1 or less is a pinhole, which
    blends the four views around the viewpoint.
    """
    down, right = _offsets(grid, viewpoint)
    if not (down[0] <= 0 <= down[-1] and right[0] <= 0 <= right[-1]):
        raise ReconstructionError(
            f"The viewpoint lies outside the {grid[0]}x{grid[1]} views. It may move "
            f"{(grid[0] - 1) / 2:g} up or down and {(grid[1] - 1) / 2:g} left or right."
        )
    if diameter is None:
        weights = np.ones(grid)
    elif not diameter >= 0:
        raise ReconstructionError(f"An aperture cannot be {diameter:g} views wide. Give 0 or more.")
    elif diameter <= 1:
        weights = np.outer((1 - abs(down)).clip(0), (1 - abs(right)).clip(0))
    else:
        within = (np.arange(_SAMPLES) + 0.5) / _SAMPLES - 0.5
        radius = np.hypot((down[:, None] + within)[:, :, None, None], right[:, None] + within)
        weights = (radius <= diameter / 2).mean((1, 3))
    return (weights / weights.sum()).astype(np.float32)


def refocus(
    view: Callable[[int, int], np.ndarray],
    grid: tuple[int, int],
    disparity: float,
    diameter: float | None = None,
    viewpoint: Viewpoint = (0, 0),
) -> np.ndarray:
    """The photo in which things at `disparity` (px per view, negative when near) are sharp.

    `view(row, column)` gives float32 (y, x, channel) and is asked only for views that the aperture
    covers. Near the border each pixel averages the views that saw it, so brightness holds there.
    """
    weights = aperture_weights(grid, diameter, viewpoint)
    down, right = _offsets(grid, viewpoint)
    # Where the shifts leave a pixel unseen, the most central view stands in for all.
    central = view(*map(int, np.unravel_index(weights.argmax(), grid)))
    total, seen = central * _LAST_RESORT, np.full(central.shape[:2], _LAST_RESORT)
    for row in np.flatnonzero(weights.any(1)).tolist():
        # A row's views share their shift down, so they are added up before it.
        line, line_seen = np.zeros_like(total), np.zeros_like(seen[0], np.float32)
        for column in np.flatnonzero(weights[row]).tolist():
            dx, weight = disparity * right[column], weights[row, column]
            xs, from_xs = _overlap(len(line_seen), dx)
            line[:, xs] += _nudged(view(row, column), 0, dx, weight)[:, from_xs]
            line_seen[xs] += weight
        ys, from_ys = _overlap(len(seen), dy := disparity * down[row])
        total[ys] += _nudged(line, dy, 0)[from_ys]
        seen[ys] += line_seen
    return total / seen[..., None]


def shifted(picture: np.ndarray, dy: float, dx: float) -> np.ndarray:
    """The picture, (y, x) or (y, x, channel), at (y + dy, x + dx). Its border is repeated."""
    if dy == dx == 0:
        return picture
    down, right, (height, width) = round(dy), round(dx), picture.shape[:2]
    down, right = np.clip(down, 1 - height, height - 1), np.clip(right, 1 - width, width - 1)
    fine = _nudged(picture, dy, dx)[_overlap(height, down)[1], _overlap(width, right)[1]]
    sides = (int(max(side, 0)) for side in (-down, down, -right, right))
    return cv2.copyMakeBorder(fine, *sides, cv2.BORDER_REPLICATE).reshape(picture.shape)  # type: ignore[call-overload]


def _offsets(grid: tuple[int, int], viewpoint: Viewpoint) -> tuple[np.ndarray, np.ndarray]:
    """Where the rows and the columns lie, seen from the viewpoint."""
    down, right = (np.arange(n) - (n - 1) / 2 - at for n, at in zip(grid, viewpoint, strict=True))
    return down, right


def _overlap(length: int, offset: float) -> tuple[slice, slice]:
    """The pixels i for which i + offset, rounded, is in the picture; and those they reach."""
    step = round(offset)
    first, count = max(-step, 0), max(length - abs(step), 0)
    return slice(first, first + count), slice(first + step, first + step + count)


def _nudged(picture: np.ndarray, dy: float, dx: float, gain: float = 1) -> np.ndarray:
    """Shifted by what rounding leaves of (dy, dx), through a three-lobe Lanczos filter."""
    taps = [np.arange(-3, 4) - (d - round(d)) if d % 1 else np.zeros(1) for d in (dy, dx)]
    down, across = (np.sinc(t) * np.sinc(t / 3) * (abs(t) < 3) for t in taps)
    kernels = across * gain / across.sum(), down / down.sum()
    nudged = cv2.sepFilter2D(picture, -1, *kernels, borderType=cv2.BORDER_REPLICATE)
    return nudged.reshape(picture.shape)
