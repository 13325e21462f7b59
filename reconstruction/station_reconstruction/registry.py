"""Finding methods by name, whether they are ours, another package's or passed as objects."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Generic, TypeVar

from station_reconstruction.errors import ReconstructionError

Method = TypeVar("Method")


@dataclass(frozen=True)
class Option:
    """A keyword argument of one method. The method's own default holds unless it is given."""

    name: str
    help: str
    read: Callable[[Any], Any] = float
    """From what was typed or passed to what the method is given. It may raise `ValueError`."""
    is_file: bool = False
    """Then `read` gets a `Path`, and a result records the file's checksum."""


class Registry(Generic[Method]):
    """The methods of one kind. Each loads only when it is used, and the first is the default."""

    def __init__(
        self,
        kind: str,
        group: str,
        protocol: type,
        modules: Mapping[str, str],
        unlisted: Collection[str] = (),
    ) -> None:
        """`group` is that of the entry points. The `unlisted` are not for users to choose."""
        self.kind, self.group, self.default = kind, group, next(iter(modules))
        self.modules, self._protocol, self._unlisted = modules, protocol, unlisted
        self.objects: dict[str, Method] = {}

    def __iter__(self) -> Iterator[str]:
        outside = sorted(entry_points(group=self.group).names)
        names = dict.fromkeys([*self.modules, *outside, *self.objects])
        return (name for name in names if name not in self._unlisted)

    def name_of(self, method: str | Method | None) -> str:
        """An object goes by its module's or class's name, in this process, from now on."""
        if method is None or isinstance(method, str):
            return method or self.default
        full = getattr(method, "__name__", type(method).__name__)
        if name := next((name for name, module in self.modules.items() if module == full), None):
            return name
        name = f"{full} (own)" if full in self.modules else full
        self.objects[name] = self._checked(name, method)
        return name

    def load(self, method: str | Method | None) -> Method:
        if method is not None and not isinstance(method, str):
            return self._checked(self.name_of(method), method)
        name = method or self.default
        if name in self.modules:
            return import_module(self.modules[name])  # type: ignore[return-value]
        if name in self.objects:
            return self.objects[name]
        for entry in entry_points(group=self.group, name=name):
            try:
                return self._checked(name, entry.load())
            except (ImportError, AttributeError) as error:
                raise ReconstructionError(
                    f"The {self.kind} method {name!r} cannot be loaded from {entry.value}: "
                    f"{error}. Mend or reinstall its package."
                ) from error
        raise ReconstructionError(
            f"There is no {self.kind} method called {name!r}. Choose from: "
            f"{', '.join(self)}; or install the package that has it."
        )

    def _checked(self, name: str, method: Any) -> Method:
        members = [*self._protocol.__annotations__, *vars(self._protocol)]
        if missing := [m for m in members if not m.startswith("_") and not hasattr(method, m)]:
            raise ReconstructionError(
                f"{name} is not a {self.kind} method: it lacks {', '.join(missing)}. "
                f"Give it all that {self._protocol.__module__}.{self._protocol.__name__} lists."
            )
        return method
