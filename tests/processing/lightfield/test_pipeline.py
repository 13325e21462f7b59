import json
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from capture_station import api
from capture_station.errors import DamageError, DiskError, InputError
from capture_station.processing.lightfield import LightFieldResult, reconstruct
from capture_station.processing.lightfield.frame_files import frame_path, numbers_in
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.lightfield.methods import METHODS
from tests import memory_growth
from tests.fakes.light_fields import CODES, exposed, plane, psnr, some_codes, write_folder

VIEWS = plane(channels=3)


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "frames", VIEWS, 30)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "result"


def demultiplex(source, out, **options):
    return reconstruct(source, out, method="demultiplex", **options)


def stamps(out):
    return {number: frame_path(out, number, False).stat().st_ino for number in numbers_in(out)}


def test_every_frame_is_reconstructed_and_opens_without_its_source(folder, out):
    demultiplex(folder, out)
    shutil.rmtree(folder)
    result = LightFieldResult(out)
    assert result.numbers == list(range(30))
    assert min(psnr(result.views(number), VIEWS) for number in (0, 15, 29)) > 70
    assert cv2.imread(str(out / "preview.png")).std() > 20


@pytest.mark.parametrize("method", list(METHODS))
def test_mono_on_an_even_grid_stays_so_at_both_ends(tmp_path, out, method):
    views = plane(0.5, (27, 34), grid=(2, 4))
    folder = write_folder(tmp_path / "frames", views, 12, some_codes((2, 4)))
    for number in (0, 11):
        result = reconstruct(folder, out, method=method, frames=slice(number, number + 1))
        assert result.views(number).shape == (2, 4, 27, 34, 1)
        assert psnr(result.views(number), views) > psnr(views.mean((0, 1)), views) + 3


@pytest.mark.parametrize("method", list(METHODS))
def test_a_flat_scene_keeps_brightness_and_colour_at_every_focus(tmp_path, out, method):
    colour = np.float32([0.6, 0.45, 0.3])
    folder = write_folder(tmp_path / "frames", np.broadcast_to(colour, VIEWS.shape))
    result = reconstruct(folder, out, method=method, frames=slice(12, 13))
    for focus in (-8, -1.3, 0, 0.5, 4):
        assert abs(result.photo(focus=focus) - colour).max() < 0.005


@pytest.mark.parametrize("method", list(METHODS))
@pytest.mark.parametrize(("level", "count"), [(0.02, 9), (0.5, 1)])
def test_darkness_and_a_lone_frame_come_out_as_they_went_in(tmp_path, out, method, level, count):
    folder = write_folder(tmp_path / "frames", np.full((5, 5, 16, 16, 1), level), count)
    assert (
        abs(reconstruct(folder, out, method=method, frames=slice(1)).views() - level).max() < 0.01
    )


def test_an_exact_frame_opens_with_numpy_alone(folder, out):
    demultiplex(folder, out, frames=slice(4, 5), exact=True)
    assert psnr(np.load(out / "frames/000004.npy", mmap_mode="r")["views"] / 16384, VIEWS) > 70


def test_frames_outside_the_range_serve_as_input_and_can_be_added_later(folder, out):
    assert demultiplex(folder, out, frames=slice(5, 7)).numbers == [5, 6]
    before = stamps(out)
    result = demultiplex(folder, out, frames=slice(3, 9))
    assert result.numbers == [3, 4, 5, 6, 7, 8]
    assert before.items() <= stamps(out).items()
    assert psnr(result.views(5), VIEWS) > 70


@pytest.mark.slow
def test_a_killed_run_resumes(tmp_path, out, station):
    folder = write_folder(tmp_path / "frames", VIEWS, 200)
    words = ["reconstruct", "lightfield", folder, "--out", out, "--method", "demultiplex"]
    with subprocess.Popen([sys.executable, "-m", "capture_station", *words]) as process:
        while not numbers_in(out) and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    finished = stamps(out)
    assert 0 < len(finished) < 200
    assert json.loads(station(*words, "--json").stdout)["frames"] == 200
    assert finished.items() <= stamps(out).items()
    assert len(list((out / "frames").iterdir())) == 200


def test_a_file_cut_short_is_named_and_made_again(folder, out):
    result = demultiplex(folder, out, frames=slice(0, 2))
    frame_path(out, 1, False).write_bytes(frame_path(out, 1, False).read_bytes()[:5000])
    with pytest.raises(DamageError, match=r"000001\.npz is cut short"):
        result.views(1)
    assert psnr(demultiplex(folder, out, frames=slice(0, 2)).views(1), VIEWS) > 70


def test_settings_and_sources_are_never_mixed(tmp_path, folder, out):
    reconstruct(folder, out, method="dictionary", window=3, frames=slice(0, 1))
    with pytest.raises(InputError, match="begun with method dictionary, not demultiplex"):
        demultiplex(folder, out)
    with pytest.raises(InputError, match="begun with window 3, not 5"):
        reconstruct(folder, out, method="dictionary", window=5)
    other = write_folder(tmp_path / "other", plane(channels=3, seed=1), 30)
    with pytest.raises(InputError, match="begun from other frames"):
        reconstruct(other, out, method="dictionary", window=3)
    assert numbers_in(out) == [0]


