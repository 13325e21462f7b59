"""What every export shares: where it goes, which part it shows, and how pictures are encoded."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from capture_station.errors import InputError
from capture_station.images.write import MOST_BITS, ExifTags, Provenance, most_bits, write_picture
from capture_station.processing.destination import exporting
from capture_station.processing.output_transform import OutputTransform, profile_of
from capture_station.processing.result import checked_region
from capture_station.processing.stack import StackResult
from capture_station.storage.files import staging
from station_reconstruction.common import Progress, Region, Transfer, silent

Step = TypeVar("Step")
LARGEST_SHRINK = 1024


class Exported(NamedTuple):
    """`path` is the file or folder as it was named in the end."""

    path: Path
    contents: str
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class OutputEncoding:
    bits: int
    linear: bool
    profile: bytes | None = None
    """The source's own ICC profile, if the pixels stay in it."""
    tags: ExifTags = field(default_factory=dict)

    @property
    def transfer(self) -> Transfer:
        return "linear" if self.linear else "srgb"

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that make a `StackResult` give such pixels."""
        colours = "source" if self.profile else "srgb"
        return {"linear": self.linear, "bits": self.bits, "colours": colours}

    def from_light(self, light: np.ndarray) -> np.ndarray:
        """Such pixels from linear float32 (y, x, channel)."""
        return OutputTransform("linear", self.transfer, self.bits).apply(light)

    def write(self, path: Path, pixels: np.ndarray, provenance: Provenance) -> None:
        about = {"provenance": provenance, "profile": self.profile, "tags": self.tags}
        write_picture(path, pixels, self.transfer, bits=self.bits, **about)  # type: ignore[arg-type]

    def __str__(self) -> str:
        if self.profile:
            return f"{self.bits} bits with the shots' own colour profile"
        return f"{self.bits}-bit {'linear light' if self.linear else 'sRGB'}"


@dataclass(frozen=True)
class Output:
    """What is None is left to the export. `region` is in the upright, full-size picture."""

    path: Path
    region: tuple[int, int, int, int] | None = None
    shrink: int | None = None
    bits: int | None = None
    linear: bool | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.shrink is not None and self.shrink not in [2**n for n in range(11)]:
            raise InputError(
                f"Cannot shrink by {self.shrink}. Use 1, 2, 4, 8 and so on, up to {LARGEST_SHRINK}."
            )

    def file(self, provenance: Provenance, *suffixes: str) -> AbstractContextManager[Path]:
        """The path to write to. It becomes `path`, which must end in one of any `suffixes`."""
        if suffixes and not self.path.name.lower().endswith(suffixes):
            raise InputError(
                f"{self.path} has the wrong ending for this export. "
                f"End the name in {' or '.join(suffixes)}."
            )
        return exporting(self.path, provenance["result_id"])

    def folder(self) -> AbstractContextManager[Path]:
        """The folder to write to. What it holds at the end moves into `path`."""
        if self.path.suffix.lower() in MOST_BITS and not self.path.is_dir():
            raise InputError(
                f"{self.path} is named like one picture, and this export writes several. Name a "
                "folder; `export stack` and `export views` also take a name ending in .ome.tif."
            )
        return staging(self.path)

    def counted(self, stage: str, steps: Iterable[Step], total: int) -> Iterator[Step]:
        """The steps, each told to `progress` once it has been used."""
        for done, step in enumerate(steps, 1):
            yield step
            self.progress(stage, done, total)

    def part(self, size: Sequence[int], longest_px: int | None = None) -> "Part":
        """Of a picture of this width and height.

        Unless told otherwise, it is shrunk until no side is longer than `longest_px`.
        """
        region = checked_region(self.region, *size)
        fitting = 1 << ((max(region[2:]) - 1) // longest_px).bit_length() if longest_px else 1
        return Part(region, int(self.shrink or fitting))

    def stack_encoding(self, result: StackResult, name: Path | None = None) -> OutputEncoding:
        """By default as many bits as the shots had, in their own colours; floats are linear."""
        details = result.details
        bits = self._bits(name, 32 if details.high_range else details.bits)
        linear = bits == 32 if self.linear is None else self.linear
        stored_linear = details.transfer == "linear"
        bands = stored_linear and bits == 8
        if details.profile and self.linear is None and not (linear or bands):
            return OutputEncoding(bits, stored_linear, profile_of(details), self.tags(result))
        return OutputEncoding(bits, linear, None, self.tags(result))

    def tags(self, result: StackResult) -> ExifTags:
        """The shots' own, with a resolution that keeps a shrunk picture's size on paper."""
        tags = dict(result.details.tags)
        if "dpi" in tags:
            tags["dpi"] = float(tags["dpi"]) / (self.shrink or 1)
        return tags

    def light_encoding(self, name: Path | None = None, usual_bits: int = 32) -> OutputEncoding:
        """A light field's pictures are linear by default, but in 8 bits, where that would band."""
        bits = self._bits(name, usual_bits)
        return OutputEncoding(bits, bits > 8 if self.linear is None else self.linear)

    def _bits(self, name: Path | None, usual: int) -> int:
        name = name or self.path
        most = most_bits(name)
        bits = min(usual, most) if self.bits is None else self.bits
        if bits not in (8, 16, 32) or bits > most:
            raise InputError(
                f"A {name.suffix} file cannot hold {bits} bits. Use 8, 16 with .png or .tif, "
                "or 32 with .tif."
            )
        if self.linear and most == 8:
            raise InputError("A JPEG is always sRGB. Use .png or .tif for linear light.")
        return int(bits)


class Part(NamedTuple):
    """A region, and the power of two that divides its sides."""

    region: Region
    shrink: int

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, once shrunk."""
        return self.region.shrunk(self.shrink)[2:]

    def cut(self, shrunk: np.ndarray) -> np.ndarray:
        """From a whole (y, x, ...) picture that is shrunk already."""
        return shrunk[self.region.shrunk(self.shrink).slices]


def chosen_frames(numbers: Sequence[int], frames: slice | None) -> list[int]:
    """Those of the rising `numbers` that `frames` names."""
    frames = frames or slice(None)
    first = numbers[0] if frames.start is None else frames.start
    stop = numbers[-1] + 1 if frames.stop is None else frames.stop
    step = 1 if frames.step is None else frames.step
    if step < 1 or not (chosen := [n for n in numbers if n in range(first, stop, step)]):
        raise InputError(
            f"--frames names none of the {len(numbers)} frames, which run from {numbers[0]} to "
            f"{numbers[-1]}. A:B:S means every Sth from A up to but not including B."
        )
    return chosen
