import json
import os
import shutil
import sys
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image

from capture_station.errors import BenchError, Busy, DamageError, Denied, InputError
from capture_station.images.header import read_header
from capture_station.storage import tiff_pages
from capture_station.storage.data_folder import inside
from capture_station.storage.files import staging
from capture_station.storage.records import (
    FORMAT,
    End,
    Gap,
    Phase,
    Remark,
    Retake,
    Segment,
    TakeManifest,
)
from capture_station.storage.take import INDEX, MANIFEST, Take
from capture_station.storage.writer import TakeWriter, create_take

EMPTY = TakeManifest(
    kind="lightfield",
    plan={},
    bench={},
    bench_file="",
    devices={},
    simulated=True,
    planned=6,
    codes=[[[0, 1]], [[1, 0]], [[1, 1]]],
)
SEGMENT = Segment(0, 25, 0.01, 0, (0, 0, 7, 5), "Mono16", None, 0, 255)


def pixels(number, shape=(5, 7), dtype=np.uint16):
    return np.random.default_rng(number).integers(0, 250, shape).astype(dtype)


def film(folder, numbers, *records, **form):
    writer = TakeWriter(folder)
    writer.add(replace(SEGMENT, first=numbers[0]))
    for number in numbers:
        writer.add_frame(number, number + 100, number / 25, pixels(number, **form))
    writer.commit(*records)
    writer.close()
    return Take(folder)


@pytest.fixture
def folder(tmp_path):
    create_take(tmp_path / "take", EMPTY)
    return tmp_path / "take"


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_video_is_an_ordinary_tiff(folder, shape, dtype):
    take = film(folder, range(3), shape=shape, dtype=dtype)
    expected = [pixels(number, shape, dtype) for number in range(3)]
    path = folder / take.frames[0].file
    np.testing.assert_array_equal(tifffile.imread(path), expected)
    np.testing.assert_array_equal(take.read_frame(2), expected[2])
    if (dtype, len(shape)) != (np.float32, 3):  # which Pillow has no mode for
        with Image.open(path) as image:
            assert image.n_frames == 3


@pytest.mark.parametrize("platform", [sys.platform, "win32"])
def test_a_tiff_holds_just_the_committed_pages_at_any_instant(folder, monkeypatch, platform):
    monkeypatch.setattr(tiff_pages, "sys", SimpleNamespace(platform=platform))
    with closing(TakeWriter(folder)) as writer:
        for number in range(5):
            writer.add_frame(number, number, 0.0, pixels(number))
            if number in (1, 3):
                writer.commit()
        found = tifffile.imread(folder / "video_0000000.tif")
    np.testing.assert_array_equal(found, [pixels(number) for number in range(4)])


def test_simulated_video_says_so_outside_its_take_too(folder):
    take = film(folder, range(1))
    assert read_header(folder / take.frames[0].file).simulated


def test_a_full_tiff_is_followed_by_another(folder, monkeypatch):
    monkeypatch.setattr(tiff_pages, "MAX_BYTES", 600)
    take = film(folder, range(6), Phase(0, 6, 0), End("finished"))
    assert len({frame.file for frame in take.frames.values()}) == 3
    assert take.complete and not list(take.damage())


def test_pixels_reach_the_disk_before_their_index_lines(folder, monkeypatch):
    writer, synced = TakeWriter(folder), []
    writer.add_frame(0, 0, 0.0, pixels(0))
    assert writer.saved == Take(folder).saved == 0
    monkeypatch.setattr(os, "fsync", lambda _: synced.append((folder / INDEX).stat().st_size > 0))
    writer.commit()
    assert synced == [False, True]
    assert writer.saved == Take(folder).saved == 1
    writer.close()


def test_an_index_torn_at_any_byte_opens_as_partial_and_goes_on(folder):
    film(folder, range(2))
    whole = (folder / INDEX).read_bytes()
    for length in range(len(whole)):
        (folder / INDEX).write_bytes(whole[:length])
        take = Take(folder)
        assert (take.saved, take.complete) == (max(whole[:length].count(b"\n") - 1, 0), False)
    take = film(folder, range(1, 6), End("finished"))
    assert list(take.frames) == list(range(6))
    assert not list(take.damage())


def test_labels_follow_the_latest_phase_and_skip_what_was_lost(folder):
    records = Gap(2, 3, "lost"), Phase(0, 6, 1), Phase(4, 5, None), Phase(5, 6, 2)
    assert film(folder, [0, 1, 3, 4, 5], *records).labels.tolist() == [1, 2, -1, 1, -1, 2]


def test_a_changed_pixel_is_damage(folder):
    frame = film(folder, range(3)).frames[1]
    with (folder / frame.file).open("r+b") as file:
        file.seek(frame.offset + 1)
        file.write(b"\xff")
    assert ["frame 1" in fault for fault in Take(folder).damage()] == [True]


