"""Stack runs in this process, where the simulated camera's truth can be read."""

import pytest

from capture_station.acquisition.burst import photographer
from capture_station.config.bench import load_bench
from capture_station.daemon.devices import build_devices
from capture_station.storage.take import Take
from tests.benches import FEW_SHOTS, capture_here, write_bench


class Lab:
    def __init__(self, folder, monkeypatch, tables=None, **simulation):
        self.bench = load_bench(write_bench(folder, tables, **simulation))
        self.out, self.devices = folder / "take", build_devices(self.bench)
        self.camera = self.devices.still_camera
        self.true_counts, self.after_release = [], lambda: None
        shoot = self.camera.shoot

        def watched_shoot():
            photo = shoot()
            self.true_counts.append(self.camera.drive.count)
            self.after_release()
            return photo

        self.camera.shoot = watched_shoot
        monkeypatch.setattr(photographer, "RECONNECT_PAUSES_S", (0, 0))

    def capture(self, resume=False, **plan):
        capture_here(self.bench, self.devices, FEW_SHOTS | plan, self.out, resume)
        return Take(self.out)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    return lambda tables=None, **simulation: Lab(tmp_path, monkeypatch, tables, **simulation)
