"""Reading a body's widgets. Labels vary by body and library, so they are always discovered."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from station_drivers.errors import Unsupported, WrongState
from station_drivers.interfaces import FileFormat

# Labels are rounded ("10.3" and "6.3" s are 10 and 6 s), and distinct choices differ by over 5%.
_SAME_VALUE = 0.052

_FORMATS: dict[FileFormat, tuple[str, ...]] = {
    "raw": ("RAW",),
    "jpeg": ("L", "Large Fine JPEG"),
    "both": ("RAW + L", "RAW + Large Fine JPEG"),
}
FOCUS_STEPS = ("Near 1", "Far 1", "Near 3", "Far 3")

# For each widget that a body may have: the values that suit a stack, and what to do otherwise.
_WANTED = {
    "autoexposuremode": ({"Manual"}, "The mode dial is on {}. Turn it to M."),
    "drivemode": (
        {"Single", "Single silent", "Single: Silent shooting"},
        "The drive mode is {}. Set it to single shooting.",
    ),
    "continuousaf": ({"Off"}, "Continuous AF is {}. Disable it in the camera's menu."),
    "aeb": ({"off"}, "Exposure bracketing is {}. Turn it off in the camera's menu."),
    "mirrorlock": ({"0", "Off"}, "Mirror lock-up is on ({}). Disable it in the camera's menu."),
    "eosmovieswitch": ({"0"}, "The movie switch is on ({}). Set it to stills."),
}


class Widget(NamedTuple):
    value: str
    choices: tuple[str, ...] = ()


Reader = Callable[[str], Widget | None]


def values(widget: Widget | None) -> dict[float, str]:
    """The numeric choices and their labels, in rising order. Auto, bulb and the like are none."""
    found: dict[float, str] = {}
    for label in widget.choices if widget else ():
        try:
            found.setdefault(float(Fraction(label)), label)
        except (ValueError, ZeroDivisionError):
            continue
    return {value: found[value] for value in sorted(found) if value > 0}


def label_of(value: float, widget: Widget | None, quantity: str) -> str:
    """The body's own label for a value. Any other label would be sent unchecked, or fail."""
    offered = values(widget)
    nearest = min(offered, key=lambda choice: abs(choice - value), default=None)
    if nearest is None or not math.isclose(nearest, value, rel_tol=_SAME_VALUE):
        raise Unsupported(
            f"The camera offers no {quantity} of {value:g}. Turn the mode dial to M, and choose "
            f"from: {', '.join(offered.values()) or 'nothing in this mode'}."
        )
    return offered[nearest]


def _first_offered(labels: Iterable[str], widget: Widget | None) -> str | None:
    return next((label for label in labels if widget and label in widget.choices), None)


def format_label(file_format: FileFormat, widget: Widget | None) -> str:
    if label := _first_offered(_FORMATS[file_format], widget):
        return label
    # Where a menu sets the JPEG quality, the library lists this pair as "RAW", and yet takes it.
    if file_format == "both" and widget and {"RAW", "L"} <= set(widget.choices):
        return "RAW + L"
    offered = ", ".join(widget.choices) if widget else "nothing"
    raise Unsupported(
        f'The camera cannot deliver "{file_format}" at full size; it offers {offered}. '
        "Turn the mode dial to M, or choose another format in the plan."
    )


def release_labels(widget: Widget) -> tuple[str, str] | None:
    """How to press without autofocus and how to let go entirely, if this library says so."""
    # Where both exist, "Release Full" leaves the button half pressed.
    press = _first_offered(("Press Full MF", "Press Full"), widget)
    release = _first_offered(("Release", "Release Full"), widget)
    return (press, release) if press and release else None


def problems(read: Reader) -> list[str]:
    """Everything about the body's set-up that would spoil a stack."""
    found = [
        message.format(widget.value)
        for name, (wanted, message) in _WANTED.items()
        if (widget := read(name)) and widget.value not in wanted
    ]
    if (mode := read("autoexposuremode")) is None or mode.value == "Manual":
        found += [
            f"The camera lists no values for its {name}. Turn the mode dial to M."
            for name in ("shutterspeed", "iso")
            if not values(read(name))
        ]
    mode, drive, release = read("focusmode"), read("manualfocusdrive"), read("eosremoterelease")
    if mode and mode.value not in ("One Shot", "Manual"):
        found.append(f"The AF mode is {mode.value}, which refocuses by itself. Set it to One Shot.")
    steps_known = drive is None or set(FOCUS_STEPS) <= set(drive.choices)
    if not steps_known or (release and not release_labels(release)):
        labels = ", ".join(
            label for widget in (drive, release) if widget for label in widget.choices
        )
        found.append(
            f"The camera's focus or release labels are unknown ({labels}). "
            "Install the gphoto2 wheel from PyPI, version 2.6 or later, which has English ones."
        )
    return found


def require_focus_drive(read: Reader) -> None:
    """Not among the `problems`, since a script may focus with a rail instead."""
    if (mode := read("focusmode")) and mode.value == "Manual":
        raise WrongState(
            "The lens is manual or its switch is on MF, so it ignores focus steps. Set it to AF."
        )
    if read("manualfocusdrive") is None:
        raise Unsupported("This body cannot drive focus over its cable. Use one with live view.")
