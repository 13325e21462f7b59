"""A result as one web page: the data that `bundle` packs with the console's own viewer.

A stack's page holds the method's photos on a grid of settings, and fades between neighbours in
focus. A light field's holds each frame's views side by side, and refocuses them in the browser.
"""

import base64
import math
import re
from functools import partial
from itertools import pairwise
from typing import Any

import cv2
import imagecodecs
import numpy as np

from capture_station.images.pixels import as_integers
from capture_station.processing.export.bundle import html_page
from capture_station.processing.export.depth import disparity_of
from capture_station.processing.export.output import Exported, Output, chosen_frames
from capture_station.processing.export.provenance import cautions, of_frames, of_settings
from capture_station.processing.export.stack import in_batches
from capture_station.processing.export.viewing import (
    describe_light_field,
    describe_stack,
    stack_map,
)
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.output_transform import for_screen
from capture_station.processing.stack import StackResult
from capture_station.processing.stack.offered import focuses, whole_stops
from station_reconstruction.cores import in_threads

STACK_BYTES, LIGHT_FIELD_BYTES = 10_000_000, 17_000_000
"""For all pictures, which grow by a third as text. A mail can carry either page."""
STACK_PX, STILL_PX, PLAYING_PX = 2048, 1024, 512
"""The longest side by default: of a stack, and of a light field with few frames or many."""
STACK_PIXELS = 128_000_000
"""In all of a stack's photos by default. More would take minutes, only to be compressed away."""
FEW_FRAMES, MOST_FRAMES = 8, 75
MOST_APERTURES = 4
FOCUS_PLACES = (17, 45)
"""The least and the most at the widest aperture. Narrower ones need fewer, in proportion."""
_QUALITIES = (88, 78, 65, 50, 30)
_WEBP_EFFORT = 2
"""Of 6. The usual 4 takes three times as long to save 5%."""
_LONGEST_WEBP_PX = 16_383
_CLICK_MAP_PX, _PLAYING_CLICK_MAP_PX = 400, 160


def from_stack(result: StackResult, output: Output) -> Exported:
    part, steps = output.part(result.size, STACK_PX), focuses(result)
    info, offered = describe_stack(result), whole_stops(result)
    chosen = np.linspace(0, len(offered) - 1, min(len(offered), MOST_APERTURES)).round()
    f_numbers = [offered[int(index)] for index in chosen]
    widest = int(np.clip(len(steps), *FOCUS_PLACES)) if len(steps) > 1 else 1
    counts = [math.ceil((widest - 1) * (f_numbers[0] / f) ** 0.8) + 1 for f in f_numbers] or [
        widest
    ]
    settings = [
        result.setting(focus, f_number)
        for f_number, count in zip(f_numbers or [None], counts, strict=True)  # type: ignore[list-item]
        for focus in np.linspace(steps[0], steps[-1], count).tolist()
    ]
    provenance, of_photos = of_settings(result, settings), part
    while not output.shrink and math.prod(of_photos.size) * len(settings) > STACK_PIXELS:
        of_photos = of_photos._replace(shrink=2 * of_photos.shrink)
    with output.file(provenance, ".html") as path:
        maps = {
            name: _webp(stack_map(result, name, *part), STACK_BYTES * share)  # type: ignore[arg-type]
            for name, share in (("sharp", 0.08), ("depth", 0.02), ("confidence", 0.02))
        }
        most_bytes = 0.88 * STACK_BYTES / len(settings)
        photos: list[str] = []
        shown = {"bits": 8, "colours": "screen"}
        for batch in in_batches(result, settings, of_photos, output.progress, **shown):
            photos += in_threads(lambda computed: _webp(computed[1], most_bytes), batch)
            batch.clear()
        ends = np.cumsum([0, *counts])
        data = {
            "info": info | {"size": part.size, "f_numbers": f_numbers},
            "maps": maps,
            "photos": [photos[first:stop] for first, stop in pairwise(ends)],
            "clicks": [_click_map(result.depth(*part), result.confidence(*part), _CLICK_MAP_PX)],
        }
        path.write_text(_page(result, data, provenance), encoding="utf-8")
    return Exported(
        output.path,
        _contents(output, f"{len(photos)} photo{'s' * (len(photos) > 1)}", of_photos.size),
        cautions(provenance),
    )


