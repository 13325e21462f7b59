"""A take's calibration, applied to its shots."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from capture_station.images.header import Header
from capture_station.images.pixels import as_integers, linear_light
from capture_station.images.read import DecodedPicture
from capture_station.processing.calibration.apply import correct_light, focal_px, focus_warp
from capture_station.processing.stack.details import Metric
from capture_station.storage.calibration import Lens, load
from capture_station.storage.records import Shot
from capture_station.storage.take import Take
from station_reconstruction.common import to_srgb

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Corrections:
    lens: Lens
    far_count: int
    metric: Metric

    def apply(self, picture: DecodedPicture, shot: Shot) -> DecodedPicture:
        """uint16 on the picture's own curve: evenly lit, and as seen at the farthest focus."""
        encoded, settings = picture.transfer == "srgb", shot.reported
        light = linear_light(picture.native, picture.transfer)
        light = correct_light(
            light, self.lens, settings.f_number, settings.exposure_s, settings.iso
        )
        pixels = as_integers(to_srgb(light) if encoded else light, 16)
        if shot.count == self.far_count:
            return replace(picture, native=pixels)
        pixels, valid = self._warped(pixels, shot.count)
        return replace(picture, native=pixels, valid=None if valid.all() else valid)

    def _warped(self, pixels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The pixels, and bool (y, x) for where the shot saw them."""
        warp = focus_warp(self.lens, count, self.far_count)
        ys, xs = (np.arange(side, dtype=np.float32) for side in pixels.shape[:2])
        warped, valid = np.empty_like(pixels), np.empty(pixels.shape[:2], bool)
        for top in range(0, len(pixels), _ROWS_AT_ONCE):
            rows = slice(top, top + _ROWS_AT_ONCE)
            maps = warp.source(xs[None], ys[rows, None])
            cv2.remap(pixels, *maps, cv2.INTER_CUBIC, warped[rows], cv2.BORDER_REPLICATE)
            x, y = (
                abs(at - axis[-1] / 2) <= len(axis) / 2
                for at, axis in zip(maps, (xs, ys), strict=True)
            )
            valid[rows] = x & y
        return warped, valid


def corrections_for(take: Take, header: Header) -> Corrections | None:
    """None unless the take has a calibration of its lens."""
    lens = load(take.calibration_file).lens if take.calibration_file else None
    if lens is None:
        return None
    lens.check(size=(header.width, header.height))
    counts = take.manifest.focus_counts
    scale = lens.scale(counts[0], counts[-1], len(counts))
    metric = Metric(
        near_dioptres=scale.near_dioptres,
        dioptres_per_step=scale.dioptres_per_step,
        focal_px=focal_px(lens, counts[-1]),
        blur_per_step=scale.blur_per_step,
        stops_per_step=scale.stops_per_step,
    )
    return Corrections(lens, counts[-1], metric)
