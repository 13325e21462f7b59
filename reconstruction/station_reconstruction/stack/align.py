"""Undoing focus breathing and tripod shift, with one affine map for each shot."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import cv2
import numpy as np

from station_reconstruction.common import Progress, Transfer, silent
from station_reconstruction.stack.align_pair import TILE, Match, in_pixels, match, motion_matrix
from station_reconstruction.stack.burst import Photos, Setting
from station_reconstruction.stack.neighbours import link_shots, read_light, shrink_to

_WORKING_SIDE = 700
_NEGLIGIBLE_PX = 0.05
_DUST_SHOTS, _DUST_SIDE_PX = 8, 21


def estimate_warps(
    photos: Photos,
    settings: Sequence[Setting],
    progress: Progress = silent,
    transfer: Transfer = "srgb",
) -> list[np.ndarray | None]:
    """For each shot, the 2x3 map from the middle shot's pixels to its own, at full size.

    None stands for a shot that is best left as it is.
    """
    count, height, width, _ = photos.shape
    shrink = shrink_to(photos, _WORKING_SIDE)
    if count < 2 or min(height, width) // shrink < 2 * TILE:
        return [None] * count

    @lru_cache(maxsize=2 * _DUST_SHOTS)
    def grey(shot: int) -> np.ndarray:
        light = read_light(photos, shot, shrink, transfer)
        return light @ np.full(light.shape[-1], 1 / light.shape[-1], np.float32)

    links = link_shots(settings)
    clean = _free_of_dust(grey, settings)
    matches = []
    with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
        for found in pool.map(lambda link: match(grey(link[0]), grey(link[1]), clean), links):
            matches.append(found)
            progress("Aligning", len(matches), len(links))

    maps = {links[0][0]: np.eye(3)}
    for (known, new), motion in zip(links, _credible(matches), strict=True):
        maps[new] = motion_matrix(motion) @ maps[known]
    size = clean.shape[1] * shrink, clean.shape[0] * shrink
    warps = (in_pixels(maps[shot], *size) for shot in range(count))
    return [warp if _reach_px(warp, *size) > _NEGLIGIBLE_PX else None for warp in warps]


def warp_picture(pixels: np.ndarray, warp: np.ndarray | None) -> np.ndarray:
    """A shot (y, x, channel) as the middle one sees the scene. Type and size stay."""
    if warp is None:
        return pixels
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    size = pixels.shape[1::-1]
    warped = cv2.warpAffine(pixels, warp, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
    return warped.reshape(pixels.shape)


def _reach_px(warp: np.ndarray, width: int, height: int) -> float:
    """How far the map moves the corner that it moves most."""
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    return float(np.hypot(*(warp @ corners - corners[:2])).max())


def _free_of_dust(grey: Callable[[int], np.ndarray], settings: Sequence[Setting]) -> np.ndarray:
    """0 around small dark spots that neither move nor blur as focus changes, and else 1."""
    by_focus = sorted(range(len(settings)), key=settings.__getitem__)
    sample = {by_focus[round(n)] for n in np.linspace(0, len(settings) - 1, _DUST_SHOTS)}
    around = np.ones((_DUST_SIDE_PX, _DUST_SIDE_PX), np.uint8)
    darkness = []
    for shot in sample:
        smooth = cv2.GaussianBlur(np.maximum(grey(shot), 0), (5, 5), 1) + 1e-3
        darkness.append(1 - smooth / cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, around))
    least, most = np.min(darkness, axis=0), np.max(darkness, axis=0)
    spots = ((least > 0.03) & (least > 0.6 * most)).astype(np.uint8)
    dust = cv2.dilate(spots, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9)))
    # So much that stays the same is the scene itself, hardly moving or blurring.
    return np.float32(1) - dust if dust.mean() < 0.5 else np.ones(dust.shape, np.float32)


def _credible(matches: Sequence[Match]) -> np.ndarray:
    """(link, 6): the motions without what the errors of matching could have caused alone."""
    motions = np.array([found.motion for found in matches])
    errors = np.sqrt([np.diag(found.covariance) for found in matches])
    moved = (abs(motions / errors) > 6).any()
    return motions * moved
