import os
import subprocess
import sys

LOAD = """
import builtins, os
plain = builtins.__import__
def watched(name, *rest, **named):
    if name.startswith("onnxruntime"):
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    return plain(name, *rest, **named)
builtins.__import__ = watched
from station_reconstruction.networks import runtime
print(runtime().__name__)
"""


def test_a_fresh_process_turns_telemetry_off_before_the_import_and_stores_no_device_id(tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    done = subprocess.run(
        [sys.executable, "-c", LOAD], env=os.environ | home, capture_output=True, text=True
    )
    assert done.stdout.strip() == "onnxruntime", done.stderr
    assert not list(tmp_path.iterdir())
