"""Repertoire files, which the vendor's MetroCon loads into the board."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from station_drivers.drawing import SXGA_PX, CellLayout, draw
from station_drivers.errors import Unsupported

MAX_IMAGES = 768  # 960 flash blocks of 128 KiB, at 160 KiB an image.
MAX_ORDERS = 255  # The control protocol counts them in one byte.
ARCHIVE_SUFFIXES = {".seq3": ".repz", ".seq11": ".repz11"}
"""By the suffix of the sequence files, which tells a 3DM board from an R11."""
_DISPLAYS = {
    ".seq3": {SXGA_PX: "SXGA"},
    ".seq11": {(2048, 1536): "QXGA", SXGA_PX: "SXGA", (1280, 768): "WXGA"},
}


def _bitmap(picture: np.ndarray) -> bytes:
    """The 1-bit BMP of a black and white uint8 picture (y, x)."""
    file = io.BytesIO()
    Image.fromarray(picture > 0).save(file, "BMP")
    return file.getvalue()


def write_repz(
    path: Path,
    orders: Mapping[str, tuple[np.ndarray, CellLayout]],
    sequences: Sequence[Path],
    finish: bool,
) -> None:
    """Write running orders, each of codes (code, row, column), in the board's order.

    `sequences` is one balanced sequence, or a positive one and its inverse. Each code waits for
    TRIGGER. With `finish` it then loops until FINISH.
    """
    _require_balance(sequences)
    header = _header(sequences[0].suffix.lower(), next(iter(orders.values()))[1].size_px)
    if len(orders) > MAX_ORDERS:
        raise Unsupported(f"The board holds {MAX_ORDERS} running orders. Name fewer code sets.")
    numbers: dict[bytes, int] = {}  # Equal images are stored once.

    def number_of(image: bytes) -> int:
        if numbers.setdefault(image, len(numbers)) >= MAX_IMAGES:
            raise Unsupported(
                f"The board holds {MAX_IMAGES} images. Use fewer or shorter code sets."
            )
        return numbers[image]

    for name, (codes, _) in orders.items():
        if codes.dtype.kind == "f" and (codes % 1).any():
            raise Unsupported(
                f"The board shows only black and white, and {name!r} holds grey. "
                "Use zeros and ones, or a panel on a video cable."
            )
    shown = {
        name: [number_of(_bitmap(draw(code, layout))) for code in codes]
        for name, (codes, layout) in orders.items()
    }
    images = {f"code{number:03}.bmp": image for image, number in numbers.items()}
    aliases = ("A",) if len(sequences) == 1 else ("A+", "A-")
    names = {alias: _plain(file.name) for alias, file in zip(aliases, sequences, strict=True)}
    listing = [*header, *_listing(names, list(images), shown, finish)]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("station.rep", "\r\n".join(listing))
        for name, file in zip(names.values(), sequences, strict=True):
            archive.writestr(name, file.read_bytes())
        for name, image in images.items():
            archive.writestr(name, image)


def _require_balance(sequences: Sequence[Path]) -> None:
    """As far as names tell: the vendor ends those of a pair in + and -."""
    first, *others = sequences
    if not others and first.stem.endswith(("+", "-")):
        raise Unsupported(
            f"{first.name} is half of a pair, and alone would damage the panel. Name the + half as "
            "sequence and the - half as inverse_sequence under [panel]."
        )
    for inverse in others:
        if _plain(inverse.name) == _plain(first.name) or (
            inverse.suffix.lower() != first.suffix.lower()
        ):
            raise Unsupported(
                "sequence and inverse_sequence must be two files of one pair. Correct [panel]."
            )
        if first.stem.endswith("-") or inverse.stem.endswith("+"):
            raise Unsupported("The + half must come first. Swap sequence and inverse_sequence.")


def _header(suffix: str, size_px: tuple[int, int]) -> list[str]:
    displays = _DISPLAYS[suffix]
    if size_px not in displays:
        sizes = " or ".join(f"{width}x{height}" for width, height in displays)
        raise Unsupported(
            f"A board with {suffix} sequences shows {sizes} pixels. Correct size_px under [panel]."
        )
    if suffix == ".seq3":
        return []
    facts = {"ID": "V1.0", "PLATFORM": "R11", "DISPLAY": displays[size_px], "FORMATVERSION": "FV4"}
    return [line for key, fact in facts.items() for line in (key, f'"{fact}"', f"{key}_END", "")]


def _listing(
    sequences: dict[str, str], images: list[str], shown: dict[str, list[int]], finish: bool
) -> list[str]:
    lines = ["SEQUENCES", *(f'{alias} "{name}"' for alias, name in sequences.items())]
    lines += ["SEQUENCES_END", ""]
    lines += ["IMAGES", *(f'1 "{name}"' for name in images), "IMAGES_END", ""]
    for position, (name, numbers) in enumerate(shown.items()):
        lines += [f'{"" if position else "DEFAULT "}"{_plain(name)}"', "["]
        for number in numbers:
            # The board waits and leaves loops only between brackets, so never within a pair.
            balanced = "".join(f"({alias},{number}) " for alias in sequences)
            lines += [f" <t{balanced}>", *[f" {{f {balanced}}}"] * finish]
        lines += ["]", ""]
    return lines


def _plain(name: str) -> str:
    """The grammar has no escapes, so a user's name must not be able to end its quotation."""
    return re.sub(r"[^A-Za-z0-9 ._+-]", "_", name)
