import numpy as np
import pytest

from capture_station.acquisition.drawing import PanelDrawing
from capture_station.config.bench import Bench
from capture_station.errors import InputError

PANEL = {"size_px": [32, 16], "grid": [1, 2], "cell_px": 4}


def drawing(tmp_path, lookup=None, **panel):
    if lookup:
        (tmp_path / "lut.csv").write_text(lookup)
        panel["lookup"] = "lut.csv"
    return PanelDrawing(Bench(path=tmp_path / "station.toml", panel=PANEL | panel))


@pytest.mark.parametrize(
    ("value", "level"),
    [(True, 255), (np.uint8(7), 7), (np.uint16(257 * 9), 9), (0.2, 51), (1, 255)],
)
def test_any_kind_of_array_becomes_grey_levels(tmp_path, value, level):
    levels = drawing(tmp_path).levels(np.full((16, 32), value))
    assert (levels.dtype, np.unique(levels).tolist()) == (np.uint8, [level])


def test_a_grey_code_lies_in_the_middle_and_goes_through_the_table(tmp_path):
    table = "Measured in May\nInput;Output\n0;10\n51;100\n255;202\n"
    picture = drawing(tmp_path, table, mirror_x=True).code(np.array([[0.6, 0.2]]))
    expected = np.full((16, 32), 10)
    expected[6:10, 12:16], expected[6:10, 16:20] = 100, 151
    assert np.array_equal(picture, expected)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.zeros((32, 16)), "is 16x32, and the panel shows 32x16"),
        (np.zeros((16, 32, 3)), "32x16x3"),
        (np.full((16, 32), 200), "not all from 0 to 1"),
        (np.full((16, 32), np.nan), "not all from 0 to 1"),
    ],
)
def test_refuses_a_picture_that_it_would_have_to_guess_at(tmp_path, picture, cause):
    with pytest.raises(InputError, match=cause):
        drawing(tmp_path).levels(picture)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("0,0\n255,1023", "line 3: 1023"), ("0,0\n0,1", "two outputs"), ("0,0\n9,9", "0 and 255")],
)
def test_refuses_a_bad_table(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        drawing(tmp_path, f"input,output\n{rows}")
