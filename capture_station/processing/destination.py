"""Where an export may go: to a new name, or over its owner's own unchanged output.

A finished file gets a seal, which is a checksum of its owner's name and all its bytes. It lies at
or near the end, in a part that readers of the format skip. An editor either drops the seal or
changes what it covers, and another owner computes another.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from capture_station.errors import InputError
from capture_station.images.write import png_chunk
from capture_station.storage.files import replacing

_Wrap = Callable[[bytes], bytes]
_PNG_END = png_chunk(b"IEND", b"")
_JPEG: tuple[_Wrap, bytes] = (
    lambda seal: b"\xff\xfe" + (len(seal) + 2).to_bytes(2, "big") + seal,
    b"\xff\xd9",
)
_WRAPPERS: dict[str, tuple[_Wrap, bytes]] = {
    ".png": (lambda seal: png_chunk(b"tEXt", b"Checksum\0" + seal), _PNG_END),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".tif": (bytes, b""),
    ".tiff": (bytes, b""),
    ".mp4": (lambda seal: (len(seal) + 8).to_bytes(4, "big") + b"free" + seal, b""),
    ".html": (lambda seal: b"<!-- " + seal + b" -->\n", b""),
}
"""For each suffix, how a seal is wrapped, and what must come after it. Others get no seal."""
_BLOCK_BYTES = 1 << 20


def require_new(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} already exists. Name another file, or delete it first.")


def require_distinct(first: Path, second: Path) -> None:
    """Letter case makes no difference, since on many disks it makes none."""
    if str(first.resolve()).casefold() == str(second.resolve()).casefold():
        raise InputError(f"{first} and {second} are one file. Give each output its own name.")


@contextmanager
def exporting(path: Path, owner: str) -> Iterator[Path]:
    """A temporary path, which is sealed and becomes `path` if the block succeeds.

    `owner` stands for what the file is made from, such as a result's `identity`.
    """
    require_replaceable(path, owner)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as unfinished:
        try:
            yield unfinished
        except OSError as error:
            if error.filename and Path(error.filename) == unfinished:
                error.filename = os.fspath(path)
            raise
        _seal(unfinished, owner)
        require_replaceable(path, owner)


def require_replaceable(path: Path, owner: str) -> None:
    if os.path.lexists(path) and not _is_sealed(path, owner):
        raise InputError(
            f"{path} already exists, and is not an unchanged export from the same source. "
            "Name another file, or delete it first."
        )


def _seal(path: Path, owner: str) -> None:
    if path.suffix.lower() in _WRAPPERS:
        wrap, end = _WRAPPERS[path.suffix.lower()]
        with path.open("rb+") as file:
            file.write(wrap(_checksum(file, path.stat().st_size - len(end), owner)) + end)


def _is_sealed(path: Path, owner: str) -> bool:
    if path.suffix.lower() not in _WRAPPERS or path.is_symlink() or not path.is_file():
        return False
    wrap, end = _WRAPPERS[path.suffix.lower()]
    with path.open("rb") as file:
        covered = path.stat().st_size - len(wrap(_checksum(file, 0, owner)) + end)
        return wrap(_checksum(file, covered, owner)) + end == file.read()


def _checksum(file: BinaryIO, count: int, owner: str) -> bytes:
    """Of the next `count` bytes, which it reads."""
    digest = hashlib.sha256(owner.encode())
    for done in range(0, count, _BLOCK_BYTES):
        digest.update(file.read(min(count - done, _BLOCK_BYTES)))
    file.seek(max(count, 0))
    return b"station:" + digest.hexdigest()[:32].encode()
