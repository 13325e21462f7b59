"""What the methods are given: only scene, at full range, in known colours, from any container."""

import base64
import os

import av
import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from capture_station.errors import InputError
from capture_station.images import icc
from capture_station.images.pixels import as_float, as_integers
from capture_station.processing.stack import copies, masks, reconstruct
from capture_station.processing.stack.details import stored_burst
from capture_station.processing.stack.source import open_source, source_from_arrays
from capture_station.processing.stack.staging import stage
from station_drivers.interfaces import Exposure
from station_drivers.simulated import camera_files
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Region, silent, to_srgb
from tests.fakes.stacks import psnr_db
from tests.fakes.sweeps import COUNT, SIZE, light, lights, moved, shots, truth

WHOLE = Region(0, 0, *SIZE)


@pytest.fixture
def staged(tmp_path):
    def run(source, align=False):
        """The details, the photos, and where they are valid."""
        source = open_source(source) if isinstance(source, os.PathLike) else source
        source = source_from_arrays(source) if isinstance(source, list) else source
        source.details.notes += stage(source, tmp_path / "staged", align, silent)
        burst = stored_burst(tmp_path / "staged", source.details)
        valid = burst.valid and burst.valid.read(WHOLE)[..., 0]
        return source.details, burst.photos.read(WHOLE), valid

    return run


def breathing(rate=0.02):
    return [moved(each, 1 + rate * (n - 3)) for n, each in enumerate(lights())]


def test_what_a_shot_did_not_see_comes_from_its_neighbour_and_is_marked(staged):
    _, photos, valid = staged(shots(breathing()), align=True)
    assert valid[:4, 1:-1, 1:-1].all()
    assert not valid[6, :, -5:].any()
    assert valid[6, 6:-6, 8:-8].all()
    assert np.array_equal(photos[6][valid[6] == 0], photos[5][valid[6] == 0])
    assert psnr_db(photos[6], to_srgb(light(6))) > 36


@pytest.mark.parametrize("holed", [1, 3])
def test_transparent_pixels_are_never_used(staged, holed):
    pictures = [np.dstack([each, np.full(SIZE[::-1], 255, np.uint8)]) for each in shots()]
    pictures[holed][20:70, 30:110] = 255, 0, 255, 0
    details, photos, valid = staged(pictures, align=True)
    assert not details.left_out
    assert not valid[holed, 20:70, 30:110].any()
    assert valid.mean() > 0.97
    hole = np.s_[20:70, 30:110]
    assert any(np.array_equal(photos[holed][hole], photos[n][hole]) for n in (holed - 1, holed + 1))


def test_a_hole_in_every_shot_is_filled_smoothly(staged):
    pictures = lights()
    for picture in pictures:
        picture[40:50, 60:70] = np.nan
    _, photos, valid = staged(pictures)
    assert not valid[:, 40:50, 60:70].any()
    assert 0.02 < photos[:, 40:50, 60:70].min() < photos[:, 40:50, 60:70].max() < 0.8


@pytest.mark.parametrize("value", [(255, 255, 255), (255, None, None), (0, 0, 0)])
def test_stuck_pixels_leave_no_trails(staged, value):
    pictures = shots([moved(each, 1, n - 3, (n - 3) / 2) for n, each in enumerate(lights())])
    y, x = np.random.default_rng(0).integers((12, 12), (116, 180), (12, 2)).T
    for picture in pictures:
        for channel, level in enumerate(value):
            picture[y, x, channel] = picture[y, x, channel] if level is None else level
    details, photos, _ = staged(pictures, align=True)
    assert "Stuck pixels" in " ".join(details.notes)
    specks = abs(photos - to_srgb(np.array(lights())))[:, 8:-8, 8:-8].max(axis=3) > 0.2
    assert specks.sum() <= COUNT


def test_a_stripe_that_stays_put_is_not_multiplied(staged):
    pictures = shots([moved(each, 1, 2 * (n - 3)) for n, each in enumerate(lights())])
    for picture in pictures:
        picture[:, -6:] = 0
    _, photos, _ = staged(pictures, align=True)
    assert photos[:, :, :-6].max(axis=3).min() > 0.1
    assert not photos[:, :, -6:].any()