def from_lightfield(
    result: LightFieldResult, output: Output, frames: slice | None = None
) -> Exported:
    """Disparities on the page are in the page's own pixels."""
    numbers, notes = chosen_frames(result.numbers, frames), []
    if len(numbers) > MOST_FRAMES:
        notes.append(
            f"A page holds {MOST_FRAMES} frames, so it ends at frame {numbers[MOST_FRAMES - 1]}. "
            "--frames A:B:S chooses others."
        )
        numbers = numbers[:MOST_FRAMES]
    longest = STILL_PX if len(numbers) <= FEW_FRAMES else PLAYING_PX
    part = output.part(result.shape[1::-1], min(longest, _LONGEST_WEBP_PX // max(result.grid)))
    provenance, info = of_frames(result, numbers), describe_light_field(result)
    map_px = _CLICK_MAP_PX if len(numbers) <= FEW_FRAMES else _PLAYING_CLICK_MAP_PX

    def side_by_side(number: int) -> np.ndarray:
        rows = result.views(number, part.shrink)
        return np.vstack([np.hstack([for_screen(part.cut(v)) for v in row]) for row in rows])

    def clicks(number: int) -> dict[str, Any]:
        disparity, confidence = disparity_of(result, number, part)
        return _click_map(disparity / part.shrink, confidence, map_px)

    with output.file(provenance, ".html") as path:
        mosaics = map(side_by_side, output.counted("Frames", numbers, len(numbers)))
        views = list(
            in_threads(partial(_webp, most_bytes=LIGHT_FIELD_BYTES / len(numbers)), mosaics)
        )
        reach = [end / part.shrink for end in result.disparity_range]
        data = {
            "info": info | {"size": part.size, "frames": numbers, "disparity_range": reach},
            "views": views,
            "clicks": list(map(clicks, numbers)),
        }
        path.write_text(_page(result, data, provenance), encoding="utf-8")
    held = f"{len(numbers)} frame{'s' * (len(numbers) > 1)}"
    return Exported(output.path, _contents(output, held, part.size), notes + cautions(provenance))


def _contents(output: Output, held: str, size: tuple[int, int]) -> str:
    return f"{held} of {size[0]}x{size[1]} px, in {output.path.stat().st_size / 1e6:.1f} MB"


def _page(
    result: StackResult | LightFieldResult, data: dict[str, Any], provenance: dict[str, Any]
) -> str:
    def without_folders(text: str) -> str:
        """Notes name files as they were typed."""
        for folder in filter(None, [result.source and result.source.parent]):
            text = text.replace(f"{folder}/", "") if folder.parent != folder else text
        return re.sub(r"[^\s(]*[\\/]\S*[\\/]", "", text)

    info = data["info"]
    info["notes"] = [without_folders(note) for note in info["notes"]]
    info["left_out"] = [
        {k: without_folders(v) for k, v in file.items()} for file in info["left_out"]
    ]
    return html_page(result.kind, data, provenance)


def _webp(pixels: np.ndarray, most_bytes: float) -> str:
    """uint8 (y, x, channel) as an address. It gets coarser, and then smaller, until it fits."""
    pixels = np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
    is_small = pixels.nbytes < most_bytes  # Then it loses nothing, since it will be enlarged.
    while True:
        for quality in _QUALITIES if max(pixels.shape) <= _LONGEST_WEBP_PX else ():
            file = imagecodecs.webp_encode(pixels, quality, lossless=is_small, method=_WEBP_EFFORT)
            if len(file) <= most_bytes:
                return _address("webp", bytes(file))
        pixels = cv2.resize(pixels, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)


def _click_map(depth: np.ndarray, confidence: np.ndarray, longest_px: int) -> dict[str, Any]:
    """Red runs over the `range` of depth, and green is confidence.

    Each is the median around its pixel, since a click is not exact.
    """
    step = math.ceil(max(depth.shape) / longest_px)
    first = min(step, *depth.shape) // 2
    depth, confidence = depth[first::step, first::step], confidence[first::step, first::step]
    low, high = float(depth.min()), float(depth.max()) + 1e-6
    levels = as_integers(np.dstack([0 * depth, confidence, (depth - low) / (high - low)]), 8)
    levels[..., 1] &= 0xF8  # Finer steps would only take room.
    file = cv2.imencode(".png", cv2.medianBlur(levels, 3), [cv2.IMWRITE_PNG_COMPRESSION, 9])[1]
    return {"picture": _address("png", file.tobytes()), "range": (low, high)}


def _address(kind: str, file: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file).decode()}"
