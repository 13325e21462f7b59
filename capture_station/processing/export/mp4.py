"""H.264 in MP4, as browsers play it."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from capture_station.errors import InputError
from capture_station.images.write import ExifTags, Provenance, description

_BT709, _SRGB_CURVE = 1, 13
LONGEST_PX = 8192
_CREDITS = {"Artist": "artist", "Copyright": "copyright", "DateTimeOriginal": "date"}


def write(
    path: Path,
    pictures: Iterable[np.ndarray],
    size: tuple[int, int],
    rate_hz: float,
    provenance: Provenance,
    tags: ExifTags | None = None,
) -> None:
    """`pictures` are uint8 sRGB (y, x, channel) of this width and height."""
    # Browsers play only 4:2:0, which needs even sides.
    width, height = (length // 2 * 2 for length in size)
    if not 2 <= min(width, height) <= max(width, height) <= LONGEST_PX:
        raise InputError(
            f"A clip cannot be {size[0]}x{size[1]} pixels. Choose a --shrink and --region that "
            f"leave 2 to {LONGEST_PX} a side."
        )
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        container.metadata["comment"] = description("srgb", provenance)
        credits = {_CREDITS[name]: text for name, text in (tags or {}).items() if name in _CREDITS}
        container.metadata.update(credits)
        rate = max(Fraction(rate_hz).limit_denominator(1001), Fraction(1, 1001))
        stream = container.add_stream("libx264", rate, {"crf": "17", "preset": "fast"})
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        codec = stream.codec_context
        codec.colorspace, codec.color_primaries, codec.color_trc = _BT709, _BT709, _SRGB_CURVE
        for picture in pictures:
            pixels = np.broadcast_to(picture[:height, :width], (height, width, 3)).copy()
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
        container.mux(stream.encode())
