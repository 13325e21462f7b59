"""Every frame is held against the pattern that its own pixels show."""

import numpy as np
import pytest
from PIL import Image

from capture_station.acquisition.check import check_bench
from capture_station.acquisition.pattern_files import PatternFiles
from capture_station.acquisition.patterns import Projector
from capture_station.config.codes import DEFAULT_CODES
from capture_station.config.tables import read_code_table
from capture_station.errors import Aborted, BenchError, InputError
from tests.fakes.studio import with_codes

PANEL = {"size_px": [80, 60], "cell_px": 12}
COUNT = 6
GREY = 0.125 + 0.75 * read_code_table(DEFAULT_CODES)


def bars():
    """Pattern n is a white bar in the nth sixth of the panel."""
    return np.arange(80) * COUNT // 80 == np.arange(COUNT)[:, None, None] + np.zeros((60, 1))


def bar_in(frame):
    columns = np.array([part.mean() for part in np.array_split(frame - 64.0, COUNT, axis=1)])
    assert np.sort(columns)[-2] < 0.15 * columns.max(), "two patterns are mixed"
    return int(columns.argmax())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bars").mkdir()
    for number, pattern in enumerate(bars(), 8):
        Image.fromarray(pattern).save(tmp_path / f"bars/bar{number}.png")
    return tmp_path / "bars"


@pytest.fixture
def projecting(studio, folder):
    def make(video=(), table=(), **panel):
        tables = {"panel": {**PANEL, "patterns": {"bars": "bars"}, **dict(table)}}
        return studio(scene="flat", tables=tables, video=video, panel={"plane": "image", **panel})

    return make


def shown(take):
    assert take.labels.tolist() == [n % COUNT for n in range(take.manifest.planned)]
    return [bar_in(take.read_frame(n)) for n in range(take.saved)]


@pytest.mark.parametrize(("delay_s", "settle_s"), [(0, 0), (0.035, 0), (0.07, 0.03), (0.4, 0)])
def test_a_display_is_waited_for_and_no_longer_than_it_needs(projecting, folder, delay_s, settle_s):
    rig = projecting(kind="display", delay_s=delay_s, settle_s=settle_s)
    take = rig.capture(kind="patterns", patterns=folder, cycles=2)
    assert shown(take) == [*range(COUNT)] * 2
    assert take.summary()["proofs"] == {"delay": 12}
    measured_s = check_bench(rig.bench, rig.devices)["delay_s"]
    assert delay_s + settle_s <= measured_s <= delay_s + settle_s + 0.007 + 0.04
    assert np.diff([frame.timestamp_s for frame in take.frames.values()]).max() < measured_s + 0.08


@pytest.mark.parametrize("kind", ["display", "board"])
def test_lost_frames_and_slips_are_made_up_for(projecting, folder, kind):
    faults = {"lost_frames": [2, 9, 10, 38], "incomplete_frames": [4], "stray_strobes": [48]}
    rig = projecting(video=faults, kind=kind, codes_off=3)
    take = rig.capture(kind="patterns", patterns=folder, cycles=4)
    assert (shown(take), take.unusable) == ([*range(COUNT)] * 4, 0)
    assert list(take.summary()["proofs"]) == [{"display": "delay", "board": "markers"}[kind]]


@pytest.mark.parametrize("kind", ["display", "board"])
def test_averaging_lowers_the_noise(projecting, folder, kind):
    rig = projecting(kind=kind)
    one, nine = (rig.capture(kind="patterns", patterns=folder, average=n) for n in (1, 9))
    assert shown(nine) == [*range(COUNT)]
    bar, mean = (take.read_frame(2)[:, 18:22] for take in (one, nine))
    assert mean.dtype == np.float32
    assert (mean.mean(), mean.std()) == pytest.approx((bar.mean(), bar.std() / 3), rel=0.3)


def test_a_take_keeps_its_patterns_and_resumes_from_them(projecting, tmp_path):
    np.save(array := tmp_path / "bars.npy", bars().astype(float))
    rig = projecting(kind="display", delay_s=0.05)
    rig.on_frame = lambda facts: facts["number"] == 2 and rig.control.abort()
    with pytest.raises(Aborted):
        rig.capture(kind="patterns", patterns=array, exposure_s="auto")
    kept = rig.take.read_attachment("pattern_000000.npy")
    assert (rig.take.saved, kept) == (3, array.read_bytes())
    array.unlink()
    rig.control.aborting = False
    assert shown(rig.resume()) == [*range(COUNT)]


