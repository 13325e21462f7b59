import numpy as np
import pytest

from capture_station.errors import DamageError
from capture_station.processing.lightfield import compact, reconstruct
from capture_station.processing.lightfield.details import LightFieldDetails
from capture_station.processing.lightfield.frame_files import (
    CompactFrames,
    FrameWriter,
    frame_path,
    is_whole,
)
from station_reconstruction.blocks import block_means
from station_reconstruction.lightfield.film import LightField
from tests.fakes.light_fields import CODES, exposed, film_of, plane, write_folder

STEP = 0.005


def stored(folder, *fields, maps=None):
    (folder / "frames").mkdir(exist_ok=True)
    write = FrameWriter(folder, [(range(100), STEP)], 12, {})
    for number, views in enumerate(fields):
        write(LightField(number, views, maps or {}))
    grid, shape = fields[0].shape[:2], fields[0].shape[2:]
    return CompactFrames(folder, LightFieldDetails.model_construct(grid=grid, shape=shape))


def views_of(frames, number, grid=(5, 5), shrink=1):
    views = [frames.view(number, shrink, *cell) for cell in np.ndindex(grid)]
    return np.reshape(views, (*grid, *views[0].shape))


def rms(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.mark.parametrize("shape", [(5, 5, 32, 48, 3), (2, 4, 27, 17, 1), (1, 1, 16, 16, 3)])
def test_the_step_bounds_the_error_whatever_the_views_hold(tmp_path, shape):
    views = np.random.default_rng(0).normal(0.5, 3, shape).astype(np.float32)
    decoded = views_of(stored(tmp_path, views), 0, shape[:2])
    assert rms(decoded, views) < STEP / 3 and abs(decoded - views).max() < 2 * STEP


@pytest.mark.parametrize("shrink", [2, 3, 4, 8, 16])
def test_a_small_view_is_the_block_means_of_the_large_one(tmp_path, shrink):
    frames = stored(tmp_path, plane(size=(48, 48), channels=3))
    expected = block_means(frames.view(0, 1, 1, 3), shrink)
    np.testing.assert_allclose(frames.view(0, shrink, 1, 3), expected, atol=1e-5)


def test_what_stands_still_is_stored_once_and_any_change_is_kept(tmp_path):
    first = plane(size=(96, 128), channels=3)
    second = first.copy()
    second[4, 0, 48:56, 64:72, 2] += 0.02
    frames = stored(tmp_path, first, second, first, plane(size=(96, 128), channels=3, seed=1))
    with np.load(frame_path(tmp_path, 1, False)) as file:
        assert np.argwhere(file["blocks"]).tolist() == [[6, 8]]
    alone = frames.view(1, 2, 4, 0, alone=True)
    np.testing.assert_allclose(alone, frames.view(1, 2, 4, 0), atol=1e-5)
    assert abs(views_of(frames, 1) - second).max() < 2 * STEP
    assert (views_of(frames, 2) == views_of(frames, 0)).all()
    frame_path(tmp_path, 0, False).unlink()
    assert [is_whole(frames, number) for number in range(4)] == [False, False, False, True]


def test_a_frame_is_never_decoded_against_another_key(tmp_path):
    frames = stored(tmp_path, plane(), plane())
    frames.view(1, 1, 0, 0)
    stored(tmp_path, plane(seed=1))
    with pytest.raises(DamageError, match=r"000001\.npz"):
        frames.view(1, 1, 0, 0)


def test_a_lost_key_frame_is_named_and_made_again(tmp_path):
    folder, options = write_folder(tmp_path / "in", plane()), {"method": "demultiplex"}
    result = reconstruct(folder, tmp_path / "out", frames=slice(3), **options)
    frame_path(result.path, 0, False).unlink()
    with pytest.raises(DamageError, match=r"000000\.npz is missing, and frame 2 needs it"):
        result.views(2)
    assert (
        rms(reconstruct(folder, result.path, frames=slice(3), **options).views(2), plane()) < 1e-3
    )


@pytest.mark.parametrize("lost", [range(5, 30), range(12, 30), range(13, 30), [3, 17, 24]])
def test_a_resumed_run_stores_what_an_unbroken_one_does(tmp_path, lost):
    def lit_in_one_corner(number):
        views = plane()
        views[:, :, :8, :8] += number / 300
        return views

    folder = write_folder(tmp_path / "frames", lit_in_one_corner, 30)
    files = sorted(reconstruct(folder, tmp_path / "out").path.glob("frames/*"))
    unbroken, kept_at = [file.read_bytes() for file in files], files[0].stat().st_mtime_ns
    assert np.load(files[13])["key"][0] == 12
    for number in lost:
        files[number].unlink()
    reconstruct(folder, tmp_path / "out")
    assert [file.read_bytes() for file in files] == unbroken
    assert files[0].stat().st_mtime_ns == kept_at


def test_known_maps_are_rounded_finely_and_others_kept_exactly(tmp_path):
    values = np.random.default_rng(0).normal(0, 3, (32, 48)).astype(np.float32)
    holed = np.where(values > 5, np.nan, values)
    maps = stored(
        tmp_path, plane(), maps={"disparity": values, "own": values, "window": holed}
    ).maps(0)
    assert 0 < abs(maps["disparity"] - values).max() <= 1 / 256
    np.testing.assert_array_equal(maps["own"], values)
    np.testing.assert_array_equal(maps["window"], holed)


def test_one_value_that_is_no_number_spoils_no_other(tmp_path):
    views = plane()
    views[0, 0, 3, 3] = np.nan
    assert np.nanmax(abs(views_of(stored(tmp_path, views), 0) - views)) < 2 * STEP


@pytest.mark.parametrize("noise", [0.001, 0.004])
def test_the_step_follows_the_noise_and_is_finer_for_a_pinhole_scan(noise):
    views, random = plane(size=(96, 128)), np.random.default_rng(0)

    def step(codes):
        frames = [
            exposed(views, codes, n) + random.normal(0, noise, (96, 128, 1)) for n in range(25)
        ]
        return compact.step_for(film_of(frames, codes))

    assert 0.8 < step(CODES) / noise < 1.5
    assert step(np.eye(25).reshape(25, 5, 5)) / noise < 0.3
