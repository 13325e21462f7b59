"""The trajectory of each block of the reference frame through a window, and the lamps' flicker.

Every code sees the scene from a slightly different place, which looks like motion between two
frames. Over many frames the two come apart: parallax follows the codes, and motion follows time.

Trajectories are float32 (y, x, 4) for the blocks: t frames after the reference, a block has
moved `trajectory[:2] * t + trajectory[2:] * t**2` blocks, to the right and downwards.
"""

from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.lightfield.angular import waves
from station_reconstruction.lightfield.brightness import spread
from station_reconstruction.lightfield.motion.flow import matching
from station_reconstruction.lightfield.motion.flow.flicker import (
    gains_along_tracks,
    gains_from_means,
    significant,
)
from station_reconstruction.lightfield.motion.flow.occlusion import sliding_speed
from station_reconstruction.lightfield.motion.noise import Noise
from station_reconstruction.lightfield.motion.simd import LANES
from station_reconstruction.lightfield.motion.window import Window

_WINDOWS = [7, 13, 25]
"""The frames of each step."""
_FEWEST_FRAMES = 7
_SLOWEST_IN_FEW_FRAMES_PX = 1.0
"""In a shorter film, slower motion than this for each frame cannot be told from parallax."""
_MIMICKING = 5
"""The widest disparity, in px per view, that is allowed for where parallax looks like motion."""
_FEW_CELLS = 2.5
_REGION_BLOCKS = 9
_SLOW_SLIDE = 0.1
_LEAST_TRAVEL = 0.06
_SMALLEST_FOR_FLOW = 32
_NOISE_IN_A_BLOCK = 0.12
"""The share of a pixel's noise variance that is left in a block's brightness."""
_PARALLAX_WAVES = 6
_AGREEING_BLOCKS, _AGREEING_SHARE, _OWN_ADVANTAGE = 21, 0.2, 3
"""The side of the square that votes, how alike its velocities are, and a ratio of misfits."""


