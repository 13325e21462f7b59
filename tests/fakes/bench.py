"""A bench file that names the real drivers, with a fake at the far end of every wire."""

import os
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import tomlkit

from capture_station.config.bench import Bench
from capture_station.daemon.devices import simulated_bench
from tests.fakes import wire
from tests.fakes.eos import Eos
from tests.fakes.serial_devices import Arduino, ForthDD

ROOT = Path(__file__).resolve().parents[2]
_PYSPIN = """
import sys
from tests.fakes import pyspin, wire
sys.modules["PySpin"] = pyspin.module(pyspin.Body(wire.Remote({address!r})))
"""


@contextmanager
def _bench(folder, simulation):
    described = {"modulator": {"driver": "simulated"}, "simulation": {"paced": False} | simulation}
    # libgphoto2 writes a settings file, and the daemon has to find the stand-in for PySpin.
    folders = {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
    env = os.environ | folders | {"PYTHONPATH": os.pathsep.join(map(str, (folder, ROOT)))}
    truth = simulated_bench(Bench.model_validate(described))
    with ExitStack() as fakes:
        yield SimpleNamespace(file=folder / "station.toml", env=env, truth=truth), fakes


@contextmanager
def canon_bench(folder, model="Canon EOS R5", **simulation):
    with _bench(folder, simulation) as (bench, fakes):
        bench.eos = fakes.enter_context(closing(Eos(bench.truth.still_camera, model)))
        options = {"address": bench.eos.address, "step_pause_s": 0, "busy_pause_s": 0}
        bench.file.write_text(tomlkit.dumps({"still_camera": _device("canon", **options)}))
        yield bench


@contextmanager
def light_field_bench(folder, **simulation):
    with _bench(folder, simulation) as (bench, fakes):
        bench.board = fakes.enter_context(closing(ForthDD(folder / "slm", bench.truth.modulator)))
        bench.arduino = fakes.enter_context(closing(Arduino(folder / "arduino")))
        address = fakes.enter_context(wire.served(bench.truth.video_camera))
        (folder / "PySpin.py").write_text(_PYSPIN.format(address=address))
        tables = {
            "video_camera": _device("pointgrey"),
            "modulator": _device("forthdd", port=str(bench.board.port), timeout_s=30),
            "sequencer": _device("arduino", port=str(bench.arduino.port), reset_s=0, timeout_s=30),
            "panel": {"delay_s": 0.0005, "positive_s": 0.019},
        }
        bench.file.write_text(tomlkit.dumps(tables))
        yield bench


def _device(driver, **options):
    return {"driver": driver, "options": options}