def test_a_folder_in_use_is_left_alone(folder):
    files = sorted(folder.iterdir())
    with pytest.raises(InputError, match="is not empty"):
        demultiplex(folder, folder)
    assert sorted(folder.iterdir()) == files


def test_disk_space_is_checked_first(folder, out, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=500_000))
    with pytest.raises(DiskError, match="needs about"):
        demultiplex(folder, out)
    assert not out.exists()
    assert demultiplex(folder, out, frames=slice(0, 3)).numbers == [0, 1, 2]


def replace_in(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda f: replace_in(f / "codes.csv", "\n", ",1\n"), {}, "26 cells"),
        (lambda f: replace_in(f / "frames.csv", "7.png,7", "7.png,25"), {}, "code 25 is beyond"),
        (lambda f: cv2.imwrite(str(f / "7.png"), np.ones((30, 40, 3), "u2")), {}, "7.png is 40x30"),
        (None, {"frames": slice(20, 31)}, "out of range: there are 30 frames"),
        (None, {"frames": slice(-1, 3)}, "out of range"),
        (None, {"frames": slice(4, 4)}, "out of range"),
        (None, {"window": 5}, "belongs to the dictionary method"),
        (None, {"method": "dictionary", "window": 0}, "window is 0: Give 1 to 100"),
        (None, {"method": "best"}, "no light-field method called 'best'"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing(folder, out, spoil, options, message):
    if spoil:
        spoil(folder)
    with pytest.raises((InputError, ReconstructionError), match=message):
        reconstruct(folder, out, **{"method": "demultiplex", **options})
    assert not out.exists()


def test_a_failure_before_the_first_frame_leaves_nothing(tmp_path, out):
    folder = write_folder(tmp_path / "frames", plane(grid=(6, 6)), 3, some_codes((6, 6)))
    with pytest.raises(ReconstructionError, match="train dictionary --grid 6x6"):
        reconstruct(folder, out, method="dictionary")
    assert not out.exists()


def test_frames_beyond_the_limit_are_refused(tmp_path, out):
    folder = write_folder(tmp_path / "frames", plane(grid=(16, 16)), 1, np.ones((1, 16, 16), "u1"))
    cv2.imwrite(str(folder / "0.png"), np.zeros((2000, 2000), np.uint8))
    with pytest.raises(InputError, match="16x16 views of 2000x2000 pixels are beyond the limit"):
        demultiplex(folder, out)


def test_a_newer_result_is_refused(folder, out):
    demultiplex(folder, out, frames=slice(0, 1))
    replace_in(out / "result.json", '"format": 2', '"format": 3')
    with pytest.raises(InputError, match="Upgrade station"):
        LightFieldResult(out)


@pytest.mark.slow
def test_memory_stays_flat_from_100_to_1000_frames(tmp_path, request):
    words = [sys.executable, "-m", "tests.memory_growth", tmp_path]
    said = subprocess.check_output(words, cwd=request.config.rootpath, text=True)
    examining, reconstructing = map(float, said.split())
    assert reconstructing < 4 * np.prod(memory_growth.SIZE) / 20
    assert examining < 8000  # Each frame's brightness by regions, whatever its size.


def test_a_stride_makes_every_nth_frame(folder, out):
    assert demultiplex(folder, out, frames=slice(np.int64(1), None, 7)).numbers == [
        1,
        8,
        15,
        22,
        29,
    ]
    with pytest.raises(InputError, match="a stride of 0"):
        demultiplex(folder, out, frames=slice(0, 5, 0))


@pytest.mark.parametrize("method", ["demultiplex", "preview"])
def test_a_region_is_that_part_of_the_whole(tmp_path, out, method):
    folder = write_folder(tmp_path / "frames", plane(size=(96, 160)))
    options = {"method": method, "frames": slice(12, 13), "exact": True}
    whole, part = (
        reconstruct(folder, **options),
        reconstruct(folder, out, region=(85, 3, 21, 30), **options),
    )
    assert psnr(part.views(), whole.views()[:, :, 3:33, 85:106]) > 45
    with pytest.raises(InputError, match=r"begun with region \[85, 3, 21, 30\], not unset"):
        reconstruct(folder, out, **options)
    with pytest.raises(InputError, match="not within the picture's 160x96"):
        reconstruct(folder, region=(150, 0, 20, 20), **options)


def test_a_view_or_viewpoint_outside_the_grid_is_refused(folder, out):
    result = demultiplex(folder, out, frames=slice(1))
    with pytest.raises(InputError, match="no view in row 5"):
        result.view(0, 5, 0)
    with pytest.raises(InputError, match="outside the 5x5 views"):
        result.photo(viewpoint=(0, 2.5))


def test_arrays_give_what_their_folder_does(folder):
    frames = np.array([exposed(VIEWS, CODES, number) for number in range(30)])
    options = {"method": "demultiplex", "frames": slice(12, 13)}
    result = api.reconstruct(frames, codes=CODES, exposure_share=np.float32(0.25), **options)
    assert psnr(result.views(), api.reconstruct(folder, **options).views()) > 70
    assert (result.source, result.outdated()) == (None, None)
    with pytest.raises(InputError, match="go with arrays"):
        reconstruct(folder, codes=CODES)
