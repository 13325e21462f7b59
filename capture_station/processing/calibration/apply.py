"""What a calibration does to photos, codes and views."""

import numpy as np

from capture_station.storage.calibration import Dark, Lens, Rig
from station_reconstruction.calibration.geometry import Warp
from station_reconstruction.calibration.surfaces import draw_surface
from station_reconstruction.common import Region

_VISIBLY_HOT = 0.002
_CLIPPED = 0.995
_WARP_TERMS = ("magnification", "k1", "k2", "shift_x_px", "shift_y_px")


def correct_light(
    light: np.ndarray, lens: Lens, f_number: float, exposure_s: float, iso: float
) -> np.ndarray:
    """An unwarped photo without its dark frame and vignetting.

    In and out it is float32 (y, x, channel), linear, clipping at 1. What was clipped stays so.
    """
    lens.check(size=(light.shape[1], light.shape[0]))
    corrected = subtract_dark(light, lens.dark, exposure_s, iso)
    clipped = corrected >= _CLIPPED
    corrected /= draw_surface(_vignetting(lens, f_number), light.shape)[..., None]
    corrected[clipped] = 1
    return np.clip(corrected, 0, 1, out=corrected)


def subtract_dark(light: np.ndarray, dark: Dark, exposure_s: float, iso: float) -> np.ndarray:
    """A copy of a linear (y, x, channel) photo without dark signal. Hot pixels are filled in."""
    gain = iso / dark.iso
    surfaces = gain * (np.array(dark.offset) + exposure_s * np.array(dark.current_per_s))
    corrected = light.copy()
    for channel, surface in zip(np.moveaxis(corrected, -1, 0), surfaces, strict=True):
        np.subtract(channel, draw_surface(surface, light.shape), channel, where=channel < _CLIPPED)
    hot = [(x, y) for x, y, rate in dark.hot_pixels if rate * exposure_s * gain > _VISIBLY_HOT]
    if hot:
        _fill_in(corrected, *np.transpose(hot))
    return corrected


def _fill_in(photo: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    """Give these pixels the mean of sound ones nearby. Demosaicing makes patches of them."""
    sound = np.ones(photo.shape[:2], bool)
    sound[y, x] = False
    down, across = np.mgrid[-3:4, -3:4].reshape(2, -1, 1)
    rows = np.clip(y + down, 0, photo.shape[0] - 1)
    columns = np.clip(x + across, 0, photo.shape[1] - 1)
    weights = (sound[rows, columns] / (1 + down**2 + across**2) ** 2 + 1e-9)[..., None]
    photo[y, x] = np.sum(weights * photo[rows, columns], axis=0) / weights.sum(axis=0)


def _vignetting(lens: Lens, f_number: float) -> np.ndarray:
    """The surface for this aperture, interpolated in the iris's diameter."""
    diameters = [-1 / measured.f_number for measured in lens.vignetting]
    weights = [np.interp(-1 / f_number, diameters, row) for row in np.eye(len(diameters))]
    return np.tensordot(weights, np.array([measured.ratio for measured in lens.vignetting]), 1)


def focus_warp(lens: Lens, count: float, far_count: float) -> Warp:
    """Where a photo focused at `count` shows each pixel of one focused at `far_count`."""
    return _warp_at(lens, count).against(_warp_at(lens, far_count))


def focal_px(lens: Lens, far_count: float) -> float:
    """The focal length of photos that were warped to `far_count`, about their centre."""
    return lens.focal_px * _warp_at(lens, far_count).magnification


def _warp_at(lens: Lens, count: float) -> Warp:
    counts = [point.count for point in lens.warps]
    columns = ([getattr(point, term) for point in lens.warps] for term in _WARP_TERMS)
    return Warp(lens.size, *(float(np.interp(count, counts, column)) for column in columns))


def film_codes(rig: Rig, codes: np.ndarray) -> np.ndarray:
    """`Film.codes` for 0/1 codes (code, row, column). A quarter turn swaps the grid's sides."""
    rig.check(grid=(codes.shape[1], codes.shape[2]))
    measured = rig.measured(codes)
    return measured / measured.sum(axis=(1, 2)).mean()


def view_vignetting(rig: Rig, region: tuple[int, int, int, int]) -> np.ndarray:
    """float32 (row, column, y, x, 1): what to divide the views of this sensor region by."""
    rig.check(region=region)
    left, top, width, height = rig.region
    part = Region(region[0] - left, region[1] - top, region[2], region[3])
    cells = rig.as_views(np.arange(rig.grid[0] * rig.grid[1]).reshape(rig.grid))
    surfaces = [np.array(surface) for row in rig.vignetting for surface in row]
    maps = [[draw_surface(surfaces[cell], (height, width), part) for cell in row] for row in cells]
    return np.array(maps)[..., None]