class Motion(NamedTuple):
    trajectories: np.ndarray
    gains: np.ndarray
    """For each frame, the factor that evens out its code's light and the lamps' flicker."""
    sliding: np.ndarray
    """(y, x): how fast the surfaces near each block pass each other, in px per frame."""
    clearance: np.ndarray
    """(y, x): how many blocks away the nearest one is that moves."""
    noise: float
    """The variance of a sample of middling brightness."""
    scan: bool
    """Whether the codes scan the aperture: a few cells at a time, or from one side to the other."""
    tracks: np.ndarray
    """(frame, y, x): the brightness along each trajectory, without flicker."""

    def blocks(self, corner: tuple[int, int], size: tuple[int, int]) -> list[np.ndarray]:
        """The rows and columns of blocks in a rectangle of px. Beyond the picture they repeat."""
        spans = zip(corner, size, self.trajectories.shape[:2], strict=True)
        return [(np.arange(at, at + n, 2) // 2).clip(0, count - 1) for at, n, count in spans]

    def averaged(self, corner: tuple[int, int], size: tuple[int, int], hop: int) -> np.ndarray:
        """Over squares of two hops in a rectangle: what moves, velocity's products, what slides.

        As (square, [share, right², right * down, down², share]).
        """
        blocks = np.ix_(*self.blocks(corner, size))
        (right, down), slides = (
            velocity(self.trajectories[blocks]),
            self.sliding[blocks] > _SLOW_SLIDE,
        )
        moments = np.dstack([right != 0, right**2, right * down, down**2, slides])
        step = hop // 2
        return cv2.blur(moments, (hop, hop))[step::step, step::step].reshape(-1, 5)

    def speeds(self, corner: tuple[int, int], size: tuple[int, int], hop: int) -> np.ndarray:
        """([fastest block, fastest sliding], row, column) in the same squares, in px per frame."""
        blocks, step = np.ix_(*self.blocks(corner, size)), hop // 2
        both = np.hypot(*velocity(self.trajectories[blocks])), self.sliding[blocks]
        square = np.ones((hop, hop), np.uint8)
        return np.array([cv2.dilate(each, square)[step::step, step::step] for each in both])

    def calm(
        self, corner: tuple[int, int], size: tuple[int, int], hop: int, frames: int
    ) -> np.ndarray:
        """bool (row, column) of the same squares: whether nothing gets there within `frames`."""
        blocks, step = np.ix_(*self.blocks(corner, size)), hop // 2
        reached = np.float32(self.clearance[blocks] <= frames * self.sliding[blocks] / 2)
        return cv2.blur(reached, (hop, hop))[step::step, step::step] == 0


def follow(
    window: Window, noise: Noise, guess: np.ndarray | None = None, wide: bool = False
) -> Motion:
    """A `guess` at the trajectories, such as a nearby frame's, spares the first steps.

    `wide` says that the parallax is, which leads more blocks astray.
    """
    greys = np.stack(window.greys)
    times = (window.times - window.times[0]).astype(np.float32)
    gains = gains_from_means(greys, times)
    variance = float(noise.variance(greys[0].mean()))
    floor = variance * _NOISE_IN_A_BLOCK / len(window.frames[0])
    if guess is None:
        trajectories, steps = _first_guess(greys[:5] * gains[:5, None, None], times[:5]), _WINDOWS
    else:
        trajectories, steps = guess, _WINDOWS[-1:]
    for count in np.minimum(steps, len(times)) if len(times) >= _FEWEST_FRAMES else [len(times)]:
        near = slice(count)
        fast = _travel(trajectories, times[near]) > matching.DISTINCT
        trajectories = _choose(
            trajectories,
            fast & (count < _WINDOWS[-1]),
            greys[near],
            gains[near],
            times[near],
            floor,
            1 if count == min(len(times), _WINDOWS[-1]) else 2,
        )
        tracks = matching.tracks_along(greys[near], times[near], trajectories)
        gains[near] = gains_along_tracks(tracks) * gains[0]
        if count >= _FEWEST_FRAMES:
            tracks *= gains[near, None, None]
            trajectories = _refine(trajectories, tracks, times[near], window.codes[near], floor)
    travel = _travel(trajectories, times[near])
    trajectories[travel < _LEAST_TRAVEL] = 0
    slow = (travel >= _LEAST_TRAVEL) & (travel < matching.DISTINCT)
    trajectories = _choose(trajectories, slow, greys[near], gains[near], times[near], floor)
    drift, steady = _drift_of_centres(window)
    trajectories[_mimicked(trajectories, drift, steady, len(times))] = 0
    tracks = matching.tracks_along(greys, times, trajectories)
    gains = gains_along_tracks(tracks)
    if len(times) >= _FEWEST_FRAMES:
        still = _only_parallax(greys, tracks, gains, times)
        trajectories[still] = 0
        np.copyto(tracks, greys, where=still)
        if wide:
            trajectories = _agreed(trajectories, greys * gains[:, None, None], times, window.codes)
            tracks = matching.tracks_along(greys, times, trajectories)
    gains = significant(gains, window.codes)
    tracks *= gains[:, None, None]
    gains = (gains / window.light).astype(np.float32)
    clearance = cv2.distanceTransform(np.uint8(~trajectories.any(2)), cv2.DIST_L2, 3)
    few_cells = spread(window.codes.reshape(len(times), -1)).mean() > _FEW_CELLS**-0.5
    scan = len(times) >= _FEWEST_FRAMES and bool(steady.any() or few_cells)
    sliding = sliding_speed(velocity(trajectories))
    return Motion(trajectories, gains, sliding, clearance, variance, scan, tracks)


def advanced(trajectories: np.ndarray, frames: int) -> np.ndarray:
    """The trajectories of the blocks of a later frame. What moves covers what stands still."""
    later = np.zeros_like(trajectories)
    matching.advance(trajectories, np.float32(frames), later)
    return cv2.medianBlur(later, 3)


def _drift_of_centres(window: Window) -> tuple[np.ndarray, np.ndarray]:
    """Of the codes, in views per frame to the right and down, and whether that is most of each."""
    centres, times = window.centres - window.centres.mean(0), window.times - window.times.mean()
    drift = times @ centres / max(times @ times, 1e-9)
    return drift, drift**2 * (times @ times) > (centres**2).sum(0) / 2 + 1e-9


def _mimicked(
    trajectories: np.ndarray, drift: np.ndarray, steady: np.ndarray, frames: int
) -> np.ndarray:
    """Where the motion is no more than parallax would give, as the codes' centres drift."""
    if frames < _FEWEST_FRAMES:
        slowest = np.full(2, np.hypot(_SLOWEST_IN_FEW_FRAMES_PX, _MIMICKING * np.hypot(*drift)))
    else:
        slowest = _MIMICKING * abs(drift) * steady
        slowest = np.maximum(slowest, slowest.max() / 3)
    right, down = velocity(trajectories)
    return np.hypot(right * slowest[1], down * slowest[0]) < slowest.prod()


def _only_parallax(
    greys: np.ndarray, tracks: np.ndarray, gains: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Where the trajectories explain little, and the scene jumps from code to code."""
    still, followed = (np.tensordot(gains / len(gains), x, 1) for x in (greys, tracks))
    sums, before = np.zeros((3, *still.shape), np.float32), None
    for n in np.argsort(times):
        grey = greys[n] * gains[n]
        changes = (
            grey - still,
            tracks[n] * gains[n] - followed,
            grey - (grey if before is None else before),
        )
        for change, total in zip(changes, sums, strict=True):
            cv2.accumulateSquare(change, total)
        before = grey
    varying, left, jumping = (cv2.blur(total, (_REGION_BLOCKS, _REGION_BLOCKS)) for total in sums)
    return (left > varying / 2) & (jumping > 1.3 * varying)


def _agreed(
    trajectories: np.ndarray, greys: np.ndarray, times: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Blocks take the motion that prevails around them, unless their own fits far better."""
    moving, side = np.asarray(trajectories.any(2), np.float32), (_AGREEING_BLOCKS, _AGREEING_BLOCKS)
    weights, speeds = moving, trajectories[..., :2]
    for _ in range(4):  # a mean shift
        sums = cv2.blur(np.dstack([weights, weights[..., None] * trajectories]), side)
        common = sums[..., 1:] / (sums[..., :1] + 1e-9)
        apart = ((speeds - common[..., :2]) ** 2).sum(2) / ((common[..., :2] ** 2).sum(2) + 1e-9)
        weights = moving / (1 + apart / _AGREEING_SHARE**2) ** 2
    common = np.ascontiguousarray(common)
    explained = np.linalg.qr(_parallax_waves(codes))[0].astype(np.float32)

    def misfit(tried: np.ndarray) -> np.ndarray:
        tracks = matching.tracks_along(greys, times, tried)
        left = tracks - np.tensordot(explained @ explained.T, tracks, 1)
        return cv2.blur(np.einsum("tyx,tyx->yx", left, left), (5, 5))

    near = cv2.morphologyEx(moving, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)) > 0
    taken = near & (misfit(common) < _OWN_ADVANTAGE * misfit(trajectories))
    return np.where(taken[..., None], common, trajectories)


def _parallax_waves(codes: np.ndarray) -> np.ndarray:
    """(frame, wave): how much each code passes of the slowest waves across the aperture."""
    basis, _ = waves((codes.shape[1], codes.shape[2]))
    return (codes.reshape(len(codes), -1) @ basis)[:, :_PARALLAX_WAVES]


def _travel(trajectories: np.ndarray, times: np.ndarray) -> np.ndarray:
    """About how many blocks each trajectory leads from its start."""
    span = abs(times).max()
    return abs(trajectories) @ np.array([span, span, span**2, span**2], np.float32)


def velocity(trajectories: np.ndarray) -> np.ndarray:
    """In px per frame, as (right or down, y, x)."""
    return np.moveaxis(trajectories[..., :2], -1, 0) * np.float32(2)


def _first_guess(greys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Straight trajectories, from optical flow to the closest frames."""
    height, width = greys.shape[1:]
    trajectories = np.zeros((height, width, 4), np.float32)
    if len(times) > 1:
        white = max(np.quantile(greys[0, ::4, ::4], 0.99), 1e-6)
        spare = [(0, 0), *((0, max(_SMALLEST_FOR_FLOW - n, 0)) for n in (height, width))]
        pictures = np.pad((255 * np.sqrt((greys / white).clip(0, 1))).astype(np.uint8), spare)
        flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        flow.setFinestScale(1)
        speeds = [
            flow.calc(pictures[0], pictures[n], None) / times[n] for n in range(1, len(times))
        ]
        trajectories[..., :2] = _middle(speeds)[:height, :width]
    return trajectories


def _middle(values: list[np.ndarray]) -> np.ndarray:
    """The mean without the extremes."""
    if len(values) < 3:
        return np.mean(values, 0)
    return (np.sum(values, 0) - np.min(values, 0) - np.max(values, 0)) / (len(values) - 2)


def _choose(
    trajectories: np.ndarray,
    doubted: np.ndarray,
    greys: np.ndarray,
    gains: np.ndarray,
    times: np.ndarray,
    floor: float,
    side: int = 1,
) -> np.ndarray:
    """Lets blocks stand still or take a neighbour's trajectory, which sharpens moving outlines."""
    others = np.arange(1, len(times))
    stride = -(-len(others) // 12) or 1
    tried = others[(others - 1) // 2 % stride == stride - 1]  # in pairs, before and after
    if not len(tried):
        return trajectories
    evened = np.zeros((1 + len(tried), greys.shape[1], greys.shape[2] + LANES), np.float32)
    for n, out in zip([0, *tried], evened, strict=True):
        np.multiply(greys[n], gains[n] / gains[0], out=out[:, :-LANES])
    evidence = matching.TriedFrames(evened[0], evened[1:], times[tried], floor)
    return cv2.medianBlur(matching.best_trajectories(trajectories, doubted, evidence, side), 3)


def _refine(
    trajectories: np.ndarray, tracks: np.ndarray, times: np.ndarray, codes: np.ndarray, floor: float
) -> np.ndarray:
    """A Gauss-Newton step on the trajectories, from how the brightness along each drifts."""
    parallax = _parallax_waves(codes)
    span = abs(times).max()
    causes = np.column_stack([times / span, (times / span) ** 2, parallax])
    restraint = np.diag([1e-3, 0.02, 0, *[0.2 / len(times)] * (parallax.shape[1] - 1)])
    fit = np.linalg.solve(causes.T @ causes + restraint, causes.T).astype(np.float32)
    amounts = np.tensordot(fit, tracks, 1)
    left = tracks - np.tensordot(causes.astype(np.float32), amounts, 1)
    misfit = cv2.blur(np.einsum("tyx,tyx->yx", left, left) / len(times), (3, 3))
    mean = tracks.mean(0)
    slopes = np.dstack([cv2.Scharr(mean, -1, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1))])
    scale = np.array([span, span, span**2, span**2], np.float32)
    weights = 1 / ((misfit + np.float32(floor)) * (fit[0] @ fit[0]))
    return matching.fitted_trajectories(trajectories * scale, slopes, amounts[:2], weights) / scale
