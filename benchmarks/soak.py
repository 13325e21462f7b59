"""Kill the daemon at random instants, resume each time, and check every frame from its pixels.

    python -m benchmarks.soak [--kills 200] [--reconstructions 20] [--seed 0]

It covers every kind of plan, and then kills reconstructions of both kinds.
"""

import argparse
import tempfile
from pathlib import Path

from tests.soaking import kill_reconstructions, soak

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--reconstructions", type=int, default=20, help="how many of them to kill")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        counts = soak(Path(scratch, "capture"), options.kills, options.seed)
        counts += kill_reconstructions(
            Path(scratch, "results"), options.reconstructions, options.seed
        )
    print(", ".join(f"{count:,} {what}" for what, count in counts.items()))
    print("No saved frame was lost, doubled or mislabelled, and no result differed.")
