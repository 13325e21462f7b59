"""From films through the probe codes to a light-field rig's calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from capture_station.config.codes import CELL_PROBE, PANEL_PROBE
from capture_station.config.markers import MARKER
from capture_station.config.panel import Panel
from capture_station.errors import InputError
from capture_station.images.bayer import demosaic
from capture_station.images.pixels import counts_to_light
from capture_station.processing.calibration import charts
from capture_station.storage.calibration import LAYOUT, DisparityScale, Pupil, Rig
from capture_station.storage.take import Take
from station_reconstruction.calibration.aperture import (
    Cells,
    disparity_of,
    fit_cells,
    fit_orientation,
    fit_pupil,
    measure_parallax,
)
from station_reconstruction.calibration.blobs import shrunk
from station_reconstruction.calibration.light import require_blank
from station_targets.charts import DISC_DIAMETER_MM

_WORKING_SIDE_PX = 400
_LEAST_SIZE_RATIO = 1.25
"""Of the focus target in its two places."""


@dataclass(frozen=True)
class _Probed:
    """A probe's mean grey pictures, shrunk by `factor`."""

    none: np.ndarray
    every: np.ndarray
    parts: np.ndarray
    """(part, y, x), with one cell or strip switched."""
    factor: int
    colour: np.ndarray
    """(channel,), the mean of all frames."""


@dataclass(frozen=True)
class Sighting:
    """The focus target in one place, through each cell."""

    take: Take
    parallax_px: np.ndarray
    """(row, column, xy)"""
    radius_px: float


def measure_pupil(takes: Sequence[Take]) -> Pupil:
    take = charts.showing(takes, "white", PANEL_PROBE)[-1]
    probed = _average_card(take)
    panel_px = take.manifest.bench["panel"].get("size_px", Panel().size_px)
    columns, rows = np.split((probed.parts - probed.none).mean(axis=(1, 2)), 2)
    x, width, column_shares = fit_pupil(columns, panel_px[0])
    y, height, row_shares = fit_pupil(rows, panel_px[1])
    return Pupil(
        centre_px=(x, y),
        diameter_px=(width + height) / 2,
        columns=column_shares.tolist(),
        rows=row_shares.tolist(),
        panel_px=panel_px,
    )


def measure_cells(takes: Sequence[Take]) -> Cells:
    take = charts.showing(takes, "white", CELL_PROBE)[-1]
    probed = _average_card(take)
    with charts.naming(take.path):
        return fit_cells(probed.none, probed.every, _as_grid(probed.parts, take))


def sight_target(take: Take, cells: Cells) -> Sighting:
    probed = _average(take)
    with charts.naming(take.path):
        parallax, radius = measure_parallax(probed.none, _as_grid(probed.parts, take), cells)
    return Sighting(take, parallax * probed.factor, radius * probed.factor)


def fit_rig(takes: Sequence[Take]) -> Rig:
    """A target behind the plane in focus looks as one before it does on a rig that is upside down.

    So two places are compared. A single one must have stood in front.
    """
    card = charts.showing(takes, "white", CELL_PROBE)[-1]
    targets = charts.showing(takes, "focus", CELL_PROBE)[-2:]
    used = [charts.showing(takes, "white", PANEL_PROBE)[-1], card, *targets]
    charts.require_alike(used, "camera", [_camera(take) for take in used])
    for what, describe in (("sensor region", _region), ("aperture layout", _layout)):
        charts.require_alike(used[1:], what, [describe(take) for take in used[1:]])
    cells = measure_cells(takes)
    near, *far = sorted((sight_target(take, cells) for take in targets), key=lambda s: -s.radius_px)
    if far and near.radius_px < _LEAST_SIZE_RATIO * far[0].radius_px:
        raise InputError(
            "The focus target has nearly the same size in its two places. Move it to twice the "
            "distance, and film it again."
        )
    with charts.naming(near.take.path):
        nearness = near.parallax_px - far[0].parallax_px if far else near.parallax_px
        mirrored, quarter_turns = fit_orientation(nearness)
    colour = _average(card).colour
    rig = Rig(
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
        parallax_px=near.parallax_px.round(3).tolist(),
        white_card=colour.round(5).tolist() if len(colour) == 3 else None,
    )
    return rig.model_copy(update={"metric": _scale(rig, near, far[0]) if far else None})