@pytest.mark.parametrize("shrink", [1, 2, 16])
def test_a_large_pictures_mask_reads_at_any_scale(tmp_path, shrink):
    valid = np.full((1101, 1203), 255, np.uint8)
    valid[64:128, 192:] = 0
    masks.write_masks(tmp_path, [None, masks.packed(valid)])
    region = Region(16 * 3, 16 * 2, 1203 - 48, 1101 - 32)
    read = masks.stored_masks(tmp_path, (2, *valid.shape)).read(region, shrink)[..., 0]
    assert read[0].all()
    assert np.array_equal(read[1], block_means(valid[region.slices] / 255, shrink))


@pytest.mark.parametrize(
    ("dtype", "white", "scale"),
    [("u2", 255, 257), ("u2", 4095, 65535 / 4095), ("u2", 65535, 1), ("f4", 1, 1), ("i2", 4095, 1)],
)
def test_any_number_range_is_staged_with_white_at_one(staged, dtype, white, scale):
    values = to_srgb(np.array(lights()))
    details, photos, _ = staged(list((values * white + 0.5 * (white > 1)).astype(dtype)))
    assert details.scale == pytest.approx(scale)
    assert abs(photos - values).max() < 0.003


@pytest.mark.parametrize("factor", [1e-4, 6])
def test_floats_far_from_one_keep_their_scale_for_export(staged, factor):
    details, photos, _ = staged([each * np.float32(factor) for each in lights()])
    assert 0.9 < photos.max() < 1.01
    np.testing.assert_allclose(photos / details.scale, np.array(lights()) * factor, rtol=1e-5)


def test_a_profile_is_kept_and_an_odd_shot_is_converted_to_it(staged, tmp_path):
    wide = imagecodecs.cms_profile("adobergb")
    values = [icc.from_linear_srgb(each, wide) for each in lights()]
    for number, pixels in enumerate(values):
        tifffile.imwrite(tmp_path / f"{number}.tif", as_integers(pixels, 16), iccprofile=wide)
    tifffile.imwrite(tmp_path / "2.tif", as_integers(to_srgb(light(2)), 16))
    details, photos, _ = staged(tmp_path)
    assert base64.b64decode(details.profile) == wide
    assert abs(photos - values).max() < 0.002
    assert abs(photos[2] - to_srgb(light(2))).max() > 0.03


