import dataclasses
import io
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
import rawpy
import tifffile

from capture_station.errors import InputError
from capture_station.images.bayer import PATTERNS, bin_cells, demosaic, demosaic_along_edges
from capture_station.images.colour import CameraColour
from capture_station.images.exif import read_exif
from capture_station.images.header import Header, read_header
from capture_station.images.icc import Encoding
from capture_station.images.read import read_colour, read_picture
from station_reconstruction.blocks import block_means

BLACK, WHITE = 1024, 15000
XYZ_TO_CAMERA = [6071, -747, -856, -7653, 15365, 2441, -2025, 2553, 7315]


def mosaic_of(rgb, pattern):
    mosaic = np.empty(rgb.shape[:2], rgb.dtype)
    for site, letter in enumerate(pattern):
        where = np.s_[site // 2 :: 2, site % 2 :: 2]
        mosaic[where] = rgb[where][..., "RGB".index(letter)]
    return mosaic


def dng(light, pattern="RGGB", neutral=(100, 100, 100), more_tags=()):
    """A DNG of (y, x, RGB) sensor values in 0..1; without a pattern, a linear DNG."""
    codes = np.round(BLACK + np.clip(light, 0, 1) * (WHITE - BLACK)).astype(np.uint16)
    tags = [
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test body"),
        (50714, "H", 1, BLACK),
        (50717, "H", 1, WHITE),
        (50721, "2i", 9, [n for entry in XYZ_TO_CAMERA for n in (entry, 10000)]),
        (50728, "2I", 3, [n for entry in neutral for n in (entry, 100)]),
    ]
    if pattern:
        codes = mosaic_of(codes, pattern)
        tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, ["RGB".index(c) for c in pattern])]
    tags = list({tag[0]: tag for tag in [*tags, *more_tags]}.values())
    file = io.BytesIO()
    tifffile.imwrite(file, codes, photometric=32803 if pattern else 34892, extratags=tags)
    return file.getvalue()


def flat(colour, height=40, width=48):
    return np.broadcast_to(np.float32(colour), (height, width, 3))


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("size", [(20, 24), (21, 23)])
def test_a_mosaic_keeps_its_colour_up_to_the_border(pattern, size):
    scene = flat([0.7, 0.4, 0.1], *size)
    assert np.allclose(demosaic(mosaic_of(scene, pattern), pattern), scene, atol=1e-6)
    assert np.allclose(demosaic_along_edges(mosaic_of(scene, pattern), pattern), scene, atol=1e-5)
    assert np.allclose(bin_cells(mosaic_of(scene, pattern), pattern), scene[::2, ::2])


@pytest.mark.parametrize("pattern", PATTERNS)
def test_demosaicing_keeps_fine_grey_detail(pattern):
    y, x = np.mgrid[:32, :32]
    grey = 0.5 + 0.2 * np.sin(0.7 * x) + 0.2 * np.cos(0.5 * y)
    error = demosaic(grey, pattern) - grey[..., None]
    assert abs(error[2:-2, 2:-2]).max() < 0.035  # Half of bilinear interpolation's error.


@pytest.mark.parametrize("pattern", [*PATTERNS, None])
@pytest.mark.parametrize("shrink", [1, 2, 4])
def test_raw_is_linear_and_balanced(pattern, shrink):
    file = dng(flat([0.2, 0.8, 0.3]), pattern, neutral=(50, 100, 75))
    assert read_header(file) == Header("raw", 40, 48, 3, 16, Encoding("linear"))
    picture = read_picture(file, shrink=shrink)
    assert picture.native.shape == (40 // shrink, 48 // shrink, 3)
    assert np.allclose(picture.as_float(), [0.4, 0.8, 0.4], atol=1e-3)


@pytest.mark.parametrize("margins", [(2, 4), (1, 2), (3, 3)])
def test_masked_margins_do_not_shift_the_pattern(margins):
    top, left = margins
    stored = "".join(np.roll([["R", "G"], ["G", "B"]], margins, (0, 1)).flat)
    area, pattern = (50829, "I", 4, (top, left, 40, 48)), (33422, "B", 4, (0, 1, 1, 2))
    file = dng(flat([0.2, 0.8, 0.4]), stored, more_tags=[area, pattern])
    picture = read_picture(file)
    assert picture.native.shape == read_header(file).shape
    assert np.allclose(picture.as_float(), [0.2, 0.8, 0.4], atol=1e-3)


def test_one_white_balance_serves_all_shots():
    first, second = (dng(flat([0.2, 0.4, 0.3]), neutral=n) for n in [(50, 100, 75), (80, 100, 40)])
    balanced = read_picture(second, colour=read_colour(first))
    assert np.array_equal(balanced.native, read_picture(first).native)
    assert not np.array_equal(balanced.native, read_picture(second).native)


def test_a_burnt_highlight_is_white_in_every_channel():
    assert (read_picture(dng(flat([1, 1, 1]), neutral=(50, 100, 75))).native == 65535).all()


def test_the_colour_matrix_gives_what_libraw_would():
    file = dng(flat([0.2, 0.3, 0.15]), neutral=(50, 100, 75))
    with rawpy.imread(io.BytesIO(file)) as raw:
        expected = raw.postprocess(
            gamma=(1, 1), no_auto_bright=True, output_bps=16, use_camera_wb=True
        )
    stored = json.dumps(dataclasses.asdict(read_colour(file)))
    colour = CameraColour.from_json(json.loads(stored))
    light = read_picture(file).as_float()
    assert np.allclose(colour.to_linear_srgb(light), expected / 65535, atol=2e-3)
    assert not np.allclose(light, expected / 65535, atol=2e-2)


def test_a_portrait_dng_stays_in_sensor_orientation(tmp_path):
    path = tmp_path / "hochformat ü.dng"
    tags = [(274, "H", 1, 6), (33437, "2I", 1, (28, 10)), (33434, "2I", 1, (1, 250))]
    path.write_bytes(dng(flat([0.5, 0.5, 0.5]), more_tags=tags))
    assert read_picture(path).native.shape == read_header(path).shape == (40, 48, 3)
    exif = read_exif(path)
    assert (exif.orientation, exif.f_number, exif.exposure_s) == (6, 2.8, 1 / 250)


def test_a_truncated_dng_is_refused_by_name(tmp_path):
    path = tmp_path / "cut.dng"
    path.write_bytes(dng(flat([0.5, 0.5, 0.5]))[:-100])
    with pytest.raises(InputError, match=r"cut\.dng is cut short"):
        read_header(path)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("CanonRaw.cr2", (8, 1 / 15, 400)),
        ("CanonRaw.cr3", (3.5, 1 / 80, 12800)),
        ("Canon-R6-pruned.CR3", (25, 1 / 4, 100)),
    ],
)
def test_cut_down_canon_files_give_their_exif_and_are_refused(shared_data, name, settings):
    path = shared_data / "canon_raw_headers" / name
    exif = read_exif(path)
    assert (exif.f_number, exif.exposure_s, exif.iso) == settings
    assert "Canon" in exif.camera
    assert read_exif(path.read_bytes()) == exif
    with pytest.raises(InputError, match=f"{name} is .*cut short"):
        read_header(path)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("axis", [0, 1])
