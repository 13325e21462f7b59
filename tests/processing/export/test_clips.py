import av
import numpy as np
import pytest

from capture_station.errors import InputError
from capture_station.processing.export import export
from capture_station.processing.sheet import coloured_depth
from capture_station.storage.records import TakeManifest
from capture_station.storage.writer import create_take
from station_reconstruction.common import to_srgb
from station_reconstruction.lightfield.following import follow
from tests.fakes.light_fields import add_segment, plane, psnr
from tests.fakes.results import FAR, NEAR, VIEWS, played, sharpness


def test_a_clip_is_what_browsers_play_in_true_colours(field, tmp_path, station):
    station("export", "video", field.path, "--viewpoint", 0, -2, "--out", tmp_path / "a.mp4")
    with av.open(str(tmp_path / "a.mp4")) as clip:
        stream = clip.streams.video[0]
        assert (stream.codec.name, stream.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 25)
    contents, frames = (tmp_path / "a.mp4").read_bytes(), played(tmp_path / "a.mp4")
    assert contents.index(b"moov") < contents.index(b"mdat")
    assert len(frames) == 8
    assert psnr(frames[3], to_srgb(VIEWS[2, 0, :46, :96])) > 38


def test_a_stride_keeps_the_pace(field, tmp_path):
    path = export("video", field, tmp_path / "a.mp4", frames=slice(None, None, 2)).path
    with av.open(str(path)) as clip:
        assert (clip.streams.video[0].frames, clip.streams.video[0].average_rate) == (4, 12.5)


@pytest.mark.parametrize("from_take", [False, True])
def test_a_focus_pull_runs_from_near_to_far(field, tmp_path, from_take):
    take = {"method": "demultiplex", "frames": slice(10, 18)} if from_take else {}
    for _ in range(2):
        export("video", field.source if take else field, tmp_path / "a.mp4", move="focus", **take)
    first, *between, last = (frame[..., 0] for frame in played(tmp_path / "a.mp4"))
    assert first[NEAR].std() > 2 * last[NEAR].std()
    assert last[FAR].std() > 2 * first[FAR].std()
    assert len(between) == 6 and len(list(tmp_path.iterdir())) == 1


def test_an_orbit_goes_round_the_views_of_a_held_frame(field, tmp_path):
    frames = played(export("video", field, tmp_path / "a.mp4", move="orbit", frame=11).path)
    assert len(frames) == 100
    for frame, cell in zip(frames[::25], [(2, 4), (4, 2), (2, 0), (0, 2)], strict=True):
        assert psnr(frame, to_srgb(VIEWS[cell][:46, :96])) > 35


def test_opening_the_aperture_blurs_what_is_out_of_focus(field, tmp_path):
    first, *_, last = played(
        export("video", field, tmp_path / "a.mp4", move="aperture", focus=1).path
    )
    assert sharpness(first, NEAR) > 3 * sharpness(last, NEAR)
    assert sharpness(last, FAR) > 0.8 * sharpness(first, FAR)


def test_a_depth_video_is_red_near_and_blue_far(field, tmp_path):
    frames = played(
        export("video", field, tmp_path / "a.mp4", move="depth", frames=slice(10, 12)).path
    )
    near, far = coloured_depth(np.array([[-1.5, 1]]), -1.6, 1.1)[0] / 255
    assert abs(np.median(frames[1][NEAR], (0, 1)) - near).max() < 0.15
    assert abs(np.median(frames[1][FAR], (0, 1)) - far).max() < 0.15


@pytest.mark.parametrize(("place", "sharp", "soft"), [((20, 20), NEAR, FAR), ((75, 20), FAR, NEAR)])
def test_the_focus_stays_on_what_was_chosen(field, tmp_path, place, sharp, soft):
    last = played(
        export("video", field, tmp_path / "a.mp4", follow=place, frames=slice(10, 13)).path
    )[-1]
    assert sharpness(last, sharp) > 3 * sharpness(last, soft)


def test_a_thing_is_followed_as_it_nears_and_passes_behind_another():
    def texture(seed):
        return np.uint8(
            255 * (2 * plane(0, (64, 200), grid=(1, 1), seed=seed)[0, 0, ..., 0] - 0.2).clip(0, 1)
        )

    def frames():
        for number, depth in enumerate(depths):
            picture, disparity, left = texture(1), np.ones((64, 200), np.float32), 10 + 3 * number
            picture[20:44, left : left + 24] = texture(2)[:24, :24]
            disparity[20:44, left : left + 24] = depth
            picture[:, 80:110], disparity[:, 80:110] = texture(3)[:, :30], -3
            yield picture, disparity

    depths = np.linspace(0, -0.8, 50)
    focuses, places = follow(frames(), 22, 32)
    assert abs(focuses - depths).max() < 0.2 and abs(focuses - depths)[-8:].max() < 0.05
    assert places[-1] == pytest.approx((22 + 3 * 49, 32), abs=8)


@pytest.mark.parametrize(
    ("options", "first", "last"),
    [
        ({"focus": 0, "focus_to": 12}, (0, 2), (12, 2)),
        ({"move": "aperture", "focus": 4, "f_number_to": 8}, (4, 2), (4, 8)),
    ],
)
def test_a_stack_is_pulled_from_one_setting_to_another(focal, tmp_path, options, first, last):
    frames = played(export("video", focal, tmp_path / "a.mp4", shrink=2, **options).path)
    ends = [focal.photo(*setting, shrink=2).mean(2) for setting in (first, last)]
    assert len(frames) == 100
    for frame, own, other in zip((frames[0], frames[-1]), ends, ends[::-1], strict=True):
        assert psnr(frame.mean(2), own) > psnr(frame.mean(2), other) + 3


def test_a_take_of_plain_video_plays_as_it_was_filmed(tmp_path):
    about = {"plan": {}, "bench": {}, "bench_file": "", "devices": {}, "simulated": True}
    create_take(tmp_path / "take", TakeManifest(kind="video", planned=9, **about), None)
    add_segment(tmp_path / "take", plane(0), 9, passed=np.ones((1, 5, 5)), lost=[4])
    done = export("video", tmp_path / "take", tmp_path / "a.mp4")
    assert len(frames := played(done.path)) == 8 and "lost" in done.notes[0]
    assert psnr(frames[0], to_srgb(plane(0)[0, 0])) > 38
    with pytest.raises(InputError, match="--move is for a light field"):
        export("video", tmp_path / "take", tmp_path / "a.mp4", move="orbit")
