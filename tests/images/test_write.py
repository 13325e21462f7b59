import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image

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


TAGS = {
    "Make": "Maker",
    "Model": "Model One",
    "LensModel": "50mm f/1.4",
    "DateTimeOriginal": "2024:05:01 10:00:00",
    "Artist": "Zoë",
    "Copyright": "© Zoë",
    "FocalLength": 50.0,
    "dpi": 300.0,
}


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_profile_and_credits_are_written_and_nothing_private(tmp_path, suffix):
    path, profile = tmp_path / f"a.{suffix}", imagecodecs.cms_profile("adobergb")
    tags = TAGS | {"BodySerialNumber": "SECRET", "GPSLatitude": "SECRET"}
    write_picture(path, PIXELS, "srgb", bits=8, profile=profile, tags=tags)
    with Image.open(path) as picture:
        exif = picture.getexif()
        found = {
            ExifTags.TAGS[code]: value for code, value in {**exif, **exif.get_ifd(34665)}.items()
        }
        assert picture.info["icc_profile"] == profile and "srgb" not in picture.info
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    for name in TAGS.keys() - {"dpi", "FocalLength"}:
        assert found[name].encode("latin-1").decode() == TAGS[name]
    assert found["FocalLength"] == 50
    assert b"SECRET" not in path.read_bytes()


def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path):
    (tmp_path / "a.png").mkdir()
    with pytest.raises(OSError, match=r"a\.png"):
        write_picture(tmp_path / "a.png", PIXELS, "srgb")
    with pytest.raises(InputError, match=r"a\.gif names no picture format"):
        write_picture(tmp_path / "a.gif", PIXELS, "srgb")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
