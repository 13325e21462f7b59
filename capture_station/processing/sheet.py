"""Contact sheets: titled rows of captioned pictures, and depth in colour."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from capture_station.images.pixels import as_integers
from capture_station.images.write import Provenance, write_picture
from capture_station.storage.files import replacing

WIDTH = 1280
TALLEST_PICTURE = 560
_GAP, _HEADING, _CAPTION, _SCALE = 10, 34, 24, 12
_PAPER, _INK, _FAINT_INK = "#16181c", "#eceef1", "#a3aab5"


class Cell(NamedTuple):
    """An sRGB picture. `scale` names the nearest and farthest depth of a `coloured_depth`."""

    pixels: np.ndarray
    caption: str
    scale: tuple[str, str] | None = None


class SheetRow(NamedTuple):
    heading: str
    cells: Sequence[Cell]
    columns: int


def coloured_depth(depth: np.ndarray, nearest: float, farthest: float) -> np.ndarray:
    """uint8 (y, x, RGB) for a (y, x) map: red at `nearest`, through green, blue at `farthest`."""
    nearness = np.clip((depth - farthest) / (nearest - farthest or -1), 0, 1)
    levels = (20 + 220 * nearness).astype(np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)


def write_sheet(path: Path, title: str, rows: Sequence[SheetRow], provenance: Provenance) -> None:
    """The pictures of one row have the same shape."""
    title += ", SIMULATED" * provenance["simulated"]
    strips = [_strip(title, _HEADING + _GAP, 22), *map(_draw_row, rows)]
    with replacing(path) as unfinished:
        write_picture(unfinished, np.vstack(strips), "srgb", provenance=provenance)  # type: ignore[arg-type]


def _strip(heading: str, height: int, type_size: int) -> Image.Image:
    strip = Image.new("RGB", (WIDTH, height), _PAPER)
    ImageDraw.Draw(strip).text((_GAP, _GAP), heading, _INK, ImageFont.load_default(type_size))
    return strip


def _draw_row(row: SheetRow) -> Image.Image:
    pitch = (WIDTH - _GAP) // row.columns
    aspect = row.cells[0].pixels.shape[0] / row.cells[0].pixels.shape[1]
    height = max(min(round((pitch - _GAP) * aspect), TALLEST_PICTURE), 1)
    width = min(max(round(height / aspect), 1), pitch - _GAP)
    lines = -(-len(row.cells) // row.columns)
    strip = _strip(row.heading, _HEADING + lines * (height + _CAPTION) + _GAP, 16)
    draw, font = ImageDraw.Draw(strip), ImageFont.load_default(13)
    for index, cell in enumerate(row.cells):
        line, column = divmod(index, row.columns)
        x, y = _GAP + column * pitch, _HEADING + line * (height + _CAPTION)
        small = cv2.resize(cell.pixels, (width, height), interpolation=cv2.INTER_AREA)
        strip.paste(Image.fromarray(as_integers(small, 8)), (x, y))
        draw.text((x, y + height + 4), cell.caption, _FAINT_INK, font)
        if cell.scale:
            left, top, length = x + pitch // 2, y + height + 6, pitch // 4
            ramp = np.tile(np.linspace(0, 1, length), (_SCALE, 1))
            strip.paste(Image.fromarray(coloured_depth(ramp, 0, 1)), (left, top))
            draw.text((left - 6, top - 2), cell.scale[0], _FAINT_INK, font, "ra")
            draw.text((left + length + 6, top - 2), cell.scale[1], _FAINT_INK, font)
    return strip
