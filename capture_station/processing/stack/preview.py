"""A result's contact sheet: shots given, photos computed, depth, and all in focus."""

from pathlib import Path

import numpy as np

from capture_station.images.write import write_picture
from capture_station.processing.sheet import WIDTH, Cell, Row, coloured_depth, contact_sheet
from capture_station.processing.stack.result import StackResult

MOST_SHOTS = 16
SHOT_COLUMNS = 8


def write_preview(result: StackResult) -> None:
    manifest = result.manifest
    title = f"{Path(manifest.source).name}: method {manifest.method}"
    rows = [_given(result), _computed(result), _depth_and_sharp(result)]
    sheet = contact_sheet(title + ", SIMULATED" * result.simulated, rows)
    write_picture(result.preview, sheet, "srgb", provenance=manifest.provenance)


def _given(result: StackResult) -> Row:
    count, shrink = len(result.settings), result.shrink_for(WIDTH // SHOT_COLUMNS)
    shown = np.linspace(0, count - 1, min(count, MOST_SHOTS)).round().astype(int)
    cells = [
        Cell(result.shot(index, None, shrink, bits=8), result.describe(result.settings[index]))
        for index in shown
    ]
    heading = f"{count} shots given" + f", {len(shown)} of them shown" * (count > len(shown))
    return Row(heading, cells, SHOT_COLUMNS)


def _computed(result: StackResult) -> Row:
    """Photos that were not shot, focused on the scene's near and far parts."""
    depths = result.depth(None, result.shrink_for(64))
    every = [result.setting(step) for step in range(result.focus_steps)]
    offered = [setting for setting in every if setting not in result.settings] or every
    wanted = np.quantile(depths, [0.1, 0.9])
    settings = sorted({min(offered, key=lambda s: abs(s.focus - focus)) for focus in wanted})
    photos = result.photos(settings, None, result.shrink_for(WIDTH // 3), bits=8)
    cells = [Cell(photo, result.describe(s)) for photo, s in zip(photos, settings, strict=True)]
    return Row("Photos computed", cells, 2)


def _depth_and_sharp(result: StackResult) -> Row:
    shrink, last = result.shrink_for(WIDTH // 2), result.focus_steps - 1
    ends = "step 0", f"step {last}"
    if result.details.metric:
        near, far = result.metres(np.array([0, last]))
        ends = f"{near:.2f} m", f"{far:.2f} m" if np.isfinite(far) else "infinity"
    depth = coloured_depth(result.depth(None, shrink), 0, last)
    cells = [Cell(depth, "depth", ends), Cell(result.sharp(None, shrink, bits=8), "all in focus")]
    return Row("Depth and all in focus", cells, 2)
