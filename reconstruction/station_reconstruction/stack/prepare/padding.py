"""Black borders that another program left when it aligned the shots."""

import numpy as np

_BLACK, _LEAST_STEP = 0.025, 0.06
"""Of white. JPEG does not keep black exactly."""
_DEEPEST = 0.15
_LINES = 64
_FRINGE_PX = 2


def border_depths(pixels: np.ndarray) -> np.ndarray:
    """(side, end) in pixels, for a (y, x, channel) shot: the straight, crisp edge of each border.

    A side is the top after that many quarter turns. It has zeros if it has no border.
    """
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    depths = np.zeros((4, 2))
    for side in range(4):
        turned = np.rot90(pixels, side)
        columns = np.linspace(0, turned.shape[1] - 1, _LINES).astype(int)
        top = abs(turned[: int(_DEEPEST * len(turned)) + 3, columns].mean(axis=2)) / white
        runs = (top[:-2] > _BLACK).argmax(axis=0)
        crisp = (runs > 0) & (top[runs + 2, np.arange(_LINES)] > _LEAST_STEP)
        if crisp.sum() < _LINES / 5:
            continue
        along, runs = np.linspace(0, 1, _LINES)[crisp], runs[crisp]
        half = len(runs) // 2
        slope = np.median((runs[-half:] - runs[:half]) / (along[-half:] - along[:half]))
        start = np.median(runs - slope * along)
        on_line = abs(start + slope * along - runs) <= 1
        # A border runs the whole way along its line, and a subject on black does not.
        expected = (start + slope * np.linspace(0, 1, _LINES) > 0.5).sum()
        if on_line.sum() > 0.6 * max(expected, len(runs)):
            depths[side] = start, start + slope
    return depths


def inside_borders(depths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """bool (y, x), from `border_depths`."""
    inside = np.ones(shape[:2], bool)
    for side, ends in enumerate(depths):
        if ends.any():
            turned = np.rot90(inside, side)
            reach = np.linspace(ends[0], ends[1], turned.shape[1]) + _FRINGE_PX
            rows = np.arange(min(int(reach.max()) + 1, len(turned)))
            turned[: len(rows)] &= rows[:, None] >= reach
    return inside
