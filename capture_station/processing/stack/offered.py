"""The settings at which a stack is shown, when nobody names one."""

from functools import lru_cache

import numpy as np

from capture_station.errors import InputError
from capture_station.processing.stack.result import StackResult
from station_reconstruction.errors import ReconstructionError

_THIRD_STOPS = (
    *(1, 1.1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 2.8, 3.2, 3.5, 4, 4.5, 5),
    *(5.6, 6.3, 7.1, 8, 9, 10, 11, 13, 14, 16, 18, 20, 22, 25, 29, 32),
)
"""As lenses are marked. Every third one is a whole stop."""
_USUAL_NARROWEST = 16
_PROBE_PX = 32


def focuses(result: StackResult) -> list[float]:
    """Every focus step; or only the shots' own focus, if they share one and so show no depth."""
    shot = {setting.focus for setting in result.settings}
    return list(shot) if len(shot) == 1 else list(range(result.focus_steps))


@lru_cache(maxsize=4)
def stops(result: StackResult) -> list[float]:
    """The lens's own f-numbers, widest first, or none if the shots' aperture is unknown.

    A folder names only those that were shot, so third stops fill its gaps and go on to f/16.
    """
    shot = {setting.f_number for setting in result.settings}
    if not result.f_numbers:
        return []
    own = sorted({*result.f_numbers, *shot})
    if set(own) <= shot:
        marked = (f for f in _THIRD_STOPS if own[0] < f <= max(own[-1], _USUAL_NARROWEST))
        own = sorted([*own, *(f for f in marked if not np.isclose(own, f, rtol=0.05).any())])
    other = next((f for f in own if f not in shot), None)
    return own if len(shot) > 1 or not other or _can_render(result, other) else sorted(shot)


def whole_stops(result: StackResult) -> list[float]:
    """The widest and the narrowest of `stops`, and the whole stops well between them."""
    offered = stops(result)
    between = (f for f in offered if 1.2 * offered[0] < f < offered[-1] / 1.2)
    whole = [f for f in between if np.isclose(_THIRD_STOPS[::3], f, rtol=0.03).any()]
    return sorted({*offered[:1], *whole, *offered[-1:]})


def _can_render(result: StackResult, f_number: float) -> bool:
    """A method that only interpolates refuses other apertures if one was shot."""
    try:
        result.photo(result.settings[0].focus, f_number, None, result.shrink_for(_PROBE_PX))
    except (ReconstructionError, InputError):
        return False
    return True
