"""Plain video, metering, and advice on the scene."""

import numpy as np
import pytest

from capture_station.acquisition.film import watch
from capture_station.acquisition.film.advice import advise
from capture_station.acquisition.film.labelling import Labeller
from capture_station.acquisition.film.rig import FilmRig
from capture_station.config.codes import find_order
from capture_station.config.plan import VideoPlan
from capture_station.errors import BenchError, InputError
from capture_station.storage.records import Gap, Remark
from station_drivers.errors import LinkLost
from station_drivers.interfaces import VideoSettings
from tests.fakes.studio import with_codes

CAMERA_ONLY = {"modulator": None}


def level(take, number=0):
    return take.read_frame(number).mean() - take.segments[0][0].black


def highlights(take):
    video = take.segments[0][0]
    brightest = max(np.percentile(take.read_frame(n), 99.5) for n in take.frames)
    return (brightest - video.black) / (video.white - video.black)


def test_a_camera_alone_films_with_gaps_and_resumes(studio):
    rig = studio(tables=CAMERA_ONLY, video={"lost_frames": [3], "unplug_at": 12})
    with pytest.raises(LinkLost):
        rig.capture(kind="video", frames=14, rate_hz=100)
    rig.devices.video_camera.open()
    take = rig.resume()
    assert (take.saved, take.all(Gap), take.unusable) == (13, [Gap(3, 4, "lost")], 1)
    assert list(take.damage()) == []


@pytest.mark.parametrize("kind", ["both", "board", "display"])
def test_a_modulator_holds_the_open_aperture_or_one_code(studio, tmp_path, kind):
    tables = with_codes(tmp_path, [np.arange(25) < 5], "slit", delay_s=0.0005)
    rig = studio(tables=tables, panel={"kind": kind})
    alone = level(studio(tmp_path / "alone", tables=CAMERA_ONLY).capture(kind="video", frames=1))
    wide, slit = (rig.capture(kind="video", frames=2, hold=hold) for hold in ("open", "slit"))
    assert [level(wide), level(slit)] == pytest.approx([alone, alone / 5], rel=0.05)
    with pytest.raises(InputError, match="only one can be held"):
        rig.capture(kind="video", frames=1, hold="default")


def test_watching_needs_no_modulator(studio):
    rig, shown = studio(tables=CAMERA_ONLY), []
    plan = VideoPlan(frames=1)
    watch(
        rig.bench, rig.devices, plan, lambda _, facts: shown.append(facts), lambda: len(shown) > 2
    )
    assert [(facts["number"], facts["code"]) for facts in shown] == [
        (0, None),
        (1, None),
        (2, None),
    ]


@pytest.mark.parametrize("kind", ["video", "lightfield"])
@pytest.mark.parametrize(("light", "amplified"), [(0.1, True), (12, False)])
def test_metering_fills_the_range_with_the_brightest_code(studio, kind, light, amplified):
    take = studio(light=light).capture(kind=kind, frames=25, exposure_s="Auto")
    assert 0.68 < highlights(take) < 0.92
    assert (take.segments[0][0].gain_db > 0, take.unusable) == (amplified, 0)


@pytest.mark.parametrize(("light", "remedy"), [(0, "lens cap"), (1000, "Dim the light")])
def test_light_that_no_exposure_suits(studio, light, remedy):
    with pytest.raises(BenchError, match=remedy):
        studio(light=light).film(exposure_s="auto")


def advice_on(rig):
    number, order = find_order(rig.bench, "default")
    with FilmRig(rig.bench, rig.devices).playing(VideoSettings(25, 0.01), number, order) as stream:
        return advise(Labeller(stream, order, strobed=True))


@pytest.mark.parametrize(
    ("disparity", "problem"), [(0, "hardly differ"), (1, None), (-2, None), (-10, "beyond 8")]
)
def test_advice_measures_parallax(studio, disparity, problem):
    advice = advice_on(studio(video={"size": (128, 96), "disparity": (disparity, disparity)}))
    assert max(advice.disparity_px, key=abs) == pytest.approx(disparity, rel=0.35, abs=0.1)
    assert (problem or "suits the codes") in advice.text


@pytest.mark.slow
def test_advice_measures_motion(studio):
    advice = advice_on(studio(video={"size": (64, 48), "disparity": (1, 1), "pan": 4}))
    assert advice.speed_px == pytest.approx(4, rel=0.3)
    assert "raise rate_hz" in advice.text


def test_a_metered_film_records_advice_against_its_scene(studio):
    take = studio(video={"size": (96, 64), "disparity": (0, 0)}).film(1, exposure_s="auto")
    assert "hardly differ" in take.all(Remark)[0].text


def test_a_calibration_film_takes_the_rate_that_the_camera_offers(studio):
    take = studio(video={"fastest_hz": 12}).film(32, codes="cells", target={"kind": "white"})
    assert (take.segments[0][0].rate_hz, take.unusable) == (11.8, 0)
