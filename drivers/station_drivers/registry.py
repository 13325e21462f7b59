"""Driver names, as station.toml gives them, and the classes that they stand for."""

import difflib
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar

from station_drivers.errors import LibraryMissing, Unsupported
from station_drivers.interfaces import Device

ENTRY_POINT_GROUP = "station.drivers"

_BUILT_IN = {
    "canon": "station_drivers.canon.camera:CanonCamera",
    "pointgrey": "station_drivers.genicam.pointgrey:PointGreyCamera",
    "aravis": "station_drivers.genicam.aravis:AravisCamera",
    "forthdd": "station_drivers.forthdd.modulator:ForthDDModulator",
    "display": "station_drivers.display.monitor:MonitorDisplay",
    "arduino": "station_drivers.arduino:ArduinoSequencer",
}

Kind = TypeVar("Kind", bound=Device)


def _entries() -> dict[str, EntryPoint]:
    entries = {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
    # Installing a package must never change what an existing bench file means.
    entries.pop("simulated", None)
    return entries | {
        name: EntryPoint(name, to, ENTRY_POINT_GROUP) for name, to in _BUILT_IN.items()
    }


def driver_names() -> list[str]:
    """The real drivers, ours and installed ones. Simulated devices are not among them."""
    return sorted(_entries())


def driver_class(name: str, kind: type[Kind]) -> type[Kind]:
    """The driver of this name, which must be of this kind. Build it as `cls(cls.Options(...))`."""
    entries = _entries()
    if name not in entries:
        known = ["simulated", *sorted(entries)]
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f'Did you mean "{close[0]}"?' if close else "Install the package that provides it."
        raise Unsupported(f'There is no driver "{name}"; there are {", ".join(known)}. {hint}')
    try:
        driver = entries[name].load()
    except Exception as error:
        raise LibraryMissing(
            f'The driver "{name}" ({entries[name].value}) cannot be loaded: {error}. '
            "Reinstall the package that provides it."
        ) from error
    if not (isinstance(driver, type) and issubclass(driver, kind)):
        raise Unsupported(f'The driver "{name}" is not a {kind.__name__}. Name one that is.')
    return driver
