"""The damage to a take that shows without reading a picture."""

import math
from collections.abc import Mapping

import numpy as np

from capture_station.storage.take import Take


def lost_files(take: Take, sizes: Mapping[str, int]) -> list[str]:
    """What is missing or cut short, in words. `sizes` has the bytes of each file that is there."""
    stored = (file for record in take.records for file in getattr(record, "files", ()))
    needed = {file.name: file.size for file in (*take.manifest.attachments, *stored)}
    for frame in take.frames.values():
        end = frame.offset + math.prod(frame.shape) * np.dtype(frame.dtype).itemsize
        needed[frame.file] = max(end, needed.get(frame.file, 0))
    return [
        f"{name} is {'cut short' if name in sizes else 'missing'}."
        for name, size in needed.items()
        if sizes.get(name, -1) < size
    ]
