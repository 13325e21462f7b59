"""A calibration in words, and what the operator should change."""

from collections.abc import Sequence

import numpy as np

from capture_station.storage.calibration import Calibration, Lens, Pupil, Rig, Vignetting
from station_reconstruction.calibration.surfaces import draw_surface

GOOD_RESIDUAL_PX = 0.3
GOOD_VIGNETTING_RESIDUAL = 0.005
_OFF_CENTRE_CELLS = 0.1


def summary(calibration: Calibration) -> list[str]:
    lens, rig = calibration.lens, calibration.rig
    return [*(lens_summary(lens) if lens else ()), *(rig_summary(rig) if rig else ())]


def lens_summary(lens: Lens) -> list[str]:
    near, far = lens.focus[0], lens.focus[-1]
    return [
        f"Lens {lens.name!r}, {lens.size[0]}x{lens.size[1]} px, {_when(lens)}",
        f"Counts {near.count:g} to {far.count:g} focus from {_metres(near.dioptres)} to "
        f"{_metres(far.dioptres)}, measured from the pupil ({1000 * lens.pupil_offset_m:.0f} mm in "
        "front of the mark).",
        f"Focal length {lens.focal_px:.0f} px; blur radius {lens.blur_px_per_dioptre:.1f} px per "
        "dioptre at f/1.",
        f"Near focus changes size by {lens.warps[0].magnification - 1:+.2%} and brightness by "
        f"{lens.stops_per_dioptre * (near.dioptres - far.dioptres):+.2f} stops.",
        f"The warps miss the dots by {_worst_miss(lens):.3f} px RMS at worst.",
        vignetting_line(lens.vignetting),
    ]


def rig_summary(rig: Rig) -> list[str]:
    return [
        f"Light-field rig {rig.camera!r}, {rig.region[2]}x{rig.region[3]} px, {_when(rig)}",
        pupil_line(rig.pupil),
        cells_line(np.array(rig.transmission), rig.leakage),
        orientation_line(rig),
        _focus_line(rig),
    ]


def vignetting_line(vignetting: Sequence[Vignetting]) -> str:
    widest = vignetting[0]
    return f"At f/{widest.f_number:g} the darkest corner gets {_darkest(widest):.0%} of its light."


def pupil_line(pupil: Pupil) -> str:
    x, y = pupil.centre_px
    return f"The pupil lies at ({x:.0f}, {y:.0f}) on the panel, {pupil.diameter_px:.0f} px across."


def cells_line(transmission: np.ndarray, leakage: float) -> str:
    return (
        f"Cells pass {transmission.min():.0%} to {transmission.max():.0%} of their mean, and "
        f"closed ones leak {leakage:.1%}."
    )


def orientation_line(rig: Rig) -> str:
    return (
        f"Codes are {'' if rig.mirrored else 'not '}mirrored, turned by {90 * rig.quarter_turns} "
        f"degrees, and {'' if rig.inverted else 'not '}inverted."
    )


def _focus_line(rig: Rig) -> str:
    if not rig.metric:
        return "It has no scale for depth in metres."
    return (
        f"It is focused at {_metres(rig.metric.focus_dioptres)}, and a disparity of 1 px per view "
        f"is {rig.metric.dioptres_per_px:.3f} dioptres."
    )


def _metres(dioptres: float) -> str:
    return f"{1 / dioptres:.3f} m" if dioptres > 0 else "infinity"


def differences(present: Calibration, fitted: Calibration) -> list[str]:
    """Each figure that `fitted` would change, as it is and as it would be."""
    old, new = _figures(present), _figures(fitted)
    shared = [name for name in new if name in old]
    changed = [f"{n}: was {old[n]}, becomes {new[n]}." for n in shared if old[n] != new[n]]
    return changed or ["Its figures are the same as the present calibration's."] * bool(shared)


def _figures(calibration: Calibration) -> dict[str, str]:
    figures: dict[str, str] = {}
    if lens := calibration.lens:
        ends = (
            f"{_metres(p.dioptres)} at count {p.count:g}" for p in (lens.focus[0], lens.focus[-1])
        )
        figures |= {
            "Lens": f"{lens.name!r} at {lens.size[0]}x{lens.size[1]} px",
            "Focus range": " to ".join(ends),
            "Focal length": f"{lens.focal_px:.0f} px",
            "Blur radius": f"{lens.blur_px_per_dioptre:.1f} px per dioptre",
            "Breathing": f"{lens.warps[0].magnification - 1:+.1%}",
            "Light in the darkest corner": f"{_darkest(lens.vignetting[0]):.0%}",
        }
    if rig := calibration.rig:
        figures |= {
            "Video camera": f"{rig.camera!r} at {rig.region[2]}x{rig.region[3]} px",
            "Pupil's centre": "({:.0f}, {:.0f})".format(*rig.pupil.centre_px),
            "Cells": f"{np.min(rig.transmission):.0%} to {np.max(rig.transmission):.0%}",
            "Leakage": f"{rig.leakage:.1%}",
            "Turn": f"{90 * rig.quarter_turns} degrees" + ", mirrored" * rig.mirrored,
            "Polarity": "inverted" if rig.inverted else "plain",
            "Rig's focus": _metres(rig.metric.focus_dioptres) if rig.metric else "unknown",
        }
    return figures


def _darkest(vignetting: Vignetting) -> float:
    return float(draw_surface(np.array(vignetting.ratio), (64, 64)).min())


def advice(calibration: Calibration) -> list[str]:
    """What would make the bench or its calibration better. The calibration holds without it."""
    lens, rig = calibration.lens, calibration.rig
    return [*(_lens_advice(lens) if lens else ()), *(_rig_advice(rig) if rig else ())]


def _lens_advice(lens: Lens) -> list[str]:
    lines = []
    if _worst_miss(lens) > GOOD_RESIDUAL_PX:
        lines.append("The warps fit the dots poorly. Fix the chart more firmly and shoot it again.")
    if max(aperture.residual for aperture in lens.vignetting) > GOOD_VIGNETTING_RESIDUAL:
        lines.append("The white card is not smooth. Clean it or the sensor, and shoot it again.")
    return lines


def _rig_advice(rig: Rig) -> list[str]:
    changes = []
    off_centre_px = np.linalg.norm(np.subtract(rig.pupil.centre_px, rig.layout["centre_px"]))
    if off_centre_px > _OFF_CENTRE_CELLS * rig.layout["cell_px"]:
        changes.append(f"centre_px = {[round(place) for place in rig.pupil.centre_px]}")
    if rig.inverted:
        changes.append(f"white_is_open = {str(not rig.layout['white_is_open']).lower()}")
    if not changes:
        return []
    return [
        f"Set {' and '.join(changes)} under [panel] in the bench file. Then load a new "
        "`station repertoire` into the board, and calibrate the rig again."
    ]


def _worst_miss(lens: Lens) -> float:
    return max(point.residual_px for point in lens.warps)


def _when(part: Lens | Rig) -> str:
    return f"measured {part.made[:10]}{' on a SIMULATED bench' if part.simulated else ''}."
