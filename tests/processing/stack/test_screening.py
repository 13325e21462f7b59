"""Shots that do not belong, and settings that the pictures contradict."""

import numpy as np
import pytest
from PIL import Image

from capture_station.errors import InputError
from capture_station.images.write import write_picture
from capture_station.processing.stack.source import open_source, source_from_arrays
from capture_station.processing.stack.staging import prepare
from station_reconstruction.common import to_srgb
from tests.fakes.sweeps import COUNT, light, lights, moved, shot, shots, truth

ALL = list(range(COUNT))


def screened(pictures, settings=None, gains=None, align=False, **options):
    source = source_from_arrays(pictures, settings, gains=gains)
    return prepare(source, align, **options).source.details


def numbers(details):
    return [int(each.file[7:-1]) for each in details.shots]


def write(folder, pictures, exposures=None, f_numbers=None):
    for number, picture in enumerate(pictures):
        exif = Image.Exif()
        exif[34665] = {33434: exposures[number]} if exposures else {33437: f_numbers[number]}
        Image.fromarray(picture).save(folder / f"{number}.png", exif=exif)
    return folder


def half_dark(picture):
    return picture * (np.arange(len(picture)) < 90)[:, None, None]


FAULTS = {
    "missed flash": (lambda picture: picture * 0.01, "no signal"),
    "blank": (np.zeros_like, "no signal"),
    "burnt out": (np.ones_like, "no signal"),
    "shutter curtain": (half_dark, "far darker|another scene"),
    "stranger": (lambda _: light(3, 2.0, 1), "another scene"),
}


@pytest.mark.parametrize("place", [0, 3, 6])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_spoilt_shot_is_left_out_by_name_and_leaves_its_step_empty(fault, place):
    sweep, (spoil, reason) = lights(), FAULTS[fault]
    sweep[place] = spoil(sweep[place])
    details = screened(shots(sweep), ALL)
    assert [each.focus for each in details.shots] == [n for n in ALL if n != place]
    [left_out] = details.left_out
    assert left_out.file == f"photos[{place}]"
    assert any(words in left_out.reason for words in reason.split("|"))


def test_a_run_of_blanks_is_left_out():
    sweep = [each * (n not in (2, 3)) for n, each in enumerate(lights())]
    assert numbers(screened(shots(sweep))) == [0, 1, 4, 5, 6]


def test_a_shaken_shot_is_left_out():
    sweep = lights()
    sweep[3] = np.mean([moved(sweep[3], dx=n, dy=n / 2) for n in range(-5, 6)], axis=0)
    assert numbers(screened(shots(sweep))) == [0, 1, 2, 4, 5, 6]


@pytest.mark.parametrize("place", [0, 3, COUNT])
def test_another_programs_sharp_picture_is_no_shot(place):
    sweep = lights()
    details = screened(shots([*sweep[:place], truth(), *sweep[place:]]))
    assert "computed" in details.left_out[0].reason
    assert [each.focus for each in details.shots] == ALL


def test_our_own_exports_are_no_shots_unless_there_is_nothing_else(tmp_path):
    made = {"method": "defocus", "simulated": True}
    write(tmp_path, shots()[:3], f_numbers=[2.0] * 3)
    write_picture(tmp_path / "depth.png", truth()[:20, :20, 0], None, provenance=made)
    source = open_source(tmp_path)
    assert [each.file for each in source.details.left_out] == ["depth.png"]
    assert (source.details.focus_steps, source.simulated) == (3, False)
    for number in range(3):
        write_picture(tmp_path / "out" / f"{number}.png", light(number), "linear", provenance=made)
    source = open_source(tmp_path / "out")
    assert (len(source.details.shots), source.simulated) == (3, True)


def test_two_subjects_are_refused_at_the_break():
    with pytest.raises(InputError, match=r"between photos\[3\] and photos\[4\]"):
        screened(shots(lights()[:4] + lights(1)[:3]))


@pytest.mark.parametrize(
    "order", [[4, 5, 6, 0, 1, 2, 3], [0, 1, 3, 4, 5, 6, 2], [0, 5, 2, 1, 4, 6, 3]]
)
def test_the_pictures_overrule_a_guessed_order_and_refute_a_stated_one(order):
    pictures = [shots()[n] for n in order]
    details = screened(pictures)
    assert [order[n] for n in numbers(details)] in (ALL, ALL[::-1])
    assert "their sharpness" in details.notes[0]
    with pytest.raises(InputError, match="stated focus contradicts"):
        screened(pictures, ALL)


