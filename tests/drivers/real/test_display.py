"""The display driver over the real SDL and a real X server."""

import importlib.util
import os
import shutil
import signal
from contextlib import closing, contextmanager

import numpy as np
import pytest
import tomlkit
from PIL import Image

from capture_station.storage.take import Take
from station_drivers import testing
from station_drivers.display import monitor
from station_drivers.display.monitor import MonitorDisplay, MonitorOptions
from station_drivers.errors import LibraryMissing, LinkLost, NotConnected, WrongState
from tests.benches import served
from tests.fakes.bench import ROOT
from tests.fakes.xvfb import PANEL_PX, Xvfb, read_screen


@pytest.fixture
def xvfb(request, needs, tmp_path, monkeypatch):
    needs(shutil.which("Xvfb") and importlib.util.find_spec("pygame"), "Xvfb and pygame-ce")
    with closing(Xvfb(tmp_path, getattr(request, "param", 24))) as server:
        monkeypatch.setenv("DISPLAY", server.display)
        monkeypatch.setenv("SDL_VIDEODRIVER", "x11")  # Never the developer's own desktop.
        yield server


def display(**options):
    return MonitorDisplay(
        MonitorOptions(**{"size_px": PANEL_PX, "monitor": 0, "timeout_s": 60} | options)
    )


class TestConformance(testing.UnpluggingSuite, testing.DisplaySuite):
    size_px = PANEL_PX

    @pytest.fixture
    def device(self, xvfb):
        return display()

    @pytest.fixture
    def on_screen(self, xvfb):
        def read():
            screen = read_screen(xvfb.panel_file)
            assert not np.ptp(screen, axis=2).any()
            return screen[..., 0]

        return read

    @pytest.fixture
    def unplugged(self, xvfb, monkeypatch):
        @contextmanager
        def unplugged():
            xvfb.unplug()
            yield
            xvfb.plug_in()
            monkeypatch.setenv("DISPLAY", xvfb.display)

        return unplugged


@pytest.mark.slow
def test_a_camera_that_sees_the_screen_late_gets_each_pattern_exactly(xvfb, tmp_path):
    (info := tmp_path / "screen-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: screen\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[station.drivers]\nscreen = tests.fakes.xvfb:ScreenCamera"
    )
    camera = {"driver": "screen", "options": {"file": str(xvfb.panel_file), "delay_s": 0.13}}
    tables = {
        "video_camera": camera,
        "modulator": {"driver": "display", "options": {"monitor": 0, "timeout_s": 60}},
        "panel": {"size_px": PANEL_PX, "cell_px": 10, "lookup": "negative.csv"},
    }
    (tmp_path / "station.toml").write_text(tomlkit.dumps(tables))
    (tmp_path / "negative.csv").write_text("input,output\n0,255\n255,0\n")
    (tmp_path / "noise").mkdir()
    patterns = np.random.default_rng(0).integers(0, 256, (12, *PANEL_PX[::-1]), np.uint8)
    for number, pattern in enumerate(patterns):
        Image.fromarray(pattern).save(tmp_path / "noise" / f"{number:02}.png")

    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))}
    with served(tmp_path / "station.toml", env=env) as client:
        report = client.check()
        plan = {"kind": "patterns", "patterns": str(tmp_path / "noise"), "exposure_s": 0.007}
        take = Take(client.capture(plan, tmp_path / "take").out)
    assert report["ready"], report
    assert 0.1 < report["delay_s"] < 0.4  # A busy computer takes a while to notice that it is sent.
    assert (take.complete, take.manifest.simulated) == (True, False)
    assert np.array_equal([take.read_frame(n).squeeze() for n in range(12)], 255 - patterns)


def test_covers_the_main_monitor_only_when_told_to(xvfb):
    assert MonitorDisplay.discover() == []
    with pytest.raises(NotConnected, match=r"0 is 150x90. Set `monitor`"):
        display(monitor=None).open()


def test_finds_the_panel_among_monitors_and_never_guesses(xvfb, monkeypatch):
    monitors = [(1920, 1080), (800, 600), (1920, 1080), (800, 600)]
    assert monitor._choose(monitors, None, (1920, 1080)) == 2
    assert monitor._choose(monitors, 3, (800, 600)) == 3
    for wanted in (None, 2, 4):
        with pytest.raises(NotConnected, match="Set `monitor`"):
            monitor._choose(monitors, wanted, (800, 600))
    monkeypatch.setattr(monitor._WindowProcess, "monitors", lambda self: monitors[:2])
    (found,) = MonitorDisplay.discover()
    assert ("size_px = [800, 600]" in found.description, found.options) == (True, {"monitor": "1"})


def test_never_scales(xvfb):
    with pytest.raises(NotConnected, match=r"panel is 1280x1024.*100% scale"):
        display(size_px=(1280, 1024)).open()


@pytest.mark.parametrize("xvfb", [16], indirect=True)
def test_refuses_a_desktop_with_too_few_greys(xvfb):
    with pytest.raises(WrongState, match="16 bits"):
        display().open()


@pytest.mark.parametrize("backend", ["offscreen", "x11"])
def test_never_draws_where_nobody_can_see(xvfb, monkeypatch, backend):
    monkeypatch.delenv("DISPLAY")
    monkeypatch.setenv("SDL_VIDEODRIVER", backend)
    with pytest.raises(NotConnected, match="no desktop"):
        display().open()


def test_notices_between_runs_that_the_desktop_has_gone(xvfb):
    with closing(display()) as panel:
        panel.open()
        panel.show(np.full(PANEL_PX[::-1], 77, np.uint8))
        assert panel.problems() == []
        assert (read_screen(xvfb.panel_file) == 77).all()
        xvfb.unplug()
        with pytest.raises(LinkLost, match="has closed"):
            panel.problems()


def test_a_window_that_hangs_has_a_deadline(xvfb):
    with closing(display(timeout_s=0.2)) as panel:
        panel.open()
        os.kill(panel._window._process.pid, signal.SIGSTOP)
        with pytest.raises(LinkLost, match="does not answer"):
            panel.stop()


def test_says_how_to_install_the_library(monkeypatch):
    monkeypatch.setattr(monitor.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(LibraryMissing, match=r"\[display\]"):
        display().open()
