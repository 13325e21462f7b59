"""Undoing focus breathing and tripod shift, with one affine map for each shot.

Each shot is matched to the one most like it, in small copies and with their difference in blur
modelled. A stack in which no motion is proven is left alone. Parallax, lopsided bokeh and camera
tone curves can leave no single true map, which shows as dissent among the picture's parts; the
maps are then those under which neighbouring shots look most alike.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.common import Progress, silent
from station_reconstruction.cores import in_threads
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.prepare.align_pair import (
    TILE,
    TILE_ERROR_PX,
    Match,
    in_pixels,
    match,
    most_alike,
    motion_matrix,
)
from station_reconstruction.stack.prepare.fixed_marks import free_of_dust
from station_reconstruction.stack.prepare.likeness import likeness, thumbnail
from station_reconstruction.stack.prepare.links import link_shots
from station_reconstruction.stack.prepare.sharpness import detail, tile_energy

_NEGLIGIBLE_PX = 0.05
_LANCZOS_UP_TO_PIXELS = 2_000_000
_DUST_SHOTS = 5
_NEARLY_CLIPPED = 0.6
_SLIGHT = 0.003
"""Of half the diagonal."""
_CERTAIN = 7
"""Standard deviations. Rendered stacks that do not move stay under 5."""
_STEADY, _MANY_LINKS = np.array([3.5, 3.5, 2, 3.5, 3.5, 3.5]), 7
"""Standard deviations on average over many links. Breathing needs least, being expected."""
_KINDS = np.array(["shift", "shift", "magnification", "turn", "skew", "skew"])
_DISSENT = (1.15, 1.45)
"""From where to where correlation takes over. Our rendered scenes stay about 1 or less."""


class Alignment(NamedTuple):
    warps: list[np.ndarray | None]
    """For each shot, the 2x3 map from the middle shot's pixels to its own, at full size. None
    stands for a shot that is best left as it is."""
    misses_px: list[float]
    """How far, at full size, each shot's parts typically remain from those of its neighbour."""


class AlignmentInput(NamedTuple):
    """Small float32 (y, x) copies of one shot, in whole blocks of pixels."""

    light: np.ndarray
    shown: np.ndarray
    """The same area on the sRGB curve, at that size or twice it. NaN where not valid."""
    valid: np.ndarray
    """Like `light`: 1 where the shot shows scene, and 0 on stamps and holes."""
    gain: float = 1
    """Its intended brightness, in a bracket."""


def estimate_warps(
    copy_of: Callable[[int], AlignmentInput],
    settings: Sequence[Setting],
    shrink: int = 1,
    progress: Progress = silent,
) -> Alignment:
    """`shrink` is how many times smaller than the photos `AlignmentInput.light` is."""
    count, (height, width) = len(settings), copy_of(0).light.shape
    if count < 2 or min(height, width) < 2 * TILE:
        return Alignment([None] * count, [0] * count)
    links = link_shots(settings)

    sample = np.unique(np.linspace(0, count - 1, _DUST_SHOTS).round().astype(int))
    dustless = free_of_dust([copy_of(shot).light for shot in sample.tolist()])

    def matched(link: int) -> Match:
        one, other = map(copy_of, links[link])
        lights, clean = [one.light, other.light], one.valid * other.valid * dustless
        if one.gain != other.gain:
            # A burnt-out area grows with exposure, which is no motion.
            most = max(one.gain, other.gain)
            lights = [np.minimum(s.light * np.float32(most / s.gain), 1) for s in (one, other)]
            clean *= cv2.dilate(np.maximum(*lights), np.ones((5, 5), np.uint8)) < _NEARLY_CLIPPED
        start = likeness(*map(thumbnail, lights)).motion
        error_px = TILE_ERROR_PX * width / one.shown.shape[1]
        return match(lights[0], lights[1], clean, start, error_px)

    matches = []
    for found in in_threads(matched, range(len(links))):
        matches.append(found)
        progress("Aligning", len(matches), len(links))
    travel = np.array([settings[new].focus - settings[known].focus for known, new in links])
    motions = _beyond_doubt(matches, travel)
    share = np.interp(np.mean([found.dissent for found in matches]), _DISSENT, (0, 1))
    if np.ptp([setting.focus for setting in settings]) < 0.5:
        # Nothing breathes at one focus, and lamps that swell with the aperture mislead.
        for motion, link in zip(motions, links, strict=True):
            motion *= _clearly_helps(motion, *(copy_of(shot).light for shot in link))
    elif share:
        proven, voted = motions.any(), np.array([found.motion for found in matches])

        def refined(link: int) -> np.ndarray:
            one, other = map(copy_of, links[link])
            # In shots that hardly move, what passes for dust is the scene's own specks.
            clean = one.valid * other.valid * (dustless if proven else 1)
            return most_alike(one.shown, other.shown, clean, voted[link])

        alike = np.array(list(in_threads(refined, range(len(links)))))
        if proven or _agree(alike, voted):
            motions = motions + share * (alike - motions)

    maps, misses = {links[0][0]: np.eye(3)}, [0.0] * count
    for (known, new), motion, found in zip(links, motions, matches, strict=True):
        maps[new], misses[new] = motion_matrix(motion) @ maps[known], found.miss_px * shrink
    size = width * shrink, height * shrink
    warps = (in_pixels(maps[shot], *size) for shot in range(count))
    return Alignment([w if reach_px(w, *size) > _NEGLIGIBLE_PX else None for w in warps], misses)


