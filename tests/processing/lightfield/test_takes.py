import numpy as np
import pytest

from capture_station.config.panel import Panel
from capture_station.errors import InputError
from capture_station.processing.calibration.apply import view_vignetting
from capture_station.processing.lightfield import reconstruct
from capture_station.storage import calibration
from tests.fakes.light_fields import CODES, add_segment, plane, psnr, start_take

NEAR, FAR = plane(-1), plane(1, seed=1)


@pytest.fixture
def take(tmp_path):
    return start_take(tmp_path / "take")


def demultiplex(take, **options):
    return reconstruct(take, take.with_name("result"), method="demultiplex", **options)


def test_reconstruction_carries_on_across_lost_and_unproven_frames(take):
    result = demultiplex(add_segment(take, NEAR, 50, lost={0, 20, 21}, unproven={30}))
    assert result.numbers == list(range(50))
    assert min(psnr(result.views(number), NEAR) for number in (0, 20, 30, 49)) > 55
    assert [n for n in result.numbers if not result.was_filmed(n)] == [0, 20, 21, 30]
    assert "not used: 4" in " ".join(result.notes)
    assert result.manifest.simulated


def test_frames_deep_in_a_gap_are_left_out(take):
    add_segment(take, NEAR, 80, lost=range(25, 55))
    with pytest.raises(InputError, match="all lost or unproven"):
        demultiplex(take, frames=slice(38, 42))
    assert demultiplex(take, frames=slice(35, 45)).numbers == [35, 36, 43, 44]


def test_a_partial_take_is_used_and_no_window_reaches_into_its_next_segment(take):
    add_segment(take, NEAR, 27, last=False)
    result = demultiplex(take)
    assert result.numbers == list(range(27))
    assert "partial" in " ".join(result.notes)
    result = demultiplex(add_segment(take, FAR, 26))
    assert result.numbers == list(range(53))
    assert min(psnr(result.views(26), NEAR), psnr(result.views(27), FAR)) > 55


def test_a_take_without_proof_is_refused(take):
    with pytest.raises(InputError, match="no frame whose code is proven"):
        demultiplex(add_segment(take, NEAR, 3, unproven={0, 1, 2}))


def test_measured_codes_and_vignetting_are_used(tmp_path):
    random = np.random.default_rng(0)
    surfaces = random.uniform(-0.05, 0.05, (5, 5, 2, 2))
    surfaces[..., 0, 0] += 1
    rig = calibration.Rig(
        camera="",
        region=(0, 0, 48, 32),
        layout=Panel().model_dump(mode="json", include=set(calibration.LAYOUT)),
        made="",
        simulated=True,
        pupil=calibration.Pupil(centre_px=(640, 512), diameter_px=735, columns=[], rows=[]),
        inverted=False,
        mirrored=True,
        quarter_turns=1,
        leakage=0.05,
        transmission=random.uniform(0.8, 1.2, (5, 5)).tolist(),
        vignetting=surfaces.tolist(),
        parallax_px=np.zeros((5, 5, 2)).tolist(),
    )
    calibration.save(calibration.Calibration(rig=rig), tmp_path / "rig.json")
    take = start_take(tmp_path / "take", calibration=tmp_path / "rig.json")
    add_segment(take, NEAR * view_vignetting(rig, rig.region), 25, passed=rig.measured(CODES))
    assert psnr(demultiplex(take, frames=slice(12, 13)).views(), NEAR) > 55


@pytest.mark.slow
def test_a_12_bit_bayer_take_with_an_odd_origin_gives_true_colours(tmp_path, station):
    (tmp_path / "station.toml").write_text(
        'video_camera.driver = "simulated"\n'
        'modulator.driver = "simulated"\n'
        "[simulation]\n"
        'scene = "flat"\n'
        "flat_colour = [0.7, 0.3, 0.1]\n"
        "paced = false\n"
        'video = {size = [64, 48], sensor = "bayer", bits = 12}\n'
    )
    (tmp_path / "plan.toml").write_text('kind = "lightfield"\nframes = 25\nregion = [5, 3, 40, 32]')
    station("capture", "plan.toml", "--out", "take", cwd=tmp_path)
    result = reconstruct(tmp_path / "take", tmp_path / "result", frames=slice(12, 13))
    colour = result.photo().mean((0, 1))
    assert colour / colour[0] == pytest.approx(np.array([0.7, 0.3, 0.1]) / 0.7, abs=0.005)
