"""Reading a light-field result, and rendering from it."""

import math
import operator
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.errors import InputError, as_station_errors
from capture_station.processing.lightfield.details import LightFieldDetails
from capture_station.processing.lightfield.frame_files import numbers_in, open_frames
from capture_station.processing.result import Result
from station_reconstruction.lightfield.refocus import Viewpoint, aperture_weights, refocus
from station_reconstruction.stack.burst import LEAST_TRUSTED_SHARE, TRUSTED

_ROUGH_WIDTH_PX = 160


class LightFieldResult(Result[LightFieldDetails]):
    """Every view of some frames. It may still be growing.

    Pictures are float32 (y, x, channel) in linear light, white at 1. A `frame` is numbered as in
    the take, and None means the first that is here. `shrink` divides both sides of a picture.
    """

    kind = "lightfield"

    def __init__(self, path: Path | str) -> None:
        super().__init__(path, LightFieldDetails)
        self.grid, self.shape = self.details.grid, self.details.shape
        self.rate_hz, self.was_filmed = self.details.rate_hz, self.details.was_filmed
        self.exact = bool(self.manifest.settings.get("exact", True))  # Format 1 has no other kind.
        self._frames = open_frames(self.path, self.details, self.exact)

    @property
    def possible(self) -> int:
        """How many frames the source had to give."""
        return sum(map(len, self.details.within_reach()))

    @property
    def whole(self) -> bool:
        cropped = self.manifest.settings.get("region")
        return super().whole and not cropped and len(self.numbers) >= self.possible

    @property
    def numbers(self) -> list[int]:
        """The frames that are finished, in order."""
        return numbers_in(self.path)

    def number(self, frame: int | None) -> int:
        """That frame's number, if it is here."""
        if frame is not None and self._frames.path(operator.index(frame)).exists():
            return int(frame)
        numbers = self._some_numbers()
        if frame is None:
            return numbers[0]
        raise InputError(
            f"{self.path} has no frame {frame}. It holds {len(numbers)}, from {numbers[0]} to "
            f"{numbers[-1]}; `station reconstruct lightfield --frames A:B` adds more."
        )

    def views(self, frame: int | None = None, shrink: int = 1) -> np.ndarray:
        """All of them, as (row, column, y, x, channel)."""
        view = self._viewer(frame, shrink)
        views = np.empty((*self.grid, *view(0, 0).shape), np.float32)
        for cell in np.ndindex(self.grid):
            views[cell] = view(*cell)
        return views

    def view(self, frame: int | None, row: int, column: int, shrink: int = 1) -> np.ndarray:
        rows, columns = self.grid
        if not (-rows <= row < rows and -columns <= column < columns):
            raise InputError(
                f"There is no view in row {row} and column {column}. The grid has rows 0 to "
                f"{rows - 1} and columns 0 to {columns - 1}."
            )
        return self._viewer(frame, shrink)(row, column)

    def photo(
        self,
        frame: int | None = None,
        focus: float = 0.0,
        aperture: float | None = None,
        viewpoint: Viewpoint = (0, 0),
        shrink: int = 1,
    ) -> np.ndarray:
        """Focused at a disparity in px per view, through an aperture that many views wide.

        The viewpoint is (down, right) from the middle, in views. No aperture means all views.
        """
        if not abs(focus) <= max(self.shape):
            raise InputError(
                f"A focus of {focus:g} px per view is beyond the picture. "
                "Scenes usually lie within a few px."
            )
        with as_station_errors():
            alone = np.count_nonzero(aperture_weights(self.grid, aperture, viewpoint)) == 1
            view = partial(self._viewer(frame, shrink), alone=alone)
            return refocus(view, self.grid, focus / shrink, aperture, viewpoint)

    def maps(self, frame: int | None = None) -> dict[str, np.ndarray]:
        """The float32 (y, x) maps that the method stored, by name."""
        return self._frames.maps(self.number(frame))

    def depth(self, frame: int | None = None, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Disparity and confidence together: the method's own, or else measured from the views."""
        maps = self.maps(frame)
        if "disparity" in maps and "confidence" in maps:
            return maps["disparity"][::shrink, ::shrink], maps["confidence"][::shrink, ::shrink]
        from station_reconstruction.lightfield.motion.disparity import measure_disparity

        disparity, confidence = measure_disparity(self._viewer(frame, shrink), self.grid)
        return disparity * shrink, confidence

    def disparity(self, frame: int | None = None) -> np.ndarray:
        """(y, x) in px per view, negative for near things."""
        return self.depth(frame)[0]

    def confidence(self, frame: int | None = None) -> np.ndarray:
        """(y, x) from 0 to 1."""
        return self.depth(frame)[1]

    @property
    def disparity_range(self) -> tuple[float, float]:
        """Where the near and the far things of the middle frame lie."""
        disparity, confidence = self._rough_depth
        sure = confidence >= min(TRUSTED, np.median(confidence))
        near, far = np.percentile(disparity[sure], [1, 99])
        return float(near), float(far)

    @property
    def middle(self) -> int:
        """The frame that stands for the whole result."""
        numbers = self._some_numbers()
        return numbers[len(numbers) // 2]

    def _some_numbers(self) -> list[int]:
        if numbers := self.numbers:
            return numbers
        raise InputError(f"{self.path} has no frames yet. Run its `station reconstruct` again.")

    def report(self) -> list[str]:
        said, numbers = super().report(), self.numbers
        if len(numbers) < self.possible:
            said.append(f"The source has {self.possible - len(numbers)} more.")
        if not numbers:
            return said
        if self._trusted_share < LEAST_TRUSTED_SHARE:
            return [*said, f"Frame {self.middle} shows too little detail to measure disparity."]
        near, far = self.disparity_range
        return [
            *said,
            f"Focus runs from {near:+.2f} (near) to {far:+.2f} px per view.",
            f"Disparity is trustworthy in {self._trusted_share:.0%} of frame {self.middle}, "
            f"sampled at a width of {self._rough_depth[0].shape[1]} px.",
        ]

    def verify(self) -> None:
        for number in self.numbers:
            self._frames.check(number)

    def _contents(self) -> str:
        (rows, columns), (height, width, _), count = self.grid, self.shape, len(self.numbers)
        return f"{rows}x{columns} views of {count} frame{'s' * (count != 1)}, at {width}x{height}"

    def _facts(self) -> dict[str, Any]:
        count = len(self.numbers)
        return {
            "frames": count,
            "possible_frames": self.possible,
            "grid": self.grid,
            "size": self.shape[1::-1],
            "exact": self.exact,
            "calibrated": self.details.calibrated,
            "disparity_range": self.disparity_range if count else None,
            "trusted_depth": self._trusted_share if count else None,
        }

    def _plain_digest(self, source: Path) -> str:
        from capture_station.processing.lightfield.findings import Findings
        from capture_station.processing.lightfield.footage import open_footage
        from capture_station.processing.lightfield.frame_options import FrameOptions
        from capture_station.processing.lightfield.streaming import plain_digest

        said = {name: self.manifest.settings.get(name) for name in asdict(FrameOptions())}
        return plain_digest(open_footage(source, FrameOptions(**said), Findings()))

    @cached_property
    def _rough_depth(self) -> tuple[np.ndarray, np.ndarray]:
        return self.depth(self.middle, math.ceil(self.shape[1] / _ROUGH_WIDTH_PX))

    @property
    def _trusted_share(self) -> float:
        return float(np.mean(self._rough_depth[1] >= TRUSTED))

    def _viewer(self, frame: int | None, shrink: int) -> Callable[..., np.ndarray]:
        if shrink < 1:
            raise InputError(f"Cannot shrink by {shrink}. Use 1 or more.")
        return partial(self._frames.view, self.number(frame), int(shrink))
