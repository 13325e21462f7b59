"""Tables and names, through the sources that read them. The pictures are all alike."""

import pytest
from PIL import Image

from capture_station.errors import InputError
from capture_station.processing.frame_series import open_frames
from capture_station.processing.stack.source import open_source
from capture_station.storage.folders import find_table, read_shot_table

CODES = "0,1,1,0\n1,0,0,1\n"


@pytest.fixture
def folder(tmp_path):
    def fill(names="a.jpg b.jpg c.jpg", exif=None, **tables):
        """`exif` has a file's EXIF tags by its stem."""
        for name in names.split():
            (path := tmp_path / name).parent.mkdir(exist_ok=True)
            tags = Image.Exif()
            tags[34665] = (exif or {}).get(path.stem, {})
            Image.new("RGB", (16, 16)).save(path, "JPEG", exif=tags)
        for stem, text in tables.items():
            (tmp_path / f"{stem}.csv").write_text(text, encoding="utf-8")
        return tmp_path

    return fill


def read(path, focus_steps=None):
    return open_source(path, focus_steps).details


def names(details):
    return [shot.file for shot in details.shots]


def test_settings_are_read_as_photographers_write_them(folder):
    path = folder(
        "a.jpg sub/Käfer.jpg",
        Shots="File;Focus;Aperture;Shutter;ISO\nA.JPG;7;f/2,8;1/50 s;1.600\n"
        "sub\\Ka\u0308fer.jpg;0;F16;250 ms;ISO 100",
    )
    shots = read_shot_table(find_table(path, "shots"), None)
    assert shots[0].path.samefile(path / "a.jpg")
    assert shots[1].path.samefile(path / "sub/Käfer.jpg")
    settings = [(s.focus, s.f_number, s.exposure_s, s.iso) for s in shots]
    assert settings == [(7, 2.8, 0.02, 1600), (0, 16, 0.25, 100)]
    assert (read(path).focus_steps, read(path).notes) == (8, [])
    assert read(path, 45).focus_steps == 45


def test_without_a_table_the_names_give_the_order_and_skipped_files_are_named(folder):
    exif = {"S1": {33437: 4.0}, "s9": {33437: 4.0}, "s10": {33437: 8.0}}
    path = folder("s10.PNG s10.JPG s9.png S1.png ._s1.png notes.txt s4.heic Thumbs.db", exif)
    stack = read(path)
    assert names(stack) == ["S1.png", "s9.png", "s10.PNG"]
    assert [shot.setting for shot in stack.shots] == [(0, 4), (1, 4), (2, 8)]
    said = " ".join(stack.notes)
    assert "s10.JPG beside s10.PNG" in said
    assert "format that is read: notes.txt, s4.heic." in said
    assert "EXIF (4 to 8)" in said
    assert [shot.focus for shot in read(path, 10).shots] == [0, 4.5, 9]


def test_exif_times_overrule_names(folder):
    times = {"a": ("01", "50"), "b": ("01", "25"), "c": ("00", "9")}
    exif = {
        name: {36867: f"2024:05:01 10:00:{s}", 37521: part} for name, (s, part) in times.items()
    }
    assert names(read(folder(exif=exif))) == ["c.jpg", "b.jpg", "a.jpg"]


def test_a_counter_may_wrap(folder):
    order = ["IMG_9998.JPG", "IMG_9999.JPG", "IMG_0001.JPG"]
    assert names(read(folder(" ".join(order)))) == order


def test_blanks_are_filled_from_exif(folder):
    exif = {"a": {33437: 11.0}, "b": {33437: 4.0, 33434: 0.5}}
    stack = read(folder(exif=exif, shots="file,focus,f_number,exposure_s\na.jpg,0,2,1\nb.jpg,1"))
    assert [(shot.f_number, shot.gain) for shot in stack.shots] == [(2, 8), (4, 1)]
    assert "Skipped as not in shots.csv: c.jpg." in stack.notes


def test_photos_without_f_numbers_are_a_focus_only_stack(folder):
    stack = read(folder("a.jpg b.jpg", shots="file,focus\na.jpg,0\nb.jpg,1"))
    assert stack.f_numbers == []
    assert "taken to have the same" in stack.notes[0]


def test_a_bracket_is_no_repeat(folder):
    stack = read(folder(shots="file,focus,iso\na.jpg,0,100\nb.jpg,0,400\nc.jpg,1,100"))
    assert [shot.gain for shot in stack.shots] == [1, 4, 1]


def test_exif_tells_apart_shots_that_the_table_does_not(folder):
    exif = {"a": {33434: 0.5}, "b": {33434: 2.0}}
    stack = read(folder("a.jpg b.jpg", exif, shots="file,focus\na.jpg,0\nb.jpg,0"))
    assert [shot.gain for shot in stack.shots] == [1, 4]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("b.jpg,1,4\nd.jpg,2,4", "line 4: there is no file 'd.jpg'"),
        ("a.jpg,1,4", "line 3: a.jpg is on line 2 too"),
        ("b.jpg,0,4", "b.jpg repeats the setting of a.jpg, focus 0 at f/4"),
        ("b.jpg,-1,4", "line 3: focus is '-1'"),
        ("b.jpg,0.45,4", "line 3: focus is '0.45'"),
        ("b.jpg,45,4", "line 3: focus 45 is beyond --focus-steps 45"),
        ("b.jpg,,4", "line 3: focus is empty"),
        ("b.jpg,1,0", "line 3: f_number is '0'"),
        ("b.jpg,1,4,Jan-50", "line 3: exposure_s is 'Jan-50'.*date"),
        ("b.jpg,1", "b.jpg has no f_number"),
        ("", "lists 1 photo, which is too few"),
    ],
)
def test_a_wrong_shot_is_named(folder, lines, message):
    with pytest.raises(InputError, match=message):
        read(folder("a.jpg b.jpg", shots=f"file,focus,f_number,exposure_s\na.jpg,0,4\n{lines}"), 45)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("", "no shots.csv.* 0 photos"),
        ("a.jpg b.jpg shots.xlsx", "shots.xlsx is not read"),
        ("a.jpg b.jpg frames.csv", "reconstruct lightfield"),
    ],
)
def test_a_folder_that_is_no_stack_is_refused(folder, names, message):
    with pytest.raises(InputError, match=message):
        read(folder(names))


def test_motor_counts_are_not_taken_for_steps(folder):
    with pytest.raises(InputError, match="focus 90000 is beyond the limit"):
        read(folder(shots="file,focus\na.jpg,0\nb.jpg,90000"))


def test_a_light_field_folder_keeps_the_tables_order(folder):
    path = folder(frames="file,code\nc.jpg,1\na.jpg,0", codes="# grid 1x4\n" + CODES)
    film = open_frames(path)
    assert film.names == ["c.jpg", "a.jpg"]
    assert (film.labels.tolist(), film.codes.tolist()) == ([1, 0], [[[0, 1, 1, 0]], [[1, 0, 0, 1]]])


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"codes": CODES}, "no frames.csv"),
        ({"frames": "file,code\na.jpg,0"}, "no codes.csv"),
        ({"frames": "file,code", "codes": CODES}, "lists no frames"),
        ({"frames": "file,code\na.jpg,2", "codes": CODES}, "line 2: code 2 is beyond codes.csv"),
        ({"frames": "file,code\nd.jpg,1", "codes": CODES}, "line 2: there is no file 'd.jpg'"),
    ],
)
def test_a_wrong_light_field_folder_is_refused(folder, tables, message):
    with pytest.raises(InputError, match=message):
        open_frames(folder(**tables))
