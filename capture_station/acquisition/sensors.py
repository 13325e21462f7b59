"""What is known of a bench's cameras with no device open: calibration and picture sizes."""

from typing import NamedTuple

from capture_station.acquisition.devices import simulation_of
from capture_station.config.bench import SIMULATED, Bench, DeviceChoice
from capture_station.storage import calibration
from station_drivers.simulated.options import Simulation

_REFERENCE_PHOTO, _REFERENCE_FRAME = (3888, 2592), (800, 600)
"""The papers' cameras, for a real bench that has no calibration to say otherwise."""
_PACKED_RAW_BYTES, _PLAIN_RAW_BYTES, _JPEG_BYTES = 1.2, 2.0, 0.35
"""For each pixel."""


class PictureSize(NamedTuple):
    size: tuple[int, int]
    """Width and height."""
    bytes: float
    channels: int = 3
    """Once demosaiced."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size[1], self.size[0], self.channels


def current_calibration(bench: Bench) -> calibration.Calibration:
    file = bench.locate(bench.calibration)
    return calibration.load(file) if file.exists() else calibration.Calibration()


def _simulation(bench: Bench, camera: DeviceChoice | None) -> Simulation | None:
    return simulation_of(bench) if camera and camera.driver == SIMULATED else None


def photo_size(bench: Bench, file_format: str) -> PictureSize:
    if simulation := _simulation(bench, bench.still_camera):
        size, raw = simulation.still.size, _PLAIN_RAW_BYTES
    else:
        lens = current_calibration(bench).lens
        size, raw = lens.size if lens else _REFERENCE_PHOTO, _PACKED_RAW_BYTES
    each = raw * (file_format != "jpeg") + _JPEG_BYTES * (file_format != "raw")
    return PictureSize(size, size[0] * size[1] * each)


def frame_size(bench: Bench, region: tuple[int, int, int, int] | None) -> PictureSize:
    if simulation := _simulation(bench, bench.video_camera):
        video = simulation.video
        size, each = video.size, (1 if video.bits == 8 else 2) * (3 if video.sensor == "rgb" else 1)
    else:
        rig = current_calibration(bench).rig
        size, each = rig.region[2:] if rig else _REFERENCE_FRAME, 2
    size = region[2:] if region else size
    mono = simulation and simulation.video.sensor == "mono"
    return PictureSize(size, size[0] * size[1] * each, 1 if mono else 3)
