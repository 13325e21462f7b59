"""Undoing focus breathing and tripod shift, with one affine map for each shot.

Each shot is matched to the one most like it, in small copies and with their difference in blur
modelled. A stack in which no motion is proven is left alone. Parallax, lopsided bokeh and camera
tone curves can leave no single true map, which shows as dissent among the picture's parts; the
maps are then those under which neighbouring shots look most alike.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TypeVar

import cv2
import numpy as np

from station_reconstruction.common import Progress, Transfer, silent
from station_reconstruction.stack.align_pair import (
    TILE,
    Match,
    in_pixels,
    match,
    most_alike,
    motion_matrix,
)
from station_reconstruction.stack.burst import Photos, Setting
from station_reconstruction.stack.dust import free_of_dust
from station_reconstruction.stack.neighbours import link_shots, read_light, shrink_to

_WORKING_SIDE = 700
_NEGLIGIBLE_PX = 0.05
_DUST_SHOTS = 5
_MOST_THREADS = 8
_LANCZOS_UP_TO_PIXELS = 2_000_000
_CERTAIN = 7
"""Standard deviations. Rendered stacks that do not move stay under 5."""
_STEADY, _MANY_LINKS = np.array([3.5, 3.5, 2, 3.5, 3.5, 3.5]), 7
"""Standard deviations on average over many links. Breathing needs least, being expected."""
_KINDS = np.array(["shift", "shift", "magnification", "turn", "skew", "skew"])
_DISSENT = (1.15, 1.45)
"""From where to where correlation takes over. Our rendered scenes stay about 1 or less."""

T = TypeVar("T")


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

    @lru_cache(maxsize=16)
    def grey(shot: int) -> np.ndarray:
        light = read_light(photos, shot, shrink, transfer)
        return light @ np.full(light.shape[-1], 1 / light.shape[-1], np.float32)

    links = link_shots(settings)
    maps = {links[0][0]: np.eye(3)}
    for (known, new), motion in zip(links, _motions(grey, settings, links, progress), strict=True):
        maps[new] = motion_matrix(motion) @ maps[known]
    size = width // shrink * shrink, height // shrink * shrink
    warps = (in_pixels(maps[shot], *size) for shot in range(count))
    return [warp if _reach_px(warp, *size) > _NEGLIGIBLE_PX else None for warp in warps]


def warp_picture(pixels: np.ndarray, warp: np.ndarray | None) -> np.ndarray:
    """A shot (y, x, channel) as the middle one sees the scene. Type and size stay."""
    if warp is None:
        return pixels
    size = pixels.shape[1::-1]
    # Lanczos takes five times as long, and pays only in small photos, which are sharp to the pixel.
    small = size[0] * size[1] <= _LANCZOS_UP_TO_PIXELS
    flags = (cv2.INTER_LANCZOS4 if small else cv2.INTER_CUBIC) | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(pixels, warp, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
    return warped.reshape(pixels.shape)


def _motions(
    grey: Callable[[int], np.ndarray],
    settings: Sequence[Setting],
    links: Sequence[tuple[int, int]],
    progress: Progress,
) -> np.ndarray:
    """(link, 6): the motion from each link's first shot to its second."""

    def each_link(stage: str, work: Callable[[np.ndarray, np.ndarray, int], T]) -> Iterator[T]:
        def one_link(n: int) -> T:
            known, new = links[n]
            return work(grey(known), grey(new), n)

        with ThreadPoolExecutor(min(cv2.getNumThreads(), _MOST_THREADS)) as pool:
            for done, answer in enumerate(pool.map(one_link, range(len(links))), 1):
                progress(stage, done, len(links))
                yield answer

    by_focus = sorted(range(len(settings)), key=settings.__getitem__)
    sample = {by_focus[round(n)] for n in np.linspace(0, len(settings) - 1, _DUST_SHOTS)}
    clean = free_of_dust([grey(shot) for shot in sample])
    travel = np.array([settings[new].focus - settings[known].focus for known, new in links])
    matches = list(each_link("Aligning", lambda one, other, _: match(one, other, clean)))
    motions = _beyond_doubt(matches, travel)
    share = np.interp(np.mean([found.dissent for found in matches]), _DISSENT, (0, 1))
    if not (share and motions.any()):
        return motions
    alike = each_link("Refining", lambda one, other, n: most_alike(one, other, clean, motions[n]))
    return motions + share * (np.array(list(alike)) - motions)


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


def _reach_px(warp: np.ndarray, width: int, height: int) -> float:
    """How far the map moves the corner that it moves most."""
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    return float(np.hypot(*(warp @ corners - corners[:2])).max())
