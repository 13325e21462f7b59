import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image

from capture_station.config.bench import load_bench
from capture_station.config.codes import repertoire
from capture_station.errors import InputError
from station_drivers.drawing import CellLayout, draw
from station_drivers.errors import Unsupported
from station_drivers.forthdd import repertoire as repz
from tests.benches import write_bench


@pytest.fixture
def write(inline, tmp_path):
    (tmp_path / "48037 10ms.seq3").write_bytes(b"timing")

    def run(*words, **panel):
        bench = write_bench(tmp_path, {"panel": {"sequence": "48037 10ms.seq3"} | panel})
        inline("repertoire", *words)
        return load_bench(bench), zipfile.ZipFile(
            io.BytesIO((tmp_path / "station.repz").read_bytes())
        )

    return run


def shown(archive):
    """Each running order's image files, as the board would find them."""
    text = archive.read("station.rep").decode()
    names = re.findall(r'^1 "(.*)"', text, re.M)
    orders = re.findall(r'"([^"]*)"\s*\[(.*?)\]', text, re.S)
    return {
        name: [archive.read(names[int(n)]) for n in re.findall(r"<t\(A,(\d+)\)", body)]
        for name, body in orders
    }


def pixels(bmp):
    return np.asarray(Image.open(io.BytesIO(bmp)))


def test_every_order_shows_its_codes_in_the_boards_order(write):
    bench, archive = write()
    orders = shown(archive)
    assert list(orders) == [order.name for order in repertoire(bench)]
    assert archive.read("48037 10ms.seq3") == b"timing"
    assert archive.read("station.rep").count(b'DEFAULT "default"') == 1
    for code, bmp in zip(repertoire(bench)[0].codes, orders["default"], strict=True):
        expected = np.zeros((1024, 1280), bool)
        expected[144:879, 272:1007] = np.kron(code, np.ones((147, 147)))
        assert len(bmp) == 163_902
        assert np.array_equal(pixels(bmp), expected)
    assert pixels(orders["panel"][0]).all()
    assert np.flatnonzero(pixels(orders["panel"][8]).all(axis=0)).tolist() == list(range(80, 160))


def test_follows_the_panels_geometry_polarity_and_stepping(write):
    panel = {"centre_px": [300, 200], "cell_px": 10, "mirror_x": True, "white_is_open": False}
    _, archive = write(**panel, stepping="trigger_finish")
    rows, columns = np.nonzero(~pixels(shown(archive)["cells"][7]))  # The top left cell alone.
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (175, 184, 315, 324)
    assert b" <t(A,1) >\r\n {f (A,1) }\r\n" in archive.read("station.rep")


def test_mirrors_top_to_bottom():
    drawn = draw(np.array([[1], [0]]), CellLayout(0, 0, 1, 1, mirror_y=True))
    assert np.argwhere(drawn).tolist() == [[1, 0]]


def test_a_name_stays_a_name(tmp_path):
    (sequence := tmp_path / "a.seq3").write_bytes(b"timing")
    orders = {'x"\n[<(A,0) >]': (np.ones((1, 1, 1)), CellLayout(0, 0, 1, 1))}
    repz.write_repz(tmp_path / "a.repz", orders, sequence, finish=False)
    with zipfile.ZipFile(tmp_path / "a.repz") as archive:
        assert list(shown(archive)) == ["x_____A_0_ __"]


def test_refuses_more_images_than_the_board_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(repz, "MAX_IMAGES", 2)
    orders = {"three": (np.eye(3)[:, None], CellLayout(0, 0, 1, 1))}
    with pytest.raises(Unsupported, match="holds 2 images"):
        repz.write_repz(tmp_path / "a.repz", orders, tmp_path / "a.seq3", finish=False)


def test_refusals_leave_files_alone(write, inline, tmp_path):
    for panel, cause in (
        ({"sequence": "station.toml"}, "no sequence"),
        ({"cell_px": 300}, "beyond"),
    ):
        with pytest.raises(InputError, match=cause):
            write(**panel)
    write_bench(tmp_path)
    with pytest.raises(InputError, match="--sequence"):
        inline("repertoire")
    assert not list(tmp_path.glob("*.repz"))
    (tmp_path / "station.repz").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        write()
    assert (tmp_path / "station.repz").read_text() == "mine"
    assert shown(write("--force")[1])
