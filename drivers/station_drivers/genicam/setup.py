"""Putting a camera into a known state. Anything may have been left by a crashed run."""

import math
import re
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from station_drivers.errors import Unsupported
from station_drivers.genicam.nodes import Nodes, Value
from station_drivers.interfaces import DriverOptions, VideoSettings

Region = tuple[int, int, int, int]

_BAYER = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}
_DEPTHS = (16, 14, 12, 10, 8)
_MONO = [f"Mono{bits}" for bits in _DEPTHS]
_MOSAICS = [f"Bayer{phase}{bits}" for bits in _DEPTHS for phase in _BAYER]
_RGB = ["RGB8", "RGB8Packed"]

# Whatever would make pixels anything but the sensor's own, on the models that have it.
_UNPROCESSED: dict[str, Value] = {
    "ExposureMode": "Timed",
    "ExposureAuto": "Off",
    "GainAuto": "Off",
    "BalanceWhiteAuto": "Off",
    "GammaEnable": False,
    "GammaEnabled": False,
    "LUTEnable": False,
    "ReverseX": False,
    "ReverseY": False,
    "BinningVertical": 1,
    "BinningHorizontal": 1,
    "DecimationVertical": 1,
    "DecimationHorizontal": 1,
    "TestPattern": "Off",
    "TestImageSelector": "Off",
    "pgrHDRModeEnabled": False,
    "TriggerDelayEnabled": False,
}


def _known_format(word: object) -> str:
    for name in (*_MONO, *_MOSAICS, *_RGB):
        if str(word).strip().lower() == name.lower():
            return name
    raise ValueError("name an unpacked format, such as Mono16, BayerRG8 or RGB8")


Line = Annotated[
    str,
    Field(pattern=r"^Line\d$"),
    BeforeValidator(lambda word: word.title() if isinstance(word, str) else word),
]


class GenICamOptions(DriverOptions):
    serial: str | None = Field(None, coerce_numbers_to_str=True)
    """Which camera, if several are attached."""
    pixel_format: Annotated[str, BeforeValidator(_known_format)] | None = None
    """By default the sensor's own, at its full depth."""
    black: int | None = Field(None, ge=0, lt=2**15)
    """A dark frame's counts, where they are not what the camera's BlackLevel implies."""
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
    def _lines_differ(self) -> "GenICamOptions":
        if self.trigger == self.strobe:
            raise ValueError("trigger and strobe need a line each; change one of them")
        return self


def reset(nodes: Nodes) -> None:
    if not nodes.writable("Width"):  # Still streaming for a process that died.
        nodes.execute("AcquisitionStop")
    nodes.prefer("TriggerMode", "Off")
    nodes.prefer("TriggerSelector", "FrameStart")
    nodes.prefer("TriggerMode", "Off")  # Each selector has a mode of its own.
    nodes.set("AcquisitionMode", "Continuous")
    for name, value in _UNPROCESSED.items():
        nodes.prefer(name, value)


def lift_throughput_limit(nodes: Nodes) -> None:
    """A lowered limit stays until it is reset. Its maximum follows the format and the region."""
    if nodes.writable(limit := "DeviceLinkThroughputLimit"):
        nodes.set(limit, nodes.bounds(limit, int)[1])


def set_strobe(nodes: Nodes, options: GenICamOptions) -> None:
    nodes.set("LineSelector", options.strobe)
    nodes.set("LineMode", "Output")
    nodes.set("LineSource", "ExposureActive")
    nodes.set("LineInverter", options.invert_strobe)
    if "Line2" not in (options.strobe, options.trigger) and nodes.offers("LineSelector", "Line2"):
        nodes.set("LineSelector", "Line2")
        nodes.prefer("V3_3Enable", options.pull_up)


def set_pixel_format(nodes: Nodes, wanted: str | None) -> str:
    if wanted in _RGB:
        wanted = next((name for name in _RGB if nodes.offers("PixelFormat", name)), wanted)
    name = wanted or _own_pixel_format(nodes)
    nodes.set("PixelFormat", name)
    offered = [bits for bits in _DEPTHS if nodes.offers("AdcBitDepth", f"Bit{bits}")]
    if offered and nodes.writable("AdcBitDepth"):
        # The least depth that fills a pixel, since a deeper converter is slower.
        enough = [bits for bits in offered if bits >= pixel_bits(name)]
        nodes.set("AdcBitDepth", f"Bit{min(enough, default=max(offered))}")
    return name


def _own_pixel_format(nodes: Nodes) -> str:
    """A colour camera also offers Mono, made from its mosaic, and a grey one may list mosaics."""
    for name in (*_MOSAICS, *_MONO):
        if nodes.offers("PixelFormat", name):
            nodes.set("PixelFormat", name)
            if name in _MONO or not nodes.has("PixelColorFilter"):
                return name
            if name.startswith(nodes.get("PixelColorFilter", str)):
                return name
    raise Unsupported("The video camera offers no Mono or Bayer pixels. Set `pixel_format`.")


