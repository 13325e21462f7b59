"""A result's contact sheet: shots given, all in focus, depth, and a computed photo."""

from typing import Any

import numpy as np

from capture_station.processing.sheet import WIDTH, Cell, SheetRow, coloured_depth, write_sheet
from capture_station.processing.stack.offered import focuses
from capture_station.processing.stack.result import StackResult

MOST_SHOTS = 16
SHOT_COLUMNS = 8
_SHOWN: dict[str, Any] = {"bits": 8, "colours": "screen"}


def write_preview(result: StackResult) -> None:
    title = f"{result.provenance['source']}: method {result.method}"
    rows = [_given(result), _depth_and_sharp(result), _confidence_and_photo(result)]
    write_sheet(result.preview, title, rows, result.provenance)


def _given(result: StackResult) -> SheetRow:
    count, shrink = len(result.settings), result.shrink_for(WIDTH // SHOT_COLUMNS)
    shown = np.linspace(0, count - 1, min(count, MOST_SHOTS)).round().astype(int)
    cells = [
        Cell(result.shot(index, None, shrink, **_SHOWN), result.describe(result.settings[index]))
        for index in shown
    ]
    heading = f"{count} shots given" + f", {len(shown)} of them shown" * (count > len(shown))
    heading += f"; {len(result.left_out)} more left out" * bool(result.left_out)
    return SheetRow(heading, cells, SHOT_COLUMNS)


def _confidence_and_photo(result: StackResult) -> SheetRow:
    """The photo is focused on the scene's near part, if possible at a step that was not shot."""
    near, shrink = (
        np.quantile(result.depth(None, result.shrink_for(64)), 0.1),
        result.shrink_for(WIDTH // 4),
    )
    every = [result.setting(focus) for focus in focuses(result)]
    offered = [setting for setting in every if setting not in result.settings] or every
    setting = min(offered, key=lambda setting: abs(setting.focus - near))
    [photo] = result.photos([setting], None, shrink, **_SHOWN)
    cells = [
        Cell(result.confidence(None, shrink), "confidence: dark where the depth is a guess"),
        Cell(photo, result.describe(setting)),
    ]
    return SheetRow("Confidence and a computed photo", cells, 2)


def _depth_and_sharp(result: StackResult) -> SheetRow:
    shrink, last = result.shrink_for(WIDTH // 2), result.focus_steps - 1
    ends = "step 0", f"step {last}"
    if result.details.metric:
        near, far = result.metres(np.array([0, last]))
        ends = f"{near:.2f} m", f"{far:.2f} m" if np.isfinite(far) else "infinity"
    depth = coloured_depth(result.depth(None, shrink), 0, last)
    cells = [Cell(depth, "depth", ends), Cell(result.sharp(None, shrink, **_SHOWN), "all in focus")]
    return SheetRow("Depth and all in focus", cells, 2)
