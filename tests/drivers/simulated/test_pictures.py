import time

import numpy as np
import pytest

from station_drivers.errors import Unsupported
from station_drivers.interfaces import VideoSettings
from station_drivers.simulated import Mounting, SimulatedBench, Simulation

WHITE = np.full((48, 64), 255, np.uint8)


def filming(present=True, **options):
    video = {"size": (64, 48), "sensor": "mono", "bits": 16, "noise": False}
    plain = {"scene": "flat", "flat_colour": (1, 1, 1), "paced": False}
    mounting = Mounting((2, 2), 20, size_px=(64, 48), present=present)
    bench = SimulatedBench(Simulation(**plain | options, video=video), (), mounting)
    bench.modulator.open()
    bench.video_camera.open()
    bench.video_camera.configure(VideoSettings(25, 0.013))
    bench.video_camera.start()
    return bench


def frame(bench):
    return (bench.video_camera.next_frame(1).pixels - 1024.0) / (65535 - 1024)


def means(bench, count):
    return [frame(bench).mean() for _ in range(count)]


def test_without_a_modulator_the_aperture_is_open_and_an_idle_one_is_closed():
    assert frame(filming(present=False)) == pytest.approx(1)
    assert frame(filming()) == pytest.approx(0)


@pytest.mark.parametrize("gamma", [1, 2.2])
def test_a_grey_picture_in_the_aperture_dims_the_next_frame(gamma):
    bench = filming(panel={"gamma": gamma})
    for level in (51, 204):
        bench.modulator.show(WHITE // 255 * level)
        assert frame(bench) == pytest.approx((level / 255) ** gamma, abs=1e-4)


@pytest.mark.parametrize("paced", [False, True])
def test_a_picture_on_a_cable_arrives_late_and_fades_in(paced, monkeypatch):
    clock = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.__setitem__(0, clock[0] + seconds))
    bench = filming(paced=paced, panel={"kind": "display", "delay_s": 0.1035, "settle_s": 0.02})
    bench.modulator.show(WHITE)
    time.sleep(1)  # Frames that are fetched late still show what they saw.
    assert means(bench, 4) == pytest.approx([0, 0, 0.5, 1], abs=1e-3)


def test_in_the_image_plane_the_picture_lies_on_the_scene_and_shifts_with_depth():
    picture = np.random.default_rng(0).integers(0, 256, WHITE.shape, np.uint8)
    bench = filming(panel={"plane": "image", "parallax_px": 6})
    bench.modulator.show(picture)
    assert frame(bench) == pytest.approx(np.roll(picture, 3, axis=1) / 255, abs=1e-4)


def test_a_board_shows_nothing_that_it_is_sent():
    with pytest.raises(Unsupported, match="station repertoire"):
        filming(panel={"kind": "board"}).modulator.show(WHITE)


def test_the_lamp_dims_and_faults_strike_while_the_camera_runs():
    bench = filming(present=False)
    assert means(bench, 2) == pytest.approx([1, 1])
    assert bench.adjust({"light": 0.25}, ["lost_frame", "incomplete_frame"])["light"] == 0.25
    broken = bench.video_camera.next_frame(1)
    assert (broken.id, broken.pixels) == (4, None)
    assert means(bench, 1) == pytest.approx([0.25], abs=1e-4)


def test_the_scene_moves_sideways():
    bench = filming(present=False, scene="collage", light=0.5)
    bench.adjust({"video": {"speed": 0}})
    before = frame(bench)
    bench.adjust({"shift_px": [5, -3]})
    assert frame(bench)[8:-11, 13:-8] == pytest.approx(before[11:-8, 8:-13], abs=2e-3)


def test_the_scene_moves_away():
    bench = filming()
    bench.adjust({"away_m": 1 - 2 / (1 / 0.45 + 1)})  # From midway in dioptres to 1 m.
    assert bench.stage.scene((64, 48)).depth() == pytest.approx(1, abs=1e-5)


def test_an_operator_may_put_up_the_wrong_chart():
    bench = filming(misplaced={"chart": "white", "distance_m": 0.9})
    bench.stage.place("dots", 0.5)
    assert (bench.stage.chart.chart, bench.stage.chart.distance_m) == ("white", 0.9)
    bench.adjust({"misplaced": {"chart": "none"}})
    bench.stage.place("dots", 0.5)
    assert bench.stage.chart is None


@pytest.mark.parametrize(
    ("changes", "faults", "cause"),
    [
        ({"ligth": 1}, [], "Did you mean 'light'"),
        ({"video": {"size": [32, 32]}}, [], "'video.size' cannot be changed"),
        ({"flicker": 2}, [], "flicker: Input should be less"),
        ({"panel": {"delay_s": 1}}, [], 'need kind = "display"'),
        ({}, ["fire"], "unplug_modulator"),
    ],
)
def test_a_bad_adjustment_changes_nothing(changes, faults, cause):
    bench = filming()
    with pytest.raises(Unsupported, match=cause):
        bench.adjust({"light": 0.5} | changes, faults)
    assert bench.options.light == 1
