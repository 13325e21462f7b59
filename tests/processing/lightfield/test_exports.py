import av
import cv2
import numpy as np
import pytest
import tifffile

from capture_station.errors import InputError
from capture_station.images.write import read_provenance
from capture_station.processing import lightfield
from station_reconstruction.common import to_srgb
from tests.fakes.light_fields import plane, psnr, write_folder

SIZE = (47, 97)
VIEWS = np.concatenate([plane(-1.5, SIZE, 3)[..., :48, :], plane(1, SIZE, 3)[..., 48:, :]], -2)
NEAR, FAR = np.s_[8:-8, 8:38], np.s_[8:-8, 58:-8]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = write_folder(tmp_path_factory.mktemp("exports") / "frames", VIEWS)
    out = folder.with_name("result")
    return lightfield.reconstruct(folder, out, method="demultiplex", frames=slice(10, 18)).path


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1] / 65535


def played(path):
    with av.open(str(path)) as clip:
        return [frame.to_ndarray(format="rgb24") / 255 for frame in clip.decode(video=0)]


def test_views_are_linear_and_named_by_row_and_column(result, tmp_path, station):
    station("export", "views", result, "--frame", 12, "--out", tmp_path)
    assert len(list(tmp_path.iterdir())) == 25
    assert psnr(read(tmp_path / "view_01_04.png"), VIEWS[1, 4]) > 70
    said = read_provenance(tmp_path / "view_01_04.png")
    assert (said["transfer"], said["frame"], said["method"]) == ("linear", 12, "demultiplex")


@pytest.mark.parametrize(("focus", "sharp", "soft"), [(-1.5, NEAR, FAR), (1, FAR, NEAR)])
def test_a_photo_is_sharp_at_its_focus(result, tmp_path, focus, sharp, soft):
    lightfield.export_photo(result, tmp_path / "photo.png", focus=focus)
    photo = read(tmp_path / "photo.png")
    assert psnr(photo[sharp], VIEWS[2, 2][sharp]) > 50
    assert photo[soft][..., 0].std() < VIEWS[2, 2][soft][..., 0].std() / 2


def test_a_pinhole_gives_the_view_at_its_viewpoint(result, tmp_path):
    lightfield.export_photo(result, tmp_path / "a.png", None, 3, 1, (-2, 1), srgb=True)
    assert psnr(read(tmp_path / "a.png"), to_srgb(VIEWS[0, 3])) > 65


def test_disparity_is_measured_for_a_method_that_gives_none(result, tmp_path):
    lightfield.export_disparity(result, tmp_path / "d.tif", confidence=tmp_path / "c.tif")
    disparity, confidence = (tifffile.imread(tmp_path / name) for name in ("d.tif", "c.tif"))
    assert (disparity.dtype, disparity.shape) == (np.float32, SIZE)
    assert max(abs(disparity[NEAR] + 1.5).max(), abs(disparity[FAR] - 1).max()) < 0.1
    assert confidence[FAR].min() > confidence[8:-8, 47:49].mean()
    assert lightfield.LightFieldResult(result).disparity_range == pytest.approx((-1.5, 1), abs=0.1)


def test_a_clip_is_what_browsers_play_in_true_colours(result, tmp_path, station):
    station("export", "video", result, "--viewpoint", 0, -2, "--out", tmp_path / "a.mp4")
    with av.open(str(tmp_path / "a.mp4")) as clip:
        stream = clip.streams.video[0]
        assert (stream.codec.name, stream.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 25)
    contents, frames = (tmp_path / "a.mp4").read_bytes(), played(tmp_path / "a.mp4")
    assert contents.index(b"moov") < contents.index(b"mdat")
    assert len(frames) == 8
    assert psnr(frames[3], to_srgb(VIEWS[2, 0, :46, :96])) > 38


def test_a_focus_pull_runs_from_near_to_far(result, tmp_path):
    lightfield.export_video(result, tmp_path / "a.mp4", "focus")
    first, *_, last = (frame[..., 0] for frame in played(tmp_path / "a.mp4"))
    assert first[NEAR].std() > 2 * last[NEAR].std()
    assert last[FAR].std() > 2 * first[FAR].std()


def test_an_orbit_goes_round_the_views_of_a_held_frame(result, tmp_path):
    lightfield.export_video(result, tmp_path / "a.mp4", "orbit", frame=11)
    frames = played(tmp_path / "a.mp4")
    assert len(frames) == 100
    for frame, cell in zip(frames[::25], [(2, 4), (4, 2), (2, 0), (0, 2)], strict=True):
        assert psnr(frame, to_srgb(VIEWS[cell][:46, :96])) > 35


@pytest.mark.parametrize(
    ("export", "name", "options", "message"),
    [
        (lightfield.export_views, "views", {"frame": 3}, "no frame 3. It holds 8, from 10 to 17"),
        (lightfield.export_photo, "a.png", {"f_number": 2.8}, "--aperture"),
        (lightfield.export_photo, "a.png", {"focus": float("nan")}, "beyond the picture"),
        (lightfield.export_disparity, "a.png", {}, r"End the name in \.tif"),
        (lightfield.export_video, "a.avi", {}, r"End the name in \.mp4"),
        (lightfield.export_video, "a.mp4", {"focus": 1e9}, "beyond the picture"),
    ],
)
def test_bad_requests_leave_nothing(result, tmp_path, export, name, options, message):
    with pytest.raises(InputError, match=message):
        export(result, tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("export", "name"),
    [
        (lightfield.export_photo, "a.png"),
        (lightfield.export_disparity, "a.tif"),
        (lightfield.export_video, "a.mp4"),
    ],
)
def test_a_users_file_is_not_replaced(result, tmp_path, export, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        export(result, tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"
