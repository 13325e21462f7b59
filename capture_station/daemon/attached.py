"""What every driver can find on this computer."""

from typing import Any

from capture_station.acquisition.devices import KINDS
from station_drivers.errors import DeviceError
from station_drivers.interfaces import Device
from station_drivers.registry import driver_class, driver_names


def find_attached() -> dict[str, list[dict[str, Any]]]:
    """The `devices` found, and the `problems` of drivers that could not look, as JSON values."""
    devices, problems = [], []
    for name in driver_names():
        try:
            driver = driver_class(name, Device)  # type: ignore[type-abstract]
            devices += [
                {"role": role, "driver": name, **vars(found)}
                for role, kind in KINDS.items()
                if issubclass(driver, kind)
                for found in driver.discover()
            ]
        except DeviceError as error:
            problems.append({"driver": name, "problem": str(error)})
    return {"devices": devices, "problems": problems}
