"""The picture files of a plain folder, for stacks and light fields alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from capture_station.errors import InputError
from capture_station.images.colour import CameraColour
from capture_station.images.header import Header, common_header, read_header
from capture_station.images.pages import Pages, open_pages
from capture_station.images.read import DecodedPicture, read_picture
from capture_station.images.source import STILL_SUFFIXES, VIDEO_SUFFIXES
from capture_station.storage.folders import natural_order

Place = tuple[Path, int | None]
"""A file, and the page in it if it holds many pictures."""

_SUFFIXES = (*STILL_SUFFIXES, *VIDEO_SUFFIXES)
_LITTER = ("thumbs.db", "desktop.ini")
_MOST_NAMED = 12


@dataclass
class PictureFiles:
    """Opens each file's header once. `curve` is for files that declare none."""

    curve: str | None = None
    overrule: bool = False
    """Whether `curve` is for the files that do declare one, too."""
    _pages: dict[Path, Pages | None] = field(default_factory=dict)
    _headers: dict[Path, Header] = field(default_factory=dict)

    def pages(self, path: Path) -> Pages | None:
        if path not in self._pages:
            self._pages[path] = open_pages(path)
        return self._pages[path]

    def header(self, path: Path) -> Header:
        if path not in self._headers:
            header = pages.header if (pages := self.pages(path)) else read_header(path)
            if self.overrule and header.format != "raw":
                header = replace(header, declared=None)
            self._headers[path] = header.assuming(self.curve)
        return self._headers[path]

    def common_header(self, places: Iterable[Place]) -> Header:
        """Refuses pictures that do not exist, or do not belong together."""
        paths: dict[Path, None] = {}
        for path, page in places:
            paths[path], count = None, self.header(path).pages
            if page is None and count > 1:
                raise InputError(
                    f"{path} holds {count} pictures. Name that file alone, or give each a line "
                    "and a page number in the table."
                )
            if (page or 0) >= count:
                raise InputError(f"{path} has no page {page}. Number them from 0 to {count - 1}.")
        names = [printable(path.name) for path in paths]
        return common_header(names, [self.header(path) for path in paths])

    def read(self, place: Place, colour: CameraColour | None = None) -> DecodedPicture:
        path, page = place
        if pages := self.pages(path):
            return pages.read(page or 0, self.header(path))
        return read_picture(path, colour=colour, header=self.header(path))


def list_pictures(folder: Path) -> tuple[list[Path], list[str]]:
    """In natural order, one file for each photo; and sentences on the files that were skipped."""
    files = [
        path
        for path in sorted(folder.iterdir(), key=natural_order)
        if not path.name.startswith(".") and path.name.lower() not in _LITTER and not path.is_dir()
    ]
    found = [path for path in files if path.suffix.lower() in _SUFFIXES]
    best: dict[str, Path] = {}
    for path in sorted(found, key=lambda path: _SUFFIXES.index(path.suffix.lower())):
        best.setdefault(path.stem, path)
    twins = [f"{p.name} beside {best[p.stem].name}" for p in found if best[p.stem] != p]
    others = [path.name for path in files if path.suffix.lower() not in _SUFFIXES]
    notes = skipped("as another format of the same photo", twins)
    notes += skipped("as no picture in a format that is read", others)
    return [path for path in found if best[path.stem] == path], notes


def skipped(why: str, names: Sequence[str]) -> list[str]:
    """A sentence that names files, or none."""
    more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return [printable(f"Skipped {why}: {', '.join(names[:_MOST_NAMED])}{more}.")] if names else []


def printable(name: str) -> str:
    """A file name as text that can be stored and shown, even if its bytes are not UTF-8."""
    return name.encode(errors="backslashreplace").decode()
