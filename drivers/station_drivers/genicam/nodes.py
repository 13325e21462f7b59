"""A camera's features, each of which is read back once it is set."""

import traceback
from abc import ABC, abstractmethod
from typing import Any

from station_drivers.errors import Unsupported, WrongState

Value = bool | int | float | str
"""A string names an enumeration's entry."""

UNLOCK = "Close any other program that uses it, and unplug the camera and plug it in again."
_RESET = "Load its default user set with its maker's viewer."
_ROUNDING = {"µs": 30.0, "dB": 0.2, "Hz": 0.01}  # How far a camera may move a small value.


class Nodes(ABC):
    """A GenICam node map. A library supplies the abstract methods, and may raise its own errors."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether the node exists and is available in the camera's present state."""

    @abstractmethod
    def writable(self, name: str) -> bool: ...

    @abstractmethod
    def offers(self, name: str, entry: str) -> bool: ...

    @abstractmethod
    def unit(self, name: str) -> str:
        """Of a float node."""

    @abstractmethod
    def execute(self, name: str) -> None: ...

    @abstractmethod
    def _read(self, name: str, kind: type[Value]) -> Any: ...

    @abstractmethod
    def _write(self, name: str, value: Value) -> None: ...

    @abstractmethod
    def _bounds(self, name: str, kind: type[Value]) -> tuple[Any, Any]: ...

    @abstractmethod
    def _increment(self, name: str) -> int: ...

    def get(self, name: str, kind: type[Value]) -> Any:
        self._require(name)
        return self._read(name, kind)

    def bounds(self, name: str, kind: type[Value]) -> tuple[Any, Any]:
        self._require(name)
        return self._bounds(name, kind)

    def increment(self, name: str) -> int:
        self._require(name)
        return self._increment(name)

    def spelling(self, *names: str) -> str:
        """The first of a feature's names that this camera has, or else the first."""
        return next(filter(self.has, names), names[0])

    def set(self, name: str, value: Value) -> None:
        """Make a node hold exactly this value. One that is locked may already do so."""
        if self.get(name, type(value)) != value:
            self._require_writable(name)
            if isinstance(value, str) and not self.offers(name, value):
                raise Unsupported(
                    f"The video camera offers no {value} for {name}. Correct that in station.toml."
                )
            self._write(name, value)
        if (held := self.get(name, type(value))) != value:
            raise WrongState(f"The video camera kept {name} at {held} instead of {value}. {_RESET}")

    def prefer(self, name: str, value: Value) -> None:
        """Set a node that only some models have."""
        if self.has(name):
            self.set(name, value)

    def set_real(self, name: str, value: float, unit: str) -> float:
        """Set a value that the camera may round, and return what it holds."""
        self._require_writable(name)
        low, high = self.bounds(name, float)
        slack = _ROUNDING[unit] / 100
        if not low - slack <= value <= high + slack:
            raise Unsupported(
                f"The video camera's {name} can be {low:g} to {high:g} {unit} with these settings, "
                f"not {value:g}. Change the rate, exposure, gain or region."
            )
        self._write(name, float(min(max(value, low), high)))
        held = float(self.get(name, float))
        if abs(held - value) > max(0.02 * abs(value), _ROUNDING[unit]):
            raise WrongState(
                f"The video camera kept {name} at {held:g} {unit} instead of {value:g}. {_RESET}"
            )
        return held

    def _require(self, name: str) -> None:
        if not self.has(name):
            raise Unsupported(f"The video camera has no {name}. Use a Blackfly S or the like.")

    def _require_writable(self, name: str) -> None:
        self._require(name)
        if not self.writable(name):
            raise WrongState(f"The video camera's {name} is locked. {UNLOCK}")


def forget(error: BaseException | None) -> None:
    """Clear a traceback's variables, since a camera stays claimed while anything refers to it."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
