"""Finding a chart of dark dots, whatever their size, pattern and blur."""

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from station_reconstruction.calibration.blobs import (
    centres_of_symmetry,
    round_blobs,
    shrunk,
    to_full_size,
    to_shrunk,
)
from station_reconstruction.common import to_srgb

LEAST_DOTS = 9
_SEARCH_SIDE_PX = 2000
_CLEAR_RADIUS_PX = 2.5
_WINDOW_PX = 21
_LEAST_CONTRAST = 0.05
_NEIGHBOURS = 8
_WORKING_PITCH_PX = 32


def find_dots(light: np.ndarray) -> np.ndarray:
    """(dot, xy) of the whole dots in a float32 (y, x) picture, in linear light; none if no chart.

    (0, 0) is the centre of the top-left pixel.
    """
    rough = _joined(_searches(light))
    if len(rough) < LEAST_DOTS:
        return np.empty((0, 2))
    guesses, radii = rough[:, :2], rough[:, 2]
    reaches = np.minimum(spacings(guesses) / 2, 4 * radii)
    factor = max(int(2 * np.median(reaches) / _WORKING_PITCH_PX), 1)
    smooth = cv2.GaussianBlur(shrunk(light, factor), (0, 0), 1.0)
    centres = centres_of_symmetry(smooth, to_shrunk(guesses, factor), reaches / factor)
    dots = to_full_size(centres, factor)
    return dots[np.argsort(dots[:, 1])]


def spacings(dots: np.ndarray) -> np.ndarray:
    """Each (dot, xy)'s distance to its nearest neighbour."""
    return KDTree(dots).query(dots, 2)[0][:, 1]


def mark_dots(light: np.ndarray, dots: np.ndarray) -> np.ndarray:
    """A linear (y, x) photo as sRGB uint8 (y, x, RGB), with a red cross on each (dot, xy)."""
    encoded = (255 * to_srgb(np.clip(light, 0, 1))).round().astype(np.uint8)
    marked = cv2.cvtColor(encoded, cv2.COLOR_GRAY2RGB)
    size = max(7, max(light.shape) // 150)
    if len(dots) > 1:
        size = min(size, max(7, int(np.median(spacings(dots)) / 2)))
    for x, y in dots.round().astype(int).tolist():
        cv2.drawMarker(marked, (x, y), (255, 40, 40), markerSize=size, thickness=1 + size // 12)
    return marked


def _searches(light: np.ndarray) -> list[np.ndarray]:
    """At every coarse scale, and at finer ones for as long as dots may be too small to show."""
    factor = -(-max(light.shape) // _SEARCH_SIDE_PX)
    coarse = [factor << n for n in range(8) if min(light.shape) // (factor << n) >= 2 * _WINDOW_PX]
    searches = [_search(light, each) for each in coarse]
    while factor > 1:
        radii = max(searches, key=len, default=np.empty((0, 4)))[:, 2]
        if len(radii) and np.percentile(radii, 5) > _CLEAR_RADIUS_PX * factor:
            break
        factor //= 2
        searches.append(_search(light, factor))
    return searches


def _joined(searches: list[np.ndarray]) -> np.ndarray:
    """The fullest search with what others add: on a slanted chart no one scale suits all dots."""
    dots, *others = sorted(searches, key=len, reverse=True) or [np.empty((0, 4))]
    if len(dots) < LEAST_DOTS:
        return dots
    for other in others:
        distances, nearest = KDTree(dots[:, :2]).query(other[:, :2])
        apart = distances > np.maximum(spacings(dots[:, :2])[nearest] / 2, other[:, 2])
        dots = np.concatenate([dots, other[apart]])
    return _largest_grid(dots)


def _search(light: np.ndarray, factor: int) -> np.ndarray:
    """(dot, x y radius darkness) at full size, for dots smaller than the window once shrunk."""
    picture = cv2.GaussianBlur(shrunk(light, factor), (0, 0), 0.6)
    window = np.ones((_WINDOW_PX, _WINDOW_PX), np.uint8)
    paper = cv2.morphologyEx(picture, cv2.MORPH_CLOSE, window)
    darkness = 1 - picture / np.maximum(paper, 1e-6)
    deepest = cv2.dilate(darkness, window)
    # Cutting nearer to the ink than half way keeps close and blurred dots apart.
    x, y, radii = round_blobs((darkness > 0.6 * deepest) & (deepest > _LEAST_CONTRAST)).T
    depths = deepest[y.astype(int), x.astype(int)]
    blobs = [to_full_size(x, factor), to_full_size(y, factor), radii * factor, depths]
    return _largest_grid(np.column_stack(blobs))


def _largest_grid(blobs: np.ndarray) -> np.ndarray:
    """The most blobs that are joined by rows of three, evenly spaced and alike in looks."""
    if len(blobs) < LEAST_DOTS:
        return blobs[:0]
    centres, looks = blobs[:, :2], np.log(blobs[:, 2:])
    distances, near = (part[:, 1:] for part in KDTree(centres).query(centres, _NEIGHBOURS + 1))
    alike = np.abs(looks[near] - looks[:, None]).max(axis=-1) < 0.3
    steps = centres[near] - centres[:, None]
    bends = np.linalg.norm(steps[:, :, None] + steps[:, None], axis=-1) / distances[..., None]
    in_row = ((bends < 0.2) & alike[:, :, None] & alike[:, None]).any(axis=2)
    middles, sides = np.nonzero(in_row)
    links = coo_array((np.ones(len(middles)), (middles, near[middles, sides])), (len(blobs),) * 2)
    groups = connected_components(links, directed=False)[1]
    largest = groups == np.bincount(groups).argmax()
    # Specks fall into rows by chance, but most of a chart's dots lie on three rows or more.
    crossings = np.count_nonzero(in_row[largest].sum(axis=1) >= 6)
    return blobs[largest] if crossings >= (np.sqrt(largest.sum()) - 2) ** 2 / 2 else blobs[:0]