def _scale(rig: Rig, near: Sighting, far: Sighting) -> DisparityScale | None:
    """Only the difference of the two distances counts, so they may be measured from any mark."""
    near_m, far_m = (charts.measured_m(seen.take) for seen in (near, far))
    if near_m is None or far_m is None:
        return None
    if far_m <= near_m:
        raise InputError(
            f"The target is larger in {near.take.path.name} at {near_m:g} m than in "
            f"{far.take.path.name} at {far_m:g} m. Measure again, and film the wrong one again."
        )
    metres_px = (far_m - near_m) / (1 / far.radius_px - 1 / near.radius_px)
    dioptres = np.array([near.radius_px, far.radius_px]) / metres_px
    arranged = (rig.as_views(np.moveaxis(seen.parallax_px, 2, 0)) for seen in (near, far))
    disparities = [disparity_of(np.moveaxis(parallax, 0, 2)) for parallax in arranged]
    slope, focus_dioptres = np.polyfit(disparities, dioptres, 1)
    focal_px = metres_px / (DISC_DIAMETER_MM / 2000)
    return DisparityScale(focus_dioptres=focus_dioptres, dioptres_per_px=-slope, focal_px=focal_px)


def _camera(take: Take) -> str:
    return str(take.manifest.devices["video_camera"]["model"])


def _region(take: Take) -> tuple[int, int, int, int]:
    return take.segments[0][0].region


def _layout(take: Take) -> dict[str, object]:
    return {key: take.manifest.bench["panel"][key] for key in ("grid", *LAYOUT)}


def _as_grid(parts: np.ndarray, take: Take) -> np.ndarray:
    return parts.reshape(*take.codes.shape[1:], *parts.shape[1:])


def _average_card(take: Take) -> _Probed:
    probed = _average(take)
    with charts.naming(take.path):
        require_blank(probed.none + probed.every)
    return probed


def _average(take: Take) -> _Probed:
    return _averaged(take.path, take.identity)


@lru_cache(maxsize=4)
def _averaged(path: Path, identity: str) -> _Probed:
    """Each step's review reads the takes of the steps before it again."""
    take = Take(path)
    _, _, width, height = _region(take)
    factor = -(-max(width, height) // _WORKING_SIDE_PX)
    sums = np.zeros((len(take.codes), height // factor, width // factor), np.float32)
    colour = np.zeros(1)
    for segment, numbers in take.segments:
        for number in (number for number in numbers if take.labels[number] >= 0):
            light = counts_to_light(take.read_frame(number), segment.black, segment.white)
            light = demosaic(light, segment.bayer) if segment.bayer else np.atleast_3d(light)
            with charts.naming(take.path):
                charts.require_unclipped(
                    light, "Dim the lamp, or start again with a shorter exposure."
                )
            colour = colour + light[::2, ::2].mean(axis=(0, 1))
            cv2.accumulate(shrunk(charts.grey(light), factor), sums[take.labels[number]])
    frames = np.bincount(take.labels[take.labels >= 0], minlength=len(sums))
    if not frames.all():
        raise InputError(
            f"{take.path} has no proven frame of code {frames.argmin()}. Film it again."
        )
    marker, parts = np.split(sums / frames[:, None, None].astype(np.float32), [len(MARKER)])
    switched = np.array(MARKER, bool)
    none, every = marker[~switched].mean(axis=0), marker[switched].mean(axis=0)
    return _Probed(none, every, parts, factor, colour / colour.mean())
