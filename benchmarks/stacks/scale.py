"""How time and memory grow with the size and the number of photos."""

import argparse
from collections.abc import Iterator

from measuring import STEPS, cost, evenly, sharp_and_depth, table, write_shots

from station_targets.scenes import make_scene

BURSTS = [
    (8, (1224, 816)),
    (8, (1944, 1296)),
    (8, (2748, 1832)),
    (8, (3888, 2592)),
    (16, (6000, 4000)),
    (300, (1728, 1152)),
]


def rows(options: argparse.Namespace) -> Iterator[list[object]]:
    for count, size in BURSTS:
        megapixels, steps = size[0] * size[1] / 1e6, max(count, STEPS)
        source = options.work / f"{count} of {megapixels:.1f} MP"
        if not (source / "shots.csv").exists():
            write_shots(source, make_scene(1, size), evenly(count, 2.2, steps), steps)
        yield [
            count,
            f"{megapixels:.1f}",
            *cost(sharp_and_depth(source, steps), options.work / "scale"),
        ]


def run(options: argparse.Namespace) -> None:
    table("To a sharp picture and depth", ["Photos", "MP", "Seconds", "Peak GB"], rows(options))
