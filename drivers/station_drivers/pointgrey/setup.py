"""Putting a camera into a known state. Anything may have been left by a crashed run."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from station_drivers.errors import Unsupported
from station_drivers.interfaces import DriverOptions, VideoFormat, VideoSettings
from station_drivers.pointgrey.spinnaker import Nodes

_AnyCase = BeforeValidator(lambda word: word.title() if isinstance(word, str) else word)
Line = Annotated[Literal["Line0", "Line1", "Line2", "Line3"], _AnyCase]
Region = tuple[int, int, int, int]

_BAYER = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}
# A colour camera also offers Mono, made from its mosaic, so Bayer comes first.
_BEST_FIRST = [
    f"{kind}{bits}" for kind in (*(f"Bayer{p}" for p in _BAYER), "Mono") for bits in (16, 8)
]

# Whatever would make pixels anything but the sensor's own, on the models that have it.
_UNPROCESSED: dict[str, bool | int | str] = {
    "ExposureMode": "Timed",
    "BalanceWhiteAuto": "Off",
    "GammaEnable": False,
    "GammaEnabled": False,
    "LUTEnable": False,
    "ReverseX": False,
    "ReverseY": False,
    "BinningVertical": 1,
    "BinningHorizontal": 1,
}


class PointGreyOptions(DriverOptions):
    serial: str | None = Field(None, coerce_numbers_to_str=True)
    """Which camera, if several are attached."""
    pixel_format: str | None = Field(None, pattern=r"^(RGB8|(Mono|Bayer(RG|GR|GB|BG))(8|16))$")
    """By default the sensor's own, at its full depth."""
    trigger: Line | None = None
    """The input whose rising edge starts each exposure. Without one the camera runs free."""
    strobe: Line = "Line1"
    """The output that is active during each exposure."""
    invert_strobe: bool = False
    pull_up: bool = True
    """Supply 3.3 V on Line2 for the isolated output's pull-up, on the models that can."""
    buffers: int = Field(100, ge=3, le=10_000)
    timeout_s: float = Field(5.0, gt=0, le=86_400)
    """How overdue a frame may be before the camera counts as lost."""

    @model_validator(mode="after")
    def _lines_differ(self) -> "PointGreyOptions":
        if self.trigger == self.strobe:
            raise ValueError("trigger and strobe need a line each; change one of them")
        return self


def reset(nodes: Nodes) -> None:
    if not nodes.writable("Width"):  # Still streaming for a process that died.
        nodes.execute("AcquisitionStop")
    nodes.set("TriggerMode", "Off")
    nodes.set("TriggerSelector", "FrameStart")
    nodes.set("TriggerMode", "Off")  # Each selector has a mode of its own.
    nodes.set("AcquisitionMode", "Continuous")
    nodes.set("ExposureAuto", "Off")
    nodes.set("GainAuto", "Off")
    for name, value in _UNPROCESSED.items():
        nodes.prefer(name, value)


def set_strobe(nodes: Nodes, options: PointGreyOptions) -> None:
    nodes.set("LineSelector", options.strobe)
    nodes.set("LineMode", "Output")
    nodes.set("LineSource", "ExposureActive")
    nodes.set("LineInverter", options.invert_strobe)
    if "Line2" not in (options.strobe, options.trigger) and nodes.offers("LineSelector", "Line2"):
        nodes.set("LineSelector", "Line2")
        nodes.prefer("V3_3Enable", options.pull_up)


def set_chunks(nodes: Nodes) -> bool:
    """Whether frames now carry their id and time. If not, the transport's must do."""
    wanted = ("FrameID", "Timestamp")
    if not nodes.has("ChunkModeActive"):
        return False
    nodes.set("ChunkModeActive", True)
    if not all(nodes.offers("ChunkSelector", chunk) for chunk in wanted):
        nodes.set("ChunkModeActive", False)
        return False
    for chunk in wanted:
        nodes.set("ChunkSelector", chunk)
        nodes.set("ChunkEnable", True)
    return True


def set_buffers(stream: Nodes, count: int) -> None:
    stream.set("StreamBufferHandlingMode", "OldestFirst")  # Every other mode discards frames.
    stream.set("StreamBufferCountMode", "Manual")
    most = stream.integer("StreamBufferCountManual").GetMax()
    stream.set("StreamBufferCountManual", min(count, most))


