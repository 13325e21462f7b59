import numpy as np
import pytest
import tifffile

from capture_station.errors import InputError
from capture_station.images.write import write_picture
from capture_station.processing.frame_series import open_frames
from capture_station.processing.sources import kind_of
from station_reconstruction.common import to_srgb
from tests.images.test_formats import write_video

FRAMES = np.random.default_rng(0).uniform(0.5, 0.9, (5, 16, 20)).astype(np.float32)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "codes.csv").write_text("1;0;0,5;0\n0;1;0;0,25\n")
    return tmp_path


def all_of(series):
    return np.array([series.read(number)[..., 0] for number in range(len(series.labels))])


def listed(folder, write, suffix):
    for number, frame in enumerate(FRAMES):
        write(folder / f"{number}.{suffix}", frame)
    lines = "".join(f"{number}.{suffix},{number % 2}\n" for number in range(len(FRAMES)))
    (folder / "frames.csv").write_text("file,code\n" + lines)
    return folder


@pytest.mark.parametrize("name", ["film.tif", "film.mkv"])
def test_one_file_with_its_codes_is_a_source(folder, name):
    counts = np.round(FRAMES * 65535).astype(np.uint16)
    if name.endswith("tif"):
        tifffile.imwrite(folder / name, counts)
    else:
        write_video(folder / name, counts, "ffv1", "gray16le")
    for source in (folder, folder / name):
        series = open_frames(source)
        assert kind_of(source) == "lightfield"
        assert series.labels.tolist() == [0, 1, 0, 1, 0]
        assert series.codes.tolist() == [[[1, 0], [0.5, 0]], [[0, 1], [0, 0.25]]]
        np.testing.assert_allclose(all_of(series), FRAMES, atol=1e-4)


@pytest.mark.parametrize(
    ("table", "pages"),
    [
        ("code\n1\n0\n1", [0, 1, 2]),
        ("file,code\nfilm.tif,1\nfilm.tif,0\nfilm.tif,1", [0, 1, 2]),
        ("page,code\n1,1\n2,0\n4,1", [1, 2, 4]),
    ],
)
def test_a_table_gives_the_codes_of_a_files_pages(folder, table, pages):
    tifffile.imwrite(folder / "film.tif", FRAMES)
    (folder / "frames.csv").write_text(table)
    series = open_frames(folder)
    assert series.labels.tolist() == [1, 0, 1]
    assert np.array_equal(all_of(series), FRAMES[pages])
    (folder / "frames.csv").write_text("page,code\n5,0")
    with pytest.raises(InputError, match=r"film\.tif has no page 5"):
        open_frames(folder)


def test_a_declared_curve_is_honoured_and_simulated_frames_are_known(folder):
    def write(path, frame):
        write_picture(path, to_srgb(frame), "srgb", bits=16, provenance={"simulated": True})

    series = open_frames(listed(folder, write, "png"))
    assert "declare a tone curve" in series.notes[0]
    np.testing.assert_allclose(all_of(open_frames(folder, "linear")), to_srgb(FRAMES), atol=1e-4)
    np.testing.assert_allclose(all_of(series), FRAMES, atol=1e-4)
    assert series.simulated


@pytest.mark.parametrize(
    ("store", "options", "scale"),
    [
        (lambda f: np.uint16(f * 4095 + 0.5), {}, 65535 / 4095),
        (lambda f: f * 4095, {}, 1),
        (lambda f: np.uint16(np.sqrt(f) * 65535), {"transfer": "2"}, 1),
        (lambda f: np.uint16(100.5 + f * 3000), {"black": 100, "white": 3100}, 1),
    ],
    ids=["12 bits in 16", "float counts", "gamma", "sensor counts"],
)
def test_frames_come_as_light_with_white_at_one(folder, store, options, scale):
    series = open_frames(
        listed(folder, lambda p, f: tifffile.imwrite(p, store(f)), "tif"), **options
    )
    np.testing.assert_allclose(all_of(series), FRAMES, atol=1e-3)
    assert series.scale == pytest.approx(scale)


def test_the_identity_follows_the_contents(folder):
    before = open_frames(listed(folder, tifffile.imwrite, "tif")).identity()
    assert open_frames(listed(folder, tifffile.imwrite, "tif")).identity() == before
    tifffile.imwrite(folder / "3.tif", FRAMES[0])
    assert open_frames(folder).identity() != before


def test_a_highlight_that_only_just_clips_is_not_taken_for_a_stuck_pixel(folder):
    frames = np.full((6, 40, 50, 3), 0.4)
    frames[:, 10:30, 20], frames[:, 20, 20] = 0.98, 1.2
    frames += np.random.default_rng(0).normal(0, 0.002, frames.shape)
    tifffile.imwrite(folder / "film.tif", frames.clip(0, 1).astype("f"), photometric="rgb")
    assert all_of(open_frames(folder))[:, 20, 20].min() == 1


def test_stuck_and_transparent_pixels_are_made_from_their_surroundings(folder):
    frames = np.random.default_rng(0).normal(0.4, 0.002, (6, 40, 50)).astype(np.float32)
    frames[:, 5, 7], frames[:, 30, 20], frames[2, 10:15, 30:40] = 1, 0, np.nan
    tifffile.imwrite(folder / "film.tif", frames)
    series = open_frames(folder)
    assert abs(all_of(series) - 0.4).max() < 0.01
    assert "neighbours: 2." in series.notes[-1]
