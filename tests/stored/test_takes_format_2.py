"""Takes of format 2, of every kind, as written on a simulated bench. Never regenerate them."""

import shutil
from pathlib import Path

import pytest

from capture_station import api
from capture_station.storage.timelapse import read_timelapse


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).with_name("takes_format_2.zip"), folder)
    return folder


@pytest.mark.parametrize(
    ("name", "frames"),
    [("stack", 2), ("lightfield", 26), ("timelapse/002", 3), ("patterns", 3), ("manual", 1)],
)
def test_a_take_opens_whole(stored, name, frames):
    take = api.Take(stored / name)
    assert take.complete and take.saved == frames and not list(take.damage())


def test_labels_and_progress_are_as_they_were(stored):
    assert api.Take(stored / "lightfield").labels.tolist() == [*range(11, 25), *range(12)]
    assert api.open_array(stored / "patterns").grey.values.tolist() == [0.2, 0.6, 1]
    assert read_timelapse(stored / "timelapse").finished == {1, 2}
