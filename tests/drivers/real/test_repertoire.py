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

    def run(*words, out="station.repz", **panel):
        bench = write_bench(tmp_path, {"panel": {"sequence": "48037 10ms.seq3"} | panel})
        inline("repertoire", *words)
        return load_bench(bench), zipfile.ZipFile(io.BytesIO((tmp_path / out).read_bytes()))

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


PAIR = {"sequence": "2ms Lit Pair +.seq11", "inverse_sequence": "2ms Lit Pair -.seq11"}


def test_a_pair_of_sequences_is_never_parted(write, tmp_path):
    for name in PAIR.values():
        (tmp_path / name).write_text(name)
    qxga = {"size_px": [2048, 1536], "stepping": "trigger_finish"}
    _, archive = write(out="station.repz11", **PAIR, **qxga)
    text = archive.read("station.rep").decode()
    assert 'PLATFORM\r\n"R11"' in text and 'DISPLAY\r\n"QXGA"' in text
    assert 'A+ "2ms Lit Pair +.seq11"\r\nA- "2ms Lit Pair -.seq11"' in text
    assert all(archive.read(name).decode() == name for name in PAIR.values())
    steps = re.findall(r"^ (.*)\r", text, re.M)
    assert steps[:2] == ["<t(A+,0) (A-,0) >", "{f (A+,0) (A-,0) }"]
    assert all(re.fullmatch(r"(<t|{f )\(A\+,(\d+)\) \(A-,\2\) [>}]", step) for step in steps)
    assert pixels(archive.read("code000.bmp")).shape == (1536, 2048)


@pytest.mark.parametrize(
    ("panel", "cause"),
    [
        ({"sequence": PAIR["sequence"]}, "half of a pair"),
        (dict(zip(PAIR, reversed(PAIR.values()), strict=True)), "Swap"),
        (PAIR | {"inverse_sequence": PAIR["sequence"]}, "two files"),
        ({"inverse_sequence": PAIR["inverse_sequence"]}, "two files"),
        ({"size_px": [1920, 1080]}, "1280x1024"),
        ({"sequence": "absent.seq3"}, "no sequence file"),
    ],
)
def test_refuses_sequences_that_would_harm_or_not_fit_the_panel(write, tmp_path, panel, cause):
    for name in PAIR.values():
        (tmp_path / name).write_text(name)
    with pytest.raises(InputError, match=cause):
        write(**panel)
    assert not list(tmp_path.glob("*.repz*"))


def test_patterns_follow_their_markers_pixel_for_pixel_whatever_the_polarity(write, tmp_path):
    (tmp_path / "masks").mkdir()
    masks = np.random.default_rng(0).random((3, 1024, 1280)) < 0.3
    for number, mask in enumerate(masks):
        Image.fromarray(mask).save(tmp_path / "masks" / f"{number}.png")
    _, archive = write(patterns={"masks": "masks"}, white_is_open=False)
    assert np.array_equal([pixels(bmp) for bmp in shown(archive)["masks"][-3:]], masks)


def test_refuses_grey_codes(tmp_path):
    orders = {"soft": (np.full((1, 1, 1), 0.5), CellLayout(0, 0, 1, 1))}
    with pytest.raises(Unsupported, match="'soft' holds grey"):
        repz.write_repz(tmp_path / "a.repz", orders, [tmp_path / "a.seq3"], finish=False)


def test_mirrors_top_to_bottom():
    drawn = draw(np.array([[1], [0]]), CellLayout(0, 0, 1, 1, mirror_y=True))
    assert np.argwhere(drawn).tolist() == [[1, 0]]


def test_a_name_stays_a_name(tmp_path):
    (sequence := tmp_path / "a.seq3").write_bytes(b"timing")
    orders = {'x"\n[<(A,0) >]': (np.ones((1, 1, 1)), CellLayout(0, 0, 1, 1))}
    repz.write_repz(tmp_path / "a.repz", orders, [sequence], finish=False)
    with zipfile.ZipFile(tmp_path / "a.repz") as archive:
        assert list(shown(archive)) == ["x_____A_0_ __"]


def test_refuses_more_images_than_the_board_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(repz, "MAX_IMAGES", 2)
    orders = {"three": (np.eye(3)[:, None], CellLayout(0, 0, 1, 1))}
    with pytest.raises(Unsupported, match="holds 2 images"):
        repz.write_repz(tmp_path / "a.repz", orders, [tmp_path / "a.seq3"], finish=False)


def test_refusals_leave_files_alone(write, inline, tmp_path):
    for panel, cause in (
        ({"sequence": "station.toml"}, "no sequence"),
        ({"cell_px": 300}, "beyond"),
    ):
        with pytest.raises(InputError, match=cause):
            write(**panel)
    write_bench(tmp_path, {"modulator": {"driver": "display"}})
    with pytest.raises(InputError, match="needs no repertoire"):
        inline("repertoire")
    write_bench(tmp_path)
    with pytest.raises(InputError, match="--sequence"):
        inline("repertoire")
    assert not list(tmp_path.glob("*.repz"))
    (tmp_path / "station.repz").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        write()
    assert (tmp_path / "station.repz").read_text() == "mine"
    assert shown(write("--force")[1])
