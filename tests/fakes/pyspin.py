"""A strict stand-in for PySpin, whose frames come from a simulated camera."""

import time
import weakref
from types import ModuleType, SimpleNamespace

import numpy as np

from station_drivers.interfaces import VideoSettings
from tests.fakes.genicam import FUNCTIONS, Node, NodeMap, SpinnakerException
from tests.fakes.node_list import read_nodes

MODELS = ["recent", "old", "chameleon3-13Y3M", "chameleon3-31S4C"]
_LINES = ["Line0", "Line1", "Line2", "Line3"]
_OUR_OWN = ("SensorWidth", "SensorHeight", "Width", "Height", "OffsetX", "OffsetY")
_SELECTORS = dict.fromkeys(("LineMode", "LineSource", "LineInverter"), "LineSelector")
_SELECTORS["ChunkEnable"] = "ChunkSelector"


def _choice(*entries, **rest):
    """The first entry is the one that the camera starts with, which is usually a wrong one."""
    return Node(entries[0], entries=entries, **rest)


class Body:
    """The camera at the far end. An `old` one spells nodes differently and lacks FrameID chunks.

    Given the `listed` nodes of a real camera, it has those and no others, with its sensor shrunk to
    the source's. `faults` lists what to raise instead of the next images (None delivers).
    """

    def __init__(self, source, serial="19180000", old=False, link="GigEVision", listed=None):
        source.open()
        self.source, self.serial, old = source, serial, old or bool(listed)
        self.sensor = source.configure(VideoSettings(25, 0.01))
        self.initialised = self.streaming = self.left_streaming = self.claimed_elsewhere = False
        self.unplugged = None
        self.faults, self.incomplete = [], []
        self.triggers_hz = 25.0
        self.held_images = 0
        self.nodes = NodeMap(self._picture_nodes() | self._timing_nodes(old) | self._line_nodes())
        self.nodes |= self._chunk_nodes(old)
        self.nodes["BlackLevel"].unit = "%"
        self.sensor_pixels = 1440 * 1080
        """As far as the link's throughput goes."""
        if listed:
            self._become(read_nodes(listed))
        for node in self.nodes.values():
            node.check_link = self.check_link
        self.stream = NodeMap(
            StreamBufferHandlingMode=_choice("NewestOnly", "OldestFirst", locked=self.is_locked),
            StreamBufferCountMode=_choice("Auto", "Manual", locked=self.is_locked),
            StreamBufferCountManual=Node(10, low=1, high=64, locked=self.is_locked),
            StreamLostFrameCount=Node(0, locked=True),
        )
        self.transport = NodeMap(
            DeviceSerialNumber=Node(serial),
            DeviceModelName=Node("Grasshopper3" if old else "Blackfly S"),
            DeviceType=_choice(link),
        )

    def __getitem__(self, name):
        return self.nodes[name].value

    @property
    def overlaps(self):
        return "TriggerOverlap" not in self.nodes or self["TriggerOverlap"] == "ReadOut"

    def unplug(self, code):
        """From now on the camera gives this error code."""
        self.unplugged = code

    def plug_in(self):
        self.unplugged = None

    def is_locked(self):
        return self.streaming or self.left_streaming

    def check_link(self):
        if self.unplugged:
            raise SpinnakerException(self.unplugged, "Failed to reach the device.")

    def begin(self):
        if self.is_locked():
            raise SpinnakerException(-1004, "Camera is already streaming.")
        region = tuple(self[name] for name in ("OffsetX", "OffsetY", "Width", "Height"))
        rate_hz = self["AcquisitionFrameRate"]
        if self["TriggerMode"] == "On":
            rate_hz = self.triggers_hz / (1 if self.overlaps else 2)
        self.source.configure(
            VideoSettings(rate_hz, self["ExposureTime"] / 1e6, self["Gain"], region)
        )
        self.source.start()
        self.streaming = True

    def end(self):
        if not self.streaming:
            raise SpinnakerException(-1002, "Camera is not started.")
        self.streaming = False
        self.source.stop()
        self.check_link()

    def next_image(self, timeout_ms):
        if not self.streaming:
            raise SpinnakerException(-1002, "Camera is not started.")
        if self.faults and (fault := self.faults.pop(0)):
            raise fault
        starved = self.held_images >= self.stream["StreamBufferCountManual"].value
        if starved or self.unplugged == -1011:
            time.sleep(timeout_ms / 1000)
            raise SpinnakerException(-1011, "Failed waiting for EventData.")
        self.check_link()
        if self.stream["StreamBufferHandlingMode"].value != "OldestFirst":
            self.source.next_frame(timeout_ms / 1000)
        if (frame := self.source.next_frame(timeout_ms / 1000)) is None:
            raise SpinnakerException(-1011, "Failed waiting for EventData.")
        whole = frame.pixels is not None and not (self.incomplete and self.incomplete.pop(0))
        return Image(self, frame, self._encode(frame.pixels) if whole else None)

    def _encode(self, pixels):
        wide = pixels.astype(np.uint16) << (16 - self.sensor.white.bit_length())
        if "AdcBitDepth" in self.nodes:
            wide &= 0xFFFF << 16 - int(self["AdcBitDepth"][3:]) & 0xFFFF
        if self["PixelFormat"].startswith("RGB"):
            wide = np.dstack([wide] * 3)
        return wide if self["PixelFormat"].endswith("16") else (wide >> 8).astype(np.uint8)

    def _become(self, real):
        """Keep the list's values, and give them the dependencies that no list shows."""
        self.sensor_pixels = real["SensorWidth"].value * real["SensorHeight"].value
        for name in real.keys() & self.nodes.keys():
            ours, theirs = self.nodes[name], real[name]
            if name in _OUR_OWN:
                real[name] = ours
            else:
                theirs.selector = ours.selector and real[_SELECTORS[name]]
                theirs.step = ours.step
                theirs.locked = ours.locked if callable(ours.locked) else theirs.locked
                theirs.high = ours.high if callable(ours.high) else theirs.high
        for name in ("LineSource", "LineInverter", "StrobeDelay", "StrobeDuration"):
            real[name].available = lambda: self["LineMode"] == "Output"
        if overlap := real.get("TriggerOverlap"):
            overlap.available, overlap.locked = lambda: self["TriggerMode"] == "On", False
        real["PixelColorFilter"].follows = self._colour_filter
        self.nodes = NodeMap(real, AcquisitionStop=self.nodes["AcquisitionStop"])

    def _colour_filter(self):
        raw = self.sensor.bayer and self["PixelFormat"].startswith("Bayer")
        return f"Bayer{self.sensor.bayer[:2]}" if raw else "None"

    def _fastest_hz(self):
        share = self["Height"] / self["SensorHeight"]
        size = share * self.sensor_pixels * (2 if self["PixelFormat"].endswith("16") else 1)
        return min(200, 1e6 / self["ExposureTime"], self["DeviceLinkThroughputLimit"] / size)

    def _picture_nodes(self):
        (_, _, width, height), bits = self.sensor.region, self.sensor.white.bit_length()
        kind = f"Bayer{self.sensor.bayer[:2]}" if self.sensor.bayer else "Mono"

        def span(full, other, first, low, step):
            high = lambda: full - self[other]  # noqa: E731
            return Node(first, low=low, high=high, step=step, locked=self.is_locked)

        return {
            "SensorWidth": Node(width, locked=True),
            "SensorHeight": Node(height, locked=True),
            "Width": span(width, "OffsetX", 16, low=8, step=4),
            "Height": span(height, "OffsetY", 16, low=8, step=2),
            "OffsetX": span(width, "Width", 8, low=0, step=4),
            "OffsetY": span(height, "Height", 8, low=0, step=2),
            "PixelFormat": _choice(
                "Mono8", f"{kind}8", f"{kind}16", "RGB8Packed", locked=self.is_locked
            ),
            "AdcBitDepth": _choice("Bit8", f"Bit{bits}", locked=self.is_locked),
            "BlackLevel": Node(100 * self.sensor.black / 2**bits, locked=True),
            "ReverseX": Node(True, locked=self.is_locked),
            "GammaEnable": Node(True),
            "GainAuto": _choice("Continuous", "Off"),
            "Gain": Node(3.0, high=47.9, step=0.035, locked=lambda: self["GainAuto"] != "Off"),
        }

    def _timing_nodes(self, old):
        switch = "AcquisitionFrameRateEnabled" if old else "AcquisitionFrameRateEnable"
        nodes = {
            switch: Node(True),
            "AcquisitionMode": _choice("SingleFrame", "Continuous", locked=self.is_locked),
            "DeviceLinkThroughputLimit": Node(10_000_000, low=1_000_000, high=380_000_000),
            "AcquisitionStop": Node(self._stop_acquisition),
            "ExposureAuto": _choice("Continuous", "Off"),
            "ExposureTime": Node(
                5000.0,
                low=10.0,
                high=lambda: 1e6 / self["AcquisitionFrameRate"] if self[switch] else 3e7,
                step=8.0,
                locked=lambda: self["ExposureAuto"] != "Off",
            ),
            "AcquisitionFrameRate": Node(
                120.0,
                low=1.0,
                high=self._fastest_hz,
                step=2**-10,
                locked=lambda: (
                    not self[switch] or (old and self["AcquisitionFrameRateAuto"] != "Off")
                ),
            ),
        }
        return nodes | ({"AcquisitionFrameRateAuto": _choice("Continuous", "Off")} if old else {})

    def _line_nodes(self):
        line = _choice(*_LINES)

        def triggered():
            return self["TriggerMode"] == "On"

        return {
            "TriggerMode": _choice("On", "Off"),
            "TriggerSelector": _choice("AcquisitionStart", "FrameStart", locked=triggered),
            "TriggerSource": _choice("Software", "Line0", "Line2", "Line3", locked=triggered),
            "TriggerOverlap": _choice("Off", "ReadOut", locked=triggered),
            "TriggerActivation": _choice("FallingEdge", "RisingEdge", locked=triggered),
            "LineSelector": line,
            "LineMode": _choice("Input", "Output", selector=line),
            "LineSource": _choice(
                "Off", "ExposureActive", selector=line, locked=lambda: self["LineMode"] == "Input"
            ),
            "LineInverter": Node(True, selector=line),
            "V3_3Enable": Node(False, selector=line, locked=lambda: line.value != "Line2"),
        }

    def _chunk_nodes(self, old):
        chunk = _choice("Image", "Timestamp", "FrameCounter" if old else "FrameID")
        return {
            "ChunkModeActive": Node(False, locked=self.is_locked),
            "ChunkSelector": chunk,
            "ChunkEnable": Node(False, selector=chunk, locked=lambda: not self["ChunkModeActive"]),
        }

    def _stop_acquisition(self):
        self.left_streaming = False


