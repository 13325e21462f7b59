"""Whatever goes wrong at the bench becomes an error that a client can be told."""

import logging

from capture_station.errors import BenchError, StationError, explain
from station_drivers.errors import DeviceError

log = logging.getLogger(__name__)


def as_station_error(error: BaseException) -> StationError:
    if isinstance(error, DeviceError):
        return BenchError(str(error), getattr(error, "role", None))
    if known := explain(error):
        return known
    log.error("Unexpected failure", exc_info=error)
    return StationError(f"Unexpected failure: {error!r}. The daemon's log has the details.")
