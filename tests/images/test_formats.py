"""Profiles, transparency, the baseline kinds of TIFF, and videos."""

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from capture_station.errors import InputError
from capture_station.images import exif as exif_module
from capture_station.images.exif import read_exif
from capture_station.images.header import read_header
from capture_station.images.icc import Encoding
from capture_station.images.pages import open_pages
from capture_station.images.read import read_picture
from station_reconstruction.common import to_linear

RGB = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
GREY = RGB[..., 0]


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *(("1", each) for each in (None, "packbits", "tiff_ccitt", "group4")),
        *((mode, "packbits") for mode in ("L", "P", "RGB", "CMYK")),
        ("YCbCr", None),
    ],
)
def test_every_baseline_kind_of_tiff_is_read(tmp_path, mode, compression):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / "a.tif", compression=compression, dpi=(300, 300))
    expected = np.atleast_3d(picture.convert("L" if mode in "1L" else "RGB")) / 255
    assert abs(read_picture(tmp_path / "a.tif").as_float() - expected).max() < 0.01
    assert read_header(tmp_path / "a.tif").dpi == 300


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (255 - GREY, {"photometric": "miniswhite"}, GREY / 255),
        (GREY.astype("i2") - 9, {}, GREY - 9.0),
        (GREY.astype("u4") << 12, {}, GREY * 4096.0),
        (GREY.astype("f8"), {}, GREY),
    ],
    ids=["white is zero", "signed", "32 bits", "doubles"],
)
def test_other_kinds_of_number_are_read(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_allclose(read_picture(tmp_path / "a.tif").as_float()[..., 0], expected, 1e-6)


def test_four_bits_are_read(tmp_path):
    levels = GREY >> 4
    tifffile.imwrite(tmp_path / "a.tif", levels[:, ::2] << 4 | levels[:, 1::2], metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(levels.shape[1])
        tiff.pages.first.tags["BitsPerSample"].overwrite(4)
    assert np.array_equal(read_picture(tmp_path / "a.tif").native[..., 0], 17 * levels)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_transparency_is_a_mask(tmp_path, suffix):
    alpha = np.full(GREY.shape, 255, np.uint8)
    Image.fromarray(np.dstack([RGB, alpha])).save(tmp_path / f"whole.{suffix}", lossless=True)
    alpha[:5], alpha[5] = 0, 128
    Image.fromarray(np.dstack([RGB, alpha])).save(tmp_path / f"a.{suffix}", lossless=True)
    picture = read_picture(tmp_path / f"a.{suffix}")
    assert np.array_equal(picture.valid, alpha == 255)
    assert np.array_equal(picture.native[6:], RGB[6:])
    assert read_picture(tmp_path / f"whole.{suffix}").valid is None


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_profile_is_honoured_unless_it_is_srgb_or_damaged(tmp_path, suffix):
    path, wide = tmp_path / f"a.{suffix}", imagecodecs.cms_profile("adobergb")
    green = Image.new("RGB", (16, 16), (0, 255, 0))
    for profile, kept in (
        (imagecodecs.cms_profile("srgb"), None),
        (wide[:200], None),
        (wide, wide),
    ):
        green.save(path, icc_profile=profile, lossless=True)
        assert read_header(path).encoding == Encoding("srgb", kept)
    assert read_picture(path).light()[0, 0] == pytest.approx([-0.398, 1, -0.043], abs=0.01)


def test_a_camera_set_to_adobe_rgb_is_recognised(tmp_path):
    exif = Image.Exif()
    exif[34665] = {40961: 65535, 40965: {1: "R03"}}
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif)
    assert read_header(tmp_path / "a.jpg").encoding.profile


def test_a_declared_curve_overrules_an_assumed_one(tmp_path):
    def light(name, curve):
        header = read_header(tmp_path / name).assuming(curve)
        return read_picture(tmp_path / name, header=header).light()[..., 0]

    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (55556).to_bytes(4, "big"))
    Image.fromarray(GREY).save(tmp_path / "marked.png", pnginfo=chunks)
    Image.fromarray(GREY).save(tmp_path / "plain.png")
    values = GREY / 255
    np.testing.assert_allclose(light("marked.png", "linear"), values**1.8, atol=1e-3)
    for curve, expected in {
        "linear": values,
        "sRGB": to_linear(values),
        "2,4": values**2.4,
    }.items():
        np.testing.assert_allclose(light("plain.png", curve), expected, atol=1e-3)
    assert light("plain.png", "bt709")[GREY == 128] == pytest.approx(0.262, abs=0.002)


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
def test_credits_hold_no_position_or_serial_number(tmp_path, suffix):
    exif = Image.Exif()
    exif.update({271: "Maker", 272: "One", 315: "A. Artist", 33432: "CC0"})
    exif[34665] = {36867: "2024:05:01 10:00:00", 37521: "25", 42033: "123456"}
    exif[34853] = {1: "N", 2: (1.0, 2.0, 3.0)}
    Image.fromarray(RGB).save(tmp_path / f"a.{suffix}", exif=exif)
    assert read_exif(tmp_path / f"a.{suffix}").credits() == {
        "Make": "Maker",
        "Model": "One",
        "DateTimeOriginal": "2024:05:01 10:00:00",
        "Artist": "A. Artist",
        "Copyright": "CC0",
    }


