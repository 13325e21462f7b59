import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture_station.config.numbers import parse_number
from capture_station.config.tables import (
    format_code_table,
    format_table,
    read_code_table,
    read_table,
)
from capture_station.errors import InputError

CODES = [[[0, 1], [1, 0]], [[0, 0], [0, 1]], [[1, 1], [0, 0]]]


@pytest.fixture
def table(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return save


def read(path):
    return read_table(path, {"file": ["image"], "focus": []}, {"f_number": ["aperture"]})


@pytest.mark.parametrize(
    "text",
    [
        "file,focus,f_number\na b.jpg,0,2.8\n#2.jpg,5,\n",
        "\ufeffsep=;\r\nFile;Focus;F-Number\r\na b.jpg;0;2,8\r\n#2.jpg;5;n/a\r\n;;\r\n",
        "Beetle, with focus\t\t\r\r\tFOCUS\tImage\tAperture\r\t0\ta b.jpg\t2.8\r\t5\t#2.jpg",
        '# file, focus, f number\n"a b.jpg" , 0 , "2,8"\n\n# retaken\n#2.jpg, 5.0\n',
        'file   focus  f_number\n"a b.jpg"  0  2.8\n#2.jpg     5\n',
        "file,note,focus,f_number\na b.jpg,x,0,2.8\nfile,note,focus,f_number\n#2.jpg,,5",
    ],
    ids=["clean", "excel", "title", "typed", "spaces", "pasted"],
)
def test_a_table_reads_the_same_however_it_was_saved(table, text):
    rows = read(table(text))
    assert [(row.text("file"), row.whole_number("focus")) for row in rows] == [
        ("a b.jpg", 0),
        ("#2.jpg", 5),
    ]
    assert parse_number(rows[0].cells["f_number"]) == 2.8
    assert "f_number" not in rows[1].cells


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column named file or focus"),
        ("file,focsu\na,0", "no column named focus"),
        ("file,focus,f_numbr\na,0,2", "'f_numbr'. Did you mean 'f_number'"),
        ("file,focus,Focus\na,0,1", "two columns for focus"),
        ("file,focus,f_number\n\na,0,2,8", "line 3: it has 4 cells"),
    ],
)
def test_an_ambiguous_table_is_refused(table, text, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(table(text))


def test_utf_16_is_refused_with_the_remedy(table):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(table("file,focus\na,0", "utf-16"))


@pytest.mark.parametrize(
    "text",
    [
        "0,1,1,0\n0,0,0,1\n1,1,0,0\n",
        "\ufeffMy codes;;\r\n;0;1;1;0;\r\n;;;\r\n;0;0;0;1\r\n;1,0;1,0;0;0",
        "0110\n00 01\n1100",
        "a\tb\tc\td\nFALSE\tTRUE\tTRUE\tFALSE\n0\t0\t0\t1\n# last\n1\t1\t0\t0",
        "0.0e+00 1.0e+00 1E+00 0\n0  0  0  1\n1 1 0 0",
    ],
    ids=["clean", "excel", "unseparated", "header", "numpy"],
)
def test_codes_read_the_same_however_they_were_saved(table, text):
    assert read_code_table(table(text)).tolist() == CODES


@pytest.mark.parametrize(
    ("text", "grid", "message"),
    [
        ("0,1,1\n1,0,1", None, "3 cells in each code, which fills no square grid"),
        ("0,1,1,0", (5, 5), "line 1: the code has 4 cells, but a 5x5 grid has 25"),
        ("0,1,1,0\n0,1,1\n1,1,0,0", None, "line 2: the code has 3 cells"),
        ("O,1,1,0\n0,0,1,1", None, "line 1: a cell is 'O'"),
        ("#REF!,1,1,0\n0,0,1,1", None, "line 1: a cell is '#REF!'"),
        ("0,1,1,0\n0,2,1,1", None, "line 2: a cell is '2'"),
        ("# grid 2x3\n0,1,1,0,1,0", (3, 2), "for a 2x3 grid, but 3x2 is needed"),
        ("0,0,0,0", None, "no open code"),
    ],
)
def test_a_wrong_code_table_is_refused(table, text, grid, message):
    with pytest.raises(InputError, match=message):
        read_code_table(table(text), grid)


@pytest.mark.parametrize("grid", [(5, 5), (4, 4), (3, 4), (1, 4)])
def test_written_codes_come_back_with_their_grid(table, grid):
    codes = np.random.default_rng(0).integers(2, size=(7, *grid))
    assert np.array_equal(read_code_table(table(format_code_table(codes))), codes)


def test_users_text_is_no_formula():
    text = format_table(["file", "dB"], [["=1+1.jpg", -3.5], ['@a,"b"', "-2"]])
    rows = [["file", "dB"], ["'=1+1.jpg", "-3.5"], ['\'@a,"b"', "-2"]]
    assert list(csv.reader(io.StringIO(text))) == rows


@given(st.text('01,;"\n\r #.e/file focus'))
def test_any_text_is_read_or_refused_cleanly(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("any") / "table.csv"
    for reader, start in (read, "file,focus\n"), (read_code_table, ""):
        path.write_text(start + text)
        try:
            reader(path)
        except InputError as error:
            assert "table.csv" in str(error)
