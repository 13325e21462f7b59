"""Reading a light-field result, and rendering from it."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from capture_station.errors import DamageError, InputError
from capture_station.processing.lightfield.frame_files import frame_path, map_frame, numbers_in
from capture_station.storage.result import MANIFEST, ResultManifest, read_manifest
from station_reconstruction.blocks import block_means
from station_reconstruction.lightfield.refocus import Viewpoint, refocus
from station_reconstruction.lightfield.sweep import WIDEST_DISPARITY, sweep_disparity

_ROUGH_WIDTH_PX = 160


class StretchRecord(BaseModel):
    first: int
    stop: int
    fingerprint: str
    unseen: list[tuple[int, int]]
    """Spans of lost or unproven frames. Views of these are estimated from their neighbours."""
    survey: dict[str, Any] | None = None


class Details(BaseModel):
    """The manifest's `details`."""

    grid: tuple[int, int]
    shape: tuple[int, int, int]
    white: int
    rate_hz: float
    calibrated: bool
    stretches: list[StretchRecord]

    @classmethod
    def of(cls, manifest: ResultManifest, folder: Path) -> "Details":
        try:
            return cls.model_validate(manifest.details)
        except ValidationError as error:
            raise DamageError(f"{folder / MANIFEST} is damaged. Reconstruct anew.") from error


class LightFieldResult:
    """Every view of some frames. It may still be growing.

    Pictures are float32 (y, x, channel) in linear light, white at 1. A `frame` is numbered as in
    the take, and None means the first that is here. `shrink` divides both sides of a picture.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.manifest = read_manifest(self.path, "lightfield")
        self.details = Details.of(self.manifest, self.path)
        self.grid, self.shape = self.details.grid, self.details.shape
        self.rate_hz = self.details.rate_hz

    @property
    def numbers(self) -> list[int]:
        """The frames that are finished, in order."""
        return numbers_in(self.path)

    def number(self, frame: int | None) -> int:
        """That frame's number, if it is here."""
        if frame is not None and frame_path(self.path, frame).exists():
            return frame
        numbers = self._some_numbers()
        if frame is None:
            return numbers[0]
        raise InputError(
            f"{self.path} has no frame {frame}. It holds {len(numbers)}, from {numbers[0]} to "
            f"{numbers[-1]}; `station reconstruct lightfield --frames A:B` adds more."
        )

    def was_filmed(self, frame: int) -> bool:
        """False for a lost or unproven frame, whose views come from its neighbours alone."""
        unseen = (span for stretch in self.details.stretches for span in stretch.unseen)
        return not any(first <= frame < stop for first, stop in unseen)

    def views(self, frame: int | None = None) -> np.ndarray:
        """All of them, as (row, column, y, x, channel)."""
        return self._light(self._record(frame)["views"])

    def view(self, frame: int | None, row: int, column: int, shrink: int = 1) -> np.ndarray:
        return self._view(self._record(frame), shrink, row, column)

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
                f"Scenes usually lie within ±{WIDEST_DISPARITY}."
            )
        view = partial(self._view, self._record(frame), shrink)
        return refocus(view, self.grid, focus / shrink, aperture, viewpoint)

    def maps(self, frame: int | None = None) -> dict[str, np.ndarray]:
        """The float32 (y, x) maps that the method stored, by name."""
        record = self._record(frame)
        return {
            name: np.array(record[name]) for name in record.dtype.names or () if name != "views"
        }

    def depth(self, frame: int | None = None, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Disparity and confidence together: the method's own, or else measured from the views."""
        maps = self.maps(frame)
        if "disparity" in maps and "confidence" in maps:
            return maps["disparity"][::shrink, ::shrink], maps["confidence"][::shrink, ::shrink]
        view = partial(self._view, self._record(frame), shrink)
        disparity, confidence = sweep_disparity(view, self.grid, WIDEST_DISPARITY / shrink)
        return disparity * shrink, confidence

    def disparity(self, frame: int | None = None) -> np.ndarray:
        """(y, x) in px per view, negative for near things."""
        return self.depth(frame)[0]

    def confidence(self, frame: int | None = None) -> np.ndarray:
        """(y, x) from 0 to 1."""
        return self.depth(frame)[1]

    @cached_property
    def disparity_range(self) -> tuple[float, float]:
        """Where the near and the far things of the middle frame lie."""
        shrink = -(-self.shape[1] // _ROUGH_WIDTH_PX)
        disparity, confidence = self.depth(self.middle, shrink)
        near, far = np.percentile(disparity[confidence >= np.median(confidence)], [3, 97])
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

    def _record(self, frame: int | None) -> np.ndarray:
        return map_frame(frame_path(self.path, self.number(frame)))

    def _view(self, record: np.ndarray, shrink: int, row: int, column: int) -> np.ndarray:
        return self._light(block_means(np.asarray(record["views"][row, column]), shrink))

    def _light(self, stored: np.ndarray) -> np.ndarray:
        return np.multiply(np.asarray(stored), np.float32(1 / self.details.white), dtype=np.float32)