def shrunk_warp(warp: np.ndarray | None, shrink: int) -> np.ndarray | None:
    """The same map between pictures that are `shrink` times smaller."""
    if warp is None:
        return None
    first_centre = np.full(2, (shrink - 1) / 2)
    linear = warp[:, :2]
    return np.column_stack([linear, (linear @ first_centre + warp[:, 2] - first_centre) / shrink])


def warp_picture(pixels: np.ndarray, warp: np.ndarray | None, finely: bool = True) -> np.ndarray:
    """A shot (y, x[, channel]) as the middle one sees the scene. Type and size stay."""
    if warp is None:
        return pixels
    size = pixels.shape[1::-1]
    # Lanczos takes five times as long, and pays only in small photos, which are sharp to the pixel.
    lanczos = finely and size[0] * size[1] <= _LANCZOS_UP_TO_PIXELS
    flags = (cv2.INTER_LANCZOS4 if lanczos else cv2.INTER_CUBIC) | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(pixels, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return warped.reshape(pixels.shape)


def warp_mask(
    valid: np.ndarray | None, warp: np.ndarray | None, shape: tuple[int, ...]
) -> np.ndarray | None:
    """uint8 (y, x): 255 where a warped shot shows what it saw, and else 0. None stands for all."""
    if warp is None:
        return valid
    if valid is not None:
        # Interpolation reaches some pixels into a hole.
        inner = cv2.erode(valid, np.ones((5, 5), np.uint8))
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(inner, warp, shape[1::-1], flags=flags)
    right, bottom = shape[1] - 1, shape[0] - 1
    corners = np.array([[0, 0, 1], [right, 0, 1], [right, bottom, 1], [0, bottom, 1]])
    outline = np.rint(16 * corners @ cv2.invertAffineTransform(warp).T).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(shape[:2], np.uint8), outline, 255, cv2.LINE_8, 4)


def _clearly_helps(motion: np.ndarray, fixed: np.ndarray, moving: np.ndarray) -> bool:
    """Whether more tiles' detail matches with the motion than without it."""
    one, other = detail(fixed, 1), detail(moving, 1)
    warped = warp_picture(other, in_pixels(motion_matrix(motion), *fixed.shape[::-1]), False)
    before, after = (tile_energy(one - each) for each in (other, warped))
    return bool((after < 0.9 * before).sum() > 3 * (before < 0.9 * after).sum() + 0.05 * len(after))


def _agree(alike: np.ndarray, voted: np.ndarray) -> bool:
    """Whether two measures that each prove nothing found the same slight motion."""
    lengths = np.linalg.norm(alike) * np.linalg.norm(voted)
    return bool(abs(alike).max() < _SLIGHT and np.vdot(alike, voted) > 0.25 * lengths)


def _beyond_doubt(matches: Sequence[Match], travel: np.ndarray) -> np.ndarray:
    """The motions, without any kind of motion that errors of matching could account for.

    `travel` is each link's change of focus.
    """
    motions = np.array([found.motion for found in matches])
    scores = motions / [found.errors for found in matches]
    jumps = (abs(scores) > _CERTAIN).any(axis=0)
    # Steps too small to prove one by one may all follow the focus.
    creep = (abs(travel @ scores) > _STEADY * abs(travel).sum()) & (len(matches) >= _MANY_LINKS)
    return motions * np.isin(_KINDS, _KINDS[jumps | creep])


def reach_px(warp: np.ndarray, width: int, height: int) -> float:
    """How far the map moves the corner that it moves most."""
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    return float(np.hypot(*(warp @ corners - corners[:2])).max())
