"""Failures that a user can act on. Each message names the cause and the remedy.

`code` is stable: it travels in the daemon's replies. `exit_status` is the command line's.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from station_reconstruction.errors import ReconstructionError


class StationError(Exception):
    code: ClassVar[str] = "failed"
    exit_status: ClassVar[int] = 1

    def __init__(self, message: str = "", device: str | None = None) -> None:
        super().__init__(message)
        self.device = device
        """The role of the device at fault, where one is known to be."""

    def saying(self, message: str) -> "StationError":
        """The same failure in other words."""
        return type(self)(message, self.device)

    def to_wire(self) -> dict[str, str]:
        device = {"device": self.device} if self.device else {}
        return {"code": self.code, "message": str(self), **device}


class InputError(StationError):
    """A file, a value or a request is wrong."""

    code, exit_status = "bad_input", 2


class NoDaemon(StationError):
    """No daemon answered in time."""

    code, exit_status = "no_daemon", 3


class BenchError(StationError):
    """A device failed, or the pictures show that it did not do as told."""

    code, exit_status = "device", 4


class DamageError(StationError):
    """Stored data does not match its own records."""

    code, exit_status = "damaged", 5


class Busy(StationError):
    """Someone else has the bench."""

    code, exit_status = "busy", 6


class DiskError(StationError):
    """The disk is full or cannot be written."""

    code, exit_status = "disk", 7


class Denied(StationError):
    """This client may not do that."""

    code, exit_status = "denied", 8


class Aborted(StationError):
    """The run was stopped on request."""

    code, exit_status = "aborted", 130


def error_with_code(code: str, message: str, device: str | None = None) -> StationError:
    """The error that a daemon's reply stands for."""
    kinds = {kind.code: kind for kind in StationError.__subclasses__()}
    return kinds.get(code, StationError)(message, device)


def explain(error: BaseException) -> StationError | None:
    """The error as a user should hear of it, or None if it is a fault in this program."""
    if isinstance(error, StationError):
        return error
    if isinstance(error, ReconstructionError):
        return InputError(str(error))
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        cause = f"{where}{error.strerror or error}"
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return DiskError(f"{cause}. Free some space, or write to another disk.")
        return InputError(f"{cause}. Check the path and its permissions.")
    return None


@contextmanager
def as_station_errors() -> Iterator[None]:
    """So that a caller has one kind of error to catch."""
    try:
        yield
    except (ReconstructionError, OSError) as error:
        raise explain(error) or error from error
