"""What a script can do at the bench, and what its takes are good for afterwards."""

import datetime
import shutil
from contextlib import closing

import numpy as np
import pytest
import tomlkit

from capture_station import api
from capture_station.errors import InputError
from capture_station.images.header import read_header
from capture_station.images.read import read_picture
from capture_station.processing.labelled_arrays import open_array
from capture_station.storage.records import Snap
from tests.benches import FEW_SHOTS, write_bench

PANEL = {"size_px": [64, 48], "centre_px": [32, 24], "cell_px": 9}
GREYS = np.linspace(0.2, 1, 3)[:, None, None] * np.ones((48, 64))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    panel = {"pupil_centre_px": PANEL["centre_px"]}
    bench = write_bench(tmp_path_factory.mktemp("bench"), {"panel": PANEL}, panel=panel)
    with api.connect(bench) as client:
        yield client


def test_numpy_values_and_dates_do_for_pythons(client, tmp_path):
    metadata = {"Day": datetime.date(2020, 1, 2), "at": np.datetime64(0, "ns"), "xy": np.arange(2)}
    with client.hold() as hold:
        assert hold.set_focus(step=np.int64(44)) == 480
        hold.set_exposure(f_number=np.float32(4), iso=np.uint16(200))
        hold.set_video(region=np.array([0, 0, 32, 32]))
        hold.snap(take=tmp_path / "take", metadata=metadata, position=np.float32(0.5))
    (snap,) = api.Take(tmp_path / "take").all(Snap)
    assert snap.metadata == {"Day": "2020-01-02", "at": "1970-01-01T00:00:00", "xy": [0, 1]}
    assert (snap.settings["position"], snap.settings["iso"]) == (0.5, 200)
    plan = {"kind": "stack", "shots": np.int64(4), "wait_s": datetime.timedelta(minutes=2)}
    assert client.estimate(plan)["seconds"] > 120


def test_a_saved_video_snap_reads_back_as_the_light_that_was_seen(client, tmp_path):
    with client.hold() as hold:
        hold.set_video(hold="open", exposure_s="auto")
        picture = hold.snap("video_camera", take=tmp_path / "take")
    assert 0.001 < picture.facts["exposure_s"] < 0.05
    take = api.Take(tmp_path / "take")
    light = api.read_photo(take, take.all(Snap)[0])
    assert light.shape == (48, 64, 3) and light.max() > 0.2
    np.testing.assert_allclose(light, picture.light.clip(0, 1), atol=1e-6)
    assert len(repr(picture)) < 120 and picture._repr_jpeg_().startswith(b"\xff\xd8")
    assert read_header(take.path / "snap_0000.tif").simulated
    assert "<img" in take._repr_html_()


def test_a_script_shows_arrays_and_snaps_through_them(client, tmp_path):
    with client.hold() as hold:
        with pytest.raises(InputError, match="64x48"):
            hold.show(np.ones((2, 2)))
        with pytest.raises(InputError, match="would be black"):
            hold.show(np.ones((48, 64), np.uint8))
        for grey in GREYS:
            hold.show(grey)
            for _ in range(2):
                hold.snap("video_camera", take=tmp_path / "take", metadata={"grey": grey[0, 0]})
    snaps, take = open_array(tmp_path / "take"), api.Take(tmp_path / "take")
    assert snaps.dims == ("grey", "repeat", "y", "x", "channel")
    means = snaps.mean(["repeat", "y", "x", "channel"])
    np.testing.assert_allclose(means / means[-1], snaps.grey, atol=0.03)
    assert snaps.pattern.dims == ("grey",)
    assert read_picture(take.path / snaps.pattern.values[0]).native.mean() == 51


def test_live_view_looks_through_a_held_pattern(client):
    means = []
    with client.hold() as hold:
        for grey in GREYS[[0, -1]]:
            hold.show(grey)
            with closing(client.frames("video_camera", 60, hold)) as frames:
                means.append(next(frames).light.mean())
    assert means[0] / means[1] == pytest.approx(0.2, abs=0.03)


