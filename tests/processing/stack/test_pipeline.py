import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from capture_station.errors import DamageError, InputError
from capture_station.images.read import read_picture
from capture_station.images.write import encode_png
from capture_station.processing.export import export
from capture_station.processing.stack import StackResult, reconstruct
from capture_station.storage import calibration as stored
from station_reconstruction.common import to_linear, to_srgb
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.methods import METHODS
from tests.fakes.stacks import (
    FOCUS_ONLY,
    SIZE,
    STEPS,
    light,
    photo,
    psnr_db,
    scene,
    write_folder,
    write_take,
)
from tests.images.test_raw import dng


def magnified(picture, factor, shift_px=0.0):
    warp = cv2.getRotationMatrix2D(((SIZE[0] - 1) / 2, (SIZE[1] - 1) / 2), 0, factor)
    warp[:, 2] += shift_px
    return cv2.warpAffine(
        picture, warp, SIZE, flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", list(METHODS))
def test_every_method_beats_the_shots_it_was_given(method, tmp_path):
    folder = write_folder(tmp_path / "shots")
    reconstruct(folder, tmp_path / "made", method=method)
    shutil.rmtree(folder)
    result = StackResult((tmp_path / "made").rename(tmp_path / "moved"))

    given, truth = [photo(*setting) for setting in FOCUS_ONLY], to_srgb(scene().sharp())
    for focus in (4, 8):
        closest = max(psnr_db(shot, photo(focus)) for shot in given)
        assert psnr_db(result.photo(focus), photo(focus)) > closest + 1
    assert psnr_db(result.sharp(), truth) > max(psnr_db(shot, truth) for shot in given) + 1
    assert np.median(abs(result.depth() - scene().depth() * (STEPS - 1))) < 1.5
    assert result.quality.psnr_db > 20
    assert read_picture(result.preview).native.shape[1] == 1280


def test_breathing_and_a_shifted_tripod_are_undone_despite_dust(tmp_path):
    dust = np.ones((*SIZE[::-1], 1), np.float32)
    dust[np.ix_([20, 21, 70, 71, 100, 101], [30, 31, 90, 91, 160, 161])] = 0.3
    pictures = [
        magnified(photo(focus), 1 + (6 - focus) / 300, (focus - 6) / 4) * dust
        for focus, _ in FOCUS_ONLY
    ]
    result = reconstruct(
        write_folder(tmp_path / "s", pictures=pictures), tmp_path / "r", method="spline"
    )
    for index in (0, 4):
        truth = photo(*FOCUS_ONLY[index])
        assert psnr_db(result.shot(index), truth) > psnr_db(pictures[index], truth) + 6


def test_an_aligned_stack_stays_as_it_is(tmp_path):
    folder = write_folder(tmp_path / "shots")
    result = reconstruct(folder, tmp_path / "result", method="spline")
    for index in range(len(FOCUS_ONLY)):
        assert (result.shot(index, bits=8) == read_picture(folder / f"{index}.png").native).all()


def test_a_shot_one_stop_too_dark_is_levelled(tmp_path):
    pictures = [to_srgb(light(focus) * (0.5 if focus == 3 else 1)) for focus, _ in FOCUS_ONLY]
    folder = write_folder(tmp_path / "shots", pictures=pictures)
    result = reconstruct(folder, tmp_path / "result", method="spline")
    assert psnr_db(result.photo(3), photo(3)) > 42
    assert "1.png was 1.0 stops too dark" in " ".join(result.notes)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits_survive(suffix, tmp_path):
    faint = [0.5 + photo(*setting)[..., :1] / 256 for setting in FOCUS_ONLY]
    folder = write_folder(tmp_path / "shots", pictures=faint, bits=16, suffix=suffix)
    result = reconstruct(folder, tmp_path / "result", method="spline", align=False)
    export("sharp", result, tmp_path / f"sharp{suffix}")
    sharp = read_picture(tmp_path / f"sharp{suffix}").native
    assert sharp.dtype == np.uint16
    assert len(np.unique(sharp)) > 100
    np.testing.assert_allclose(result.photo(3), faint[1], atol=1 / 65535)


def test_brackets_merge_into_a_float_tiff_brighter_than_white(tmp_path):
    settings, times = [s for s in FOCUS_ONLY for _ in "ab"][1:], [0.04, 0.01] * 4 + [0.04]
    pictures = [to_srgb(light(*s) * t * 100) for s, t in zip(settings, times, strict=True)]
    folder = write_folder(tmp_path / "shots", settings, pictures, exposure_s=times)
    result = reconstruct(folder, tmp_path / "result", method="spline", align=False)
    export("sharp", result, tmp_path / "sharp.tif")
    sharp = read_picture(tmp_path / "sharp.tif")
    assert sharp.transfer == "linear"
    assert sharp.native.max() > 2
    assert np.mean(abs(result.photo(6, linear=True) - 4 * light(6))) < 0.02


def test_raw_shots_get_one_white_balance_and_the_cameras_matrix(tmp_path):
    colour = np.float32([0.2, 0.3, 0.1])
    files = [
        (".dng", dng(light(*s)[..., :1] * colour, neutral=(50 + 5 * abs(s.focus - 6), 100, 80)))
        for s in FOCUS_ONLY
    ]
    result = reconstruct(write_take(tmp_path / "t", files=files), tmp_path / "r", method="spline")
    balanced = light(0)[..., 0].mean() * colour / [0.5, 1, 0.8]
    expected = np.array(result.details.colour.matrix) @ balanced
    assert abs(expected - balanced).max() > 0.01
    np.testing.assert_allclose(result.photo(0, linear=True).mean((0, 1)), expected, atol=0.002)
    np.testing.assert_allclose(to_linear(result.photo(0)), result.photo(0, linear=True), atol=1e-5)


def test_a_folder_with_no_table_of_portrait_jpegs_comes_out_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    for name, focus in (("2", 0), ("9", 6), ("10", 12)):
        picture = Image.fromarray(np.uint8(photo(focus).clip(0, 1) * 255 + 0.5))
        picture.save(tmp_path / f"{name}.jpg", quality=100, subsampling=0, exif=exif)
    result = reconstruct(tmp_path, tmp_path / "result", method="spline", align=False)
    assert result.size == SIZE[::-1]
    assert psnr_db(result.photo(2), np.rot90(photo(12), -1)) > 40
    assert "evenly spaced" in result.notes[0]
    with pytest.raises(InputError, match=r"f-number .* is unknown"):
        result.photo(1, 8)


def test_a_partial_take_is_reconstructed_and_says_so(tmp_path):
    take = write_take(tmp_path / "take", FOCUS_ONLY[:3], planned=5)
    result = reconstruct(take, tmp_path / "result", method="spline")
    assert (result.focus_steps, result.simulated) == (STEPS, True)
    assert "partial" in result.notes[0]


def calibration(path, size=SIZE):
    """2 dioptres at count 0 and 1 at 120; a picture 3% larger at 0; light falls off to the left."""
    warp = {"k1": 0, "k2": 0, "shift_x_px": 0, "shift_y_px": 0, "residual_px": 0, "dots": 99}
    lens = stored.Lens(
        name="lens",
        size=size,
        made="2026",
        simulated=True,
        focal_px=400,
        pupil_offset_m=0,
        blur_px_per_dioptre=14,
        focus=[{"count": 0, "dioptres": 2}, {"count": 120, "dioptres": 1}],
        stops_per_dioptre=0,
        misses=[],
        blurs=[],
        warps=[{"count": c, "magnification": m, **warp} for c, m in ((0, 1.03), (120, 1))],
        vignetting=[{"f_number": 2, "ratio": [[1, 0.2], [0, 0]], "residual": 0}],
        dark={"iso": 100, "offset": [[[0]]] * 3, "current_per_s": [[[0]]] * 3, "hot_pixels": []},
    )
    stored.save(stored.Calibration(lens=lens), path)
    return path


def test_a_calibration_is_applied_and_gives_metres_and_a_cloud(tmp_path):
    falloff = np.linspace(0.8, 1.2, SIZE[0], dtype=np.float32)[:, None]
    seen = [magnified(light(f) / 2, 1.03 - f / 400) * falloff for f, _ in FOCUS_ONLY]
    files = [(".png", encode_png(picture, "linear", 16)) for picture in seen]
    take = write_take(tmp_path / "take", files=files, calibration=calibration(tmp_path / "c.json"))
    result = reconstruct(take, tmp_path / "result", method="spline", align=False)
    assert psnr_db(result.photo(0, linear=True), light(0) / 2) > 46
    np.testing.assert_allclose(result.metres(np.array([0, 6, 12])), [0.5, 2 / 3, 1])

    cloud = export("cloud", result, tmp_path / "cloud.ply", least_confidence=0)
    assert cloud.contents == f"{SIZE[0] * SIZE[1]:,} points"
    header, body = (tmp_path / "cloud.ply").read_bytes().split(b"end_header\n")
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    assert b'"simulated": true' in header
    z = result.metres(result.depth())[0, 0]
    np.testing.assert_allclose(points["xyz"][0], [-95.5 * z / 400, -63.5 * z / 400, z], 1e-5)
    assert (points["rgb"] == result.sharp(bits=8).reshape(-1, 3)).all()


def test_a_calibration_for_another_size_is_refused(tmp_path):
    take = write_take(tmp_path / "take", calibration=calibration(tmp_path / "c.json", (96, 64)))
    with pytest.raises(InputError, match="for photos of 96x64"):
        reconstruct(take, tmp_path / "result")


def edit_table(old, new):
    def edit(folder):
        table = folder / "shots.csv"
        table.write_text(table.read_text().replace(old, new))

    return edit


def truncated_jpeg(folder):
    jpeg = cv2.imencode(".jpg", np.uint8(photo(6) * 200))[1].tobytes()
    (folder / "2.png").write_bytes(jpeg[: len(jpeg) // 2])


FAULTS = {
    r"no file '2\.png'": lambda folder: (folder / "2.png").unlink(),
    r"2\.png is empty": lambda folder: (folder / "2.png").write_bytes(b""),
    r"2\.png is cut short": truncated_jpeg,
    r"2\.png is 50x40": lambda folder: Image.new("RGB", (50, 40)).save(folder / "2.png"),
    r"2\.png .* beyond the limit": lambda f: Image.new("L", (40_000, 16)).save(f / "2.png"),
    r"2\.png repeats the setting of 1\.png": edit_table("2.png,6", "2.png,3"),
    r"focus 60 is beyond": edit_table("2.png,6", "2.png,60"),
    r"'-6'": edit_table("2.png,6", "2.png,-6"),
    r"1 photo, which is too few": lambda f: (f / "shots.csv").write_text("file,focus\n0.png,0"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_folder_is_refused_by_name_before_any_work(message, tmp_path):
    FAULTS[message](write_folder(tmp_path / "shots"))
    stages = []
    with pytest.raises(InputError, match=message):
        reconstruct(
            tmp_path / "shots",
            tmp_path / "r",
            focus_steps=STEPS,
            progress=lambda *s: stages.append(s),
        )
    assert not stages
    assert not (tmp_path / "r").exists()


def test_cut_down_raw_files_are_refused_by_name(shared_data, tmp_path):
    cut = [p for p in (shared_data / "canon_raw_headers").iterdir() if "cr" in p.suffix.lower()]
    assert cut
    for path in cut:
        folder = tmp_path / path.name
        folder.mkdir()
        for name in "ab":
            shutil.copy(path, folder / f"{name}{path.suffix}")
        with pytest.raises(InputError, match=f"a{path.suffix} is .*cut short"):
            reconstruct(folder, tmp_path / "result")


def test_damage_found_midway_leaves_nothing_in_the_way(tmp_path):
    take = write_take(tmp_path / "take")
    last = sorted(take.glob("shot_*"))[-1]
    last.write_bytes(encode_png(photo(0), "srgb"))
    with pytest.raises(DamageError, match=last.name):
        reconstruct(take, tmp_path / "result", method="spline")
    assert not (tmp_path / "result").exists()


def test_wrong_requests_are_refused(result, tmp_path):
    take = result.source
    with pytest.raises(InputError, match="is not empty"):
        reconstruct(take, result.path)
    with pytest.raises(InputError, match="is a result"):
        reconstruct(result.path, tmp_path)
    with pytest.raises(InputError, match="has 13 focus steps"):
        reconstruct(take, tmp_path, focus_steps=20)
    with pytest.raises(ReconstructionError, match="no stack method called 'cubic'"):
        reconstruct(take, tmp_path, method="cubic")
    assert StackResult(result.path).settings[0] == Setting(0, 2)


def test_a_bracket_at_one_focus_is_merged_whatever_the_method(tmp_path):
    gains = [0.25, 1, 4]
    photos = [np.uint16(65535 * (3 * light(6) * gain).clip(0, 1)) for gain in gains]
    given = {"settings": [0, 0, 0], "gains": gains, "transfer": "linear", "align": False}
    result = reconstruct(photos, tmp_path / "r", method="spline", **given)
    assert result.method == "merge" and "differ only in exposure" in result.notes[-1]
    assert np.mean(abs(result.sharp(linear=True) - 3 * light(6))) < 0.01 < 3 * light(6).max() - 1
    assert reconstruct(photos, tmp_path / "r", **given).provenance == result.provenance


@pytest.mark.parametrize("level", [0, 1])
def test_blank_or_identical_shots_are_not_praised(level):
    result = reconstruct([level * photo(6)] * 5, method="spline", keep_all=True, align=False)
    assert result.summary()["left_out_psnr_db"] is None
    assert "dB" not in " ".join(result.report()) and "trustworthy in 0%" in result.report()[-1]
