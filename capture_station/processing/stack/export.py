"""Pictures, depth and point clouds from a result. Each file records where it came from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from capture_station.errors import InputError
from capture_station.images.write import SOFTWARE, most_bits, write_picture
from capture_station.processing.destination import require_new, require_replaceable
from capture_station.processing.stack.result import Area, StackResult
from capture_station.processing.stack.threads import in_threads
from capture_station.storage.files import filling, replacing
from station_reconstruction.common import Progress, silent
from station_reconstruction.stack.burst import Setting

BATCH_BYTES = 600_000_000
LARGEST_BATCH = 64
_TIFF = (".tif", ".tiff")
_VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])


class Encoding(NamedTuple):
    bits: int
    linear: bool

    def __str__(self) -> str:
        return f"{self.bits}-bit {'linear light' if self.linear else 'sRGB'}"


@dataclass(frozen=True)
class Form:
    """Which part of a picture to export, and how. `bits` and `linear` default to what suits."""

    region: Area | None = None
    shrink: int = 1
    bits: int | None = None
    linear: bool | None = None

    def encoding(self, result: StackResult, out: Path) -> Encoding:
        """As many bits as the source had. Float TIFF holds linear light and the rest is sRGB."""
        most_bits(out)
        suffix = out.suffix.lower()
        most = 32 if suffix in _TIFF else 16 if suffix == ".png" else 8
        bits = self.bits or min(32 if result.details.high_range else result.details.bits, most)
        if bits not in (8, 16, 32) or bits > most:
            raise InputError(
                f"A {suffix} file cannot hold {bits} bits. Use 8, 16 with .png or .tif, "
                "or 32 with .tif."
            )
        if self.linear and most == 8:
            raise InputError("A JPEG is always sRGB. Use .png or .tif for linear light.")
        return Encoding(bits, bits == 32 if self.linear is None else self.linear)


WHOLE = Form()


def export_photo(
    result: StackResult,
    out: Path,
    focus: float,
    f_number: float | None = None,
    form: Form = WHOLE,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Encoding:
    require_replaceable(out)
    _write_photos(result, {result.setting(focus, f_number): out}, form, scheduler, progress)
    return form.encoding(result, out)


def export_stack(
    result: StackResult,
    out: Path,
    f_number: float | None = None,
    form: Form = WHOLE,
    suffix: str = ".png",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Encoding:
    """One photo for each focus step, in a new or empty folder."""
    steps = result.focus_steps
    settings = [result.setting(step, f_number) for step in range(steps)]
    encoding = form.encoding(result, out / f"000{suffix}")
    photo_bytes = 3 * result.size[0] * result.size[1] * encoding.bits // 8
    batch = min(max(BATCH_BYTES // photo_bytes, 1), LARGEST_BATCH)
    with filling(out):
        for first in range(0, steps, batch):
            files = {s: out / f"{s.focus:03.0f}{suffix}" for s in settings[first : first + batch]}
            progress("Writing photos", first, steps)
            _write_photos(result, files, form, scheduler, progress)
        progress("Writing photos", steps, steps)
    return encoding


def export_sharp(result: StackResult, out: Path, form: Form = WHOLE) -> Encoding:
    require_replaceable(out)
    encoding = form.encoding(result, out)
    pixels = result.sharp(form.region, form.shrink, **encoding._asdict())
    _write(result, out, pixels, {"content": "all in focus"}, encoding)
    return encoding


def export_depth(
    result: StackResult,
    out: Path,
    metres: bool = False,
    confidence: Path | None = None,
    form: Form = WHOLE,
) -> None:
    """A float32 TIFF, and if asked its confidence, from 0 to white, as a picture of its own."""
    if out.suffix.lower() not in _TIFF:
        raise InputError(f"{out} cannot hold depth, which is float32. End the name in .tif.")
    if confidence and confidence.resolve() == out.resolve():
        raise InputError(f"{out} cannot hold both depth and confidence. Name two files.")
    for path in filter(None, (out, confidence)):
        require_replaceable(path)
    provenance, depth = result.manifest.provenance, result.depth(form.region, form.shrink)
    depth, unit = (result.metres(depth), "m") if metres else (depth, "focus steps")
    write_picture(out, depth, None, provenance={**provenance, "content": "depth", "unit": unit})
    if confidence:
        trust = result.confidence(form.region, form.shrink)
        write_picture(confidence, trust, None, provenance={**provenance, "content": "confidence"})


def export_cloud(
    result: StackResult, out: Path, least_confidence: float = 0.2, shrink: int = 1
) -> int:
    """A binary PLY, in metres from the pupil: x right, y down, z away. Returns its point count."""
    if out.suffix.lower() != ".ply":
        raise InputError(f"{out} names no point cloud. End the name in .ply.")
    require_new(out)
    distance = result.metres(result.depth(None, shrink))
    assert result.details.metric
    kept = np.isfinite(distance) & (result.confidence(None, shrink) >= least_confidence)
    vertices = np.empty(np.count_nonzero(kept), _VERTEX)
    vertices["colour"] = result.sharp(None, shrink, bits=8)[kept]
    vertices["position"] = distance[kept, None]
    for axis, index in enumerate(kept.nonzero()[::-1]):
        from_centre = (index + 0.5) * shrink - result.size[axis] / 2
        vertices["position"][:, axis] *= from_centre / result.details.metric.focal_px
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment " + json.dumps({**result.manifest.provenance, "software": SOFTWARE, "unit": "m"}),
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        "end_header\n",
    ]
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as temporary, temporary.open("wb") as file:
        file.writelines(["\n".join(header).encode(), vertices.tobytes()])
    return len(vertices)


def _write_photos(
    result: StackResult,
    files: dict[Setting, Path],
    form: Form,
    scheduler: str | None,
    progress: Progress,
) -> None:
    settings = list(files)
    encoding = form.encoding(result, files[settings[0]])
    photos = result.photos(
        settings,
        form.region,
        form.shrink,
        **encoding._asdict(),
        scheduler=scheduler,
        progress=progress,
    )

    def write(index: int) -> None:
        focus, f_number = settings[index]
        facts = {"focus": focus, "f_number": f_number if result.f_numbers else None}
        _write(result, files[settings[index]], photos[index], facts, encoding)

    list(in_threads(write, range(len(settings)), photos[0][..., 0].size))


def _write(
    result: StackResult,
    out: Path,
    pixels: np.ndarray,
    facts: dict[str, Any],
    encoding: Encoding,
) -> None:
    bits, linear = encoding
    provenance = {**result.manifest.provenance, **facts}
    write_picture(out, pixels, "linear" if linear else "srgb", bits=bits, provenance=provenance)
