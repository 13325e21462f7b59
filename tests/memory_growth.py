"""Prints by how many bytes a light field's peak memory grows for each frame.

It needs a process of its own, since tracemalloc also counts whatever else a process does.
"""

import sys
import tracemalloc
from pathlib import Path

import numpy as np

from capture_station.processing.lightfield import footage, reconstruct
from tests.fakes.light_fields import plane, some_codes, write_folder

SIZE = 96, 128


def peaks(scratch, count):
    """While the source is examined, and while its frames are reconstructed."""
    views, codes = plane(size=SIZE, grid=(2, 2)), some_codes((2, 2))
    folder, held = write_folder(scratch / f"frames{count}", views, count, codes), []

    def progress(stage, done, total):
        if done in (0, total):
            held.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.reset_peak()

    tracemalloc.start()
    options = {"method": "demultiplex", "progress": progress, "workers": 1}
    reconstruct(folder, scratch / f"result{count}", **options)
    tracemalloc.stop()
    return np.array(held)


if __name__ == "__main__":
    # Frames that were examined are kept up to a fixed size, which these small ones must reach.
    footage._MOST_HELD_BYTES = 1_000_000
    _warm_up, few, many = (peaks(Path(sys.argv[1]), count) for count in (20, 100, 1000))
    print(*(many - few) / 900)
