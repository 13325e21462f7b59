"""A real X server, whose screen is the panel, and a camera that films that screen."""

import os
import subprocess
import threading
import time
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from station_drivers.interfaces import DriverOptions, Identity, VideoCamera, VideoFormat, VideoFrame

PANEL_PX = (150, 90)


class Xvfb:
    def __init__(self, folder, depth=24):
        self._folder, self._depth = folder, depth
        self.panel_file = folder / "Xvfb_screen0"
        self.plug_in()

    def plug_in(self):
        ours, theirs = os.pipe()
        command = ["Xvfb", "-displayfd", str(theirs), "-nolisten", "tcp", "-noreset"]
        command += [
            "-screen",
            "0",
            "{}x{}x{}".format(*PANEL_PX, self._depth),
            "-fbdir",
            self._folder,
        ]
        self._process = subprocess.Popen(command, pass_fds=[theirs], stderr=subprocess.DEVNULL)
        os.close(theirs)
        with os.fdopen(ours) as named:
            self.display = f":{int(named.readline())}"

    def unplug(self):
        self._process.terminate()
        self._process.wait()

    close = unplug


def read_screen(file):
    """uint8 (y, x, BGR), from the server's own memory, which it keeps as an XWD file."""
    data = Path(file).read_bytes()
    header = np.frombuffer(data, ">u4", 25).tolist()
    (width, height), row_bytes, start = header[4:6], header[12], header[0] + 12 * header[19]
    return np.ndarray((height, width, 3), np.uint8, data, start, (row_bytes, 4, 1)).copy()


class ScreenOptions(DriverOptions):
    file: str
    delay_s: float


class ScreenCamera(VideoCamera):
    """Each frame shows the screen as it was `delay_s` earlier.

    A frame that a busy computer cannot sample on time is lost, so that the delay always holds.
    """

    Options = ScreenOptions

    def __init__(self, options):
        self._options, self._stopped = options, threading.Event()

    def open(self):
        return Identity("Screen reader", "1")

    def configure(self, settings):
        region = settings.region or (0, 0, *PANEL_PX)
        self._format = VideoFormat(
            settings.rate_hz, settings.exposure_s, 0, region, "Mono16", None, 0, 511
        )
        return self._format

    def start(self):
        self._stopped, self._frames, self._next = threading.Event(), SimpleQueue(), None
        threading.Thread(
            target=self._sample, args=(self._stopped, self._frames), daemon=True
        ).start()

    def next_frame(self, timeout_s):
        deadline = time.monotonic() + timeout_s
        try:
            self._next = self._next or self._frames.get(timeout=timeout_s)
        except Empty:
            return None
        time.sleep(max(min(self._next.timestamp_s, deadline) - time.monotonic(), 0))
        if self._next.timestamp_s > time.monotonic():
            return None
        frame, self._next = self._next, None
        return frame

    def stop(self):
        self._stopped.set()

    close = stop

    def _sample(self, stopped, frames):
        (x, y, width, height), period_s = self._format.region, 1 / self._format.rate_hz
        began, number = time.monotonic(), 0
        while not stopped.wait(max(began + number * period_s - time.monotonic(), 0)):
            due = began + number * period_s
            pixels = read_screen(self._options.file)[y : y + height, x : x + width, 1]
            number += 1
            if time.monotonic() - due < 0.3 * period_s:
                frames.put(
                    VideoFrame(number, due + self._options.delay_s, pixels.astype(np.uint16))
                )
