"""A method with its options, and carrying it out on a run of frames."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.errors import InputError
from capture_station.processing.lightfield.footage import Stretch
from capture_station.processing.lightfield.frame_files import frame_path, write_frame
from capture_station.processing.lightfield.read_ahead import read_ahead
from station_reconstruction.lightfield.film import Film, LightField
from station_reconstruction.lightfield.methods import load_method

LONGEST_WINDOW = 100
Survey = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    method: str
    window: int | None = None
    dictionary: Path | None = None
    """None stands for the shipped one."""

    def __post_init__(self) -> None:
        load_method(self.method)
        if self.method != "dictionary" and (self.window is not None or self.dictionary):
            raise InputError(
                f"--window and --dictionary belong to the dictionary method, not to {self.method}. "
                "Add --method dictionary, or leave them out."
            )
        if self.window is not None and not 1 <= self.window <= LONGEST_WINDOW:
            raise InputError(f"--window is {self.window}. Give 1 to {LONGEST_WINDOW} frames.")

    def settings(self) -> dict[str, Any]:
        """The options as a manifest records them. A dictionary goes by its contents."""
        options = self._options()
        if dictionary := options.get("dictionary"):
            contents = dictionary.atoms.tobytes() + dictionary.windows.tobytes()
            options["dictionary"] = hashlib.sha256(contents).hexdigest()[:16]
        return options

    def buffered(self, stretch: Stretch) -> Stretch:
        """With its frames read ahead, and kept as long as the method needs."""
        keeps_own = getattr(load_method(self.method), "KEEPS_FRAMES", False)
        return replace(stretch, film=read_ahead(stretch.film, keep_window=not keeps_own))

    def survey(self, film: Film) -> Survey:
        return load_method(self.method).survey(film)

    def write_frames(
        self, stretch: Stretch, survey: Survey, numbers: Sequence[int], result: Path
    ) -> Iterator[int]:
        """Reconstruct these rising frame numbers, and yield each once its file is whole.

        One frame is written while the next is computed.
        """
        vignetting = stretch.vignetting() if stretch.vignetting else None

        def save(field: LightField) -> int:
            number = stretch.first + int(field.number)
            write_frame(frame_path(result, number), field, vignetting)
            return number

        with ThreadPoolExecutor(1, "write") as writer:
            writing: Future[int] | None = None
            for field in self._fields(stretch, survey, numbers):
                if writing:
                    yield writing.result()
                writing = writer.submit(save, field)
                del field  # or its memory would stay taken while the next is computed
            if writing:
                yield writing.result()

    def _fields(
        self, stretch: Stretch, survey: Survey, numbers: Sequence[int]
    ) -> Iterator[LightField]:
        method, options = load_method(self.method), self._options()
        within = np.asarray(numbers) - stretch.first
        for run in np.split(within, np.flatnonzero(np.diff(within) > 1) + 1):
            wanted = range(run[0], run[-1] + 1)
            yield from method.reconstruct(stretch.film, wanted, survey, **options)

    def _options(self) -> dict[str, Any]:
        if self.method != "dictionary":
            return {}
        from capture_station.processing.lightfield.dictionaries import load_dictionary

        return {"dictionary": load_dictionary(self.dictionary), "window": self.window}
