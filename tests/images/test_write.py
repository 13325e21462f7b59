import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from capture_station.errors import InputError
from capture_station.images.pixels import as_integers
from capture_station.images.read import read_picture
from capture_station.images.write import SOFTWARE, read_provenance, write_picture

PIXELS = np.random.default_rng(0).random((20, 30, 3), np.float32)


@pytest.mark.parametrize(
    ("suffix", "bits"), [("png", 8), ("png", 16), ("tif", 8), ("tif", 16), ("tif", 32)]
)
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("transfer", ["srgb", "linear"])
def test_pixels_curve_and_provenance_come_back(tmp_path, suffix, bits, channels, transfer):
    path, pixels = tmp_path / "new" / f"a.{suffix}", PIXELS[..., :channels]
    write_picture(path, pixels, transfer, bits=bits, provenance={"source": 'Käfer "1"\n'})
    picture = read_picture(path)
    assert abs(picture.as_float() - pixels).max() <= 0.51 / (2**bits - 1)
    assert picture.transfer == transfer
    recorded = {"source": 'Käfer "1"\n', "software": SOFTWARE, "transfer": transfer}
    assert read_provenance(path) == recorded
    assert list(path.parent.iterdir()) == [path]


def test_integers_clip_and_round():
    values = np.float32([[-0.5, 0.4 / 255, 0.6 / 255, 7]])
    assert as_integers(values, 8).tolist() == [[0, 0, 1, 255]]


def test_a_depth_map_opens_elsewhere_unclipped(tmp_path):
    depth = PIXELS[..., 0] * 44 - 1
    write_picture(tmp_path / "depth.tif", depth, None)
    assert np.array_equal(cv2.imread(str(tmp_path / "depth.tif"), cv2.IMREAD_UNCHANGED), depth)


def test_a_jpeg_of_linear_light_is_srgb(tmp_path):
    write_picture(tmp_path / "a.jpg", np.full((16, 16, 3), 0.18), "linear", provenance={"a": 1})
    assert (read_picture(tmp_path / "a.jpg").native == 118).all()
    assert read_provenance(tmp_path / "a.jpg") == {"a": 1, "software": SOFTWARE, "transfer": "srgb"}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_as_a_viewer_would(tmp_path, orientation):
    write_picture(tmp_path / "a.png", PIXELS, "srgb", orientation=orientation)
    tagged = Image.fromarray(as_integers(PIXELS, 8))
    tagged.getexif()[274] = orientation
    assert np.array_equal(read_picture(tmp_path / "a.png").native, ImageOps.exif_transpose(tagged))


def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path):
    (tmp_path / "a.png").mkdir()
    with pytest.raises(OSError, match=r"a\.png"):
        write_picture(tmp_path / "a.png", PIXELS, "srgb")
    with pytest.raises(InputError, match=r"a\.gif names no picture format"):
        write_picture(tmp_path / "a.gif", PIXELS, "srgb")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