def test_damaged_exif_is_told_from_none_and_other_errors_pass(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise error

    Image.fromarray(RGB).save(tmp_path / "a.jpg")
    assert not read_exif(tmp_path / "a.jpg").damaged
    monkeypatch.setattr(exif_module.exifread, "process_file", fail)
    error = IndexError()
    assert read_exif(tmp_path / "a.jpg").damaged
    error = OSError("The disk has failed.")
    with pytest.raises(OSError, match="disk"):
        read_exif(tmp_path / "a.jpg")


def write_video(path, frames, codec="libx264", pixels="yuv420p"):
    with av.open(path, "w") as video:
        stream = video.add_stream(codec, 30, {"g": "6", "qmax": "3"})
        stream.height, stream.width, stream.pix_fmt = *frames[0].shape, pixels
        for frame in frames:
            kind = "gray" if frame.dtype == np.uint8 else "gray16le"
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, kind)))
        video.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "mpeg4"), ("mts", "libx264")],
)
def test_a_videos_frames_are_read_in_any_order(tmp_path, suffix, codec):
    frames = [np.full((32, 48), 8 * number, np.uint8) for number in range(30)]
    pages = open_pages(write_video(tmp_path / f"a.{suffix}", frames, codec))
    assert pages.header.pages == 30
    assert pages.rate_hz == pytest.approx(30, rel=0.05)
    for number in np.random.default_rng(0).permutation(30).tolist():
        assert pages.read(number).native.mean() == pytest.approx(8 * number, abs=3.5)


def test_a_lossless_video_keeps_sixteen_bits(tmp_path):
    frames = [GREY.astype(np.uint16) * 250 + number for number in range(3)]
    pages = open_pages(write_video(tmp_path / "a.mkv", frames, "ffv1", "gray16le"))
    assert np.array_equal(pages.read(2).native[..., 0], frames[2])


def test_what_is_no_whole_video_is_refused_by_name(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", [GREY] * 9).read_bytes()
    for contents in (b"", b"Not found", whole[: len(whole) // 2]):
        (tmp_path / "a.mp4").write_bytes(contents)
        with pytest.raises(InputError, match=r"a\.mp4 is"):
            open_pages(tmp_path / "a.mp4")


@pytest.mark.parametrize("suffix", ["avi", "mkv", "tif"])
def test_a_series_that_is_cut_short_is_refused(tmp_path, suffix):
    path, frames = tmp_path / f"a.{suffix}", [np.roll(np.tile(GREY, (4, 4)), n) for n in range(20)]
    if suffix == "tif":
        tifffile.imwrite(path, np.array(frames), ome=True)
    else:
        write_video(path, frames, "ffv1", "gray")
    assert open_pages(path).header.pages == 20
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError, match="cut short"):
        open_pages(path)