@pytest.mark.parametrize("edit", [lambda lines: lines[1:], lambda lines: lines * 2])
def test_missing_or_doubled_lines_are_damage(folder, edit):
    film(folder, range(6), End("finished"))
    (folder / INDEX).write_text("".join(edit((folder / INDEX).read_text().splitlines(True))))
    with pytest.raises(DamageError, match="Line"):
        Take(folder).summary()


def test_every_changed_digit_of_an_index_is_damage(folder):
    film(folder, range(2), Phase(0, 2, 1), End("finished"))
    whole = (folder / INDEX).read_bytes()
    for place in (n for n, byte in enumerate(whole) if chr(byte).isdigit()):
        changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        (folder / INDEX).write_bytes(changed)
        with pytest.raises(DamageError):
            Take(folder).summary()


def test_a_changed_code_in_the_manifest_is_damage(folder):
    film(folder, range(2), Phase(0, 2, 1))
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["codes"][0][0][0] = 1
    (folder / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(DamageError, match=MANIFEST):
        Take(folder).summary()


def test_an_unproven_tail_is_not_complete_until_it_is_filmed_again(folder):
    take = film(folder, [0, 2, 3, 4, 5], Gap(1, 2, "lost"), Phase(0, 3, 0), End("finished"))
    assert (take.complete, take.unproven_tail, take.summary()["unusable"]) == (False, 3, 4)
    with closing(TakeWriter(folder)) as writer:
        writer.commit(Retake(3))
        assert writer.saved == 2
    again = film(folder, range(3, 6), Phase(3, 6, 2), End("finished"))
    assert again.complete and again.unusable == 1 and not list(again.damage())
    assert again.labels.tolist() == [0, -1, 2, 2, 0, 1]
    assert again.identity != take.identity


def test_a_takes_identity_is_its_content(folder, tmp_path):
    take = film(folder, range(3))
    assert Take(shutil.copytree(folder, tmp_path / "copy")).identity == take.identity
    create_take(tmp_path / "other", EMPTY)
    assert film(tmp_path / "other", range(3), dtype=np.uint8).identity != take.identity


def test_a_writer_removes_only_what_it_made(folder):
    writer = TakeWriter(folder)
    writer.store("shot_0000", [(".jpg", b"never named by the index")])
    (folder / "notes.txt").write_text("mine")
    writer.discard()
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_a_failed_filling_leaves_other_files_alone(tmp_path):
    with pytest.raises(KeyError), staging(tmp_path / "out") as unfinished:
        (unfinished / "ours.txt").touch()
        (tmp_path / "out" / "notes.txt").touch()
        raise KeyError
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["notes.txt"]


def test_frames_of_another_size_are_not_added(folder):
    film(folder, range(2))
    with closing(TakeWriter(folder)) as writer, pytest.raises(InputError, match=r"7x5.*8x5"):
        writer.add(replace(SEGMENT, first=2, region=(0, 0, 8, 5)))


def test_a_record_that_could_not_be_read_back_is_not_written(folder):
    with closing(TakeWriter(folder)) as writer:
        with pytest.raises(BenchError, match="rate_hz is 0"):
            writer.commit(replace(SEGMENT, rate_hz=0))
        writer.commit(End("failed"))
    assert [record.type for record in Take(folder).records] == ["end"]


def test_a_take_is_a_table_and_shows_itself(folder):
    take = film(folder, range(3), Phase(0, 3, 1), Remark("<b>lamp</b>"))
    assert take.table()["label"].tolist() == [1, 2, 0]
    assert take.table("segment")["rate_hz"].tolist() == [25]
    assert repr(take) == f"<Take {folder}: partial, simulated lightfield take, 3 of 6 frames>"
    assert "<img" in take._repr_html_() and "<b>" not in take._repr_html_()


def test_an_index_cannot_name_a_file_elsewhere(folder):
    film(folder, range(2))
    (folder / INDEX).write_text((folder / INDEX).read_text().replace("video_", "../video_"))
    with pytest.raises(DamageError, match="Line 2"):
        Take(folder).summary()


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="Upgrade"):
        Take(folder)


def test_a_take_is_never_overwritten_and_has_one_writer(folder):
    with pytest.raises(InputError, match="not empty"):
        create_take(folder, EMPTY)
    writer = TakeWriter(folder)
    with pytest.raises(Busy):
        TakeWriter(folder)
    writer.close()


@pytest.mark.parametrize("path", ["..", "a/../../b", "/etc", "link/file", "a\0"])
def test_nothing_outside_the_data_folder_is_inside(tmp_path, path):
    (data := tmp_path / "data").mkdir()
    (data / "link").symlink_to(tmp_path)
    assert inside(data, "a/../b") == data / "b"
    with pytest.raises(Denied):
        inside(data, path)
