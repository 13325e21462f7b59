"""Photos with the motion that `motion.find_flows` found taken out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from station_reconstruction.common import Region
from station_reconstruction.stack.burst import Burst, Photos
from station_reconstruction.stack.defocus.motion import BLOCK
from station_reconstruction.stack.defocus.shots import EqualisedShots, grown, overview_shrink


def compensated(burst: Burst, flows: np.ndarray | None) -> EqualisedShots:
    return EqualisedShots(
        burst if flows is None else replace(burst, photos=CompensatedPhotos(burst.photos, flows))
    )


@dataclass(frozen=True)
class CompensatedPhotos:
    """`Photos` that are warped as they are read. Where a shot stood still, it is read as it is."""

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
        block = overview_shrink(whole) * BLOCK / shrink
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
