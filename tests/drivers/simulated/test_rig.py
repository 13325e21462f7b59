import time

import numpy as np
import pytest

from station_drivers.drawing import CellLayout
from station_drivers.errors import Unsupported, WrongState
from station_drivers.interfaces import VideoSettings
from station_drivers.simulated import LoadedOrder, Mounting, SimulatedBench, Simulation, video

SINGLES = LoadedOrder(np.eye(25).reshape(25, 5, 5))


def started(order=SINGLES, exposure_s=0.013, mounting=None, video=(), **options):
    video = {"size": (48, 32), "sensor": "rgb", "bits": 16, "noise": False, **dict(video)}
    simulation = Simulation(**{"scene": "flat", "paced": False, **options}, video=video)
    bench = SimulatedBench(simulation, [order], mounting)
    bench.modulator.open()
    bench.video_camera.open()
    bench.video_camera.configure(VideoSettings(25, exposure_s))
    bench.modulator.play(0)
    bench.video_camera.start()
    return bench


def signals(bench, count):
    frames = [bench.video_camera.next_frame(30).pixels for _ in range(count)]
    return (np.array(frames) - 1024.0) / (65535 - 1024)


def red(bench, count):
    """Each frame's brightness, in open cells."""
    return signals(bench, count)[..., 0].mean(axis=(1, 2)) * 25 / 0.6


def test_a_frame_is_the_mean_of_the_true_views_that_are_open():
    codes = np.random.default_rng(0).random((3, 5, 5)) < 0.5
    bench = started(LoadedOrder(codes), scene="tabletop", video={"speed": 0})
    expected = np.tensordot(codes / 25, bench.video_camera.relay.scene.views(), 2)
    assert signals(bench, 3) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("sensor", "bits", "shape", "dtype", "name"),
    [
        ("mono", 8, (32, 48), np.uint8, "Mono8"),
        ("bayer", 12, (32, 48), np.uint16, "BayerRG12"),
        ("rgb", 8, (32, 48, 3), np.uint8, "RGB8"),
    ],
)
def test_pixel_formats(sensor, bits, shape, dtype, name):
    camera = started(video={"sensor": sensor, "bits": bits}).video_camera
    pixels = camera.next_frame(1).pixels
    camera.stop()
    assert (pixels.shape, pixels.dtype) == (shape, dtype)
    assert camera.configure(VideoSettings(25, 0.01)).pixel_format == name
    with pytest.raises(Unsupported, match="48x32"):
        camera.configure(VideoSettings(25, 0.01, region=(40, 0, 16, 16)))


def test_selecting_an_order_rewinds_it_and_only_loaded_ones_play():
    bench = started(LoadedOrder(np.tri(25).reshape(25, 5, 5)))
    assert red(bench, 3) == pytest.approx([1, 2, 3], abs=0.01)
    bench.modulator.play(0)
    assert red(bench, 2) == pytest.approx([1, 2], abs=0.01)
    with pytest.raises(WrongState, match="holds 1 running order"):
        bench.modulator.play(1)


def test_leakage_and_unequal_cells():
    bench = started(panel={"leakage": 0.05, "cell_spread": 0.2})
    cells = bench.modulator.transmission.ravel()
    assert np.ptp(cells) > 0.25
    assert red(bench, 25) == pytest.approx(0.95 * cells + 0.05 * cells.sum(), abs=0.002)


def test_an_exposure_over_both_halves_records_no_code():
    bench = started(LoadedOrder(np.tri(25).reshape(25, 5, 5)), exposure_s=0.039, light=1 / 3)
    assert red(bench, 25) == pytest.approx(12.5, abs=0.01)


def test_polarity():
    assert red(started(panel={"inverted": True}), 1) == pytest.approx(24, abs=0.01)
    drawn = LoadedOrder(SINGLES.codes, CellLayout(272, 144, 147, 147, white_is_open=False))
    assert red(started(drawn, panel={"inverted": True}), 1) == pytest.approx(1, abs=0.01)


def test_the_eight_orientations_differ():
    views = set()
    for mirrored, turns in np.ndindex(2, 4):
        bench = started(panel={"mirrored": mirrored, "quarter_turns": turns, "codes_off": 1})
        bench.modulator.strobe()
        views.add(divmod(int(bench.modulator.passed(0.01).argmax()), 5))
    assert views == {(0, 1), (3, 0), (4, 3), (1, 4), (0, 3), (1, 0), (4, 1), (3, 4)}


def test_a_quarter_turn_of_a_grid_that_is_not_square():
    order, mounting = LoadedOrder(np.ones((1, 2, 3))), Mounting(grid=(2, 3))
    bench = started(order, mounting=mounting, panel={"quarter_turns": 1, "view_vignetting": 0.3})
    assert bench.video_camera.relay.scene.grid == (3, 2)
    assert 20 < red(bench, 1)[0] < 25


def test_strips_of_the_whole_panel_find_the_pupil():
    strips = LoadedOrder(np.eye(16)[:, None, :], CellLayout(0, 0, 80, 1024))
    light = red(
        started(strips, panel={"pupil_centre_px": (700, 500), "pupil_diameter_px": 600}), 16
    )
    assert np.average(80 * np.arange(16) + 40, weights=light) == pytest.approx(700, abs=3)
    assert light.sum() * 147**2 == pytest.approx(np.pi * 300**2, rel=0.01)


def test_a_lamp_at_120_hz_beats_every_five_frames():
    light = red(started(exposure_s=0.003, flicker=0.5, flicker_hz=120, light=20), 10)
    assert light[:5] == pytest.approx(light[5:], abs=0.002)
    assert light.max() / light.min() > 1.8


def test_a_paced_camera_waits_for_its_frames_and_overflows_when_not_read(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.__setitem__(0, clock[0] + seconds))
    camera = started(paced=True).video_camera
    assert camera.next_frame(0.01) is None
    assert camera.next_frame(1).timestamp_s == clock[0] == 0.04
    time.sleep(20.01)
    assert camera.next_frame(1).id == 502 - video.BUFFERED_FRAMES
