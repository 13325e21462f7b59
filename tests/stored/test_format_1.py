"""Files of format 1, as release 0.1.0 wrote them on a simulated bench. Never regenerate them.

`expected.npz` holds what that release read from them.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from capture_station import api
from capture_station.storage import calibration


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), folder)
    return folder


@pytest.fixture(scope="module")
def expected(stored):
    with np.load(stored / "expected.npz") as arrays:
        return dict(arrays)


def rms(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.mark.parametrize(("name", "frames"), [("stack", 5), ("lightfield", 28), ("manual", 1)])
def test_a_take_opens_whole(stored, name, frames):
    take = api.Take(stored / name)
    assert take.complete and take.saved == frames and not list(take.damage())


def test_a_takes_pictures_and_labels_are_as_they_were(stored, expected):
    stack, film = api.Take(stored / "stack"), api.Take(stored / "lightfield")
    # Demosaicing may improve, but the values that the RGGB sensor measured stay.
    y, x = np.indices(expected["shot"].shape[:2])
    measured = y, x, y % 2 + x % 2
    assert rms(api.read_photo(stack, stack.shots[1])[measured], expected["shot"][measured]) < 0.002
    np.testing.assert_array_equal(film.labels, expected["labels"])
    np.testing.assert_array_equal(film.read_frame(20), expected["frame"])


@pytest.mark.parametrize("method", ["defocus", "pixel", "spline"])
def test_a_stack_result_renders_as_it_did(stored, expected, method):
    result = api.open_result(stored / f"stack-{method}")
    assert rms(result.photo(3), expected[f"{method}_photo"]) < 0.01
    np.testing.assert_allclose(result.depth(), expected[f"{method}_depth"])


def test_a_light_field_result_has_its_views(stored, expected):
    result = api.open_result(stored / "lightfield-result")
    np.testing.assert_allclose(result.view(12, 0, 4), expected["view"])


def test_a_calibration_means_what_it_did(stored, expected):
    known = calibration.load(stored / "calibration.json")
    scale = known.lens.scale(40, 480, 45)
    assert [scale.count(step) for step in range(45)] == expected["counts"].tolist()
    np.testing.assert_allclose(known.rig.measured(np.eye(5)[None]), expected["measured"])


@pytest.mark.parametrize("method", ["defocus", "pixel"])
def test_a_prior_still_serves(stored, expected, method):
    then = api.open_result(stored / f"stack-{method}")  # Its shots, as they were demosaiced then.
    result = api.reconstruct(
        [then.shot(index, linear=True) for index in range(len(then.settings))],
        settings=then.settings,
        focus_steps=then.focus_steps,
        method=method,
        prior=stored / "prior.npz",
    )
    assert rms(result.photo(3), expected[f"{method}_photo"]) < 0.03