class Image:
    """Its array is the stream's buffer, which is overwritten once released."""

    def __init__(self, body, frame, buffer):
        self._body, self._frame, self._buffer = body, frame, buffer
        self._released = False
        body.held_images += 1

    def IsIncomplete(self):
        return self._buffer is None

    def GetImageStatus(self):
        return 3 if self.IsIncomplete() else 0

    def GetFrameID(self):
        return self._frame.id

    def GetTimeStamp(self):
        return round(self._frame.timestamp_s * 1e9)

    def GetChunkData(self):
        enabled = self._body.nodes["ChunkEnable"].held
        if self.IsIncomplete() or not (enabled.get("FrameID") and enabled.get("Timestamp")):
            raise SpinnakerException(-1018, "Could not parse the chunk data.")
        return SimpleNamespace(GetFrameID=self.GetFrameID, GetTimestamp=self.GetTimeStamp)

    def GetNDArray(self):
        if self._released or self.IsIncomplete():
            raise SpinnakerException(-1006, "The image is not valid.")
        return self._buffer

    def Release(self):
        if self._released:
            raise SpinnakerException(-1006, "The image was already released.")
        self._released = True
        self._body.held_images -= 1
        if self._buffer is not None:
            self._buffer[...] = 0xAB


class Camera:
    """A counted reference to a body."""

    def __init__(self, body):
        self._body = body

    def Init(self):
        if self._body.claimed_elsewhere or self._body.initialised:
            raise SpinnakerException(-1005, "Unable to set access to read/write.")
        self._body.initialised = True

    def DeInit(self):
        if self._body.streaming or self._body.held_images:
            raise SpinnakerException(-1004, "Can't de-initialize camera. It is still streaming.")
        self._body.initialised = False

    def GetTLDeviceNodeMap(self):
        return self._body.transport

    def GetTLStreamNodeMap(self):
        return self._body.stream

    def GetNodeMap(self):
        return self._ready().nodes

    def BeginAcquisition(self):
        self._ready().begin()

    def EndAcquisition(self):
        self._ready().end()

    def GetNextImage(self, timeout_ms):
        return self._ready().next_image(timeout_ms)

    def _ready(self):
        if not self._body.initialised:
            raise SpinnakerException(-1002, "Camera is not initialized.")
        return self._body


class System:
    """`aborts` counts the releases at which the real library might have ended the process."""

    def __init__(self, bodies):
        self.bodies, self.users, self.aborts = bodies, 0, 0
        self._lists, self._references = [], weakref.WeakSet()

    def GetInstance(self):
        self.users += 1
        return self

    def GetCameras(self):
        bodies = [body for body in self.bodies if not body.unplugged]
        self._lists.append(bodies)
        return SimpleNamespace(
            GetSize=bodies.__len__,
            GetByIndex=lambda index: self._refer(bodies[index]),
            GetBySerial=lambda serial: self._refer(next(b for b in bodies if b.serial == serial)),
            Clear=bodies.clear,
        )

    def ReleaseInstance(self):
        self.users -= 1
        in_use = any(self._lists) or self._references or any(b.initialised for b in self.bodies)
        if in_use and not self.users:
            self.aborts += 1
            raise SpinnakerException(-1004, "Can't clear a camera: something holds a reference.")

    def _refer(self, body):
        camera = Camera(body)
        self._references.add(camera)
        return camera


def module(*bodies):
    """What `import PySpin` should give."""
    spin = ModuleType("PySpin")
    vars(spin).update(FUNCTIONS, System=System(list(bodies)))
    return spin
