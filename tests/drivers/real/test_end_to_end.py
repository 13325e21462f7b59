"""From the command line, through the daemon and the real drivers, to the fakes."""

import json
import os

import numpy as np
import pytest

from capture_station.errors import BenchError, Busy
from capture_station.images.read import read_picture
from capture_station.processing.sources import open_result
from capture_station.storage.take import Take, is_take
from station_drivers.simulated.dslr import brightness
from station_reconstruction.common import to_linear
from tests.benches import served
from tests.depth_ranges import true_ends
from tests.fakes import eos as ptp
from tests.fakes.bench import canon_bench, light_field_bench
from tests.fakes.ptpip import BUSY, Hangup, Refusal

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("terminals")]
STILL, VIDEO = {"size": (192, 128)}, {"size": (64, 48), "sensor": "mono", "speed": 0}


@pytest.fixture
def capture(station, tmp_path):
    def run(bench, plan, **options):
        (tmp_path / "plan.toml").write_text(plan)
        words = "capture", "plan.toml", "--out", "take"
        return station(*words, cwd=tmp_path, env=bench.env, **options)

    return run


@pytest.mark.parametrize(("model", "kind"), [("Canon EOS R5", "raw"), ("Canon EOS 40D", "jpeg")])
def test_a_stack_survives_a_rough_link_and_reconstructs(capture, inline, tmp_path, model, kind):
    with canon_bench(tmp_path, model, still=STILL, lens={"breathing": 0, "distortion": 0}) as bench:
        eos, found = bench.eos, bench.eos.exposure
        release = ptp.PLAIN_RELEASE if "40D" in model else ptp.PRESS
        eos.faults[release] = [None] * 4 + [Refusal(BUSY)] * 2 + [None] * 4 + [Hangup()]
        capture(bench, f'kind = "stack"\nshots = 16\nformat = "{kind}"\nexposure_s = 0.008')
        assert (eos.exposure, eos.autofocused) == (found, False)
    take = Take(tmp_path / "take")
    assert (take.complete, take.saved, take.manifest.simulated) == (True, 16, False)
    assert "Reconnected" in take.summary()["remarks"][0]

    focus = next(f for f in range(20, 45) if f not in {shot.focus for shot in take.shots})
    inline("reconstruct", "stack", "take", "--out", "result")
    inline("export", "photo", "result", "--focus", focus, "--f-number", 2.8, "--out", "photo.png")
    picture = read_picture(tmp_path / "photo.png")
    light = to_linear(picture.as_float()) if picture.transfer == "srgb" else picture.as_float()

    def psnr(step):
        scene, optics = bench.truth.stage.scene(STILL["size"]), bench.truth.still_camera.optics
        truth = optics.image(scene, take.manifest.focus_counts[step], 2.8)
        return -10 * np.log10(np.mean((light - truth * brightness(take.shots[0].asked)) ** 2))

    assert psnr(focus) > max(33, psnr(focus - 6), psnr(focus + 6))


def test_the_scene_is_found_and_one_more_shot_is_added(capture, station, tmp_path):
    with canon_bench(tmp_path, still=STILL) as bench:
        plan = 'kind = "stack"\nshots = "auto"\nmost_shots = 5\nformat = "jpeg"\nreconstruct = true'
        capture(bench, plan)
        said = station("add-shot", "take-result", cwd=tmp_path, env=bench.env).stdout
        true_counts = true_ends(bench.truth.still_camera, STILL["size"])
    first, longer = Take(tmp_path / "take"), Take(tmp_path / "take-plus")
    counts = first.manifest.focus_counts
    assert [counts[0], counts[-1]] == pytest.approx(true_counts, abs=20)
    assert longer.complete and longer.shots[:5] == first.shots and longer.saved == 6
    assert "take-plus-result" in said
    assert len(open_result(tmp_path / "take-plus-result").settings) == 6


def test_a_disobedient_body_stops_each_run_early(inline, tmp_path):
    (tmp_path / "plan.toml").write_text('kind = "stack"\nshots = 16\nexposure_s = 0.008')

    def refusal():
        eos.photos.clear()
        with pytest.raises(BenchError) as raised:
            inline("capture", "plan.toml", "--out", "take")
        assert len(eos.photos) <= 2
        assert not is_take(tmp_path / "take")
        return str(raised.value)

    with (
        canon_bench(tmp_path, still={"size": (96, 64)}) as bench,
        served(bench.file, env=bench.env),
    ):
        eos = bench.eos
        eos.lens_moves = False
        assert "lens did not move" in refusal()
        eos.lens_moves, eos.ignored = True, {ptp.APERTURE}
        assert "EXIF says aperture f/8" in refusal()
        eos.turn(ptp.MODE_DIAL, 2)
        assert "dial is on AV" in refusal()


def test_a_film_is_labelled_across_a_wrap_and_losses(capture, inline, tmp_path):
    faults = {"first_id": 65480, "lost_frames": [55], "incomplete_frames": [60]}
    with light_field_bench(tmp_path, video=VIDEO | faults) as bench:
        capture(bench, 'kind = "lightfield"\nframes = 50')
        assert (bench.board.states, bench.arduino.armed) == ([0x52], False)
        assert (bench.arduino.length, bench.board.forbidden) == (25, [])
    take = Take(tmp_path / "take")
    assert (take.complete, take.saved, take.manifest.simulated) == (True, 48, False)
    for number, frame in take.frames.items():
        exposures_before = round(frame.timestamp_s * 25) - 1
        assert take.labels[number] == exposures_before % 25

    words = "take", "--out", "result", "--method", "demultiplex", "--frames", "37:38"
    inline("reconstruct", "lightfield", *words)
    inline("export", "views", "result", "--frame", 37, "--out", "views")
    seen = read_picture(tmp_path / "views" / "view_00_04.png").as_float().ravel()
    views = bench.truth.video_camera.relay.scene.views(0).mean(axis=-1).reshape(25, -1)
    assert np.argmax([np.corrcoef(seen, view)[0, 1] for view in views]) == 4


def test_check_shares_the_real_drivers_with_a_running_daemon(inline, tmp_path):
    with (
        light_field_bench(tmp_path, video=VIDEO) as bench,
        served(bench.file, env=bench.env) as client,
    ):
        client.request("open_devices")
        with client.hold(), pytest.raises(Busy, match="modulator: ready"):
            inline("check")
        report = json.loads(inline("check", "--json"))
    assert (report["ready"], report["simulated"]) == (True, False)
    assert 0.019 < report["longest_safe_exposure_s"] <= 0.0195


def test_check_explains_a_bench_with_nothing_attached(station, tmp_path):
    (tmp_path / "PySpin.py").write_text("raise ModuleNotFoundError('No module named PySpin')")
    (tmp_path / "station.toml").write_text(
        'still_camera.driver = "canon"\nvideo_camera.driver = "pointgrey"\n'
        'modulator = {driver = "forthdd", options = {port = "absent"}}\n'
    )
    # This variable swaps libgphoto2's USB for a virtual bus without a Canon on it.
    env = {"VCAMERADIR": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    failed = station("check", cwd=tmp_path, env=os.environ | env, fails=True)
    for cause in ("No Canon camera", "spinnaker_python wheel", "on absent", "positive_s"):
        assert cause in failed.stdout
    assert (failed.returncode, "4 problems" in failed.stderr) == (4, True)
