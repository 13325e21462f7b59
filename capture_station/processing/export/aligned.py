"""A stack's own shots, aligned and levelled, which lie pixel for pixel under its sharp picture."""

import re
from pathlib import Path

from capture_station.processing.export.output import Exported, Output
from capture_station.processing.export.provenance import of_setting
from capture_station.processing.stack import StackResult


def from_stack(result: StackResult, output: Output, format: str = "png") -> Exported:
    encoding = output.stack_encoding(result, Path(f"shot.{format}"))
    part, shots = output.part(result.size), result.details.shots
    with output.folder() as folder:
        for index, shot in enumerate(shots):
            provenance = of_setting(result, shot.setting) | {"content": "aligned shot"}
            stem = re.sub(r"[^\w-]+", "_", Path(shot.file.replace("\\", "/")).stem)[:100]
            pixels = result.shot(index, *part, **encoding.keywords)
            encoding.write(folder / f"{index:03d}_{stem}.{format}", pixels, provenance)
            output.progress("Writing shots", index + 1, len(shots))
    return Exported(output.path, f"{len(shots)} shots in {encoding}")
