"""Coded frames that the station did not film: pictures, a multi-page TIFF or a video."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from capture_station.config.tables import read_code_weights
from capture_station.errors import InputError
from capture_station.images.exif import read_exif
from capture_station.images.number_range import NumberRange, brightest, number_range
from capture_station.images.pixels import as_float, counts_to_light
from capture_station.images.read import DecodedPicture, read_colour
from capture_station.processing.picture_files import PictureFiles, Place, list_pictures, printable
from capture_station.storage.folders import FolderFrame, find_table, read_frame_table
from capture_station.storage.result import checksums, digest
from station_reconstruction.holes import filled
from station_reconstruction.stuck_pixels import find_frozen, repaired

_SAMPLE_FRAMES = 6


class FrameSeries:
    """`codes` is float32 (code, row, column) in 0..1, and `labels` is each frame's code."""

    def __init__(
        self, path: Path, transfer: str | None, black: float | None, white: float | None
    ) -> None:
        folder = path.parent if path.is_file() else path
        frames_table, codes_table = find_table(folder, "frames"), find_table(folder, "codes")
        self._files, self.notes = PictureFiles(transfer or "linear", bool(transfer)), list[str]()
        film = path if path.is_file() else self._only_film(folder)
        if not (frames_table or film):
            raise InputError(
                f"{folder} is no take and has no frames.csv. "
                "List the frames there in time order, under the header file,code."
            )
        if not codes_table:
            raise InputError(
                f"{folder} has no codes.csv. Write a code on each of its lines, in zeros and ones."
            )
        self.codes, self.table = read_code_weights(codes_table), (frames_table or codes_table).name
        if frames_table:
            frames = read_frame_table(frames_table, len(self.codes), film)
        else:
            assert film
            count = self._files.header(film).pages
            frames = [FolderFrame(film, page % len(self.codes)) for page in range(count)]
            self.notes.append(
                "There is no frames.csv, so the frames are taken to show the codes in turn, "
                "from the first."
            )
        self._places = list(self._places_of(frames))
        self.labels = np.array([frame.code for frame in frames])
        self.names = [
            printable(file.name if page is None else f"{file.name}[{page}]")
            for file, page in self._places
        ]
        self._header = self._files.common_header(self._places)
        first = self._places[0][0]
        pages = self._files.pages(first)
        self.shape, self.rate_hz = self._header.shape, pages.rate_hz if pages else None
        self.simulated = self._header.simulated or (
            self._header.format != "video" and read_exif(first).simulated
        )
        self._colour = read_colour(first) if self._header.format == "raw" else None
        self._levels = self._sensor_levels(black, white)
        self.scale = self._range.scale
        """What `read` multiplied the files' light by, and exports should undo."""
        self.notes += filter(None, [self._range.note])
        if not (transfer or self._levels) and self._header.transfer != "linear":
            self.notes.append(
                "The frames declare a tone curve, which has been undone. "
                "If they hold linear light all the same, give --transfer linear."
            )
        self._stuck = self._stuck_pixels()
        if len(self._stuck):
            self.notes.append(f"Stuck pixels, made from their neighbours: {len(self._stuck)}.")
        del self._sample

    def read(self, number: int) -> np.ndarray:
        """float32 (y, x, channel): linear light with white near 1. A mosaic stays a mosaic."""
        picture = self._files.read(self._places[number], self._colour)
        if len(self._stuck):
            step = 2 if self.shape[2] == 1 else 1  # It may be a mosaic.
            picture = replace(picture, native=repaired(picture.native, self._stuck, step))
        if self._levels:
            light = counts_to_light(picture.native, *self._levels)
        elif self._range.gain == 1:
            light = picture.light()
        else:
            scaled = as_float(picture.native) * np.float32(self._range.gain)
            light = DecodedPicture(scaled, picture.transfer, picture.profile).light()
        if self._colour:
            light = self._colour.to_linear_srgb(light)
        return light if picture.valid is None else filled(light, picture.valid)

    def identity(self) -> str:
        """Changes with the frames' contents, their codes and how they are read."""
        files = checksums(dict.fromkeys(file for file, _ in self._places))
        pages = [page for _, page in self._places]
        reading = self._files.curve, self._files.overrule, self._levels
        return digest(files, pages, self.labels.tolist(), self.codes.tolist(), reading)

    def _only_film(self, folder: Path) -> Path | None:
        files, _ = list_pictures(folder)
        return files[0] if len(files) == 1 and self._files.pages(files[0]) else None

    def _places_of(self, frames: list[FolderFrame]) -> Iterator[Place]:
        """Lines that name a file of many pictures, but no page, take its pages in turn."""
        used = Counter[Path]()
        for frame in frames:
            page = used[frame.path] if frame.page is None else frame.page
            used[frame.path] = page + 1
            yield frame.path, page if self._files.pages(frame.path) else frame.page
        for path, count in used.items():
            if (pages := self._files.pages(path)) and count < pages.header.pages:
                name = printable(path.name)
                self.notes.append(f"{self.table} lists no page of {name} from {count} on.")

    def _sensor_levels(
        self, black: float | None, white: float | None
    ) -> tuple[float, float] | None:
        if black is None and white is None:
            return None
        if white is None:
            white = {8: 255, 16: 65535}.get(self._header.bits, 1) / self._measured_range().gain
        if (black := black or 0) >= white:
            raise InputError(f"--black is {black:g}, which is not below white at {white:g}.")
        return black, white

    @cached_property
    def _range(self) -> NumberRange:
        return NumberRange() if self._levels else self._measured_range()

    @cached_property
    def _sample(self) -> list[DecodedPicture]:
        some = np.unique(np.linspace(0, len(self._places) - 1, _SAMPLE_FRAMES).astype(int))
        return [self._files.read(self._places[number]) for number in some]

    def _stuck_pixels(self) -> np.ndarray:
        frames = [as_float(picture.native) for picture in self._sample]
        if len(frames) < 4:
            return np.empty((0, 2), int)
        return find_frozen(frames, 1 / self._measured_range().gain)

    def _measured_range(self) -> NumberRange:
        if self._header.bits == 8 or self._header.format == "raw":
            return NumberRange()
        peak, bright = np.max([brightest(p.native, p.valid) for p in self._sample], axis=0)
        return number_range(float(peak), float(bright), self._header.bits)


def open_frames(
    path: Path, transfer: str | None = None, black: float | None = None, white: float | None = None
) -> FrameSeries:
    """`transfer` overrules any curve that the files declare. `black` and `white` are counts."""
    return FrameSeries(path, transfer, black, white)
