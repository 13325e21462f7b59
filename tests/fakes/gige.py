"""Aravis's own GigE Vision camera, on loopback in a process of its own."""

import socket
import subprocess
import sys

ADDRESS, SERIAL = "127.0.0.1", "GV01"
_CAMERA = f"""
import sys, gi
gi.require_version("Aravis", "0.8")
from gi.repository import Aravis
camera = Aravis.GvFakeCamera.new({ADDRESS!r}, {SERIAL!r})
print(camera.is_running(), flush=True)
sys.stdin.read()
"""


class GigECamera:
    """Its frame ids start at 65401, and each row of its picture is a ramp."""

    def __init__(self):
        names = [name for _, name in socket.if_nameindex()]
        assert names == ["lo"], "Run this through test_aravis.py, which isolates it."
        self.plug_in()

    def plug_in(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen([sys.executable, "-c", _CAMERA], text=True, **pipes)
        assert self._process.stdout.readline() == "True\n"

    def unplug(self):
        self._process.kill()
        self._process.communicate()

    close = unplug
