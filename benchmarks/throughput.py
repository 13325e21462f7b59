"""Frames a second from an unpaced 800x600 camera, through the daemon, to disk: plain and coded.

    python -m benchmarks.throughput [--frames 4000] [--folder DIR]

Beside it, in the same run: a plain file append that flushes as often, and pymmcore-plus's sequence
runner if that is installed. With --minutes, the camera instead runs at 25 Hz for that long while a
reconstruction competes for the machine.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from capture_station.storage.records import End, Gap, Segment
from capture_station.storage.take import Take
from capture_station.storage.writer import COMMIT_INTERVAL_S
from tests.benches import STATION, served, write_bench

CAMERA = {"size": [800, 600], "sensor": "mono", "noise": False}
FRAME = np.random.default_rng(0).integers(0, 4096, (600, 800), np.uint16)


class FlushingFile:
    def __init__(self, file):
        self._file, self._flushed = file, time.perf_counter()

    def append(self, frame: np.ndarray) -> None:
        self._file.write(frame.data)
        if time.perf_counter() - self._flushed >= COMMIT_INTERVAL_S:
            self.flush()

    def flush(self) -> None:
        self._flushed = time.perf_counter()
        os.fsync(self._file.fileno())


def plain_append(folder: Path, frames: int) -> float:
    with (folder / "plain").open("wb", buffering=0) as opened:
        file, start = FlushingFile(opened), time.perf_counter()
        for _ in range(frames):
            file.append(FRAME)
        file.flush()
        return frames / (time.perf_counter() - start)


def through_station(folder: Path, frames: int, kind: str) -> float:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with served(write_bench(folder, scene="flat", video=CAMERA), **quiet) as client:
        job = client.capture({"kind": kind, "frames": frames})
    take = Take(job.out)
    assert take.saved == frames and take.all(End)
    return frames / (take.all(End)[0].time - take.all(Segment)[0].time)


def plain_video(folder: Path, frames: int) -> float:
    return through_station(folder, frames, "video")


def light_field(folder: Path, frames: int) -> float:
    return through_station(folder, frames, "lightfield")


def through_pymmcore(folder: Path, frames: int) -> float:
    """Its runner, with an engine that hands over ready frames, into the same flushing file."""
    from pymmcore_plus.mda import MDARunner
    from useq import MDASequence

    class Engine:
        def setup_sequence(self, sequence):
            return {}

        def setup_event(self, event):
            pass

        def exec_event(self, event):
            yield FRAME.copy(), event, {}

        def event_iterator(self, events):
            return iter(events)

        def teardown_event(self, event):
            pass

        def teardown_sequence(self, sequence):
            pass

    runner = MDARunner()
    runner.set_engine(Engine())
    with (folder / "pymmcore").open("wb", buffering=0) as opened:
        file, start = FlushingFile(opened), time.perf_counter()
        runner.events.frameReady.connect(lambda frame, event, meta: file.append(frame))
        runner.run(MDASequence(time_plan={"interval": 0, "loops": frames}))
        file.flush()
        return frames / (time.perf_counter() - start)


def compare(scratch: Path, frames: int, rounds: int = 5) -> None:
    writers = [plain_append, plain_video, light_field]
    if find_spec("pymmcore_plus"):
        os.environ["PYMM_LOG_LEVEL"] = "WARNING"
        writers.append(through_pymmcore)
    rates = {writer: [] for writer in writers}
    for _ in range(rounds):
        for writer in writers:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                rates[writer].append(writer(Path(folder), frames))
            os.sync()
    for writer, found in rates.items():
        ratios = np.divide(found, rates[plain_append])
        ratio = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
        print(f"{writer.__name__:18} {statistics.median(found):6.0f} frames/s  {ratio}")


def resident_mb(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def endure(scratch: Path, minutes: float) -> None:
    with served(write_bench(scratch, scene="flat", paced=True, video=CAMERA)) as client:
        earlier = client.capture({"kind": "lightfield", "frames": 50}).out
        job = client.submit({"kind": "lightfield", "seconds": 60 * minutes})
        memory, result = [], scratch / "result"
        while not job.ended:
            words = ["reconstruct", "lightfield", earlier, "--out", result]
            command = ["nice", "-n", "19", *STATION, *words]  # as the queue starts it
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as rival:
                while rival.poll() is None and not (job := client.jobs()[-1]).ended:
                    if job.frames:
                        memory.append(resident_mb(client.process.pid))
                    time.sleep(2)
                rival.terminate()
            shutil.rmtree(result, ignore_errors=True)
    job.raise_unless_finished()
    take, tenth = Take(job.out), max(len(memory) // 10, 1)
    print(
        f"{take.saved:,} of {take.manifest.planned:,} frames saved, {len(take.all(Gap))} gaps, "
        f"{(take.labels < 0).sum()} unlabelled. The daemon held {np.median(memory[:tenth]):.0f} MB "
        f"in the first tenth and {np.median(memory[-tenth:]):.0f} MB in the last."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=4000)
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--folder", type=Path, help="on the disk to measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        if options.minutes:
            endure(Path(scratch), options.minutes)
        else:
            compare(Path(scratch), options.frames)
