"""From three films through the probe codes to a light-field rig's calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from capture_station.config.codes import CELL_PROBE, MARKER, PANEL_PROBE
from capture_station.config.panel import SIZE_PX
from capture_station.errors import InputError
from capture_station.processing.calibration import charts
from capture_station.processing.lightfield.footage import take_stretches
from capture_station.storage.calibration import LAYOUT, Pupil, Rig
from capture_station.storage.take import Take
from station_reconstruction.calibration.aperture import (
    Cells,
    fit_cells,
    fit_orientation,
    fit_pupil,
    measure_parallax,
)
from station_reconstruction.calibration.blobs import shrunk

_WORKING_SIDE_PX = 400


@dataclass(frozen=True)
class _Probed:
    """A probe's mean grey pictures, shrunk by `factor`."""

    none: np.ndarray
    every: np.ndarray
    parts: np.ndarray
    """(part, y, x), with one cell or strip switched."""
    factor: int


def measure_pupil(takes: Sequence[Take]) -> Pupil:
    probed = _average(charts.showing(takes, "white", PANEL_PROBE)[-1])
    columns, rows = np.split((probed.parts - probed.none).mean(axis=(1, 2)), 2)
    x, width, column_shares = fit_pupil(columns, SIZE_PX[0])
    y, height, row_shares = fit_pupil(rows, SIZE_PX[1])
    return Pupil(
        centre_px=(x, y),
        diameter_px=(width + height) / 2,
        columns=column_shares.tolist(),
        rows=row_shares.tolist(),
    )


def measure_cells(takes: Sequence[Take]) -> Cells:
    take = charts.showing(takes, "white", CELL_PROBE)[-1]
    probed = _average(take)
    with charts.naming(take.path):
        return fit_cells(probed.none, probed.every, _as_grid(probed.parts, take))


def fit_rig(takes: Sequence[Take]) -> Rig:
    card, near = (charts.showing(takes, chart, CELL_PROBE)[-1] for chart in ("white", "focus"))
    used = [charts.showing(takes, "white", PANEL_PROBE)[-1], card, near]
    charts.require_alike(used, "camera", [_camera(take) for take in used])
    for what, describe in (("sensor region", _region), ("aperture layout", _layout)):
        charts.require_alike([card, near], what, [describe(card), describe(near)])
    cells, probed = measure_cells(takes), _average(near)
    with charts.naming(near.path):
        parallax = measure_parallax(probed.none, _as_grid(probed.parts, near), cells)
        mirrored, quarter_turns = fit_orientation(parallax * probed.factor)
    return Rig(
        camera=_camera(card),
        region=_region(card),
        layout={key: _layout(card)[key] for key in LAYOUT},
        made=charts.made(used),
        simulated=any(take.manifest.simulated for take in used),
        pupil=measure_pupil(takes),
        inverted=cells.inverted,
        mirrored=mirrored,
        quarter_turns=quarter_turns,
        leakage=cells.leakage,
        transmission=cells.transmission.tolist(),
        vignetting=cells.vignetting.round(6).tolist(),
        parallax_px=(parallax * probed.factor).round(3).tolist(),
    )


def _camera(take: Take) -> str:
    return str(take.manifest.devices["video_camera"]["model"])


def _region(take: Take) -> tuple[int, int, int, int]:
    return take.segments[0][0].region


def _layout(take: Take) -> dict[str, object]:
    return {key: take.manifest.bench["panel"][key] for key in ("grid", *LAYOUT)}


def _as_grid(parts: np.ndarray, take: Take) -> np.ndarray:
    return parts.reshape(*take.codes.shape[1:], *parts.shape[1:])


def _average(take: Take) -> _Probed:
    _, _, width, height = _region(take)
    factor = -(-max(width, height) // _WORKING_SIDE_PX)
    sums = np.zeros((len(take.codes), height // factor, width // factor), np.float32)
    for film in (stretch.film for stretch in take_stretches(take)):
        for number in np.flatnonzero(film.labels >= 0).tolist():
            light = film.read(number)
            with charts.naming(take.path):
                charts.require_unclipped(
                    light, "Dim the lamp, or start again with a shorter exposure."
                )
            cv2.accumulate(shrunk(charts.grey(light), factor), sums[film.labels[number]])
    frames = np.bincount(take.labels[take.labels >= 0], minlength=len(sums))
    if not frames.all():
        raise InputError(
            f"{take.path} has no proven frame of code {frames.argmin()}. Film it again."
        )
    marker, parts = np.split(sums / frames[:, None, None].astype(np.float32), [len(MARKER)])
    switched = np.array(MARKER, bool)
    return _Probed(marker[~switched].mean(axis=0), marker[switched].mean(axis=0), parts, factor)
