import pytest

from capture_station.errors import InputError
from capture_station.images.exif import Exif
from capture_station.storage.folders import FolderShot, read_lightfield_folder, read_stack_folder

CODES = "0,1,1,0\n1,0,0,1\n"


@pytest.fixture
def folder(tmp_path):
    def fill(names="a.jpg b.jpg c.jpg", **tables):
        for name in names.split():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
        for stem, text in tables.items():
            (tmp_path / f"{stem}.csv").write_text(text, encoding="utf-8")
        return tmp_path

    return fill


def read(path, focus_steps=None, **f_numbers):
    return read_stack_folder(path, focus_steps, lambda photo: Exif(f_numbers.get(photo.stem), 0.5))


def test_settings_are_read_as_photographers_write_them(folder):
    path = folder(
        "a.jpg sub/Käfer.jpg",
        Shots="File;Focus;Aperture;Shutter;ISO\nA.JPG;7;f/2,8;1/50 s;1.600\n"
        "sub\\Ka\u0308fer.jpg;0;F16;250 ms;ISO 100",
    )
    stack = read(path)
    assert stack.shots[0].path.samefile(path / "a.jpg")
    assert stack.shots[1].path.samefile(path / "sub/Käfer.jpg")
    settings = [(s.focus, s.f_number, s.exposure_s, s.iso) for s in stack.shots]
    assert settings == [(7, 2.8, 0.02, 1600), (0, 16, 0.25, 100)]
    assert (stack.focus_steps, stack.assumptions) == (8, ())
    assert read(path, 45).focus_steps == 45


def test_without_a_table_the_names_give_the_order(folder):
    path = folder("s10.CR2 s10.JPG s9.CR2 S1.cr2 ._s1.cr2 notes.txt")
    stack = read(path, S1=4, s9=4, s10=8)
    names = {"S1.cr2": 4, "s9.CR2": 4, "s10.CR2": 8}
    assert stack.shots == tuple(FolderShot(path / x, n, names[x]) for n, x in enumerate(names))
    said = " ".join(stack.assumptions)
    assert "from S1.cr2 (step 0) to s10.CR2 (step 2)" in said
    assert "s10.JPG beside s10.CR2" in said
    assert "EXIF (4 to 8)" in said
    assert [shot.focus for shot in read(path, 10).shots] == [0, 4.5, 9]


def test_blanks_are_filled_from_exif(folder):
    stack = read(folder(shots="file,focus,f_number,exposure_s\na.jpg,0,2,1\nb.jpg,1"), a=11, b=4)
    assert [(shot.f_number, shot.exposure_s) for shot in stack.shots] == [(2, 1), (4, 0.5)]


def test_photos_without_f_numbers_are_a_focus_only_stack(folder):
    stack = read(folder(shots="file,focus\na.jpg,0\nb.jpg,1"))
    assert [(shot.f_number, shot.exposure_s) for shot in stack.shots] == [(None, None)] * 2
    assert "taken to have the same" in stack.assumptions[0]


def test_a_bracket_is_no_repeat(folder):
    assert (
        len(read(folder(shots="file,focus,iso\na.jpg,0,100\nb.jpg,0,400\nc.jpg,1,100")).shots) == 3
    )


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
        read(folder(shots=f"file,focus,f_number,exposure_s\na.jpg,0,4\n{lines}"), 45)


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
    film = read_lightfield_folder(path)
    assert film.paths == (path / "c.jpg", path / "a.jpg")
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
        read_lightfield_folder(folder(**tables))
