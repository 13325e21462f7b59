"""Results of format 2, without their previews, as they were first written. Never regenerate them.

`expected.npz` holds what was read from them then. The compact frame 5 leans on the key frame 2.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from capture_station import api


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).with_name("result_format_2.zip"), folder)
    with np.load(folder / "expected.npz") as arrays:
        return folder, dict(arrays)


@pytest.mark.parametrize("name", ["compact", "exact"])
def test_a_light_field_has_its_views_and_maps(stored, name):
    folder, expected = stored
    result = api.open_result(folder / name)
    np.testing.assert_allclose([result.views(2), result.views(5)], expected[name], atol=1e-5)
    np.testing.assert_array_equal(result.maps(5)["window"], expected[f"{name}_window"])


def test_a_stack_renders_as_it_did(stored):
    folder, expected = stored
    result = api.open_result(folder / "stack")
    np.testing.assert_allclose(result.photo(4), expected["photo"], atol=1e-4)
    np.testing.assert_array_equal(result.depth(), expected["depth"])
