"""A method of either kind, with the options that it was given."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from capture_station.errors import InputError
from capture_station.storage.result import checksums
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.registry import Option, Registry

Method = TypeVar("Method")


class MethodOptions(Generic[Method]):
    """Refuses at once what the method does not declare or accept. It pickles, for workers."""

    def __init__(
        self, registry: Registry[Method], method: str | Method | None, given: Mapping[str, Any]
    ) -> None:
        self._registry, self.name = registry, registry.name_of(method)
        self._object = registry.objects.get(self.name)
        self._given = {name: value for name, value in given.items() if value is not None}
        self._declared = _options_of(self.method)
        for name, value in self._given.items():
            if name not in self._declared:
                raise InputError(self._misplaced(name))
            if self._declared[name].is_file:
                self._given[name] = Path(value).resolve()
        self.settings = {name: self._recorded(name) for name in self.values}
        """The options as a manifest records them."""

    @property
    def method(self) -> Method:
        return self._registry.load(self._object or self.name)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The keyword arguments for the method."""
        return {name: self._read(name, given) for name, given in self._given.items()}

    @property
    def files(self) -> list[Path]:
        return [path for name, path in self._given.items() if self._declared[name].is_file]

    def __getstate__(self) -> dict[str, Any]:
        """Without what was read from files, which each worker reads for itself."""
        return {name: value for name, value in vars(self).items() if name != "values"}

    def _read(self, name: str, given: Any) -> Any:
        option = self._declared[name]
        try:
            return option.read(given)
        except ReconstructionError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(f"The option {name} is {given}: {error}") from error

    def _recorded(self, name: str) -> Any:
        if self._declared[name].is_file:
            return f"{checksums([self._given[name]])[0]:08x}"
        value = np.asarray(self.values[name])
        return value.tolist() if value.dtype.kind in "biufU" else str(self._given[name])

    def _misplaced(self, name: str) -> str:
        for other in self._registry.modules:
            if name in _options_of(self._registry.load(other)):
                return (
                    f"The option {name} belongs to the {other} method, not to {self.name}. "
                    f"Add --method {other}, or leave it out."
                )
        offered = "".join(f"\n  {o.name}: {o.help}" for o in self._declared.values()) or " none."
        return f"The {self.name} method has no option {name!r}. Its options are:{offered}"


def _options_of(method: Any) -> dict[str, Option]:
    return {option.name: option for option in method.TRAITS.options}