@pytest.mark.parametrize("shake_px", [0, 2])
@pytest.mark.parametrize("count", [2, 7])
def test_a_lens_that_never_moved_is_refused(count, shake_px):
    shakes = np.random.default_rng(0).normal(0, shake_px, (count, 2))
    pictures = shots([moved(light(3), 1, *shake) for shake in shakes])
    with pytest.raises(InputError, match="focus never changes"):
        screened(pictures, align=True)
    assert len(screened(pictures, check=False).shots) == count


def test_the_slightest_change_of_focus_is_enough():
    assert len(screened(shots([light(3), light(3.3)]), align=True).shots) == 2


def test_a_plain_scene_is_no_fault_but_black_photos_are():
    assert numbers(screened(shots([np.full_like(truth(), 0.3)] * 4), align=True)) == [0, 1, 2, 3]
    with pytest.raises(InputError, match="all photos are black"):
        screened(shots([np.zeros_like(truth())] * 4))


@pytest.mark.parametrize("stated", [[2, 1, 0.5], [1, 1, 10_000], [1 / 16, 1, 16]])
def test_shutter_times_that_the_pictures_contradict_are_refused(stated):
    pictures = shots([light(2 * n) * gain for n, gain in enumerate([0.5, 1, 2])])
    assert len(screened(pictures, [0, 2, 4], [0.5, 1, 2]).shots) == 3
    with pytest.raises(InputError, match="1/100, not 100"):
        screened(pictures, [0, 2, 4], stated)


@pytest.mark.parametrize("focus", [(3, 3), (0, 0, 6, 6), (0, 1, 2, 4, 5, 6)])
def test_swapped_apertures_are_refused(focus):
    settings = [(at, (2.0, 8.0)[n % 2]) for n, at in enumerate(focus)]
    pictures = shots([light(*setting) for setting in settings])
    assert len(screened(pictures, settings).shots) == len(focus)
    with pytest.raises(InputError, match="f_number column contradicts"):
        screened(pictures, [(at, 10 - f_number) for at, f_number in settings])


def test_apertures_at_one_focus_need_no_table(tmp_path):
    f_numbers = [8.0, 2.0, 4.0]
    write(tmp_path, shots([light(3, f) for f in f_numbers]), f_numbers=f_numbers)
    details = prepare(open_source(tmp_path), True).source.details
    assert [each.setting for each in details.shots] == [(0, 2), (0, 4), (0, 8)]


@pytest.mark.parametrize("gains", [[1, 1 / 4, 4], [1, 1 / 8, 8]])
def test_exposures_at_one_focus_need_no_table(tmp_path, gains):
    pictures = shots([light(3) * gain for gain in gains])
    write(tmp_path, pictures, exposures=[gain / 8 for gain in gains])
    details = prepare(open_source(tmp_path), True).source.details
    assert [(each.focus, each.gain) for each in details.shots] == [(0, g) for g in sorted(gains)]


def test_a_sweep_on_automatic_exposure_is_no_bracket():
    details = screened(shots([light(3 * n) * gain for n, gain in enumerate([0.5, 1, 2])]))
    assert [each.focus for each in details.shots] == [0, 1, 2]


def test_a_failed_alignment_is_reported():
    sweep, bands = lights(), np.arange(len(truth()))[:, None, None] // 32 % 2
    sweep[5] = np.where(bands, moved(sweep[5], dx=3), moved(sweep[5], dx=-3))
    notes = prepare(source_from_arrays(shots(sweep)), True).notes
    assert "Alignment failed in part" in " ".join(notes)
    assert not prepare(source_from_arrays([shot(to_srgb(p) ** 2) for p in lights()]), True).notes


@pytest.mark.parametrize("step", [4, 8])
def test_the_dark_shot_of_an_unstated_bracket_is_kept(step):
    details = screened(shots([light(3) * gain for gain in (1, 1 / step, step)]), align=True)
    assert (numbers(details), details.focus_steps) == ([1, 0, 2], 1)


def test_exif_shows_a_bracket_at_each_focus(tmp_path):
    settings = [(focus, gain) for focus in range(3) for gain in (1, 0.25, 4)]
    pictures = shots([light(3 * focus) * gain for focus, gain in settings])
    write(tmp_path, pictures, exposures=[gain / 8 for _, gain in settings])
    details = prepare(open_source(tmp_path), False).source.details
    assert [(each.focus, each.gain) for each in details.shots] == sorted(settings)


def test_a_copy_is_no_focus_step():
    assert numbers(screened([*shots(), shots()[1]])) == ALL


def test_two_sweeps_of_one_subject_are_refused():
    with pytest.raises(InputError, match=r"second sweep.*photos\[7\]"):
        screened(shots(lights() + [moved(each, dx=12) for each in lights()]), align=True)
