"""Dark round things in a picture, and their centres to a fraction of a pixel."""

import cv2
import numpy as np

from station_reconstruction.blocks import block_means

_LEAST_AREA_PX = 3
_LEAST_FILL = 0.97
"""A blob's area over that of the ellipse with the same moments, which is 1 only for an ellipse."""
_MOST_ELONGATION = 3.5
_PIXELS_AT_ONCE = 200_000


def shrunk(picture: np.ndarray, factor: int) -> np.ndarray:
    """Means of whole blocks of a (y, x) picture, which keep centroids where they are."""
    height, width = (side // factor for side in picture.shape)
    return block_means(picture[: height * factor, : width * factor], factor)


def to_full_size(positions: np.ndarray, factor: int) -> np.ndarray:
    return (positions + 0.5) * factor - 0.5


def to_shrunk(positions: np.ndarray, factor: int) -> np.ndarray:
    return (positions + 0.5) / factor - 0.5


def round_blobs(dark: np.ndarray) -> np.ndarray:
    """(blob, x y radius) of the ellipses in a bool (y, x) mask that the border does not cut."""
    outlines, nesting = cv2.findContours(dark.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    height, width = dark.shape
    blobs = []
    for number, outline in enumerate(outlines):
        left, top, across, down = cv2.boundingRect(outline)
        is_hole = nesting[0, number, 3] >= 0
        if is_hole or min(left, top, width - left - across, height - top - down) == 0:
            continue
        if (blob := _as_ellipse(outline)) is not None:
            blobs.append(blob)
    return np.reshape(blobs, (-1, 3))


def _as_ellipse(outline: np.ndarray) -> tuple[float, float, float] | None:
    moments = cv2.moments(outline)
    area = moments["m00"]
    if area < _LEAST_AREA_PX:
        return None
    xx, xy, yy = (moments[name] / area for name in ("mu20", "mu11", "mu02"))
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    short, long = 2 * np.sqrt([max(mean - spread, 0), mean + spread])
    leeway_px = 1
    if area + leeway_px < _LEAST_FILL * np.pi * short * long or long > _MOST_ELONGATION * short:
        return None
    # The outline runs through the centres of the outermost pixels.
    return moments["m10"] / area, moments["m01"] / area, np.sqrt(area / np.pi) + 0.5


def centre_of_symmetry(light: np.ndarray, guess: np.ndarray, reach_px: float) -> np.ndarray:
    """`centres_of_symmetry` for one (x, y)."""
    return centres_of_symmetry(light, np.array([guess]), np.array([reach_px]))[0]


def centres_of_symmetry(
    light: np.ndarray, guesses: np.ndarray, reaches_px: np.ndarray
) -> np.ndarray:
    """(blob, xy) near the guesses, about which a float32 (y, x) picture is point-symmetric.

    Blur, foreshortening and the blurred rims of a dot's neighbours all keep that symmetry. A slope
    in the lighting breaks it, and is fitted along with the centre.
    """
    to_border = np.minimum(guesses, np.array(light.shape[::-1]) - 1 - guesses).min(axis=1)
    halves = np.maximum(np.minimum(reaches_px, to_border - 1).astype(int), 2)
    centres = guesses.astype(float)
    for half in np.unique(halves).tolist():
        alike = np.flatnonzero(halves == half)
        for moving in np.array_split(alike, 1 + len(alike) * (2 * half) ** 2 // _PIXELS_AT_ONCE):
            for _ in range(6):
                if not len(moving):
                    break
                moves = _moves_to_symmetry(light, centres[moving], half)
                centres[moving] += moves.clip(-half / 4, half / 4)
                moving = moving[abs(moves).max(axis=1) >= 0.01]
    return centres


def _moves_to_symmetry(light: np.ndarray, centres: np.ndarray, half: int) -> np.ndarray:
    """One Gauss-Newton step for each (blob, xy)."""
    down, across = np.mgrid[-half : half + 1, -half : half + 1].astype(np.float32)
    inside = across**2 + down**2 <= (half + 0.5) ** 2
    size = (2 * half + 3,) * 2
    patches = np.array([cv2.getRectSubPix(light, size, centre) for centre in centres.tolist()])
    even = (patches + patches[:, ::-1, ::-1]) / 2
    slope_x = (even[:, 1:-1, 2:] - even[:, 1:-1, :-2]) / 2
    slope_y = (even[:, 2:, 1:-1] - even[:, :-2, 1:-1]) / 2
    odd, even = (patches - even)[:, 1:-1, 1:-1], even[:, 1:-1, 1:-1]
    terms = np.stack([-slope_x, -slope_y, across * even, down * even, odd], axis=1) * inside
    terms = terms.reshape(len(centres), 5, -1)
    gram = (terms @ terms.swapaxes(1, 2)).astype(float)
    return np.linalg.solve(gram[:, :4, :4] + 1e-12 * np.eye(4), gram[:, :4, 4:])[:, :2, 0]
