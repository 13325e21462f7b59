"""Small motion between shots, which aligning whole pictures leaves: a swaying leaf, parallax.

Shots differ in blur, which ordinary flow mistakes for motion. So each pair is first made equally
sharp, and flow is believed only where it explains most of what difference remains.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from station_reconstruction.common import Progress, Region
from station_reconstruction.stack.burst import Photos
from station_reconstruction.stack.defocus import bands
from station_reconstruction.stack.defocus.lens import distances
from station_reconstruction.stack.defocus.overview import overview_shrink, working_pictures
from station_reconstruction.stack.defocus.shots import Shots, grown, shrink_by

COARSENESS = 4
"""Flow is kept for blocks of this many of the overview's pixels a side."""

SMALLEST_SIDE = 32
EXPLAINED = 0.6, 0.8
"""Flow goes from ignored to believed as it removes these shares of the difference."""

NOTICEABLE = 0.02
"""The share of the detail's power below which a difference is not worth explaining."""

FAINT = 0.002**2
WINDOW = 25


def find_flows(shots: Shots, progress: Progress) -> np.ndarray | None:
    """(shot, y, x, [x, y]) in full-size px, to each shot from the middle one. None if all is still.

    Shots join one by one, each matched to the most similar that has joined already.
    """
    shrink = overview_shrink(shots.whole)
    box = shots.whole.shrunk(shrink)
    if min(box.width, box.height) < SMALLEST_SIDE:
        return None
    small = box.shrunk(COARSENESS)
    flows = np.zeros((shots.count, small.height, small.width, 2), np.float32)
    unlike = distances(shots.settings, shots.settings, shots.burst.focus_steps)
    joined = np.arange(shots.count) == shots.count // 2
    while not joined.all():
        progress("Following motion", int(joined.sum()), shots.count)
        offered = np.where(joined[:, None] & ~joined, unlike, np.inf)
        known, new = divmod(int(offered.argmin()), shots.count)
        fixed, moving = working_pictures(shots, [known, new]) @ np.full(3, 1 / 3, np.float32)
        step = shrink_by(believed_flow(fixed, moving), COARSENESS)
        flows[new] = flows[known] + shrink * _moved(step, flows[known] / (shrink * COARSENESS))
        joined[new] = True
    progress("Following motion", shots.count, shots.count)
    return flows if flows.any() else None


def believed_flow(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """(y, x, [x, y]) in px, from grey `fixed` to `moving`; exactly 0 unless it plainly moved."""
    first, second = _equally_sharp(fixed, moving)
    power = _local(first**2 + second**2) / 2 + FAINT
    scale = 40 / np.sqrt(power + 10 * FAINT)
    as_bytes = [(128 + scale * each).clip(0, 255).astype(np.uint8) for each in (first, second)]
    finder = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)
    flow = finder.calc(*as_bytes, None)
    before, after = (_local((first - each) ** 2) for each in (second, _moved(second, flow)))
    explained = (before - after) / (before + NOTICEABLE * power + FAINT)
    belief = ((explained - EXPLAINED[0]) / (EXPLAINED[1] - EXPLAINED[0])).clip(0, 1)
    return flow * _local(cv2.dilate(belief, np.ones((WINDOW // 2,) * 2, np.uint8)))[..., None]


def _equally_sharp(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Their detail, with each band turned down, place by place, to the fainter of the two."""
    matched = np.zeros((2, *fixed.shape), np.float32)
    for pair in zip(bands.split(fixed)[1:-1], bands.split(moving)[1:-1], strict=True):
        power = np.array([_local(band**2) + FAINT / 100 for band in pair])
        matched += pair * np.sqrt(power.min(0) / power)
    return matched


def _local(values: np.ndarray) -> np.ndarray:
    side = (WINDOW // 2 | 1,) * 2
    return np.maximum(cv2.blur(cv2.blur(values, side), side), 0)


def _moved(picture: np.ndarray, flow: np.ndarray) -> np.ndarray:
    y, x = np.indices(flow.shape[:2], np.float32)
    return cv2.remap(
        picture,
        x + flow[..., 0],
        y + flow[..., 1],
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )


@dataclass(frozen=True)
class Steadied:
    """`Photos` with the motion that `find_flows` found taken out."""

    photos: Photos
    flows: np.ndarray

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.photos.shape

    def read(
        self, region: Region, shrink: int = 1, shots: Sequence[int] | None = None
    ) -> np.ndarray:
        chosen = range(self.shape[0]) if shots is None else shots
        pictures = [self._read(shot, region, shrink) for shot in chosen]
        return pictures[0][None] if len(pictures) == 1 else np.array(pictures)

    def _read(self, shot: int, region: Region, shrink: int) -> np.ndarray:
        whole, box = Region(0, 0, self.shape[2], self.shape[1]), region.shrunk(shrink)
        block = overview_shrink(whole) * COARSENESS / shrink
        y, x = (
            np.arange(at, at + size, dtype=np.float32)
            for at, size in ((box.y, box.height), (box.x, box.width))
        )
        rows, columns = ((at + 0.5) / block - 0.5 for at in (y, x))
        nearby = tuple(slice(max(int(at[0]), 0), int(at[-1]) + 2) for at in (rows, columns))
        reach = float(abs(self.flows[shot][nearby]).max()) / shrink
        if not reach:
            return self.photos.read(region, shrink, [shot])[0]
        flow = cv2.remap(
            self.flows[shot] / shrink,
            *np.meshgrid(columns, rows),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        wide = grown(region, (int(reach) + 3) * shrink, whole)
        picture = self.photos.read(wide, shrink, [shot])[0]
        # On a grid of 1/32 px, coordinates are exact, and so do not depend on the tile.
        flow = (flow * 32).round() / 32
        at = flow[..., 0] + (x - wide.x // shrink), flow[..., 1] + (y - wide.y // shrink)[:, None]
        moved = cv2.remap(picture, *at, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return moved.reshape(box.height, box.width, -1)
