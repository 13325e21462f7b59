"""Every figure about the stack methods, as Markdown tables.

    python benchmarks/stacks [quality] [shots] [speed] [scale] [operations] [libraries]
        [picture] [--method M ...] [--work DIR]

`quality` needs the scorers in ../shared. `speed` compares with whichever of focusweave,
shinestacker and enfuse are on PATH. Rendered photos are kept in `--work`, for the next run.
"""

import argparse
import tempfile
from pathlib import Path

import libraries
import operations
import picture
import quality
import scale
import shots
import speed

from station_reconstruction.stack.methods import METHODS

PARTS = {"quality": quality.run, "shots": shots.run, "speed": speed.run, "scale": scale.run}
PARTS |= {"operations": operations.run, "libraries": libraries.run, "picture": picture.run}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(PARTS)}")
parser.add_argument("--method", nargs="+", default=METHODS, help="for quality and shots")
parser.add_argument("--repeats", type=int, default=3, help="short runs count at their best")
parser.add_argument("--everything", action="store_true", help="the slow operations too")
parser.add_argument("--work", type=Path)
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")
with tempfile.TemporaryDirectory() as scratch:
    options.work = (options.work or Path(scratch)).resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.parts or PARTS:
        PARTS[part](options)