def apply(
    nodes: Nodes, settings: VideoSettings, options: PointGreyOptions
) -> tuple[VideoFormat, tuple[slice, slice]]:
    """The format as read back, and the rows and columns of each frame that are its region."""
    nodes.set("TriggerMode", "Off")
    pixel_format = options.pixel_format or _own_pixel_format(nodes)
    nodes.set("PixelFormat", pixel_format)
    region, crop = _set_region(nodes, settings.region)
    rate_hz, exposure_s = _set_timing(nodes, settings, options.trigger)
    gain_db = nodes.set_real("Gain", settings.gain_db, "dB")
    black, white = _levels(nodes, pixel_format)
    bayer = _bayer_at(pixel_format, x=region[0], y=region[1])
    return VideoFormat(
        rate_hz, exposure_s, gain_db, region, pixel_format, bayer, black, white
    ), crop


def _own_pixel_format(nodes: Nodes) -> str:
    for name in _BEST_FIRST:
        if nodes.offers("PixelFormat", name):
            return name
    raise Unsupported("The video camera offers no Mono or Bayer pixels. Set `pixel_format`.")


def _set_region(nodes: Nodes, region: Region | None) -> tuple[Region, tuple[slice, slice]]:
    nodes.set("OffsetX", 0)
    nodes.set("OffsetY", 0)
    full_width, full_height = nodes.integer("Width").GetMax(), nodes.integer("Height").GetMax()
    x, y, width, height = region or (0, 0, full_width, full_height)
    if not (0 <= x < x + width <= full_width and 0 <= y < y + height <= full_height):
        raise Unsupported(
            f"The region {[x, y, width, height]} does not lie on the {full_width}x{full_height} "
            "sensor. Give x, y, width and height within it."
        )
    columns = _cover(nodes, "OffsetX", "Width", x, width)
    return (x, y, width, height), (_cover(nodes, "OffsetY", "Height", y, height), columns)


def _cover(nodes: Nodes, offset_name: str, size_name: str, start: int, length: int) -> slice:
    """Read out a little more than asked along one axis, as the camera's increments demand."""
    size_node, offset_step = nodes.integer(size_name), nodes.integer(offset_name).GetInc()
    least, full, size_step = size_node.GetMin(), size_node.GetMax(), size_node.GetInc()
    for offset in range(start - start % offset_step, -1, -offset_step):
        needed = max(start + length - offset, least)
        size = needed + (least - needed) % size_step
        if offset + size <= full:
            break
    nodes.set(size_name, size)
    nodes.set(offset_name, offset)
    return slice(start - offset, start - offset + length)


def _set_timing(nodes: Nodes, settings: VideoSettings, trigger: Line | None) -> tuple[float, float]:
    if settings.exposure_s > 1 / settings.rate_hz:
        raise Unsupported(
            f"An exposure of {settings.exposure_s:g} s does not fit in a frame at "
            f"{settings.rate_hz:g} Hz. Shorten it, or lower the rate."
        )
    # Older models spell the switch differently. While it is on, the old rate limits the exposure.
    switch = "AcquisitionFrameRateEnable"
    switch += "d" if nodes.has(switch + "d") else ""
    nodes.set(switch, False)
    exposure_s = nodes.set_real("ExposureTime", settings.exposure_s * 1e6, "µs") / 1e6
    if trigger is None:
        nodes.set(switch, True)
        nodes.prefer("AcquisitionFrameRateAuto", "Off")
        return nodes.set_real("AcquisitionFrameRate", settings.rate_hz, "Hz"), exposure_s
    nodes.set("LineSelector", trigger)
    nodes.set("LineMode", "Input")
    nodes.set("TriggerSource", trigger)
    nodes.prefer("TriggerOverlap", "ReadOut")  # Or triggers during readout are missed.
    nodes.set("TriggerActivation", "RisingEdge")
    nodes.set("TriggerMode", "On")
    return settings.rate_hz, exposure_s


def _levels(nodes: Nodes, pixel_format: str) -> tuple[int, int]:
    """Black and white. The converter's bits fill a pixel from the top."""
    bits = converted = 16 if pixel_format.endswith("16") else 8
    if nodes.has("AdcBitDepth"):
        converted = min(bits, int(re.sub(r"\D", "", nodes.entry("AdcBitDepth"))))
    white = (2**converted - 1) << (bits - converted)
    black_percent = nodes.real("BlackLevel").GetValue() if nodes.has("BlackLevel") else 0
    return max(0, round(black_percent / 100 * 2**bits)), white


def _bayer_at(pixel_format: str, x: int, y: int) -> str | None:
    if not pixel_format.startswith("Bayer"):
        return None
    colours = _BAYER[pixel_format[5:7]]
    return "".join(colours[2 * ((y + row) % 2) + (x + col) % 2] for row in (0, 1) for col in (0, 1))
