"""Every documented stack operation, through the command line, Python and the viewer.

Figures are CPU seconds for commands and calls, and seconds to the answer for the viewer.
"""

import argparse
import http.client
import resource
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import cv2
import numpy as np
from measuring import STATION, STEPS, evenly, table, write_shots

from capture_station import api
from station_targets.scenes import make_scene

SMALL, LARGE = (648, 432), (3888, 2592)
SHOTS = evenly(8, 2.2)
COMMANDS = {
    "reconstruct stack": ["../shots", "--focus-steps", STEPS, "--out", "result"],
    "inspect": ["result"],
    "export sharp": ["result", "--out", "sharp.jpg"],
    "export depth": ["result", "--out", "depth.tif"],
    "export photo": ["result", "--focus", 22, "--out", "photo.jpg"],
    "export aligned": ["result", "--format", "jpg", "--out", "aligned"],
}
SLOW_COMMANDS = {
    "export stack": ["result", "--format", "jpg", "--out", "stack"],
    "export video": ["result", "--out", "pull.mp4"],
    "export page": ["result", "--out", "page.html"],
    "design shots": ["--count", 16, "--out", "chosen.csv"],
    "train prior": ["../full", "--out", "prior.npz"],
    "evaluate": ["../full", "--count", 4, "--out", "scores"],
}
Times = Iterator[tuple[str, float]]


def cpu_seconds(work: Callable[[], object]) -> float:
    def spent() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    before = spent()
    work()
    return spent() - before


def commands(folder: Path, slow: bool) -> Times:
    for name, words in (COMMANDS | (SLOW_COMMANDS if slow else {})).items():
        command = [*STATION, *name.split(), *map(str, words)]
        run = partial(subprocess.run, command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        yield f"`{name}`", cpu_seconds(run)


def calls(folder: Path) -> Times:
    result = api.open_result(folder / "result")
    for name, call in {
        "`result.photo`, the first": partial(result.photo, 10),
        "`result.photo`, another": partial(result.photo, 30),
        "`result.photo`, 256x256 px of that": partial(result.photo, 30, region=(0, 0, 256, 256)),
        "`result.sharp`": result.sharp,
        "`result.depth`": result.depth,
    }.items():
        yield name, cpu_seconds(call)


def viewer(folder: Path, size: tuple[int, int]) -> Times:
    whole = {"result": ".", "x": 0, "y": 0, "width": size[0], "height": size[1]}
    whole["shrink"] = 4 if size == LARGE else 1
    requests = {
        "Viewer: all in focus": ("picture", whole | {"focus": 0, "layer": "sharp"}),
        "Viewer: the first photo": ("picture", whole | {"focus": 10}),
        "Viewer: another": ("picture", whole | {"focus": 30}),
        "Viewer: a pixel's plot": ("plot", {"result": ".", "x": 100, "y": 100}),
    }
    command = [*STATION, "view", str(folder / "result"), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = urlsplit(server.stdout.readline().strip())
            [token] = parse_qs(address.query)["token"]
            page = http.client.HTTPConnection(address.netloc)
            for name, (route, query) in requests.items():
                start = time.perf_counter()
                page.request("GET", f"/{token}/stack/{route}?{urlencode(query)}")
                reply = page.getresponse()
                body = reply.read()
                if reply.status != 200:
                    raise RuntimeError(f"{name}: {body!r}")
                yield name, time.perf_counter() - start
        finally:
            server.terminate()


def measured(options: argparse.Namespace, size: tuple[int, int]) -> dict[str, float]:
    """Large photos are enlarged small ones, with noise of their own."""
    folder = options.work / f"operations {size[0]}"
    shutil.rmtree(folder, ignore_errors=True)
    write_shots(folder / "shots", make_scene(1, SMALL), SHOTS)
    if options.everything:
        write_shots(folder / "full", make_scene(1, SMALL), evenly(12, 2.2, 12), 12)
    if size != SMALL:
        for file in map(str, folder.glob("*/*.jpg")):
            large = cv2.resize(np.asarray(cv2.imread(file)), size, interpolation=cv2.INTER_CUBIC)
            cv2.imwrite(
                file, cv2.add(large, np.random.default_rng(0).integers(0, 4, large.shape, "u1"))
            )
    (out := folder / "out").mkdir()
    return dict([*commands(out, options.everything), *calls(out), *viewer(out, size)])


def run(options: argparse.Namespace) -> None:
    small, large = (measured(options, size) for size in (SMALL, LARGE))
    rows = ([name, seconds, large.get(name, "")] for name, seconds in small.items())
    table("Operations on 8 photos, seconds", ["", "0.3 MP", "10 MP"], rows)
