"""Device failures, named by cause. Each message ends with its remedy."""


class DeviceError(Exception):
    """A device failed, and trying again will not help."""


class LibraryMissing(DeviceError):
    """The vendor's library cannot be loaded."""


class NotConnected(DeviceError):
    """The device cannot be found or claimed."""


class LinkLost(DeviceError):
    """An open device stopped answering. The last command may or may not have happened."""


class WrongState(DeviceError):
    """A dial, a switch or the loaded repertoire does not allow what was asked."""


class Unsupported(DeviceError):
    """The device does not offer this value or feature."""
