"""What a burst shows, at the overview's size: its sharpest parts, and its depth."""

import cv2
import numpy as np

from station_reconstruction.blocks import block_means
from station_reconstruction.cores import in_threads
from station_reconstruction.stack.defocus import depth_map, evidence, fusion, lamps, overview
from station_reconstruction.stack.defocus.depth_map import DepthMap
from station_reconstruction.stack.defocus.lens import depth_grid, to_position
from station_reconstruction.stack.defocus.optics import FittedOptics
from station_reconstruction.stack.defocus.shots import EqualisedShots, padded


def contrasts(shots: EqualisedShots) -> np.ndarray:
    """`fusion.contrast` of every shot. Where a shot saw nothing, it has the least of any."""
    every = range(shots.count)
    found = np.array(list(in_threads(lambda shot: fusion.contrast(shots.grey(shot)), every)))
    if shots.burst.valid is not None:
        least = found.min(0)
        for shot, contrast in enumerate(found):
            np.copyto(contrast, least, where=_seen(shots, shot) < 1)
    return found


def fused(shots: EqualisedShots, contrast: np.ndarray) -> np.ndarray:
    """All in focus, (y, x, 3) on the working curve, from all the shots and their `contrasts`."""
    shares, every = fusion.shares(contrast), range(shots.count)
    lamps.mend_shares(shares, np.array([block_means(shots.grey(shot), 2) for shot in every]))
    return fusion.fuse(in_threads(shots.overview, every), shares)


def measure_depth(optics: FittedOptics, contrast: np.ndarray, sharp: np.ndarray) -> DepthMap:
    shots, chosen = optics.shots, optics.spread()
    votes = depth_map.cast_votes(shots.greys(chosen), sharp, optics.estimator(chosen))
    seen = np.ones_like(contrast[0])
    if shots.burst.valid is not None:
        # A shot that was filled in from its neighbour looks as if focus lay between the two.
        seen = np.mean([_seen(shots, shot) for shot in chosen], 0) ** 4
    position, confidence = depth_map.find_depth(votes, sharp, seen)
    if shots.count > overview.MOST_SHOTS and np.ptp(shots.settings[:, 1]) == 0:
        position = _refined(position, contrast, to_position(optics.settings[:, 0], optics.steps))
    clipped = (cv2.min(cv2.min(sharp[..., 0], sharp[..., 1]), sharp[..., 2]) > lamps.CLIPPED).view(
        "u1"
    )
    confidence[cv2.morphologyEx(clipped, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0] = 0
    return DepthMap(position, confidence.astype(np.float16))


def least_blur(optics: FittedOptics, depth: DepthMap) -> np.ndarray:
    """(y, x): the blur radius in the overview's px of each pixel's sharpest shot, where known.

    Beyond the last shots, depth is too rough to tell.
    """
    focus, lens = optics.settings[:, 0], optics.lens.shrunk(optics.shots.shrink)
    depths = depth_grid(optics.steps, 1024).clip(focus.min(), focus.max())
    least = abs(lens.radii(optics.settings, depths)).min(1).astype(np.float32)
    radii = least.take((depth.position.clip(0, 1) * (len(least) - 1)).astype(np.intp))
    return cv2.GaussianBlur(radii * depth.confidence, (0, 0), 2)


def _seen(shots: EqualisedShots, shot: int) -> np.ndarray:
    """For blocks of 2 px: 1 where a shot saw the scene, and all that is close by."""
    assert shots.burst.valid is not None
    [valid] = shots.burst.valid.read(shots.whole, shots.shrink, [shot])
    whole = (padded(valid[..., 0]) > 0.99).view(np.uint8)
    return cv2.erode(whole, np.ones((5, 5), np.uint8))[::2, ::2].astype(np.float32)


def _refined(position: np.ndarray, contrast: np.ndarray, focused: np.ndarray) -> np.ndarray:
    """Depth moved to the centre of the contrast nearby in focus, which every shot helps to find.

    A centre of mass changes smoothly from place to place, so it draws no contour lines.
    """
    rough = position[::2, ::2].clip(focused.min(), focused.max()).astype(np.float32)
    least, most = contrast.min(0), contrast.max(0) + fusion.TINY
    moment, mass = np.zeros((2, *rough.shape), np.float32)
    for at, power in zip(focused.tolist(), contrast, strict=True):
        offset = at - rough
        window = np.exp(-np.minimum(0.5 * (offset * evidence.DEPTHS) ** 2, 30))
        weight = window * np.square(np.square((power - least) / (most - least + fusion.TINY)))
        moment += weight * offset
        mass += weight
    # Noise, and the contrast of a neighbour at another depth, should move nothing.
    shift = (1 - least / most) ** 4 * moment / (mass + 0.1)
    return position + cv2.resize(cv2.blur(shift, (3, 3)), None, fx=2, fy=2)
