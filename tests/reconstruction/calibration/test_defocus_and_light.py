import cv2
import numpy as np
import pytest

from station_reconstruction.calibration.defocus import fit_focus, measure_disc
from station_reconstruction.calibration.light import (
    find_hot_pixels,
    fit_dark,
    fit_drift,
    fit_vignetting,
)
from station_reconstruction.calibration.surfaces import draw_surface
from station_reconstruction.errors import ReconstructionError
from station_targets import charts

COUNTS = np.linspace(40, 480, 12)
DISTANCES_M = np.array([0.52, 0.68, 1.0])
OFFSET_M, FOCAL_PX, BLUR_PX = 0.06, 9000, 220


def true_dioptres(count):
    along = (count - 40) / 440
    return 2.2 - 1.2 * (along + 0.25 * along * (1 - along))


def discs():
    magnification = 1 + 0.05 * (true_dioptres(COUNTS) - 1)
    dioptres = 1 / (DISTANCES_M[:, None] - OFFSET_M)
    blurs = np.hypot(BLUR_PX / 2 * (true_dioptres(COUNTS) - dioptres), 1.5)
    return np.stack([FOCAL_PX * 0.02 * dioptres * magnification, blurs * magnification], axis=-1)


@pytest.mark.parametrize("blur_px", [3, 12, 28])
def test_the_disc_gives_its_size_and_its_blur(blur_px):
    sharp, _ = charts.view("focus", 0.5, (300, 450), 1000)
    disc = np.clip(blur_px + 0.5 - np.hypot(*np.mgrid[-30:31, -30:31]), 0, 1)
    measured = measure_disc(np.roll(cv2.filter2D(sharp, -1, disc / disc.sum()), 17, axis=1))
    assert measured.radius_px == pytest.approx(40, abs=0.15)
    assert measured.blur_px == pytest.approx(blur_px, abs=0.2)


@pytest.mark.parametrize("chart", ["white", "dark", "dots"])
def test_another_chart_is_not_taken_for_the_focus_target(chart):
    with pytest.raises(ReconstructionError, match="black disc"):
        measure_disc(charts.view(chart, 0.5, (300, 450), 1000)[0])


def test_distances_from_the_sensor_mark_give_the_lens():
    fit = fit_focus(COUNTS, DISTANCES_M, discs(), 2, 0.02)
    np.testing.assert_allclose(fit.dioptres(COUNTS), true_dioptres(COUNTS), rtol=1e-4)
    assert (fit.pupil_offset_m, fit.focal_px, fit.blur_px_per_dioptre) == pytest.approx(
        (OFFSET_M, FOCAL_PX, BLUR_PX), rel=1e-3
    )


@pytest.mark.parametrize(
    "typed", [(0.52, 0.86, 1.0), (0.52, 0.72, 1.0), (1.0, 0.68, 0.52), (0.52, 0.52, 1.0)]
)
def test_mistyped_distances_are_refused(typed):
    with pytest.raises(ReconstructionError, match="distances"):
        fit_focus(COUNTS, np.array(typed), discs(), 2, 0.02)


def test_a_mistyped_distance_is_named():
    with pytest.raises(ReconstructionError, match=r"1\.1 m looks like 1\.00 m"):
        fit_focus(COUNTS, np.array([0.52, 0.68, 1.1]), discs(), 2, 0.02)


def test_the_errors_of_a_tape_measure_are_accepted():
    fit = fit_focus(COUNTS, DISTANCES_M + np.array([0.002, -0.002, 0.003]), discs(), 2, 0.02)
    np.testing.assert_allclose(fit.dioptres(COUNTS), true_dioptres(COUNTS), rtol=0.02)


def test_the_dark_frame_splits_into_offset_current_and_hot_pixels():
    rng = np.random.default_rng(0)
    glow = np.linspace(0, 0.002, 120)[:, None]
    short, *longs = (
        (0.001 + time_s * glow + rng.normal(0, 2e-4, (80, 120, 3))).astype(np.float32)
        for time_s in (0.01, 2, 2)
    )
    offset, current = fit_dark(short, longs[0], (0.01, 2))
    np.testing.assert_allclose(draw_surface(offset[1], (80, 120)), 0.001, atol=1e-4)
    np.testing.assert_allclose(draw_surface(current[1], (80, 120))[40], glow[:, 0], atol=1e-4)

    longs[0][5, 5] = 1  # a cosmic ray strikes only once
    for long in longs:
        long[30, 70, 2] += 0.2
    np.testing.assert_allclose(find_hot_pixels(longs), [[70, 30, 0.2]], atol=0.002)
    with pytest.raises(ReconstructionError, match="Cap the lens"):
        fit_dark(short, longs[1] + 0.3, (0.01, 2))


@pytest.mark.parametrize(("true", "tolerance"), [(0, 0), (-0.12, 0.02)])
def test_drift_along_focus_is_told_from_flicker(true, tolerance):
    dioptres = np.linspace(2.2, 1, 45)
    levels = 2 ** (true * dioptres) * np.random.default_rng(0).lognormal(0, 0.01, 45)
    assert fit_drift(dioptres, levels) == pytest.approx(true, abs=tolerance)


def test_the_cards_lighting_and_the_shots_level_cancel_from_vignetting():
    lighting, _ = charts.view("white", 0.5, (65, 97), 150)
    y, x = np.ogrid[-1:1:65j, -1:1:97j]
    vignetting = 1 / (1 + 0.3 * (x**2 + y**2))
    ratio, _ = fit_vignetting(1.1 * lighting * vignetting, lighting)
    np.testing.assert_allclose(draw_surface(ratio, (65, 97)), vignetting, rtol=1e-3)

    marked = lighting.copy()
    marked[20:24, 30:60] /= 2
    with pytest.raises(ReconstructionError, match="edges or marks"):
        fit_vignetting(marked, lighting)
