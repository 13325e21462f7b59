"""Load the package's trained networks. This is the only module that imports ONNX Runtime."""

import os
from importlib import resources
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

INPUTS_VERSION_KEY = "inputs_version"
"""In a network's metadata: the version of the code that made the inputs that it learned from."""


def runtime() -> ModuleType:
    """ONNX Runtime, without its telemetry: uploads, and a device id in the user's cache folder.

    The variable is read when the library starts, so each process sets it before the import.
    Windows' event tracing ignores it, and obeys the call.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def load_network(package: str, file: str, threads: int, arena: bool = True) -> "InferenceSession":
    """The ONNX file in that package. An `arena` is quicker, and keeps its peak memory for good."""
    onnx = runtime()
    options = onnx.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = arena
    # Idle threads would otherwise spin, and take the cores from the tiles.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = resources.files(package).joinpath(file).read_bytes()
    return onnx.InferenceSession(model, options, ["CPUExecutionProvider"])


def inputs_version(network: "InferenceSession") -> int:
    """What the network recorded under `INPUTS_VERSION_KEY`."""
    return int(network.get_modelmeta().custom_metadata_map[INPUTS_VERSION_KEY])