def pixel_bits(pixel_format: str) -> int:
    return int(re.sub(r"\D", "", pixel_format))


def converter_bits(nodes: Nodes, pixel_format: str) -> int | None:
    """How many of a pixel's bits are filled, from the top. None if only a frame can tell."""
    bits = pixel_bits(pixel_format)
    if nodes.has("AdcBitDepth"):
        return min(bits, pixel_bits(nodes.get("AdcBitDepth", str)))
    return None if bits == 16 else bits


def black_level(nodes: Nodes, pixel_format: str) -> int:
    """As far as the camera tells. Other units than per cent differ from maker to maker."""
    if not nodes.has("BlackLevel") or nodes.unit("BlackLevel") != "%":
        return 0
    return max(0, round(nodes.get("BlackLevel", float) / 100 * 2 ** pixel_bits(pixel_format)))


def bayer_at(pixel_format: str, x: int, y: int) -> str | None:
    if not pixel_format.startswith("Bayer"):
        return None
    colours = _BAYER[pixel_format[5:7]]
    return "".join(colours[2 * ((y + row) % 2) + (x + col) % 2] for row in (0, 1) for col in (0, 1))


def set_region(nodes: Nodes, region: Region | None) -> tuple[Region, tuple[slice, slice]]:
    """The region, and the rows and columns of each frame that are it."""
    nodes.set("OffsetX", 0)
    nodes.set("OffsetY", 0)
    full_width, full_height = nodes.bounds("Width", int)[1], nodes.bounds("Height", int)[1]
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
    # An odd offset would shift the mosaic, which some cameras make up for and some do not.
    offset_step = math.lcm(nodes.increment(offset_name), 2)
    (least, full), size_step = nodes.bounds(size_name, int), nodes.increment(size_name)
    for offset in range(start - start % offset_step, -1, -offset_step):
        needed = max(start + length - offset, least)
        size = needed + (least - needed) % size_step
        if offset + size <= full:
            break
    nodes.set(size_name, int(size))
    nodes.set(offset_name, int(offset))
    return slice(start - offset, start - offset + length)


def set_exposure(nodes: Nodes, exposure_s: float) -> float:
    """This lifts the old rate, which would limit the exposure."""
    if nodes.has(switch := _rate_switch(nodes)):
        nodes.set(switch, False)
    elif nodes.get(rate := _rate_name(nodes), float) > 1 / exposure_s:
        nodes.set_real(rate, max(1 / exposure_s, nodes.bounds(rate, float)[0]), "Hz")
    name = nodes.spelling("ExposureTime", "ExposureTimeAbs")
    return nodes.set_real(name, exposure_s * 1e6, "µs") / 1e6


def fastest_rate_hz(nodes: Nodes) -> float:
    """With the present format, region and exposure. This leaves the rate under our control."""
    nodes.prefer(_rate_switch(nodes), True)
    nodes.prefer("AcquisitionFrameRateAuto", "Off")
    return float(nodes.bounds(_rate_name(nodes), float)[1])


def set_rate(nodes: Nodes, settings: VideoSettings, trigger: str | None) -> float:
    if trigger is None:
        fastest_rate_hz(nodes)
        return nodes.set_real(_rate_name(nodes), settings.rate_hz, "Hz")
    if nodes.has("LineSelector"):
        nodes.set("LineSelector", trigger)
        nodes.set("LineMode", "Input")
    nodes.set("TriggerSource", trigger)
    nodes.set("TriggerActivation", "RisingEdge")
    # Without overlap, triggers during readout are missed. Some models lock the node while
    # TriggerMode is on, and others offer it only then.
    for mode in ("Off", "On"):
        nodes.set("TriggerMode", mode)
        if nodes.offers("TriggerOverlap", "ReadOut"):
            nodes.set("TriggerOverlap", "ReadOut")
    return settings.rate_hz


def set_gain(nodes: Nodes, gain_db: float) -> float:
    if nodes.has("Gain"):
        return nodes.set_real("Gain", gain_db, "dB")
    if gain_db:
        raise Unsupported("The video camera takes no gain in dB. Leave gain_db at 0.")
    if nodes.has("GainRaw"):
        nodes.set("GainRaw", nodes.bounds("GainRaw", int)[0])
    return 0.0


def _rate_switch(nodes: Nodes) -> str:
    return nodes.spelling("AcquisitionFrameRateEnable", "AcquisitionFrameRateEnabled")


def _rate_name(nodes: Nodes) -> str:
    return nodes.spelling("AcquisitionFrameRate", "AcquisitionFrameRateAbs")
