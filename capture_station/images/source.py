"""A picture file, whether on disk or just delivered by a camera."""

import io
from pathlib import Path
from typing import BinaryIO

from capture_station.errors import InputError

Source = Path | bytes


def open_source(source: Source) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if not source.is_file():
        raise InputError(f"{source}: there is no such file. Check its name and folder.")
    return source.open("rb")


def name_of(source: Source) -> str:
    return "The camera's picture" if isinstance(source, bytes) else str(source)


def damaged(source: Source, how: str = "cut short or damaged") -> InputError:
    return InputError(f"{name_of(source)} is {how}. Copy it again from its source, or retake it.")
