from contextlib import closing
from functools import cache
from itertools import count

import numpy as np
import pytest

from capture_station.acquisition.film import check_plan, film
from capture_station.acquisition.run import Control, Run
from capture_station.config.bench import Bench
from capture_station.config.plan import LightFieldPlan
from capture_station.daemon.devices import build_devices
from capture_station.storage.records import TakeManifest
from capture_station.storage.take import Take
from capture_station.storage.writer import TakeWriter, create_take
from station_drivers.simulated import stage

make_scene_once = cache(stage.make_scene)


class Studio:
    """A small, unpaced simulated bench that films in this thread."""

    LEAD_IN = 36
    """The exposure that becomes a take's frame 0."""

    def __init__(self, folder, video=(), panel=(), tables=(), **simulation):
        video = {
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
            video_camera=simulated,
            modulator=simulated,
            simulation={**simulation, "video": video, "panel": dict(panel)},
            **dict(tables),
        )
        self.devices = build_devices(self.bench)
        for role in self.bench.devices:
            getattr(self.devices, role).open()
        self.control, self.events = Control(), []
        self.on_frame = lambda facts: None
        self._folders = (folder / f"take{n}" for n in count())

    def film(self, frames=60, **plan):
        self.plan, self.folder = LightFieldPlan(frames=frames, **plan), next(self._folders)
        codes = check_plan(self.bench, self.plan).codes.tolist()
        about = {"plan": {}, "bench": {}, "bench_file": "", "devices": {}, "simulated": True}
        manifest = TakeManifest(kind="lightfield", planned=frames, codes=codes, **about)
        create_take(self.folder, manifest)
        return self.resume()

    def resume(self):
        def report(event, **details):
            self.events.append((event, details))

        def show(pixels, facts):
            self.on_frame(facts)

        self.devices.place(self.plan.target)
        with closing(TakeWriter(self.folder)) as writer:
            film(Run(self.bench, self.devices, writer, self.control, report, show), self.plan)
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


@pytest.fixture
def studio(tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "make_scene", make_scene_once)
    return lambda **options: Studio(tmp_path, **options)


@pytest.fixture
def exposure_of():
    """The exposure, as the simulated faults count them, that becomes a frame of the take."""
    return lambda *frames: [Studio.LEAD_IN + frame for frame in frames]
