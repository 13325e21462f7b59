"""A stack's all-in-focus picture."""

from capture_station.processing.export.output import Exported, Output
from capture_station.processing.stack import StackResult


def from_stack(result: StackResult, output: Output) -> Exported:
    encoding, provenance = output.stack_encoding(result), result.provenance
    with output.file(provenance) as path:
        pixels = result.sharp(*output.part(result.size), **encoding.keywords)
        encoding.write(path, pixels, provenance | {"content": "all in focus"})
    return Exported(output.path, f"the all-in-focus picture in {encoding}")