@pytest.mark.parametrize(
    ("picture", "kind", "cause"),
    [
        (np.zeros((30, 80), np.uint8), "display", "last.png is 80x30, and the panel is 80x60"),
        (np.full((60, 80, 3), (9, 0, 0), np.uint8), "display", "in colour"),
        (np.full((60, 80), 128, np.uint8), "board", "grey pixels"),
        (None, "display", "cannot be read"),
    ],
    ids=["size", "colour", "grey", "damaged"],
)
def test_a_bad_pattern_is_refused_before_the_take(projecting, folder, picture, kind, cause):
    rig = projecting(kind=kind)
    (folder / "last.png").write_text("no picture")
    if picture is not None:
        Image.fromarray(picture).save(folder / "last.png")
    with pytest.raises(InputError, match=cause):
        rig.capture(kind="patterns", patterns=folder)
    assert not rig.folder.exists()


def test_a_board_that_holds_outdated_patterns_saves_nothing(projecting, folder):
    rig = projecting(kind="board")
    Image.fromarray(bars()[3]).save(folder / "bar8.png")
    with pytest.raises(BenchError, match="other patterns"):
        rig.capture(kind="patterns", patterns=folder)
    assert rig.take.saved == 0


def test_a_board_needs_the_folder_in_its_repertoire(projecting, folder):
    rig = projecting(kind="board", table={"patterns": {}})
    with pytest.raises(InputError, match=r"\[panel.patterns\]"):
        rig.capture(kind="patterns", patterns=folder)


def test_a_display_that_changes_no_brightness_needs_its_delay_stated(projecting, folder):
    with pytest.raises(BenchError, match="give delay_s"):
        projecting(kind="display", leakage=1).capture(kind="patterns", patterns=folder)


def test_black_frames_get_no_label_on_trust(studio, tmp_path):
    tables = with_codes(tmp_path, np.eye(25), delay_s=0, **PANEL)
    rig = studio(tables=tables, light=0, panel={"kind": "display"})
    with pytest.raises(BenchError, match="black"):
        rig.film(5)
    assert (rig.take.labels < 0).all()


def test_check_finds_a_stated_delay_too_short(projecting):
    rig = projecting(kind="display", delay_s=0.1, table={"delay_s": 0.02})
    (problem,) = check_bench(rig.bench, rig.devices)["devices"]["modulator"]["problems"]
    assert "Set delay_s = 0.12" in problem


def test_a_take_refuses_a_stated_delay_that_is_too_short(projecting, folder):
    rig = projecting(kind="display", delay_s=0.2, table={"delay_s": 0.15})
    with pytest.raises(BenchError, match=r"Set delay_s = 0\.24"):
        rig.capture(kind="patterns", patterns=folder)
    assert rig.take.saved == 0


def test_a_stated_delay_that_cannot_be_tested_is_said_to_be_so(projecting, folder):
    rig = projecting(kind="display", leakage=1, table={"delay_s": 0.05})
    assert "unverified" in rig.capture(kind="patterns", patterns=folder).summary()["remarks"][0]


def test_masks_of_0_and_1_are_binary_but_a_sweep_of_levels_is_not(tmp_path):
    def read(array):
        np.save(file := tmp_path / f"{array.dtype}{array.max()}.npy", array)
        patterns = PatternFiles.at(file, (80, 60))
        return [patterns.read(n).max() for n in range(len(patterns))]

    sweep = np.arange(3)[:, None, None] + np.zeros((60, 80))
    assert read(bars().astype(np.uint8)) == read(bars().astype(np.uint16)) == [255] * COUNT
    assert read(sweep.astype(np.uint8)) == read((257 * sweep).astype(np.uint16)) == [0, 1, 2]
    with pytest.raises(InputError, match="8 bits"):
        read((100 * sweep).astype(np.uint16))


def test_a_script_shows_an_array_and_it_has_arrived(projecting):
    rig = projecting(kind="display", delay_s=0.1)
    Projector(rig.bench, rig.devices).show(bars()[4])
    assert bar_in(rig.capture(kind="video", frames=1, hold="as_is").read_frame(0)) == 4


@pytest.mark.parametrize(
    ("codes", "light", "proof"), [(None, 1, "frame"), (GREY, 1, "frame"), (np.eye(25), 8, "delay")]
)
def test_light_fields_on_a_display(studio, tmp_path, codes, light, proof):
    tables = {"panel": PANEL} if codes is None else with_codes(tmp_path, codes, **PANEL)
    rig = studio(tables=tables, light=light, panel={"kind": "display", "delay_s": 0.05})
    take = rig.film(30)
    assert (rig.unlabelled(), take.summary()["proofs"]) == ([], {proof: 30})
    period_s = 1 / take.segments[0][0].rate_hz
    assert np.diff([f.timestamp_s for f in take.frames.values()]) == pytest.approx(period_s)
    assert period_s == pytest.approx(0.12)
