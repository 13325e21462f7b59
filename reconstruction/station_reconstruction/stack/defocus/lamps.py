"""Keeps the blur of clipped lights out of the all-in-focus picture.

Such a light has a hard rim in every shot, which passes for detail in focus. But it is in focus
where it loses most light to clipping, and elsewhere it only adds light, whereas real detail is
both brighter and darker than the same place out of focus.
"""

import cv2
import numpy as np

from station_reconstruction.stack.defocus import bands

CLIPPED = float(bands.to_working(np.array(0.98)))
ADDED, TAKEN = 0.012, 0.006
"""On the working curve: the light that counts as spilt, and the darkening that counts as detail."""

AREAS = range(10, 1250)
"""Of a light, in blocks. Smaller ones have no rim, and larger ones are windows or sky."""

MOST_KEPT = 0.6
"""A light is far above white if some shot keeps less than this share of what another shows."""

_NEARBY = np.ones((5, 5), np.uint8)


def mend_shares(shares: np.ndarray, grey: np.ndarray) -> None:
    """Gives what a light spills on to its sharpest shot. Both are (shot, row, column) of blocks."""
    _, _, boxes, _ = cv2.connectedComponentsWithStats((grey.max(0) > CLIPPED).view(np.uint8))
    for x, y, width, height, area in boxes[1:].tolist():
        if area not in AREAS:
            continue
        light = grey[_around(x, y, width, height, 2)].mean((1, 2))
        if light.min() > MOST_KEPT * light.max():
            continue
        box, own = _around(x, y, width, height, max(width, height)), int(light.argmin())
        excess = cv2.blur((shares[box] * grey[box]).sum(0) - grey[box][own], (3, 3))
        spilt = (cv2.dilate(excess, _NEARBY) > ADDED) & (cv2.erode(excess, _NEARBY) > -TAKEN)
        taken = cv2.blur(spilt.astype(np.float32), (3, 3))
        shares[box] *= 1 - taken
        shares[box][own] += taken


def _around(x: int, y: int, width: int, height: int, margin: int) -> tuple[slice, slice, slice]:
    rows = slice(max(y - margin, 0), y + height + margin)
    return slice(None), rows, slice(max(x - margin, 0), x + width + margin)
