import json
import re

import pytest
import tomlkit

from capture_station.config.bench import Bench
from capture_station.daemon import attached
from capture_station.daemon.devices import build_devices
from station_drivers.canon.camera import CanonCamera
from station_drivers.errors import LibraryMissing, Unsupported
from station_drivers.interfaces import Modulator, StillCamera
from station_drivers.registry import driver_class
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
    tables = tomlkit.parse("\n".join(re.findall(r"```toml\n(.*?)```", page, re.S))).unwrap()
    devices = build_devices(Bench.model_validate(tables))
    assert isinstance(devices.still_camera, CanonCamera)
    assert devices.video_camera and devices.modulator and devices.sequencer
