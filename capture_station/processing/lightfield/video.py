"""Clips from a light-field result, as H.264 in MP4, which browsers play."""

import json
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from capture_station.errors import InputError
from capture_station.images.pixels import as_integers
from capture_station.processing.destination import require_new
from capture_station.processing.lightfield.result import LightFieldResult
from capture_station.storage.files import replacing
from station_reconstruction.common import Progress, silent, to_srgb
from station_reconstruction.lightfield.refocus import Viewpoint

Move = Literal["view", "focus", "orbit"]
FASTEST_HZ = 60
"""Faster takes play in slow motion."""
HELD_S = 4
"""How long a clip of one frame lasts, and how long one turn of an orbit takes."""
_BT709, _SRGB_CURVE = 1, 13


def export_video(
    result_path: Path,
    out: Path,
    move: Move = "view",
    *,
    frame: int | None = None,
    focus: float | None = None,
    focus_to: float | None = None,
    aperture: float | None = None,
    viewpoint: Viewpoint = (0, 0),
    progress: Progress = silent,
) -> None:
    """Play all frames, or hold `frame`, from one viewpoint, pulling focus or orbiting.

    A pull runs from `focus` to `focus_to`, by default from the scene's near end to its far end,
    through all views. The other moves look through a pinhole unless given an aperture.
    """
    if out.suffix.lower() != ".mp4":
        raise InputError(f"{out} would be an MP4 video. End the name in .mp4.")
    require_new(out)
    if move not in get_args(Move):
        raise InputError(f"There is no move called {move!r}. Choose view, focus or orbit.")
    if focus_to is not None and move != "focus":
        raise InputError("--focus-to ends a focus pull. Add --move focus, or leave it out.")
    result = LightFieldResult(result_path)
    rate_hz = min(result.rate_hz, FASTEST_HZ)
    numbers = result.numbers if frame is None else []
    if len(numbers) <= 1:
        numbers = [result.number(frame)] * max(round(HELD_S * rate_hz), 2)
    focuses = np.full(len(numbers), focus or 0.0)
    viewpoints = np.tile(np.array(viewpoint, float), (len(numbers), 1))
    if move == "focus":
        near, far = result.disparity_range
        ends = near if focus is None else focus, far if focus_to is None else focus_to
        focuses = np.linspace(*ends, len(numbers))
    elif aperture is None:
        aperture = 1
    if move == "orbit":
        viewpoints = _orbit(result.grid, len(numbers), rate_hz)

    def photos() -> Iterator[np.ndarray]:
        for done, number in enumerate(numbers):
            yield result.photo(number, focuses[done], aperture, tuple(viewpoints[done]))
            progress("Video", done + 1, len(numbers))

    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as unfinished:
        _encode(unfinished, photos(), result.shape, rate_hz, result.manifest.provenance)


def _orbit(grid: tuple[int, int], count: int, rate_hz: float) -> np.ndarray:
    """Viewpoints (frame, 2) round the grid, in whole turns so that the clip loops."""
    turns = max(round(count / (HELD_S * rate_hz)), 1)
    angles = 2 * np.pi * turns * np.arange(count) / count
    return np.stack([np.sin(angles), np.cos(angles)], 1) * (np.array(grid) - 1) / 2


def _encode(
    path: Path,
    photos: Iterable[np.ndarray],
    shape: tuple[int, int, int],
    rate_hz: float,
    provenance: dict[str, Any],
) -> None:
    import av

    # Browsers play only 4:2:0, which needs even sides.
    height, width = shape[0] // 2 * 2, shape[1] // 2 * 2
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        container.metadata["comment"] = json.dumps(provenance)
        rate = Fraction(rate_hz).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": "17", "preset": "fast"})
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        codec = stream.codec_context
        codec.colorspace, codec.color_primaries, codec.color_trc = _BT709, _BT709, _SRGB_CURVE
        for photo in photos:
            pixels = np.broadcast_to(as_integers(to_srgb(photo), 8), (*shape[:2], 3))
            picture = av.VideoFrame.from_ndarray(pixels[:height, :width].copy(), "rgb24")
            container.mux(
                stream.encode(picture.reformat(format="yuv420p", dst_colorspace="ITU709"))
            )
        container.mux(stream.encode())
