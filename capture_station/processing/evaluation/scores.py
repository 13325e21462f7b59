"""What an evaluation finds, for either instrument."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.config.tables import format_table

BORDER_SHARE = 0.05
"""Left out on each side, where aligned shots and shifted views have nothing to show."""


@dataclass(frozen=True)
class MethodScore:
    """PSNR is of sRGB values with peak 1. `psnr_db` pools the errors of all scored pictures.

    A stack's pictures are named by their `Setting`, and a light field's by (row, column).
    """

    method: str
    given: Sequence[Any]
    """The shots' settings, or the frames' code numbers."""
    scored: int
    psnr_db: float
    worst: Any
    worst_psnr_db: float
    seconds: float
    """From the given pictures to the scored ones."""
    disparity_misses: float | None = None
    """The share of pixels that are off by more than 0.1 px per view, if the truth is known."""


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`evaluation[name]` is one method's score. `out` is None if no files were kept."""

    scores: Sequence[MethodScore]
    out: Path | None
    notes: Sequence[str] = ()

    def __getitem__(self, method: str) -> MethodScore:
        return {score.method: score for score in self.scores}[method]

    def __iter__(self) -> Iterator[MethodScore]:
        return iter(self.scores)

    def summary(self) -> dict[str, Any]:
        """As JSON values. A single method's score also stands at the top."""
        methods = [asdict(score) for score in self.scores]
        single = methods[0] if len(methods) == 1 else {}
        return {"out": self.out and str(self.out), **single, "methods": methods}

    def table(self) -> str:
        """As CSV."""
        return format_table(*self._rows())

    def __repr__(self) -> str:
        header, rows = self._rows()
        width = max(len(row[0]) for row in [header, *rows])
        lines = (
            row[0].ljust(width) + "".join(map(str.rjust, row[1:], (len(h) + 2 for h in header[1:])))
            for row in [header, *rows]
        )
        return "\n".join(lines)

    def _rows(self) -> tuple[list[str], list[list[str]]]:
        formats = {"method": "", "psnr_db": ".2f", "worst_psnr_db": ".2f", "seconds": ".1f"}
        if self.scores[0].disparity_misses is not None:
            formats["disparity_misses"] = ".3f"
        return list(formats), [
            [format(getattr(score, name), form) for name, form in formats.items()] for score in self
        ]


def squared_error(computed: np.ndarray, real: np.ndarray) -> np.ndarray:
    """(y, x): the mean over the channels of two float (y, x, channel) pictures."""
    miss = computed - real
    return np.einsum("yxc,yxc->yx", miss, miss) / miss.shape[2]


def inner_mean(values: np.ndarray) -> float:
    """Of a (y, x) map, without its border."""
    y, x = (round(length * BORDER_SHARE) for length in values.shape)
    return float(values[y : values.shape[0] - y, x : values.shape[1] - x].mean())


def decibels(mean_squared_error: float) -> float:
    return float(-10 * np.log10(mean_squared_error + 1e-12))
