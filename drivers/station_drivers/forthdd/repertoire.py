"""Repertoire files, which the vendor's MetroCon loads into the board."""

import io
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from station_drivers.drawing import SXGA_PX, CellLayout, draw
from station_drivers.errors import Unsupported

MAX_IMAGES = 768  # 960 flash blocks of 128 KiB, at 160 KiB an image.
MAX_ORDERS = 255  # The control protocol counts them in one byte.


def bitmap(picture: np.ndarray) -> bytes:
    """The 1-bit BMP of a uint8 picture (y, x), which must hold only black and white."""
    if picture.shape != SXGA_PX[::-1]:
        raise Unsupported(
            f"The board shows {SXGA_PX[0]}x{SXGA_PX[1]} pixels. Set size_px under [panel] to that."
        )
    white = picture == 255
    if np.count_nonzero(picture) != np.count_nonzero(white):
        raise Unsupported(
            "The board shows only black and white, and a picture holds grey. "
            "Threshold or dither it."
        )
    file = io.BytesIO()
    Image.fromarray(white).save(file, "BMP")
    return file.getvalue()


def write_repz(
    path: Path, orders: Mapping[str, tuple[np.ndarray, CellLayout]], sequence: Path, finish: bool
) -> None:
    """Write running orders, each of codes (code, row, column), in the board's order.

    Each code waits for TRIGGER. With `finish` it then loops until FINISH.
    """
    if len(orders) > MAX_ORDERS:
        raise Unsupported(f"The board holds {MAX_ORDERS} running orders. Name fewer code sets.")
    numbers: dict[bytes, int] = {}  # Equal images are stored once.

    def number_of(image: bytes) -> int:
        if numbers.setdefault(image, len(numbers)) >= MAX_IMAGES:
            raise Unsupported(
                f"The board holds {MAX_IMAGES} images. Use fewer or shorter code sets."
            )
        return numbers[image]

    shown = {
        name: [number_of(bitmap(draw(code, layout))) for code in codes]
        for name, (codes, layout) in orders.items()
    }
    images = {f"code{number:03}.bmp": image for image, number in numbers.items()}
    sequence_name = _plain(sequence.name)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("station.rep", _listing(sequence_name, list(images), shown, finish))
        archive.writestr(sequence_name, sequence.read_bytes())
        for name, image in images.items():
            archive.writestr(name, image)


def _listing(sequence: str, images: list[str], shown: dict[str, list[int]], finish: bool) -> str:
    lines = ["SEQUENCES", f'A "{sequence}"', "SEQUENCES_END", ""]
    lines += ["IMAGES", *(f'1 "{name}"' for name in images), "IMAGES_END", ""]
    for position, (name, numbers) in enumerate(shown.items()):
        lines += [f'{"" if position else "DEFAULT "}"{_plain(name)}"', "["]
        for number in numbers:
            lines.append(f" <t(A,{number}) >")
            if finish:
                lines.append(f" {{f (A,{number}) }}")
        lines += ["]", ""]
    return "\r\n".join(lines)


def _plain(name: str) -> str:
    """The grammar has no escapes, so a user's name must not be able to end its quotation."""
    return re.sub(r"[^A-Za-z0-9 ._+-]", "_", name)
