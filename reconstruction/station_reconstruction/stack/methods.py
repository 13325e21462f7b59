"""The stack methods, by name. Each loads only when it is used."""

import importlib
from collections.abc import Sequence
from typing import cast

from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack.burst import Arrays, Method, Setting

METHODS = ("defocus", "pixel", "spline")
DEFAULT_METHOD = METHODS[0]


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise ReconstructionError(f"There is no stack method '{name}'. Use {', '.join(METHODS)}.")
    return cast(Method, importlib.import_module(f"{__package__}.{name}"))


def choose_shots(
    count: int,
    focus_steps: int,
    f_numbers: Sequence[float],
    method: str = DEFAULT_METHOD,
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
    return sorted(method_named(method).choose_shots(count, focus_steps, apertures, learned))