CONTAINERS = {
    "plain": lambda grey, rgb: (grey, {"photometric": "minisblack"}),
    "colour": lambda grey, rgb: (rgb, {"compression": "zlib"}),
    "ImageJ": lambda grey, rgb: (grey, {"imagej": True, "metadata": {"axes": "ZYX"}}),
    "ImageJ, one directory": lambda grey, rgb: (grey, {"imagej": True, "truncate": True}),
    "OME": lambda grey, rgb: (grey, {"ome": True, "metadata": {"axes": "ZYX"}}),
    "OME by channel": lambda grey, rgb: (
        np.moveaxis(rgb, 3, 0),
        {"ome": True, "metadata": {"axes": "CZYX"}, "photometric": "minisblack"},
    ),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_multi_page_tiff_is_a_stack(staged, tmp_path, kind):
    rgb = np.array(shots())
    pixels, options = CONTAINERS[kind](rgb[..., 1], rgb)
    tifffile.imwrite(tmp_path / "z.tif", pixels, **options)
    details, photos, _ = staged(tmp_path if kind == "plain" else tmp_path / "z.tif")
    assert [each.name for each in details.shots] == [f"z.tif[{n}]" for n in range(COUNT)]
    assert np.array_equal(photos, as_float(rgb if pixels.ndim == 4 else rgb[..., 1:2]))


def test_a_tiff_of_several_series_is_refused(tmp_path):
    tifffile.imwrite(
        tmp_path / "z.tif", np.zeros((2, 4, 16, 16), "u1"), imagej=True, metadata={"axes": "TZYX"}
    )
    with pytest.raises(InputError, match="2 T by 4 Z"):
        open_source(tmp_path / "z.tif")


def test_a_video_of_a_sweep_is_a_stack(staged, tmp_path):
    with av.open(tmp_path / "sweep.mp4", "w") as video:
        stream = video.add_stream("libx264", 25, {"crf": "12"})
        stream.width, stream.height = SIZE
        for picture in shots():
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        video.mux(stream.encode())
    details, photos, _ = staged(tmp_path / "sweep.mp4")
    assert details.focus_steps == COUNT
    assert all(psnr_db(photos[n], to_srgb(light(n))) > 32 for n in range(COUNT))


def test_simulated_photos_in_a_plain_folder_stay_simulated_and_keep_their_credits(tmp_path):
    for number, each in enumerate(lights()):
        (tmp_path / f"{number}.jpg").write_bytes(camera_files.jpeg(each, Exposure(2, 0.01, 100)))
    source = open_source(tmp_path)
    assert source.simulated
    assert source.details.tags["Model"] == camera_files.MODEL


def test_a_folders_identity_follows_its_contents_and_not_its_name(tmp_path):
    folder = tmp_path / "a"
    folder.mkdir()
    for number, picture in enumerate(shots()[:3]):
        Image.fromarray(picture).save(folder / f"{number}.bmp")
    before = open_source(folder).identity()
    folder = folder.rename(tmp_path / "b")
    assert open_source(folder).identity() == before
    Image.fromarray(shots()[4]).save(folder / "2.bmp")
    assert open_source(folder).identity() != before


def test_names_need_not_be_utf_8(tmp_path):
    try:
        (folder := tmp_path / os.fsdecode(b"K\xe4fer")).mkdir()
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    for number, picture in enumerate(shots()[::3]):
        Image.fromarray(picture).save(folder / os.fsdecode(b"\xfc%d.png" % number))
    result = reconstruct(folder, folder / "result", method="spline", align=False)
    assert result.details.shots[0].file == "\\udcfc0.png"


def test_shots_beyond_the_memory_budget_give_the_same(staged, tmp_path, monkeypatch):
    _, expected, _ = staged(shots(breathing(), 16), align=True)
    (tmp_path / "staged").rename(tmp_path / "first")
    monkeypatch.setattr(copies, "DECODED_BYTES", 300_000)
    monkeypatch.setattr(copies, "SMALL_BYTES", 600_000)
    assert np.array_equal(staged(shots(breathing(), 16), align=True)[1], expected)
    assert [path.name for path in (tmp_path / "staged").iterdir()] == ["pictures"]


@pytest.mark.parametrize("contrast", [0, 0.5], ids=["sRGB", "camera's curve"])
def test_exposures_at_one_focus_merge_into_true_light(tmp_path, contrast):
    scene = truth() * np.geomspace(1 / 8, 8, SIZE[0], dtype=np.float32)[:, None]
    stated, true = [1 / 8, 1, 8], [1.06 / 8, 1, 8] if not contrast else [1 / 8, 1, 8]
    values = [to_srgb(scene * gain).clip(0, 1) for gain in true]
    pictures = [as_integers(v + contrast * v * (1 - v) * (2 * v - 1), 8) for v in values]
    result = reconstruct(pictures, tmp_path / "r", settings=[0] * 3, gains=stated)
    ratios = cv2.blur(np.log(result.sharp(linear=True) / scene).mean(axis=2), (5, 5))
    assert result.sharp(linear=True).max() > 3
    assert np.percentile(abs(ratios - np.median(ratios)), 90) < (0.06 if contrast else 0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"photos": np.zeros((1, 20, 20))}, "too few"),
        ({"photos": np.zeros((2, 20, 20, 5))}, r"photos\[0\] is float64 of shape"),
        ({"photos": [np.zeros((20, 20))] * 2 + [np.zeros((20, 30))]}, r"photos\[2\] is 30x20"),
        ({"settings": [0, 1, 2]}, "does not fit"),
        ({"settings": [0, np.nan]}, "does not fit"),
        ({"settings": [0, -1]}, "out of range"),
        ({"gains": [1, 0]}, "not above 0"),
        ({"transfer": "log"}, "Give srgb"),
    ],
)
def test_wrong_arrays_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        source_from_arrays(**{"photos": np.zeros((2, 20, 20)), **arguments})


def test_black_borders_from_another_programs_alignment_are_not_scene(staged):
    pictures = shots()
    for number, picture in enumerate(pictures):
        picture[:, :number] = picture[len(picture) - (COUNT - 1 - number) :] = 0
    _, photos, valid = staged(pictures)
    assert photos.max(axis=3).min() > 0.1
    assert not valid[6, :, :6].any()
    assert valid[:, :-9, 9:].all()


def test_a_subject_on_black_has_no_borders(staged):
    y, x = np.indices(SIZE[::-1])
    disc = np.float32(np.hypot(x - 96, y - 64) < 58)
    sweep = [p * cv2.GaussianBlur(disc, (0, 0), 0.3 + n)[..., None] for n, p in enumerate(lights())]
    assert staged([as_integers(to_srgb(each), 8) for each in sweep])[2] is None
