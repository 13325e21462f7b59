"""One sheet that shows whether a reconstruction worked. It is drawn small, to cost little."""

import cv2
import numpy as np

from capture_station.images.pixels import as_integers
from capture_station.images.write import write_picture
from capture_station.processing.lightfield.result import LightFieldResult
from capture_station.storage.result import PREVIEW
from station_reconstruction.common import to_srgb

_PANEL_WIDTH_PX = 320
_CAPTION_PX = 24
_GAP_PX = 4
_BACKGROUND = (24, 24, 24)
_SLICES = 6
_LONGEST_WINDOW = 25


def write_preview(result: LightFieldResult) -> None:
    frame = result.middle
    height, width, _ = result.shape
    shrink = -(-width // _PANEL_WIDTH_PX)
    size = _PANEL_WIDTH_PX, int(np.clip(_PANEL_WIDTH_PX * height / width, 60, 480))
    rows, columns = result.grid
    near, far = result.disparity_range
    maps = result.maps(frame)
    pictures = {
        f"frame {frame}, top left view": result.view(frame, 0, 0, shrink),
        "middle view": result.view(frame, rows // 2, columns // 2, shrink),
        "bottom right view": result.view(frame, rows - 1, columns - 1, shrink),
        f"near focus, {near:+.2f} px per view": result.photo(frame, near, shrink=shrink),
        f"far focus, {far:+.2f} px per view": result.photo(frame, far, shrink=shrink),
        "epipolar slices": _epipolar_slices(result, frame),
    }
    panels = [_panel(_shown(light), text, size) for text, light in pictures.items()]
    scales = {
        "disparity": (f"disparity, {near:+.2f} (dark) to {far:+.2f}", near, far),
        "confidence": ("confidence, 0 (dark) to 1", 0, 1),
        "window": (f"window, 0 (dark) to {_LONGEST_WINDOW} frames", 0, _LONGEST_WINDOW),
    }
    for name, (text, low, high) in scales.items():
        if name in maps:
            panels.append(_panel(_coloured(maps[name][::shrink, ::shrink], low, high), text, size))
    panels += [np.full_like(panels[0], _BACKGROUND)] * (-len(panels) % 3)
    sheet = np.vstack([np.hstack(panels[first : first + 3]) for first in range(0, len(panels), 3)])
    write_picture(result.path / PREVIEW, sheet, "srgb", provenance=result.manifest.provenance)


def _epipolar_slices(result: LightFieldResult, frame: int) -> np.ndarray:
    """Some pixel rows as each view of the middle row shows them. Slope is disparity."""
    height, width, channels = result.shape
    rows, columns = result.grid
    ys = ((np.arange(_SLICES) + 0.5) * height / _SLICES).astype(int)
    span = slice(max(width // 2 - 80, 0), width // 2 + 80)
    slices = np.stack([result.view(frame, rows // 2, c)[ys, span] for c in range(columns)], 1)
    spaced = np.pad(slices, [(0, 0), (0, 1), (0, 0), (0, 0)])
    return spaced.reshape(-1, slices.shape[2], channels)[:-1]


def _shown(light: np.ndarray) -> np.ndarray:
    pixels = as_integers(to_srgb(light), 8)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if light.shape[2] == 1 else pixels


def _coloured(values: np.ndarray, low: float, high: float) -> np.ndarray:
    levels = as_integers((values - low) / max(high - low, 0.1), 8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)


def _panel(pixels: np.ndarray, caption: str, size: tuple[int, int]) -> np.ndarray:
    margins = _CAPTION_PX, _GAP_PX, _GAP_PX, _GAP_PX
    panel = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    panel = cv2.copyMakeBorder(panel, *margins, cv2.BORDER_CONSTANT, value=_BACKGROUND)
    corner = _GAP_PX, _CAPTION_PX - 7
    cv2.putText(panel, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, (220,) * 3, 1, cv2.LINE_AA)
    return panel
