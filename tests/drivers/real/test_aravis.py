"""Aravis may broadcast, so its tests run only in a network namespace with nothing but loopback."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from station_drivers.errors import LibraryMissing
from station_drivers.genicam.aravis import AravisCamera, AravisOptions
from tests.fakes.bench import ROOT

ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "-"]
TYPELIB = "import gi; gi.require_version('Aravis', '0.8')"


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def test_films_from_the_librarys_own_camera(needs, tmp_path):
    needs(importlib.util.find_spec("gi") and succeeds(sys.executable, "-c", TYPELIB), "Aravis")
    needs(shutil.which("unshare") and succeeds(*ISOLATED, "true"), "network namespaces and `ip`")
    tests = Path(__file__).with_name("aravis_on_loopback.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
    command += [f"--basetemp={tmp_path / 'inside'}"]
    done = subprocess.run([*ISOLATED, *command], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout


def test_says_how_to_install_the_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "gi", None)
    with pytest.raises(LibraryMissing, match=r"gir1.2-aravis-0.8.*\[aravis\]"):
        AravisCamera(AravisOptions(address="127.0.0.1")).open()
