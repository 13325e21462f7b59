"""Finding Canon bodies on USB, and connecting to them."""

import contextlib
import time
from typing import NamedTuple

from station_drivers.canon.link import Claimed, Link
from station_drivers.errors import LinkLost, NotConnected

_UNKNOWN_MODEL = "USB PTP Class Camera"
"""What the library calls any camera that is newer than itself."""
_CLAIM_TRIES = 50


class Port(NamedTuple):
    path: str
    """A USB port changes with each replugging, so it is never stored."""
    library_model: str | None = None
    model: str = ""


def connect(link: Link, port: Port, pause_s: float) -> None:
    """macOS takes a camera back as soon as it is freed, so only repeated tries find a gap."""
    arguments = f"be reached on {port.path}", "connect", port.library_model, port.path
    try:
        for _ in range(_CLAIM_TRIES):
            with contextlib.suppress(Claimed):
                link.call(*arguments)
                return
            time.sleep(pause_s)
        link.call(*arguments)
    except LinkLost as error:
        raise NotConnected(str(error)) from None


def usb_ports(link: Link, pause_s: float) -> tuple[list[Port], list[str]]:
    """The ports with Canon bodies, and the names of other makers' cameras."""
    ours, others = [], []
    for listed, path in link.call("be looked for", "detect"):
        if not path.startswith("usb:"):
            continue
        maker = model = listed
        if listed == _UNKNOWN_MODEL:
            connect(link, Port(path, listed), pause_s)
            maker, model = (_text(link, name) for name in ("manufacturer", "cameramodel"))
            link.call("disconnect", "disconnect")
        if "Canon" in maker:
            ours.append(Port(path, listed, model))
        else:
            others.append(model)
    return ours, others


def choose_port(link: Link, serial: str | None, pause_s: float) -> Port:
    ports, others = usb_ports(link, pause_s)
    if not ports:
        besides = f"; {', '.join(others)} is another maker's" if others else ""
        raise NotConnected(
            f"No Canon camera is attached{besides}. Switch it on, wake it, check its USB cable, "
            "and turn its Wi-Fi off."
        )
    if len(ports) == 1:
        return ports[0]
    by_serial = {serial_at(link, port, pause_s): port for port in ports}
    if serial is not None and serial in by_serial:
        return by_serial[serial]
    listed = ", ".join(f"{port.model} (serial {number})" for number, port in by_serial.items())
    raise NotConnected(f"Several cameras are attached: {listed}. Set `serial` to one of these.")


def serial_of(link: Link) -> str:
    """The number on the body's plate, or on older bodies the one in their USB description."""
    return _text(link, "eosserialnumber") or _text(link, "serialnumber") or "unknown"


def serial_at(link: Link, port: Port, pause_s: float) -> str:
    connect(link, port, pause_s)
    try:
        return serial_of(link)
    finally:
        link.call("disconnect", "disconnect")


def _text(link: Link, name: str) -> str:
    found = link.call(f"report its {name}", "read", name)
    return str(found[0]) if found else ""
