"""Each real driver, not yet opened, with a fake at the far end of its wire."""

import importlib.util
import os
import sys
from contextlib import closing
from functools import cache

import numpy as np
import pytest

from capture_station.cli.tree import app
from station_drivers.arduino import ArduinoOptions, ArduinoSequencer
from station_drivers.canon.camera import CanonCamera, CanonOptions
from station_drivers.forthdd.modulator import ForthDDModulator, ForthDDOptions
from station_drivers.genicam.pointgrey import PointGreyCamera
from station_drivers.genicam.setup import GenICamOptions
from station_drivers.simulated import LoadedOrder, SimulatedBench, Simulation, stage
from tests.fakes import pyspin
from tests.fakes.eos import Eos
from tests.fakes.serial_devices import Arduino, ForthDD

ORDERS = [LoadedOrder(np.ones((2, 5, 5), np.uint8))] * 4
_scene_made_once = cache(stage.make_scene)


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """libgphoto2 writes a settings file, and the Canon driver notes what it has changed."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


@pytest.fixture
def inline(tmp_path, monkeypatch, capsys):
    """Run a command in this process, which saves starting another. Gives its standard output."""
    for module in ("bench", "capture", "export", "lightfield", "stack"):
        importlib.import_module(f"capture_station.cli.{module}")
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capsys.readouterr()
        app(list(map(str, words)), standalone_mode=False)
        return capsys.readouterr().out

    return run


@pytest.fixture
def simulated(monkeypatch):
    monkeypatch.setattr(stage, "make_scene", _scene_made_once)
    small = {"paced": False, "still": {"size": (96, 64)}, "video": {"size": (64, 48), "speed": 0}}
    return SimulatedBench(Simulation.model_validate(small), ORDERS)


@pytest.fixture
def eos(request, simulated, needs):
    needs(importlib.util.find_spec("gphoto2"), "gphoto2, which Windows lacks")
    with closing(Eos(simulated.still_camera, getattr(request, "param", "Canon EOS R5"))) as body:
        yield body


@pytest.fixture
def make_canon(eos):
    made = []

    def make(**changes):
        quick = {"address": eos.address, "step_pause_s": 0, "busy_pause_s": 0}
        made.append(CanonCamera(CanonOptions(**quick | changes)))
        return made[-1]

    yield make
    for camera in made:
        camera.close()


@pytest.fixture
def model():
    """One of `pyspin.MODELS`."""
    return "recent"


@pytest.fixture
def body(request, simulated, model):
    options, source = {"old": model == "old"}, simulated
    if model.startswith("chameleon"):
        lists = request.getfixturevalue("shared_data") / "pointgrey_node_dumps"
        options = {"listed": lists / f"{model}.md"}
    if model.endswith("M"):
        mono = {"size": (64, 48), "speed": 0, "sensor": "mono", "bits": 10}
        source = SimulatedBench(Simulation(paced=False, video=mono), ORDERS)
    source.modulator.open()
    source.modulator.play(0)
    return pyspin.Body(source.video_camera, **options)


@pytest.fixture
def spin(body, monkeypatch):
    monkeypatch.setitem(sys.modules, "PySpin", module := pyspin.module(body))
    return module


@pytest.fixture
def make_pointgrey(spin, body):
    """However a test ends, closing must leave PySpin with nothing held."""
    made = []

    def make(**options):
        made.append(PointGreyCamera(GenICamOptions(**{"timeout_s": 60} | options)))
        return made[-1]

    yield make
    for camera in made:
        camera.close()
    assert (spin.System.users, spin.System.aborts, body.held_images) == (0, 0, 0)
    assert not body.streaming


@pytest.fixture
def terminals(needs):
    needs(hasattr(os, "openpty"), "pseudo-terminals, which Windows lacks")


@pytest.fixture
def board(tmp_path, simulated, terminals):
    with closing(ForthDD(tmp_path / "slm", simulated.modulator)) as board:
        yield board
    assert board.forbidden == []


@pytest.fixture
def make_forthdd(board):
    made = []

    def make(**changes):
        patient = {"port": str(board.port), "timeout_s": 30, "pass_s": 0}
        made.append(ForthDDModulator(ForthDDOptions(**patient | changes)))
        return made[-1]

    yield make
    for modulator in made:
        modulator.close()


@pytest.fixture
def arduino(request, tmp_path, terminals):
    with closing(Arduino(tmp_path / "arduino", getattr(request, "param", 5))) as arduino:
        yield arduino


@pytest.fixture
def sequencer(arduino):
    options = ArduinoOptions(port=str(arduino.port), reset_s=0, timeout_s=30)
    with closing(ArduinoSequencer(options)) as sequencer:
        yield sequencer
