"""The examples run as a user would run them, and their numbers are held against the truth."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from capture_station import api
from capture_station.config.bench import load_bench
from capture_station.daemon.devices import simulated_bench
from tests.benches import write_bench

pytestmark = pytest.mark.slow


def run(name, folder):
    example = Path(__file__).parents[2] / "examples" / name
    done = subprocess.run([sys.executable, example], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_hadamard_light_field(tmp_path):
    write_bench(tmp_path, video={"sensor": "mono", "noise": False})
    assert "{'markers': 15}" in run("hadamard_light_field.py", tmp_path)
    views = api.open_result(tmp_path / "hadamard-result").views(7)[..., 0]
    camera = simulated_bench(load_bench(tmp_path / "hadamard.toml")).video_camera
    truth = camera.relay.scene.views(0).mean(axis=-1)
    parallax = truth - truth.mean(axis=(0, 1))
    assert (views * truth.mean() / views.mean() - truth).std() < 0.1 * parallax.std()


def test_the_fringes(tmp_path):
    panel = {"kind": "display", "plane": "image", "delay_s": 0.06}
    write_bench(tmp_path, video={"speed": 0}, panel=panel)
    assert "turns 4 times" in run("fringes.py", tmp_path)
    true_phase = 2 * np.pi * 4 * (np.arange(64) + 0.5) / 64
    error = np.angle(np.exp(1j * (np.load(tmp_path / "phase.npy") - true_phase)))
    assert np.median(abs(error)) < 0.05
