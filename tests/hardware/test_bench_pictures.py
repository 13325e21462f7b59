"""Short captures, judged from their pictures. Aim both cameras at a still, lit, textured scene."""

import cv2
import numpy as np
import pytest

from capture_station.acquisition.burst.samples import Sample
from capture_station.acquisition.check.light_field import LEAST_CONTRAST, rate_and_limit
from capture_station.acquisition.devices import panel_plays
from capture_station.client import connect
from capture_station.storage.take import Take

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def client(bench):
    with connect(bench.path) as client:
        yield client


@pytest.fixture(scope="module")
def report(client):
    return client.check()


@pytest.fixture
def capture(client, tmp_path_factory):
    def run(**plan):
        take = Take(client.capture(plan, tmp_path_factory.mktemp("take")).out)
        assert take.complete
        assert list(take.damage()) == []
        return take

    return run


def test_the_bench_passes_its_check(report, record_property):
    record_property("devices", report["devices"])
    assert [p for device in report["devices"].values() for p in device["problems"]] == []


@pytest.fixture
def board(requires, bench):
    requires("video_camera", "modulator")
    if not panel_plays(bench):
        pytest.skip("the bench's modulator plays no running orders")


def test_a_short_video_has_every_frame(requires, report, capture, record_property):
    requires("video_camera")
    record_property("video", report["video"])
    record_property("delay_s", report["delay_s"])
    assert capture(kind="video", frames=50, rate_hz=report["video"]["rate_hz"]).saved == 50


def test_codes_show_with_good_contrast(board, report, record_property):
    record_property("contrast", report["contrast"])
    record_property("longest_safe_exposure_s", report["longest_safe_exposure_s"])
    assert max((point["contrast"] for point in report["contrast"]), default=0) >= LEAST_CONTRAST


def test_a_short_film_has_every_frame_and_code(board, bench, report, capture, record_property):
    rate_hz, limit_s = rate_and_limit(bench, report["video"]["rate_hz"])
    take = capture(kind="lightfield", frames=100, rate_hz=rate_hz, exposure_s=limit_s / 2)
    record_property("take", take.summary())
    assert (take.saved, int((take.labels >= 0).sum())) == (100, 100)


def test_a_short_stack_keeps_its_brightness(requires, capture, record_property):
    requires("still_camera")
    take = capture(kind="stack", shots=4, format="both")
    record_property("take", take.summary())
    brightness = np.array([Sample.of(take.read_file(shot.files[0])).mean for shot in take.shots])
    record_property("brightness", brightness.round(4).tolist())
    assert brightness.max() / brightness.min() < 1.5


def test_focus_comes_back_to_within_half_a_step(requires, bench, capture, record_property):
    requires("still_camera")
    middle = bench.lens.focus_steps // 2
    reach = min(2, bench.lens.focus_steps - 1 - middle)

    def photos(*steps):
        """Each take homes the lens anew."""
        shots, widest = [{"focus": step} for step in steps], bench.lens.f_numbers[0]
        take = capture(kind="stack", shots=shots, f_number=widest, format="jpeg")
        greys = (Sample.of(take.read_file(shot.files[0])).grey for shot in take.shots)
        return [cv2.GaussianBlur(grey, (0, 0), 1).ravel() for grey in greys]

    nearer, first, farther = photos(middle - reach, middle, middle + reach)
    per_step = (farther - nearer) / (2 * reach)
    errors = [
        float((photos(middle)[0] - first) @ per_step / (per_step @ per_step)) for _ in range(3)
    ]
    record_property("focus_errors_steps", np.round(errors, 3).tolist())
    assert np.abs(errors).max() < 0.5
