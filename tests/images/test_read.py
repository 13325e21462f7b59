import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from capture_station.errors import InputError
from capture_station.images.exif import Exif, read_exif
from capture_station.images.header import read_common_header, read_header
from capture_station.images.read import read_colour, read_picture


def noise(shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)


def saved(path, shape=(40, 50, 3), **options):
    Image.fromarray(noise(shape)).save(path, **options)
    return path


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("samples", [1, 3, 4])
def test_png_keeps_every_bit(tmp_path, dtype, samples):
    pixels = noise((20, 30, samples), dtype)
    order = {1: [0], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[samples]
    cv2.imwrite(str(tmp_path / "a.png"), pixels[..., order])
    picture = read_picture(tmp_path / "a.png")
    assert np.array_equal(picture.native, pixels[..., :3])
    assert picture.transfer == "srgb"
    assert read_header(tmp_path / "a.png").shape == picture.native.shape


@pytest.mark.parametrize(("mode", "plain"), [("LA", "L"), ("P", "RGB"), ("1", "L")])
def test_png_of_other_kinds(tmp_path, mode, plain):
    picture = Image.fromarray(noise((20, 30, 3))).convert(mode)
    picture.save(tmp_path / "a.png")
    expected = np.atleast_3d(picture.convert(plain))
    assert np.array_equal(read_picture(tmp_path / "a.png").native, expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("samples", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">"},
        {"compression": "lzw", "predictor": True},
        {"compression": "zlib", "tile": (16, 16)},
        {"planarconfig": "separate"},
        {"extratags": [(274, "H", 1, 6)]},
    ],
    ids=["big-endian", "lzw", "tiled", "planar", "portrait"],
)
def test_tiff_keeps_every_bit(tmp_path, dtype, samples, options):
    pixels = noise((20, 30, samples), dtype)
    stored = np.moveaxis(pixels, -1, 0) if "planarconfig" in options else pixels
    layout = options.get("planarconfig", "contig") if samples > 1 else None
    options = {**options, "planarconfig": layout}
    photometric = "rgb" if samples > 2 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", stored.squeeze(), photometric=photometric, **options)
    picture = read_picture(tmp_path / "a.tif")
    assert np.array_equal(picture.native, pixels[..., : 3 if samples > 2 else 1])
    assert picture.native.dtype == dtype


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("shrink", [2, 8, 16])
def test_shrinking_averages_blocks_and_rounds_up(tmp_path, suffix, shrink):
    y, x = np.mgrid[:67, :101]
    ramp = np.dstack([2 * x, 2 * y, x + y]).astype(np.uint8)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), ramp[..., ::-1])
    small = read_picture(tmp_path / f"a.{suffix}", shrink=shrink).native
    assert small.shape == (-(-67 // shrink), -(-101 // shrink), 3)
    block = ramp[2 * shrink : 3 * shrink, 3 * shrink : 4 * shrink]
    assert np.allclose(small[2, 3], block.mean((0, 1)), atol=3)


def test_content_decides_the_format_and_bytes_read_like_files(tmp_path):
    path = saved(tmp_path / "really a png.jpg", format="PNG")
    assert read_header(path).format == "png"
    assert np.array_equal(read_picture(path.read_bytes()).native, noise((40, 50, 3)))
    assert read_exif(path) == Exif()
    assert read_colour(path) is None


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path, suffix):
    whole = saved(tmp_path / f"whole.{suffix}").read_bytes()
    cut = tmp_path / f"cut.{suffix}"
    for length in [*range(0, 200, 3), len(whole) // 2, len(whole) - 2]:
        cut.write_bytes(whole[:length])
        with pytest.raises(InputError, match=rf"cut\.{suffix} is"):
            read_header(cut)


def test_a_thumbnails_end_is_not_taken_for_the_photos(tmp_path):
    whole = saved(tmp_path / "a.jpg", comment=b"thumbnail\xff\xd9").read_bytes()
    assert read_header(whole + b"a phone's trailer").width == 50
    with pytest.raises(InputError, match="cut short"):
        read_header(whole[:-50])


def test_a_picture_beyond_the_limit_is_refused_undecoded(tmp_path):
    png = bytearray(saved(tmp_path / "huge.png").read_bytes())
    png[16:24] = struct.pack(">II", 20000, 10000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    with pytest.raises(InputError, match=r"huge\.png is 20000x10000 pixels, beyond the limit"):
        read_picture(tmp_path / "huge.png")


def test_files_that_are_no_single_picture_are_refused(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("Not found")
    tifffile.imwrite(tmp_path / "pages.tif", noise((5, 20, 30)))
    tifffile.imwrite(tmp_path / "complex.tif", np.ones((20, 30), np.complex64))
    tifffile.imwrite(tmp_path / "nan.tif", np.full((20, 30), np.nan, np.float32))
    for name, cause in {
        "empty.jpg": "is empty",
        "text.jpg": "is not a JPEG",
        "pages.tif": "several pages",
        "complex.tif": "kind of TIFF",
        "nan.tif": "not finite",
        "absent.jpg": "no such file",
    }.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_picture(tmp_path / name)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((41, 50, 3), r"odd\.png is 50x41 pixels, but .*0\.png is 50x40"),
        ((40, 50), r"odd\.png is a grey picture, but .*0\.png is a colour picture"),
    ],
)
def test_the_odd_one_out_is_named_even_when_it_comes_first(tmp_path, shape, message):
    usual = [saved(tmp_path / f"{n}.png") for n in range(2)]
    with pytest.raises(InputError, match=message):
        read_common_header([saved(tmp_path / "odd.png", shape), *usual])


def test_mixed_bit_depths_count_as_the_deepest(tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), noise((40, 50, 3), np.uint16))
    assert read_common_header([saved(tmp_path / "a.jpg"), tmp_path / "deep.png"]).bits == 16


@pytest.mark.parametrize(
    ("name", "size", "f_number", "orientation"),
    [
        ("canon_eos_1000d.jpg", (2592, 3888), 5.6, 6),
        ("canon_eos_20d.jpg", (2336, 3504), 9, 1),
        ("canon_eos_450d.jpg", (2848, 4272), 4.5, 1),
        ("canon_powershot_sd300.jpg", (1200, 1600), 2.8, 1),
    ],
)
def test_real_jpegs_load_in_sensor_orientation(shared_data, name, size, f_number, orientation):
    path = shared_data / "camera_jpegs" / name
    assert read_picture(path).native.shape == (*size, 3)
    assert (read_exif(path).f_number, read_exif(path).orientation) == (f_number, orientation)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_exif_survives_an_editor(tmp_path, suffix):
    exif = Image.Exif()
    exif[34665] = {33437: 2.8, 33434: 0.0, 34855: 400, 42036: "EF50mm f/1.4 USM"}
    path = saved(tmp_path / f"a.{suffix}", exif=exif)
    assert read_exif(path) == Exif(f_number=2.8, iso=400, lens="EF50mm f/1.4 USM")


def test_reading_exif_loads_nothing_heavy():
    script = "import sys, capture_station.images.exif; assert not {'numpy', 'cv2'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script], check=True)
