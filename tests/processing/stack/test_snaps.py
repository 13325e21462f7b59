"""A script's snaps as a stack."""

import io

import numpy as np
import pytest
import tifffile

from capture_station.errors import InputError
from capture_station.images.write import encode_png
from capture_station.processing.sources import read_photo
from capture_station.processing.stack.source import open_source
from capture_station.storage.records import Snap, TakeManifest
from capture_station.storage.take import Take
from capture_station.storage.writer import TakeWriter, create_take
from tests.fakes.sweeps import light, shots
from tests.images.test_raw import mosaic_of


def take_of(folder, settings, files=None):
    made_on = {"bench": {}, "bench_file": "station.toml", "devices": {}, "simulated": True}
    create_take(folder, TakeManifest(kind="manual", plan={}, planned=0, **made_on))
    writer = TakeWriter(folder)
    files = files or [(".png", encode_png(picture, "srgb")) for picture in shots()[: len(settings)]]
    for number, (each, file) in enumerate(zip(settings, files, strict=True)):
        writer.commit(Snap(writer.store(f"snap_{number}", [file]), each, {}))
    writer.close()
    return folder


def test_focus_counts_become_steps_and_a_repeat_replaces_its_first_try(tmp_path):
    counts = [300, 100, 100, 200, 600]
    details = open_source(
        take_of(tmp_path / "t", [{"count": n, "f_number": 4} for n in counts])
    ).details
    steps = [(shot.file, shot.focus) for shot in details.shots]
    assert steps == [("snap_2.png", 0), ("snap_3.png", 1), ("snap_0.png", 2), ("snap_4.png", 5)]
    assert (details.f_numbers, details.positions) == ([4], None)
    assert "snap_1.png" in details.notes[0]


def test_a_rail_states_positions_and_a_lens_need_have_no_aperture(tmp_path):
    settings = [{"count": 7, "position": at, "f_number": None} for at in (1.5, 1.25, 2.0)]
    details = open_source(take_of(tmp_path / "t", settings)).details
    assert [shot.focus for shot in details.shots] == [0, 1, 3]
    assert (details.positions, details.f_numbers) == ([1.25, 1.5, 1.75, 2], [])


def test_snaps_that_state_nothing_are_taken_in_turn(tmp_path):
    source = open_source(take_of(tmp_path / "t", [{}] * 3))
    assert [shot.focus for shot in source.details.shots] == [0, 1, 2]
    assert source.guess


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "too few"),
        ([{"position": 1}], "too few"),
        ([{"position": 1}, {"position": 2}, {}], r"snap_2\.png has no position"),
        ([{"position": n, "count": n} for n in (1, 2)], "Move only one"),
    ],
)
def test_snaps_that_make_no_stack_are_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        open_source(take_of(tmp_path / "t", settings))


def test_a_video_cameras_snaps_are_colour_light(tmp_path):
    files = []
    for focus in (0, 6):
        tifffile.imwrite(
            file := io.BytesIO(), np.uint16(64 + 4000 * mosaic_of(light(focus), "GBRG"))
        )
        files.append((".tif", file.getvalue()))
    sensor = {"black": 64, "white": 4064, "bayer": "GBRG"}
    take = Take(take_of(tmp_path / "t", [{"position": n, **sensor} for n in (0, 1)], files))
    source = open_source(take)
    assert (source.header.channels, source.details.transfer) == (3, "linear")
    assert abs(source.decode(source.details.shots[1]).as_float() - light(6)).mean() < 0.005
    assert abs(read_photo(take, take.all(Snap)[0]) - light(0)).mean() < 0.005
