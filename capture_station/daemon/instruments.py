"""TEMPORARY, until tests/acquisition/burst has moved to tests.benches.capture_here."""

from capture_station.acquisition import instruments
from capture_station.daemon.devices import build_devices


def Instruments(bench, aborting):  # type: ignore[no-untyped-def]
    return instruments.Instruments(bench, build_devices(bench), aborting)