def test_patterns_open_with_the_plans_metadata_as_coordinates(client):
    metadata = {"grey": GREYS[:, 0, 0], "sample": "fly"}
    job = client.capture({"kind": "patterns", "patterns": GREYS, "cycles": 2, "metadata": metadata})
    frames = open_array(job.out)
    assert dict(frames.sizes) == {"cycle": 2, "pattern": 3, "y": 48, "x": 64}
    assert frames.grey.dims == ("pattern",) and frames["sample"] == "fly"
    wanted = api.Take(job.out).read_frame(5)[3:9, [4, 1]]
    np.testing.assert_array_equal(frames.sel(cycle=1, pattern=2)[3:9, [4, 1]], wanted)


def test_a_timelapse_is_one_array_that_reads_only_what_is_asked_for(client):
    job = client.capture(FEW_SHOTS | {"repeat": 2, "metadata": {"volts": [3, 5]}})
    lapse, second = open_array(job.out), api.Take(job.takes[1])
    assert lapse.dims[:3] == ("take", "focus", "f_number") and list(lapse.volts) == [3, 5]
    assert lapse.exposure_s.dims == ("f_number",) and lapse.time.dims == lapse.dims[:3]
    (second.path / second.shots[0].files[0].name).unlink()
    photo = lapse.sel(take=2, focus=20, f_number=8)
    np.testing.assert_array_equal(photo, api.read_photo(second, second.shots[3]))
    with pytest.raises(api.StationError, match="missing"):
        lapse.load()


def test_a_sweep_that_was_broken_off_keeps_its_coordinates(client, tmp_path):
    with client.hold() as hold:
        for stage, lamp in ((0, "red"), (0, "blue"), (1, "red")):
            hold.snap(take=tmp_path / "take", metadata={"stage": stage, "lamp": lamp})
    snaps = open_array(tmp_path / "take")
    assert snaps.dims[0] == "snap" and list(snaps.lamp) == ["red", "blue", "red"]


@pytest.mark.parametrize("camera", ["still_camera", "video_camera"])
def test_snaps_along_a_rail_are_a_stack(client, tmp_path, camera):
    with client.hold() as hold:
        hold.set_video(hold="open")
        for position in (0, 0.05, 0.1, 0.15):
            client.simulate(away_m=-position)
            picture = hold.snap(camera, take=tmp_path / "take", position=position)
    client.simulate(away_m=0)
    result = api.reconstruct(tmp_path / "take", tmp_path / "result", method="spline")
    assert result.depth().shape == picture.light.shape[:2]
    shutil.copytree(tmp_path / "take", tmp_path / "plain", ignore=shutil.ignore_patterns("*.json*"))
    assert api.reconstruct(tmp_path / "plain", tmp_path / "other", method="spline").simulated


def test_a_bad_change_to_the_simulation_is_refused(client):
    with pytest.raises(InputError, match="light"):
        client.simulate(ligth=2)


def test_a_camera_alone_gives_live_view_and_snaps(tmp_path):
    tables = tomlkit.parse((bench := write_bench(tmp_path)).read_text())
    del tables["modulator"], tables["still_camera"]
    bench.write_text(tomlkit.dumps(tables))
    with api.connect(bench) as client:
        with closing(client.frames("video_camera", timeout_s=60)) as frames:
            assert next(frames).light.max() > 0.2
        with client.hold() as hold:
            bright = hold.snap("video_camera").light.mean()
            hold.set_video(exposure_s=0.0035)
            assert hold.snap("video_camera").light.mean() == pytest.approx(bright / 2, rel=0.1)
            with pytest.raises(InputError, match=r"\[modulator\]"):
                hold.set_video(codes="default")


def test_a_lens_that_reports_no_aperture_is_accepted(tmp_path):
    bench = write_bench(tmp_path, lens={"reports_aperture": False})
    with api.connect(bench) as client, client.hold() as hold:
        assert hold.set_exposure(exposure_s=0.01)["f_number"] is None
        for step in (5, 20, 35):
            hold.set_focus(step)
            assert hold.snap(take=tmp_path / "take").facts["f_number"] is None
    result = api.reconstruct(tmp_path / "take", tmp_path / "result", method="spline")
    assert result.depth().shape == (128, 192)
