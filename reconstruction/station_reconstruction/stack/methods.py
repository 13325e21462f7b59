"""What a stack method is, and the methods by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from station_reconstruction.errors import ReconstructionError
from station_reconstruction.registry import Option, Registry
from station_reconstruction.stack.burst import Arrays, Burst, Setting, Stack


@dataclass(frozen=True)
class StackTraits:
    """What the pipeline has to know of a method."""

    options: tuple[Option, ...] = ()
    needs_mixture: bool = False
    """Whether `learned` must hold a mixture of pixel profiles that covers the burst's grid.

    If the user names no prior, one is trained on rendered scenes.
    """


class StackMethod(Protocol):
    """A module or an object. `learned` holds the arrays of a trained prior."""

    TRAITS: StackTraits

    fit: Callable[..., Stack]
    """`(burst, learned, progress, **options)` does once whatever rendering need not repeat."""

    def restore(self, burst: Burst, arrays: Arrays) -> Stack:
        """The stack whose `arrays()` these are."""

    def choose_shots(
        self, count: int, focus_steps: int, f_numbers: Sequence[float], learned: Arrays | None
    ) -> list[Setting]:
        """The `count` different settings of this grid that the method does best with."""


BRACKET_METHOD = "merge"
"""For exposures at one focus and aperture, which leave nothing to interpolate."""
METHODS: Registry[StackMethod] = Registry(
    "stack",
    "station.stack_methods",
    StackMethod,
    {name: f"{__package__}.{name}" for name in ("defocus", "pixel", "spline", BRACKET_METHOD)},
    unlisted=[BRACKET_METHOD],
)
DEFAULT_METHOD = METHODS.default


def choose_shots(
    count: int,
    focus_steps: int,
    f_numbers: Sequence[float],
    method: str | StackMethod = DEFAULT_METHOD,
    learned: Arrays | None = None,
) -> list[Setting]:
    """The best `count` settings of a grid, ordered so that focus travels one way."""
    apertures = sorted(set(f_numbers))
    available = focus_steps * len(apertures)
    if not 2 <= count <= available:
        raise ReconstructionError(
            f"Cannot choose {count} shots among {focus_steps} focus steps x {len(apertures)} "
            f"apertures. Ask for 2 to {available}."
        )
    if count == available:
        return [Setting(focus, f) for focus in range(focus_steps) for f in apertures]
    return sorted(METHODS.load(method).choose_shots(count, focus_steps, apertures, learned))