def test_edges_have_no_zippers(pattern, axis):
    """Stripes reach across several of the bands that the work is done in."""
    stripes = np.float32(0.05 + 0.6 * (np.indices((230, 210))[axis] // 7 % 2))
    scene = stripes[..., None] * np.float32([1, 0.9, 0.7])
    mosaic = mosaic_of(scene, pattern)

    def ripple(picture):
        return abs(np.diff(picture, axis=1 - axis))[8:-8, 8:-8].max()

    assert ripple(demosaic_along_edges(mosaic, pattern)) < 0.1 * ripple(demosaic(mosaic, pattern))


def gain_map(gains, top=0, left=0, pitch=1, planes=1):
    rows, columns, _ = gains.shape
    area = top, left, 40, 48, 0, planes, pitch, pitch, rows, columns
    data = struct.pack(">10I4dI", *area, 1 / (rows - 1), 1 / (columns - 1), 0, 0, gains.shape[2])
    data += gains.astype(">f4").tobytes()
    return struct.pack(">4I", 9, 0x01030000, 0, len(data)) + data


@pytest.mark.parametrize("shrink", [1, 2])
@pytest.mark.parametrize("when", ["mosaic", "colours"])
def test_a_dngs_gain_maps_undo_its_shading(when, shrink):
    slopes = np.array([1.0, 0.5, 0.25])
    shading = 1 + (np.arange(48)[:, None] + 0.5) / 48 * slopes
    corners = np.array([[np.ones(3), 1 + slopes]] * 2)
    if when == "mosaic":
        sites = zip(np.ndindex(2, 2), (0, 1, 1, 2), strict=True)
        tag, maps = 51009, [gain_map(corners[..., [c]], *site, pitch=2) for site, c in sites]
    else:
        tag, maps = 51022, [gain_map(corners, planes=3)]
    opcodes = struct.pack(">I", len(maps)) + b"".join(maps)
    file = dng(flat([0.5] * 3) / shading, more_tags=[(tag, 7, len(opcodes), opcodes)])
    assert abs(read_picture(file, shrink=shrink).as_float()[:, 2:-2] - 0.5).max() < 0.01
    with pytest.raises(InputError, match="lens shading is damaged"):
        read_picture(dng(flat([0.5] * 3), more_tags=[(tag, 7, 60, opcodes[:60])]))


def test_a_sensor_with_no_bayer_mosaic_is_left_to_libraw():
    rows = ["GGRGGB", "GGBGGR", "BRGRBG", "GGBGGR", "GGRGGB", "RBGBRG"]
    cells = np.array([["RGB".index(colour) for colour in row] for row in rows])
    sites = np.array([0.2, 0.6, 0.4])[np.tile(cells, (90, 90))]
    tags = [(33421, "H", 2, (6, 6)), (33422, "B", 36, cells.ravel().tolist())]
    picture = read_picture(dng(np.dstack([sites] * 3), more_tags=tags)).as_float()
    assert abs(picture[12:-12, 12:-12] - [0.2, 0.6, 0.4]).max() < 0.01


@pytest.mark.slow
def test_a_whole_cr2_agrees_with_libraw(needs):
    path = Path(os.environ.get("STATION_TEST_CR2", "/usr/share/doc/rawtran/IMG_5952.CR2"))
    needs(path.is_file(), "the CR2 in Debian's rawtran-doc")
    colour, light = read_colour(path), read_picture(path).as_float()
    with rawpy.imread(str(path)) as raw:
        expected = raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG,
            gamma=(1, 1),
            no_auto_bright=True,
            output_bps=16,
            adjust_maximum_thr=0,
            use_camera_wb=True,
            user_flip=0,
        )
    assert light.shape == expected.shape == read_header(path).shape == (2348, 3522, 3)
    ours = colour.to_linear_srgb(light).clip(0, 1)
    miss = block_means(ours - expected / np.float32(65535), 8)
    assert np.sqrt(np.mean(miss**2)) < 0.01 * ours.mean()
    assert (read_exif(path).camera, read_exif(path).f_number) == ("Canon EOS 30D", 22)
