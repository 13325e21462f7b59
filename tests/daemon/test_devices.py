import pytest

from capture_station.config.bench import Bench
from capture_station.config.target import Target
from capture_station.daemon.devices import build_devices
from capture_station.errors import InputError
from capture_station.images.read import read_picture

SIMULATED = {"driver": "simulated"}


def test_real_and_simulated_devices_are_built_without_touching_hardware():
    modulator = {"driver": "forthdd", "options": {"port": "no-such-port"}}
    devices = build_devices(Bench(video_camera=SIMULATED, modulator=modulator))
    assert type(devices.modulator).__name__ == "ForthDDModulator"
    assert devices.video_camera.open().simulated
    assert devices.still_camera is None


def test_a_target_is_placed_and_taken_away():
    simulation = {"scene": "flat", "paced": False, "still": {"size": [48, 32]}}
    devices = build_devices(Bench(still_camera=SIMULATED, simulation=simulation))
    devices.still_camera.open()
    brightness = []
    for target in (Target(kind="dark"), None):
        devices.place(target)
        brightness.append(read_picture(devices.still_camera.shoot()[0].data).as_float().mean())
    assert brightness[0] < 0.01 < 0.5 < brightness[1]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"still_camera": {"driver": "cannon"}}, 'Did you mean "canon"'),
        ({"still_camera": {"driver": "forthdd"}}, "still_camera"),
        ({"still_camera": {"driver": "canon", "options": {"serail": "1"}}}, "mean 'serial'"),
        ({"still_camera": {**SIMULATED, "options": {"port": "usb:"}}}, r"under \[simulation\]"),
        ({"modulator": {"driver": "display", "options": {"size_px": [8, 8]}}}, r"under \[panel\]"),
        (
            {"video_camera": {"driver": "aravis", "options": {"pixel_format": "Mono12p"}}},
            "unpacked",
        ),
        ({"simulation": {"panel": {"leakge": 0.1}}}, "Did you mean 'leakage'"),
        ({"simulation": {"still": {"size": [8000, 8000]}}}, "at most 25,000,000 pixels"),
    ],
)
def test_mistakes_in_the_bench_file(tables, message):
    with pytest.raises(InputError, match=message):
        build_devices(Bench(**tables))
