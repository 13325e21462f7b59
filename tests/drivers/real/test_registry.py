import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from capture_station.acquisition.devices import panel_plays, panel_shows
from capture_station.config.bench import Bench
from capture_station.daemon import attached
from capture_station.daemon.devices import build_devices
from station_drivers.canon.camera import CanonCamera
from station_drivers.errors import LibraryMissing, Unsupported
from station_drivers.interfaces import Modulator, StillCamera
from station_drivers.registry import driver_class, driver_names
from tests.fakes.bench import ROOT

PLUGIN = """
from station_drivers.forthdd.modulator import ForthDDModulator
from station_drivers.interfaces import Attached

class Panel(ForthDDModulator):
    @classmethod
    def discover(cls):
        return [Attached("A\\n[panel]", {"port": 'COM"3'}), Attached("B", {"port": "COM4"})]
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "acme_panel.py").write_text(PLUGIN)
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[station.drivers]\nacme = acme_panel:Panel\ncanon = acme_panel:Panel\nbroken = absent:X\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


def test_another_package_adds_a_driver_but_replaces_none():
    assert driver_class("acme", Modulator).__module__ == "acme_panel"
    assert driver_class("canon", StillCamera) is CanonCamera


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [
        ("cannon", Unsupported, 'Did you mean "canon"'),
        ("acme", Unsupported, "not a StillCamera"),
        ("broken", LibraryMissing, "absent:X"),
    ],
)
def test_a_wrong_name_is_explained(name, error, cause):
    with pytest.raises(error, match=cause):
        driver_class(name, StillCamera)


def test_what_devices_prints_is_a_bench_file(inline, make_pointgrey, monkeypatch):
    # Our other drivers would look at this computer's ports.
    monkeypatch.setattr(attached, "driver_names", lambda: ["acme", "broken", "pointgrey"])
    bench = Bench.model_validate(tomlkit.parse(inline("devices")).unwrap())
    assert bench.modulator.options == {"port": 'COM"3'}
    assert build_devices(bench).video_camera.discover()[0].options == bench.video_camera.options
    report = json.loads(inline("devices", "--json"))
    assert (len(report["devices"]), report["problems"][0]["driver"]) == (3, "broken")


def test_the_manuals_bench_files_are_valid():
    page = (ROOT / "docs" / "bench-setup.md").read_text(encoding="utf-8")
    drivers = set()
    for block in re.findall(r"```toml\n(.*?)```", page, re.S):
        bench = Bench.model_validate(tomlkit.parse(block).unwrap())
        build_devices(bench)
        drivers |= {choice.driver for choice in bench.devices.values()}
    assert drivers == set(driver_names()) - {"acme", "broken"}


def test_a_driver_written_from_the_manual_alone_works(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "drivers.md").read_text(encoding="utf-8")
    (tmp_path / "acme_panel.py").write_text(
        re.search(r"```python\n(.*?)```", page, re.S)[1] + "Panel = AcmePanel"
    )
    monkeypatch.delitem(sys.modules, "acme_panel", raising=False)
    bench = Bench(modulator={"driver": "acme", "options": {"port": "COM3"}})
    assert type(build_devices(bench).modulator).__name__ == "AcmePanel"
    assert (panel_plays(bench), panel_shows(bench)) == (True, False)
    del sys.modules["acme_panel"]


@pytest.mark.slow
def test_the_real_drivers_tests_load_without_the_modules_that_windows_lacks():
    modules = [f"tests.drivers.real.{file.stem}" for file in Path(__file__).parent.glob("*.py")]
    script = (
        "import sys, importlib, serial.tools.list_ports, station_drivers.serial_line\n"
        "sys.modules.update(dict.fromkeys(['tty', 'pty', 'termios', 'gphoto2', 'gi']))\n"
        f"list(map(importlib.import_module, {modules}))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
