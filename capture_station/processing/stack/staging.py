"""From a source's files to aligned, levelled shots on disk, a few photos in memory at a time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capture_station.processing.stack.details import PICTURES, Details, shot_stems, stored_burst
from capture_station.processing.stack.pyramid import Pyramid, write_pyramid
from capture_station.processing.stack.source import Source
from capture_station.processing.stack.threads import in_threads
from station_reconstruction.common import Progress, Transfer
from station_reconstruction.stack.align import estimate_warps, warp_picture
from station_reconstruction.stack.level import apply_gain, level_gains

NOTABLE_STOPS = 0.3


class Adjustment(NamedTuple):
    """What brings one shot into line with the others: a 2x3 warp and a gain on its light."""

    warp: np.ndarray | None
    gain: float

    @property
    def needed(self) -> bool:
        return self.warp is not None or self.gain != 1

    def apply(self, pixels: np.ndarray, transfer: Transfer) -> np.ndarray:
        if self.warp is not None:
            pixels = warp_picture(pixels, self.warp)
        return pixels if self.gain == 1 else apply_gain(pixels, self.gain, transfer)


def stage(source: Source, folder: Path, align: bool, progress: Progress) -> list[str]:
    """Store the source's shots for `stored_burst`, and say what a user should know of them."""
    details = source.details
    if source.guess:
        details.notes.insert(0, source.guess.sentence(details.shots))
    store_shots(source, lambda index: source.decode(details.shots[index]).native, folder, progress)
    adjustments = find_adjustments(folder, details, align, progress)
    stems = shot_stems(folder, len(details.shots))
    pending = {index: Pyramid(stems[index]) for index, a in enumerate(adjustments) if a.needed}

    def adjust(index: int) -> None:
        pixels = adjustments[index].apply(pending[index].native(), details.transfer)
        write_pyramid(stems[index], pixels)

    for_each_shot(source, adjust, list(pending), "Adjusting", progress)
    return [
        f"{shot.file} was {abs(stops):.1f} stops too {'dark' if stops > 0 else 'bright'}, "
        "and has been levelled."
        for shot, adjustment in zip(details.shots, adjustments, strict=True)
        if abs(stops := np.log2(adjustment.gain)) > NOTABLE_STOPS
    ]


def store_shots(
    source: Source, picture_of: Callable[[int], np.ndarray], folder: Path, progress: Progress
) -> None:
    (folder / PICTURES).mkdir(parents=True)
    stems = shot_stems(folder, len(source.details.shots))

    def store(index: int) -> None:
        write_pyramid(stems[index], picture_of(index))

    for_each_shot(source, store, range(len(stems)), "Reading", progress)


def find_adjustments(
    folder: Path, details: Details, align: bool, progress: Progress
) -> list[Adjustment]:
    burst = stored_burst(folder, details)
    warps: list[np.ndarray | None] = [None] * len(burst.settings)
    if align:
        warps = estimate_warps(burst.photos, burst.settings, progress, transfer=burst.transfer)
    drift = details.metric.stops_per_step if details.metric else None
    gains = level_gains(burst.photos, burst.settings, burst.transfer, burst.gains, warps, drift)
    return [Adjustment(warp, gain) for warp, gain in zip(warps, gains, strict=True)]


def for_each_shot(
    source: Source,
    work: Callable[[int], None],
    indices: Sequence[int],
    stage: str,
    progress: Progress,
) -> None:
    pixels = source.header.width * source.header.height
    for done, _ in enumerate(in_threads(work, indices, pixels), 1):
        progress(stage, done, len(indices))
