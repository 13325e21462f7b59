"""What every light-field operation costs, through the command line, Python and the viewer.

    python -m benchmarks.lightfield_operations [operations|cores|compact] [--sizes 800x600]

The film is a rendered scene whose objects move at 1 px a frame. A first reconstruction, not timed,
warms the caches of the system and of numba. CPU time counts
all threads and processes. `cores` times a pan on one core and then on two, with peak memory.
`compact` gives what compact storage loses against exact, in each case of `lightfield_methods`.
"""

import argparse
import itertools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from fastapi import FastAPI
from fastapi.testclient import TestClient

from benchmarks.lightfield_methods import CASES, Case, film, station
from capture_station import api
from capture_station.console.one_result import routers

FRAMES = "12:24"
RECONSTRUCT = f"reconstruct lightfield take --frames {FRAMES}"
COMMANDS = {
    "reconstruct, 12 frames": f"{RECONSTRUCT} --out NEW",
    "... --exact": f"{RECONSTRUCT} --exact --out NEW",
    "... --method preview": f"{RECONSTRUCT} --method preview --out NEW",
    "... --region, a quarter": f"{RECONSTRUCT} --region PART --out NEW",
    "... every 4th frame": f"{RECONSTRUCT}:4 --out NEW",
    "... again, with nothing to do": f"{RECONSTRUCT} --out result",
    "inspect": "inspect result",
    "export photo": "export photo result --frame 17 --focus 0.5 --out NEW.png",
    "export depth": "export depth result --frame 17 --out NEW.tif",
    "export views": "export views result --frame 17 --out NEW",
    "export views, 12 frames as OME-TIFF": "export views result --out NEW.ome.tif",
    "export hci": "export hci result --frame 17 --out NEW",
    "export quilt": "export quilt result --frame 17 --out NEW.png",
    "export page, 12 frames": "export page result --out NEW.html",
    "export video, 12 frames": "export video result --out NEW.mp4",
    "... focus pull": "export video result --move focus --out NEW.mp4",
    "... orbit of one frame": "export video result --move orbit --frame 17 --out NEW.mp4",
    "export video of the take, 12 frames": f"export video take --frames {FRAMES} --out NEW.mp4",
}
HEADING = "Operation", "Wall s | CPU s"
_names = (f"out{number}" for number in itertools.count())


def run(line: str) -> float:
    return station(*line.replace("NEW", next(_names)).split())


def timed(operation: Callable[[], object], times: int = 1) -> str:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    for _ in range(times):
        operation()
    wall, cpu = time.perf_counter() - wall, sum(os.times()[:4]) - cpu
    return f"{wall / times:.3f} | {cpu / times:.3f}"


def operations(size: tuple[int, int]) -> Iterator[tuple[str, str]]:
    yield HEADING
    film(Path("take"), Case(frames=36, speed=1), 0, size)
    run(f"{RECONSTRUCT} --out result")
    part = " ".join(str(side // share) for share in (4, 2) for side in size)
    for name, line in COMMANDS.items():
        yield f"`{name}`", timed(partial(run, line.replace("PART", part)))

    opened = partial(api.open_result, "result")
    result = opened()
    result.views(17)
    calls = {
        "`open_result`": opened,
        "`views` of a key frame, from nothing": lambda: opened().views(12),
        "`views` of another frame, from nothing": lambda: opened().views(17),
        "`view`, once the frame is open": lambda: result.view(17, 0, 4),
        "`photo`, once the frame is open": lambda: result.photo(17, 0.5),
        "`depth`": lambda: opened().depth(17),
    }
    for name, call in calls.items():
        yield name, timed(call, 5)

    app = FastAPI()
    for router in routers(Path("result")):
        app.include_router(router)
    viewer, playing = TestClient(app), itertools.cycle(range(12, 24))

    def ask(route: str, **wish: object) -> None:
        viewer.get(f"/lightfield{route}", params={"result": ".", **wish}).raise_for_status()

    yield "Viewer: open", timed(partial(ask, ""))
    for shrink in (1, 2):
        picture = partial(ask, "/picture", shrink=shrink)
        yield f"Viewer: play, at 1/{shrink}", timed(lambda p=picture: p(frame=next(playing)), 12)
        picture(frame=17)
        yield (
            f"Viewer: refocus, at 1/{shrink}",
            timed(partial(picture, frame=17, focus=0.5, aperture=5), 5),
        )
    yield "Viewer: click to focus", timed(partial(ask, "/point", frame=17, x=50, y=50), 5)
    megabytes = sum(path.stat().st_size for path in Path("result/frames").iterdir()) / 12e6
    yield "MB a frame", f"{megabytes:.2f} |"


def cores(size: tuple[int, int]) -> Iterator[tuple[str, str]]:
    yield HEADING
    film(Path("take"), Case(frames=96, speed=1, pan=0.5), 0, size)
    run("reconstruct lightfield take --frames 0:1 --out NEW")

    peaks: list[float] = []

    def watched(workers: int) -> None:
        peaks.append(run(f"reconstruct lightfield take --workers {workers} --out NEW"))

    for workers in (1, 2):
        times = timed(partial(watched, workers))
        yield f"96 frames, `--workers {workers}`, {peaks[-1]:.2f} GB a process", times


def compact(size: tuple[int, int]) -> Iterator[tuple[str, str]]:
    yield "Case", "Exact, dB | Lost, dB | Bits a value"
    for name, case in CASES.items():
        source, middle = Path(next(_names)), case.frames // 2
        truth = (case.exposure * film(source, case, 0, size).views(middle)).clip(0, 1)
        scores = []
        for exact in (True, False):
            result = api.reconstruct(source, frames=slice(middle, middle + 1), exact=exact)
            error = result.views().clip(0, 1).reshape(truth.shape) - truth
            scores.append(-10 * np.log10(np.mean(error**2)))
        bits = 8 * next(result.path.glob("frames/*")).stat().st_size / truth.size
        yield name, f"{scores[0]:.2f} | {scores[0] - scores[1]:.3f} | {bits:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", nargs="?", choices=["operations", "cores", "compact"], default="operations"
    )
    parser.add_argument("--sizes", nargs="+", default=["160x120", "800x600"])
    args, home = parser.parse_args(), Path.cwd()
    for size in args.sizes:
        print(f"\n{size}")
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            for name, figures in globals()[args.what](tuple(map(int, size.split("x")))):
                print(f"| {name} | {figures} |", flush=True)
            os.chdir(home)
