import cv2
import numpy as np
import pytest

from capture_station.errors import InputError
from capture_station.processing.lightfield import reconstruct
from capture_station.processing.lightfield.footage import footage_from_arrays, open_footage
from capture_station.processing.lightfield.frame_options import FrameOptions
from station_reconstruction.lightfield import demultiplex
from tests.fakes.light_fields import (
    CODES,
    add_segment,
    exposed,
    plane,
    psnr,
    start_take,
    write_folder,
)

GREY, COLOUR = plane(size=(64, 96)), plane(size=(64, 96), channels=3)


def frames_of(views, codes=CODES, count=25):
    return np.array([exposed(views, codes, n) for n in range(count)], np.float32)


def views_of(footage):
    [segment] = footage.segments
    [field] = demultiplex.reconstruct(segment.film, [12], {})
    return segment.finish(field).views


def test_frames_with_the_lamp_off_are_gaps_and_are_named(tmp_path):
    folder = write_folder(tmp_path / "in", lambda n: GREY * (n not in range(10, 15)), 50)
    result = reconstruct(folder, tmp_path / "out", method="demultiplex", frames=slice(9, 16))
    assert [n for n in result.numbers if not result.was_filmed(n)] == list(range(10, 15))
    assert psnr(result.views(9), GREY) > 50
    assert [each.file for each in open_footage(folder).left_out] == [
        f"{n}.png" for n in range(10, 15)
    ]


def test_only_the_first_frames_and_those_near_the_wanted_are_examined(tmp_path):
    folder = write_folder(tmp_path / "in", lambda n: plane() * (n not in (150, 290)), 300)
    assert open_footage(folder, wanted=slice(140, 142)).findings.misfits == [150]


@pytest.mark.parametrize(
    ("codes", "labels", "light", "cause"),
    [
        (CODES[[3] * 25], None, 1, "all alike"),
        (CODES, [4] * 25, 1, "all alike"),
        (0 * CODES, None, 1, "every cell is closed"),
        (CODES, (np.arange(25) + 1) % 25, 1, "changed by -1"),
        (1 - CODES, None, 1, "write 1 for open"),
        (CODES, (np.arange(25) - (np.arange(25) > 7)) % 25, 1, "From about frame [6-9] on"),
        (CODES, None, 5, "only white frames"),
        (CODES, None, 0, "only black frames"),
        (CODES, [0, 1], 1, "one label for each"),
        (2 * CODES, None, 1, "values from 0 for closed"),
    ],
)
def test_what_holds_no_light_field_is_refused(codes, labels, light, cause):
    with pytest.raises(InputError, match=cause):
        footage_from_arrays(light * frames_of(GREY), codes, labels, FrameOptions(white=1))


def test_a_stuck_panel_and_a_second_scene_are_refused():
    with pytest.raises(InputError, match="did not show these codes"):
        footage_from_arrays(frames_of(GREY, CODES[:1]), CODES)
    frames = frames_of(GREY * np.linspace(0.5, 1.5, 96)[:, None], count=50)
    frames[28:] = frames[28:, ::-1, ::-1]
    with pytest.raises(InputError, match="frame 28 shows another scene"):
        footage_from_arrays(frames, CODES)


@pytest.mark.parametrize("spoil", [np.flip, lambda x: x * (np.arange(64) < 32)[:, None, None]])
def test_a_foreign_or_torn_frame_is_a_gap(spoil):
    frames = frames_of(GREY, count=50)
    frames[20] = spoil(frames[20].copy())
    assert footage_from_arrays(frames, CODES).findings.misfits == [20]


def test_a_plain_scene_and_a_closed_code_are_no_fault():
    codes = np.concatenate([CODES, 0 * CODES[:1]])
    for views in (GREY, np.full_like(GREY, 0.3)):
        found = views_of(footage_from_arrays(frames_of(views, codes, 26), codes))
        assert psnr(found * 25 / 26, views) > 55


def test_uneven_cells_are_evened_and_the_report_says_what_a_film_cannot_show():
    passed = CODES * np.random.default_rng(0).uniform(0.8, 1.2, (5, 5))
    footage = footage_from_arrays(frames_of(GREY, passed), CODES)
    assert psnr(views_of(footage), GREY) > 45
    assert "mirrors" in footage.remarks[0]


@pytest.mark.parametrize(("kind", "top", "scale"), [("u2", 4095, 1 / 16), ("f4", 4095, 1)])
def test_any_number_range_is_brought_to_white_at_1(kind, top, scale):
    footage = footage_from_arrays((2 * top * frames_of(GREY)).clip(0, top).astype(kind), CODES)
    assert footage.segments[0].film.read(0).mean() == pytest.approx(0.7, abs=0.1)
    assert views_of(footage).mean() == pytest.approx(0.7 * scale, rel=0.03)


def test_a_folder_of_sensor_counts_comes_out_in_colour(tmp_path):
    folder, (y, x) = write_folder(tmp_path / "in", COLOUR), np.indices((64, 96))
    for n, frame in enumerate(frames_of(COLOUR)):
        counts = 64 + 4031 * frame[y, x, 2 - y % 2 - x % 2]
        cv2.imwrite(str(folder / f"{n}.png"), counts.round().astype(np.uint16))
    footage = open_footage(folder, FrameOptions("bggr", 64, 4095, exposure_share=0.9))
    assert psnr(views_of(footage), COLOUR) > 35
    assert footage.segments[0].mosaic.exposure_share == 0.9


@pytest.mark.parametrize(
    ("balance", "colour"), [(None, [1, 0.8, 0.6]), ("auto", [1, 1, 1]), ("1.1,2", [1.1, 0.8, 1.2])]
)
def test_plain_frames_are_balanced_only_if_asked(balance, colour):
    footage = footage_from_arrays(
        frames_of(COLOUR), CODES, None, FrameOptions(white_balance=balance)
    )
    np.testing.assert_allclose(
        views_of(footage).mean((0, 1, 2, 3)) / GREY.mean(), colour, rtol=0.01
    )


def test_a_take_knows_its_exposure_and_its_sensor(tmp_path):
    take = add_segment(start_take(tmp_path / "take"), plane(), 25)
    assert open_footage(take).segments[0].film.exposure_share == pytest.approx(0.25)
    with pytest.raises(InputError, match="Leave out --black"):
        open_footage(take, FrameOptions(black=3))


@pytest.mark.parametrize(
    "given",
    [
        {"bayer": "RGB"},
        {"white": float("nan")},
        {"exposure_share": 10},
        {"white_balance": "daylight"},
        {"white_balance": "0,1"},
    ],
)
def test_bad_options_are_named(given):
    with pytest.raises(InputError, match=f"--{next(iter(given)).replace('_', '-')} is"):
        FrameOptions(**given)
