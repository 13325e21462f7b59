"""A picture file, whether on disk or just delivered by a camera."""

import io
from pathlib import Path
from typing import BinaryIO

from capture_station.errors import InputError

PictureSource = Path | bytes

RAW_SUFFIXES = (
    *(".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".arq", ".sr2", ".srf", ".raf", ".orf"),
    *(".ori", ".rw2", ".rwl", ".pef", ".ptx", ".srw", ".x3f", ".3fr", ".fff", ".iiq", ".cap"),
    *(".mos", ".mef", ".mrw", ".mdc", ".erf", ".kdc", ".dcr", ".dcs", ".k25", ".kc2", ".bay"),
    *(".bmq", ".cs1", ".dc2", ".drf", ".ia", ".pxn", ".qtk", ".rdc", ".sti", ".raw", ".dng"),
)
TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")
STILL_SUFFIXES = (*RAW_SUFFIXES, *TIFF_SUFFIXES, ".png", ".bmp", ".jpg", ".jpeg", ".jpe", ".webp")
"""Best first, for a photo that is there in several formats."""
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".mpg", ".wmv")


def open_source(source: PictureSource) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if not source.is_file():
        raise InputError(f"{source}: there is no such file. Check its name and folder.")
    return source.open("rb")


def is_named_raw(source: PictureSource) -> bool:
    return isinstance(source, Path) and source.suffix.lower() in RAW_SUFFIXES


def name_of(source: PictureSource) -> str:
    return "The camera's picture" if isinstance(source, bytes) else str(source)


def damaged(source: PictureSource, how: str = "cut short or damaged") -> InputError:
    return InputError(f"{name_of(source)} is {how}. Copy it again from its source, or retake it.")
