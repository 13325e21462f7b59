import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from capture_station.errors import DamageError, InputError, StationError
from capture_station.processing.calibration.apply import correct_light, film_codes, view_vignetting
from capture_station.processing.calibration.report import advice, summary
from capture_station.storage.calibration import load

MADE = {"made": "2026-01-05T10:00:00+00:00", "simulated": False}
STILL = {"k1": 0, "k2": 0, "shift_x_px": 0, "shift_y_px": 0, "residual_px": 0.02, "dots": 300}
LAYOUT = {
    "centre_px": [640, 512],
    "cell_px": 147,
    "mirror_x": False,
    "mirror_y": False,
    "white_is_open": True,
}
FORMAT_1 = {
    "format": 1,
    "lens": {
        **MADE,
        "name": "EF50mm",
        "size": [6, 4],
        "focal_px": 9000,
        "pupil_offset_m": 0.05,
        "blur_px_per_dioptre": 200,
        "stops_per_dioptre": -0.1,
        "focus": [{"count": c, "dioptres": d} for c, d in ((0, 3), (100, 2), (400, 1))],
        "blurs": [],
        "warps": [{"count": c, "magnification": m, **STILL} for c, m in ((0, 1.05), (400, 1))],
        "misses": [],
        "vignetting": [
            {"f_number": f, "ratio": [[r]], "residual": 0} for f, r in ((2, 0.5), (8, 1))
        ],
        "dark": {"iso": 100, "offset": [[[0.01]]], "current_per_s": [[[0.02]]], "hot_pixels": []},
    },
    "rig": {
        **MADE,
        "camera": "Flea3",
        "region": [100, 50, 800, 600],
        "layout": LAYOUT,
        "pupil": {"centre_px": [640, 512], "diameter_px": 900, "columns": [1], "rows": [1]},
        "inverted": False,
        "mirrored": False,
        "quarter_turns": 1,
        "leakage": 0.1,
        "transmission": [[0.8, 1.2]],
        "vignetting": [[[[1]], [[1]]]],
        "parallax_px": [[[0, -1], [0, 1]]],
    },
}


def written(folder, contents):
    (folder / "calibration.json").write_text(json.dumps(contents))
    return folder / "calibration.json"


@pytest.fixture
def calibration(tmp_path):
    return load(written(tmp_path, FORMAT_1))


def test_a_newer_format_and_a_damaged_file_are_refused(tmp_path):
    with pytest.raises(InputError, match="Upgrade"):
        load(written(tmp_path, {"format": 3}))
    backwards = {**FORMAT_1["lens"], "focus": FORMAT_1["lens"]["focus"][::-1]}
    with pytest.raises(DamageError, match=r"calibration\.json"):
        load(written(tmp_path, {**FORMAT_1, "lens": backwards}))


def test_other_ends_are_interpolated_evenly_in_dioptres(calibration):
    scale = calibration.lens.scale(50, 250, 5)
    assert [scale.count(step) for step in range(5)] == [50, 75, 100, 175, 250]
    assert scale.blur_per_step == pytest.approx(50)
    with pytest.raises(InputError, match="0 to 400"):
        calibration.lens.scale(50, 401, 5)


def test_another_lens_or_size_is_refused(calibration):
    calibration.lens.check("EF50mm", (6, 4))
    with pytest.raises(InputError, match="'EF50mm', not 'EF85mm'"):
        calibration.lens.check("EF85mm")
    with pytest.raises(InputError, match="6x4, not 4x6"):
        correct_light(np.zeros((6, 4, 1), np.float32), calibration.lens, 2, 1, 100)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"camera": "Blackfly"}, "camera"),
        ({"grid": (5, 5)}, "grid"),
        ({"region": (99, 50, 400, 300)}, "region"),
        ({"layout": {**LAYOUT, "white_is_open": False}}, "white_is_open"),
    ],
)
def test_another_rig_is_refused(calibration, change, named):
    calibration.rig.check("Flea3", (1, 2), (200, 100, 700, 550), {**LAYOUT, "light": "gated"})
    with pytest.raises(InputError, match=named):
        calibration.rig.check(**change)


def test_light_is_corrected_between_apertures_and_clipped_pixels_stay_clipped(calibration):
    light = np.full((4, 6, 1), 0.34, np.float32)
    light[0, 0] = 1
    corrected = correct_light(light, calibration.lens, 3.2, 0.5, 200)
    assert corrected[0, 0] == 1
    np.testing.assert_allclose(corrected[1:], (0.34 - 0.04) / 0.75, rtol=1e-5)


def test_measured_codes_leak_and_are_turned_into_views(calibration):
    codes = film_codes(calibration.rig, np.array([[[1, 0]], [[0, 1]]]))
    np.testing.assert_allclose(codes * 1.1, [[[0.12], [0.8]], [[1.2], [0.08]]], rtol=1e-5)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@settings(max_examples=600, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(list(places(FORMAT_1))[1:]),
    st.sampled_from(["gone", None, "x", 0, -1, 1e300, [], [[]], {}, [1, 2, 3], [[1], [1, 2]]]),
)
def test_a_changed_file_works_or_is_refused_with_a_message(tmp_path, place, value):
    changed = parent = json.loads(json.dumps(FORMAT_1))
    for key in place[:-1]:
        parent = parent[key]
    if value == "gone":
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    with suppress(StationError):
        known = load(written(tmp_path, changed))
        assert summary(known) + advice(known)
        if lens := known.lens:
            assert np.isfinite(correct_light(np.full((4, 6, 1), 0.3, "f4"), lens, 4, 1, 100)).all()
            assert lens.scale(50, 300, 9).count(8) == 300
        if rig := known.rig:
            assert np.isfinite(film_codes(rig, np.ones((2, *rig.grid)))).all()
            assert np.isfinite(view_vignetting(rig, (100, 50, 8, 6))).all()
