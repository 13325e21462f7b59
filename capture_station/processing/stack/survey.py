"""Full stacks, too large to store again: aligned on small copies, then read shot by shot."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture_station.images.pixels import block_means
from capture_station.processing.stack.source import Source
from capture_station.processing.stack.staging import Adjustment, find_adjustments, store_shots
from station_reconstruction.common import Progress

LONGEST_SIDE = 1024


@dataclass(frozen=True)
class Survey:
    source: Source
    adjustments: list[Adjustment]

    def picture(self, index: int) -> np.ndarray:
        """A whole shot, aligned and levelled: (y, x, channel) uint8, uint16 or float32."""
        details = self.source.details
        pixels = self.source.decode(details.shots[index]).native
        return self.adjustments[index].apply(pixels, details.transfer)

    def store(self, indices: list[int], folder: Path, progress: Progress) -> Source:
        """Stage some of the shots, and give the source that has only those."""
        chosen = self.source.only(indices)
        store_shots(chosen, lambda index: self.picture(indices[index]), folder, progress)
        return chosen


def survey(source: Source, align: bool, scratch: Path, progress: Progress) -> Survey:
    """`scratch` is a folder in which the small copies lie for a while."""
    shrink = 1 << ((max(source.header.shape) - 1) // LONGEST_SIDE).bit_length()

    def small_copy(index: int) -> np.ndarray:
        return block_means(source.decode(source.details.shots[index]).native, shrink)

    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        store_shots(source, small_copy, Path(folder), progress)
        adjustments = find_adjustments(Path(folder), source.details, align, progress)
    return Survey(source, [_enlarged(adjustment, shrink) for adjustment in adjustments])


def _enlarged(adjustment: Adjustment, shrink: int) -> Adjustment:
    if adjustment.warp is None:
        return adjustment
    linear, shift = adjustment.warp[:, :2], adjustment.warp[:, 2]
    first_centre = np.full(2, (shrink - 1) / 2)
    shift = shrink * shift + first_centre - linear @ first_centre
    return adjustment._replace(warp=np.column_stack([linear, shift]))
