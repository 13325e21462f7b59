"""A result's contact sheet: shots given, all in focus, depth and confidence.

It holds only what is stored already, so that it costs a reconstruction little.
"""

from typing import Any

import numpy as np

from capture_station.processing.sheet import WIDTH, Cell, SheetRow, coloured_depth, write_sheet
from capture_station.processing.stack.result import StackResult

MOST_SHOTS = 16
SHOT_COLUMNS = 8
_SHOWN: dict[str, Any] = {"bits": 8, "colours": "screen"}


def write_preview(result: StackResult) -> None:
    title = f"{result.provenance['source']}: method {result.method}"
    rows = [_given(result), _computed(result)]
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


def _computed(result: StackResult) -> SheetRow:
    shrink, last = result.shrink_for(WIDTH // 3), result.focus_steps - 1
    ends = "step 0", f"step {last}"
    if result.details.metric:
        near, far = result.metres(np.array([0, last]))
        ends = f"{near:.2f} m", f"{far:.2f} m" if np.isfinite(far) else "infinity"
    depth = coloured_depth(result.depth(None, shrink), 0, last)
    cells = [
        Cell(result.sharp(None, shrink, **_SHOWN), "all in focus"),
        Cell(depth, "depth", ends),
        Cell(result.confidence(None, shrink), "confidence: dark where the depth is a guess"),
    ]
    return SheetRow("Computed", cells, 3)
