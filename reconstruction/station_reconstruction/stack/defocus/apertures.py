"""Photos between the apertures of a bracket that was shot at one focus.

Pictures are overviews (y, x, 3) on the working curve. Of two neighbouring shots, the narrower is
blurred to the wanted aperture, and what the same blur fails to explain of the wider is added in
proportion. Clipped lights, which swell instead of fading, have their outlines interpolated.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from station_reconstruction.stack.defocus import bands, fusion
from station_reconstruction.stack.defocus.depth_map import flow
from station_reconstruction.stack.defocus.shots import GREY
from station_reconstruction.stack.defocus.widening import GAMMA, RADII, defocused, widened

WIDEST_BLUR = 0.1
"""The largest radius that is looked for, in picture widths."""

BRIGHT, SWOLLEN = 0.93, 0.07
"""In sRGB: a light's least value, and the least that it adds around itself in a wider shot."""

OUTLINE = 0.05
"""Blur is pooled across a change of sRGB from pixel to pixel until it nears this."""

SHARP_OUTLINE = 0.06
"""The Laplacian in sRGB, by a kernel of 3 px, of an outline that is in focus."""

LEVELS = 32
"""Of brightness. Each has its own outline."""


def blur_radii(
    pictures: Sequence[np.ndarray], f_numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's blur radius in px at the widest aperture, and how clearly it shows (0..1).

    The shots are in order, widest first. Each is compared with the narrowest, blurred.
    """
    *wider, narrowest = (cv2.transform(each.clip(0) ** GAMMA, GREY) for each in pictures)
    added = f_numbers[0] * np.sqrt(f_numbers[:-1] ** -2.0 - f_numbers[-1] ** -2.0)
    radii = RADII[max(WIDEST_BLUR * narrowest.shape[1], 2) > RADII]
    costs = np.zeros((len(radii), *narrowest.shape), np.float32)
    for picture, share in zip(wider, added, strict=True):
        seen = np.sqrt(picture)
        for cost, radius in zip(costs, radii, strict=True):
            miss = np.sqrt(defocused(narrowest, radius * share)) - seen
            # Vignetting and tone curves change broad areas, and say nothing of blur.
            cost += abs(miss - fusion.spread(miss, 12))
    guide = cv2.GaussianBlur(bands.from_working(pictures[0]), (0, 0), 0.8)
    passes = [
        0.97
        * np.exp(-abs(np.diff(guide, axis=axis, prepend=guide.take([0], axis))).max(2) / OUTLINE)
        for axis in (0, 1)
    ]
    pooled = np.dstack([*(fusion.spread(cost, 1.5) for cost in costs), np.ones_like(narrowest)])
    for axis in (1, 0, 0, 1):
        pooled = flow(pooled, passes[axis], axis)
    costs = (pooled[..., :-1] / pooled[..., -1:]).transpose(2, 0, 1)
    least = costs.min(0) + 1e-4
    odds = np.exp(-np.minimum(30 * (costs / least - 1), 30))
    found = np.expm1(np.tensordot(np.log1p(radii), odds, 1) / odds.sum(0)).astype(np.float32)
    return found, (costs.mean(0) / least - 1).clip(0, 1)


def tidied(radii: np.ndarray, widest: np.ndarray, narrowest: np.ndarray) -> np.ndarray:
    """Radii fit to blur further by: without small holes, and not reaching across sharp outlines."""
    wide, narrow = (cv2.transform(bands.from_working(each), GREY) for each in (widest, narrowest))
    fine = [cv2.GaussianBlur(abs(cv2.Laplacian(e, -1, ksize=3)), (0, 0), 1) for e in (wide, narrow)]
    sharp = (np.minimum(*fine) > SHARP_OUTLINE) & (fine[0] > fine[1] / 3)
    distance = cv2.distanceTransform((~sharp).view(np.uint8), cv2.DIST_L2, 3)
    closed = cv2.morphologyEx(radii, cv2.MORPH_CLOSE, np.ones((21, 21), np.uint8))
    return np.minimum(fusion.spread(closed, 4), np.minimum(radii, 2) + 0.7 * distance)


def between(
    narrow: np.ndarray, wide: np.ndarray, radii: np.ndarray, wider_by: float, wanted_by: float
) -> np.ndarray:
    """The photo whose aperture is `wanted_by` times the narrow shot's in diameter.

    The wide shot's is `wider_by` times that, and `radii` (y, x) is the narrow shot's blur in px.
    """
    share = (wanted_by - 1) / (wider_by - 1)
    as_wide, as_wanted = (widened(narrow, -radii, by) for by in (wider_by, wanted_by))
    plain = narrow + share * (wide - narrow)
    modelled = as_wanted + share * (wide - as_wide)
    # The model counts as far as it explains the wide shot better than no blur does.
    before, after = (_misfit(wide - each) for each in (narrow, as_wide))
    photo = plain + (1 - after / before).clip(0, 1)[..., None] ** 2 * (modelled - plain)
    # Fine detail that it leaves is noise or motion, of which neither shot knows better.
    left = wide - as_wide
    evenness = min(5 * share * (1 - share), 0.9)
    photo += evenness * (0.5 - share) * (left - cv2.GaussianBlur(left, (0, 0), 2.5))
    ends = bands.from_working(narrow), bands.from_working(wide)
    for box, inside in _lights(*ends):
        swollen = bands.to_working(_morphed(ends[0][box], ends[1][box], share))
        photo[box] += inside[..., None] * (swollen - photo[box])
    return photo


def _misfit(difference: np.ndarray) -> np.ndarray:
    grey = cv2.transform(difference, GREY)
    return fusion.spread(np.square(grey - fusion.spread(grey, 12)), 6) + 1e-7


def _lights(narrow: np.ndarray, wide: np.ndarray) -> list[tuple[tuple[slice, slice], np.ndarray]]:
    """Each clipped light that swells: its box, and a soft mask within that."""
    around = np.ones((7, 7), np.uint8)
    gained = (wide - narrow).max(2)
    swollen = (gained - np.median(gained) > SWOLLEN).view(np.uint8)
    swollen = cv2.morphologyEx(swollen, cv2.MORPH_OPEN, around)
    bright = narrow.max(2) > BRIGHT
    lit = cv2.dilate(swollen | bright & (cv2.dilate(swollen, around, iterations=4) > 0), around)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(lit)
    found = []
    for label in np.unique(labels[bright & (lit > 0)]):
        x, y, width, height, _ = boxes[label]
        box = slice(max(y - 6, 0), y + height + 6), slice(max(x - 6, 0), x + width + 6)
        inside = labels[box] == label
        if swollen[box][inside].any() and gained[box][inside].max() > 4 * SWOLLEN:
            found.append((box, cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.5)))
    return found


def _morphed(narrow: np.ndarray, wide: np.ndarray, share: float) -> np.ndarray:
    """Between two sRGB pictures, with each level's outline moved by that share of its way."""
    photo = narrow + share * (wide - narrow)
    for colour in range(3):
        for level in (np.arange(LEVELS) + 0.5) / LEVELS:
            first, last = (each[..., colour] > level for each in (narrow, wide))
            if (first != last).any():
                depth = (1 - share) * _depth_inside(first) + share * _depth_inside(last)
                faded = (1 - share) * first + share * last
                photo[..., colour] += ((depth + 0.5).clip(0, 1) - faded) / LEVELS
    return photo


def _depth_inside(shape: np.ndarray) -> np.ndarray:
    """The signed distance to a shape's outline, which is large but finite if there is none."""
    inside, outside = (cv2.distanceTransform(e.view("u1"), cv2.DIST_L2, 5) for e in (shape, ~shape))
    reach = max(shape.shape) / 2
    return (inside - outside - shape + 0.5).clip(-reach, reach)
