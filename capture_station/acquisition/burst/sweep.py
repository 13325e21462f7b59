"""Depth from focus, from one pass of the lens in live view."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from capture_station.acquisition.burst.samples import Sample

SAMPLES = 32
"""Across the lens's travel. A peak of sharpness spans several, and is placed between them."""
_WIDTH = 512
_BLOCKS_ACROSS = 48
_LEAST_PEAK = 4
"""A textured block's sharpest detail over its blurred detail. Noise alone reaches about 3."""
_LEAST_OF_NEIGHBOURS = 0.04
"""Weaker detail beside stronger is the latter's blur spilling over."""
_TRIAL_RADII_PX = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])


@dataclass(frozen=True)
class SceneDepths:
    counts: np.ndarray
    """(y, x) over a coarse grid: the drive count at which each block is sharp; NaN if plain."""
    blur_per_count: float
    """Blur radius in picture widths for each count, at live view's aperture."""
    far_stop: int
    """The first sampled count beyond which the picture no longer changes."""

    def within(self, region: tuple[float, float, float, float]) -> np.ndarray:
        """`counts` in x, y, width and height, which are shares of the picture."""
        (left, top, width, height), (rows, columns) = region, self.counts.shape
        down = slice(round(top * rows), max(round((top + height) * rows), 1))
        across = slice(round(left * columns), max(round((left + width) * columns), 1))
        return self.counts[down, across]


def sweep_counts(travel_counts: int) -> list[int]:
    """The last comes twice, which shows how much frames differ by noise alone."""
    counts = sorted({round(count) for count in np.linspace(0, travel_counts, SAMPLES)})
    return [*counts, travel_counts]


def measure_depths(counts: Sequence[int], files: Sequence[bytes]) -> SceneDepths:
    """From live-view JPEGs at `sweep_counts`."""
    frames = [_small(Sample.of(file).grey) for file in files]
    stop = _far_stop_index(frames)
    frames = frames[: max(stop + 1, 3)]
    scales = _breathing(frames)
    detail = np.array([_detail(frame, scale) for frame, scale in zip(frames, scales, strict=True)])
    place, textured = _peaks(detail)
    sharp_at = np.where(textured, np.interp(place, np.arange(len(counts)), counts), np.nan)
    if not textured.any():
        return SceneDepths(sharp_at, 0, counts[stop])
    busiest = int(np.bincount(place[textured].round().astype(int)).argmax())
    sharp = textured & (abs(place - busiest) <= 0.5)
    halving_px = _halving_radius_px(frames[busiest], scales[busiest], sharp)
    halving_counts = _halving_samples(detail[:, sharp], busiest) * (counts[1] - counts[0])
    return SceneDepths(sharp_at, halving_px / frames[0].shape[1] / halving_counts, counts[stop])


def _far_stop_index(frames: Sequence[np.ndarray]) -> int:
    """The first of the frames from which on they differ from the last by noise alone."""
    changes = [cv2.GaussianBlur(frame - frames[-1], (0, 0), 1).std() for frame in frames[:-1]]
    return int(np.flatnonzero(np.array(changes) > 1.3 * changes[-1] + 1e-4).max(initial=-1)) + 1


def _small(grey: np.ndarray) -> np.ndarray:
    scale = min(_WIDTH / grey.shape[1], 1)
    return cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _breathing(frames: Sequence[np.ndarray]) -> np.ndarray:
    """The scale that brings each frame to the middle one's size, or edges would change blocks."""
    height, width = frames[0].shape
    x, y = np.arange(width) - (width - 1) / 2, np.arange(height)[:, None] - (height - 1) / 2
    growth = [0.0]
    for before, after in pairwise(cv2.GaussianBlur(frame, (0, 0), 3) for frame in frames):
        slope_y, slope_x = np.gradient((before + after) / 2)
        outwards = slope_x * x + slope_y * y
        growth.append(float((outwards * (before - after)).sum() / ((outwards**2).sum() + 1e-9)))
    return np.exp(np.median(np.cumsum(growth)) - np.cumsum(growth))


def _detail(frame: np.ndarray, scale: float) -> np.ndarray:
    """The energy of fine detail in each block of the frame, once it is scaled."""
    band = cv2.GaussianBlur(frame, (0, 0), 0.7) - cv2.GaussianBlur(frame, (0, 0), 1.4)
    height, width = frame.shape
    across = min(_BLOCKS_ACROSS, width // 6)
    energy = cv2.GaussianBlur(band**2, (0, 0), width / across / 3)
    zoom = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), 0, scale)
    energy = cv2.warpAffine(energy, zoom, (width, height), borderMode=cv2.BORDER_REFLECT)
    blocks = across, max(round(across * height / width), 1)
    return cv2.resize(energy, blocks, interpolation=cv2.INTER_AREA) + 1e-7


def _peaks(detail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (sample, y, x): where each block peaks, in samples, and whether it truly does."""
    best, peak = detail.argmax(0), detail.max(0)
    samples = np.arange(len(detail))[:, None, None]
    crest = np.maximum(detail / peak - 0.5, 0) * (abs(samples - best) <= 3)
    place = (crest * samples).sum(0) / crest.sum(0)
    place = np.where(np.isin(best, (0, len(detail) - 1)), best, place)
    textured = peak > _LEAST_PEAK * np.percentile(detail, 25, axis=0)
    textured &= peak > _LEAST_OF_NEIGHBOURS * cv2.dilate(peak, np.ones((3, 3), np.uint8))
    return place, textured


def _halving_radius_px(frame: np.ndarray, scale: float, sharp: np.ndarray) -> float:
    """The blur that halves the detail of the frame's `sharp` blocks."""
    blurred = (cv2.GaussianBlur(frame, (0, 0), r / 2 + 1e-3) for r in _TRIAL_RADII_PX)
    detail = np.array([_detail(picture, scale)[sharp] for picture in blurred])
    return float(np.interp(-0.5, -np.median(detail / detail[0], axis=1), _TRIAL_RADII_PX))


def _halving_samples(detail: np.ndarray, peak: int) -> float:
    """How far from `peak` the sweep halves the detail, (sample, block), of blocks sharp there."""
    kept = np.median(detail / detail[peak], axis=1)
    sides = [side for side in (kept[peak:], kept[peak::-1]) if side.min() < 0.5]
    reaches = [np.interp(-0.5, -np.minimum.accumulate(s), np.arange(len(s))) for s in sides]
    return float(np.mean(reaches)) if reaches else len(detail)
