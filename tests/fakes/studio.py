"""A simulated bench that films without a daemon, and knows what each frame really shows."""

from contextlib import closing
from dataclasses import asdict
from itertools import count

import numpy as np

from capture_station.acquisition import takes
from capture_station.acquisition.kinds import kind_for
from capture_station.acquisition.run import Control, Run
from capture_station.config.bench import Bench
from capture_station.config.plan import parse_plan
from capture_station.daemon.devices import build_devices
from capture_station.storage.take import Take
from capture_station.storage.writer import TakeWriter


class Studio:
    """A small, unpaced simulated bench that films in this thread."""

    LEAD_IN = 36
    """The exposure that becomes a take's frame 0."""

    def __init__(self, folder, video=(), panel=(), tables=(), **simulation):
        self.video = video = {
            "size": (48, 32),
            "sensor": "mono",
            "speed": 0,
            "disparity": (-3, 2),
            **dict(video),
        }
        simulation = {"scene": "collage", "paced": False, **simulation}
        simulated = {"driver": "simulated"}
        self.bench = Bench(
            path=folder / "station.toml",
            simulation={**simulation, "video": video, "panel": dict(panel)},
            **{"video_camera": simulated, "modulator": simulated, **dict(tables)},
        )
        self.devices = build_devices(self.bench)
        self._identities = {r: asdict(getattr(self.devices, r).open()) for r in self.bench.devices}
        self.control, self.events = Control(), []
        self.on_frame = lambda facts: None
        self._folders = (folder / f"take{n}" for n in count())

    def film(self, frames=60, **plan):
        return self.capture(kind="lightfield", frames=frames, **plan)

    def capture(self, **plan):
        self.plan, self.folder = parse_plan(plan), next(self._folders)
        takes.begin(self.folder, kind_for(self.bench, self.plan), self.devices, self._identities)
        return self.resume()

    def resume(self):
        def report(event, **details):
            self.events.append((event, details))

        def show(pixels, facts):
            self.on_frame(facts)

        kind = kind_for(self.bench, self.plan)
        takes.check_same_bench(self.take, kind, self._identities)
        self.devices.place(self.plan.target)
        with closing(TakeWriter(self.folder)) as writer:
            kind.run(Run(self.bench, self.devices, writer, self.control, report, show))
        return self.take

    @property
    def take(self):
        return Take(self.folder)

    def codes_in_pixels(self):
        """Each saved frame's true code: the one whose picture has its shape, at any brightness."""
        take, scene = self.take, self.devices.video_camera.relay.scene
        video, views, found = take.segments[0][0], None, {}
        for number, frame in take.frames.items():
            if views is None or scene.moves:
                time = round(frame.timestamp_s * video.rate_hz)
                views = scene.views(time).mean(axis=-1)
                candidates = np.tensordot(take.codes, views, 2).reshape(len(take.codes), -1)
                candidates /= np.linalg.norm(candidates, axis=1, keepdims=True) + 1e-9
            seen = take.read_frame(number).ravel().astype(float) - video.black
            found[number] = int(np.argmax(candidates @ seen))
        return found

    def unlabelled(self):
        """The saved frames that have no label, having checked every other against its pixels."""
        labels, true = self.take.labels, self.codes_in_pixels()
        assert [n for n, code in true.items() if labels[n] not in (code, -1)] == []
        return [n for n in true if labels[n] < 0]


def with_codes(folder, codes, name="default", **panel):
    """The bench's tables for a set of codes (code, row, column)."""
    np.savetxt(folder / f"{name}.csv", np.reshape(codes, (len(codes), -1)), "%g", delimiter=",")
    return {"panel": {"codes": {name: f"{name}.csv"}, **panel}}
