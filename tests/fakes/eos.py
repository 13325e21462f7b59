"""An EOS body that the real libgphoto2 can talk to. Its pictures come from a simulated camera."""

import itertools
import math
import struct
from collections import defaultdict

from station_drivers.interfaces import Exposure
from tests.fakes.ptpip import BUSY, UNSUPPORTED, Refusal, Server, array, string, words

APERTURE, SHUTTER, ISO = 0xD101, 0xD102, 0xD103
MODE_DIAL, DRIVE_MODE, FOCUS_MODE, WHITE_BALANCE = 0xD105, 0xD106, 0xD108, 0xD109
SHOTS_LEFT, DESTINATION, IMAGE_FORMAT, SERIAL = 0xD11B, 0xD11C, 0xD120, 0xD1AF
OUTPUT, EVF_MODE, CONTINUOUS_AF, LENS = 0xD1B0, 0xD1B1, 0xD1C9, 0xD1D8

SET_PROPERTY, POLL, KEEP_ALIVE, PREVIEW, FOCUS = 0x9110, 0x9116, 0x911D, 0x9153, 0x9155
PLAIN_RELEASE, PRESS, LET_GO, READ_FILE = 0x910F, 0x9128, 0x9129, 0x101B
HOST_ROOM = 0x911A
CARD, HOST = 2, 4

_VALUE, _CHOICES, _FILE_READY, _STATUS = 0xC189, 0xC18A, 0xC186, 0xC18B
_JPEG, _RAW = words(16, 1, 0, 3), words(16, 6, 0, 4)
FORMATS = {"jpeg": words(1) + _JPEG, "raw": words(1) + _RAW, "both": words(2) + _RAW + _JPEG}
_USER_JPEG = words(16, 1, 0, 0)
USER_QUALITY_FORMATS = {kind: value.replace(_JPEG, _USER_JPEG) for kind, value in FORMATS.items()}
"""As on a 1D X or an R5 Mark II, where a menu sets the quality."""
_HEIF_HEADER = b"\0\0\0\x18ftypheix\0\0\0\0mif1heix"
_FOCUS_COUNTS = {1: 1, 2: 7, 3: 41}
_AUTOFOCUS_JUMP = 150
_NO_PREVIEW_YET = 0xA102


def _by_code(values, nominal):
    """The third-stop code nearest to each value."""
    codes = [code for code in range(0x0D, 0xA1) if code % 8 in (0, 3, 5)]
    return {min(codes, key=lambda c: abs(math.log(nominal(c) / v))): v for v in values}


class Eos:
    """A recent body, or a 40D, which has no separate press and release.

    `faults[opcode]` lists what to raise instead of the next answers (None answers), and
    `faults_after[opcode]` what to raise once the operation has happened.
    """

    def __init__(self, camera, model="Canon EOS R5"):
        self.camera, self.model = camera, model
        self.faults, self.faults_after = defaultdict(list), defaultdict(list)
        self.ignored = set()
        """Properties whose writes are acknowledged and dropped."""
        self.lens_moves = True
        self.withheld = set()
        """Kinds of file, of "jpeg" and "raw", that are never offered."""
        self.heif = False
        self.maker = "Canon Inc."
        self.formats = FORMATS
        self.host_has_room = False
        """Each session must say so, or the body shows "PC full" and answers busy."""
        self.seen, self.focus_steps, self.photos = [], [], []
        self.autofocused = self.pressed = self._previewed = False
        self._events, self._files, self._handles = [], {}, itertools.count(1)
        self._describe_camera()
        self._operations = self._list_operations()
        self._server = Server(self._answer)
        self.address = self._server.address

    def close(self):
        self._server.close()

    def unplug(self):
        self._server.hang_up()

    def turn(self, prop, value):
        """Change a setting on the body itself."""
        self.values[prop] = value if isinstance(value, bytes) else words(value)
        self._queue(_VALUE, words(prop) + self.values[prop])
        if prop in self._scales:
            self.camera.set_exposure(self.exposure)  # Live view follows it.

    def remove_card(self):
        self.values[DESTINATION], self.choices[DESTINATION] = words(HOST), [words(HOST)]

    def mount_manual_lens(self):
        self._scales[APERTURE], self.choices[APERTURE] = {0: 2.2}, [words(0)]
        self.turn(APERTURE, 0)
        self.turn(FOCUS_MODE, 3)

    def offer(self, formats):
        self.formats, self.choices[IMAGE_FORMAT] = formats, list(formats.values())
        self.values[IMAGE_FORMAT] = formats["jpeg"]

    def number(self, prop):
        return struct.unpack("<I", self.values[prop])[0]

    @property
    def exposure(self):
        return Exposure(*(self._scales[p][self.number(p)] for p in (APERTURE, SHUTTER, ISO)))

    def expose(self):
        self.camera.set_format(
            next(k for k, v in self.formats.items() if v == self.values[IMAGE_FORMAT])
        )
        self.photos.append(self.exposure)
        self._previewed = False
        for file in self.camera.shoot():
            kind, code, name = (
                ("jpeg", 0x3801, b"IMG_0001.JPG")
                if file.suffix == ".jpg"
                else ("raw", 0xB103, b"IMG_0001.CR2")
            )
            if kind not in self.withheld and self.number(DESTINATION) == HOST:
                handle = next(self._handles)
                heif = self.heif and kind == "jpeg"
                self._files[handle] = (
                    _HEIF_HEADER + file.data[len(_HEIF_HEADER) :] if heif else file.data
                )
                self._queue(_STATUS, words(1))
                self._queue(_FILE_READY, words(handle, code, 0, len(file.data), 0) + name + b"\0")

    def _describe_camera(self):
        identity, offered = self.camera.open(), self.camera.choices()
        self.camera.preview()  # The first takes longer than the host would wait.
        self._scales = {
            APERTURE: _by_code(offered.f_numbers, lambda code: 2 ** ((code - 8) / 16)),
            SHUTTER: _by_code(offered.exposures_s, lambda code: 2 ** ((56 - code) / 8)),
            ISO: _by_code(offered.isos, lambda code: 100 * 2 ** ((code - 72) / 8)),
        }
        numbers = {APERTURE: 0x38, SHUTTER: 0x70, ISO: 0x58, MODE_DIAL: 3, SHOTS_LEFT: 500}
        numbers |= dict.fromkeys((DRIVE_MODE, FOCUS_MODE, OUTPUT, EVF_MODE, CONTINUOUS_AF), 0)
        numbers |= {DESTINATION: CARD, WHITE_BALANCE: 0}
        self.values = {prop: words(number) for prop, number in numbers.items()}
        self.values[IMAGE_FORMAT] = FORMATS["jpeg"]
        self.values[LENS] = identity.details["lens"].encode() + b"\0"
        self.values[SERIAL] = b"0420210\0"
        listed = {prop: list(scale) for prop, scale in self._scales.items()}
        listed[ISO].insert(0, 0)  # Auto
        listed[SHUTTER].insert(0, 0x0C)  # Bulb
        listed |= {DESTINATION: [CARD, HOST], WHITE_BALANCE: [0, 1, 2], EVF_MODE: [0, 1]}
        self.choices = {prop: [words(code) for code in codes] for prop, codes in listed.items()}
        self.choices[IMAGE_FORMAT] = list(FORMATS.values())
        self.camera.set_exposure(self.exposure)

    def _list_operations(self):
        operations = dict.fromkeys((0x1003, 0x9114, KEEP_ALIVE), lambda *_: None)
        operations |= dict.fromkeys((0x1004, 0x9101), lambda *_: (words(0), ()))
        operations |= {
            0x1001: self._device_info,
            0x1002: self._open_session,
            0x9115: self._announce,
            0x9117: self._transfer_done,
            HOST_ROOM: self._note_room,
            POLL: self._poll,
            PREVIEW: self._preview,
            FOCUS: self._focus,
            READ_FILE: self._read_file,
            PLAIN_RELEASE: self._plain_release,
            SET_PROPERTY: self._set_property,
        }
        if "40D" not in self.model:
            operations |= {PRESS: self._press, LET_GO: self._let_go}
        return operations

    def _answer(self, opcode, parameters, data):
        self.seen.append(opcode)
        if opcode not in self._operations:
            raise Refusal(UNSUPPORTED)
        _raise_next(self.faults[opcode])
        answer = self._operations[opcode](*([data] if data else parameters))
        _raise_next(self.faults_after[opcode])
        return answer or (None, ())

    def _queue(self, code, body):
        self._events.append(words(8 + len(body), code) + body)

    def _open_session(self, _):
        self._events.clear()
        self._files.clear()
        self.pressed = self._previewed = self.host_has_room = False

    def _note_room(self, clusters, cluster_bytes, _):
        self.host_has_room = clusters * cluster_bytes > 10**9

    def _require_room(self):
        if self._files or (self.number(DESTINATION) == HOST and not self.host_has_room):
            raise Refusal(BUSY)

    def _device_info(self, *_):
        info = struct.pack("<HIH", 100, 11, 100) + string("") + bytes(2)
        info += b"".join(map(array, (list(self._operations), [], [0xD402], [], [])))
        return info + b"".join(map(string, (self.maker, self.model, "3-1.0.5", "f00d"))), ()

    def _announce(self, on):
        if on:
            for prop, value in self.values.items():
                self._queue(_VALUE, words(prop) + value)
            for prop, choices in self.choices.items():
                self._queue(_CHOICES, words(prop, 3, len(choices)) + b"".join(choices))

    def _poll(self):
        events, self._events = self._events, []
        return b"".join(events) + words(8, 0), ()

    def _set_property(self, data):
        (prop,), value = struct.unpack_from("<I", data, 4), data[8:]
        if prop not in self.ignored:
            self.turn(prop, value.ljust(4, b"\0"))
        if prop == OUTPUT and not self.number(OUTPUT) & 2:
            self._previewed = False

    def _preview(self, *_):
        if not self.number(OUTPUT) & 2:
            raise Refusal(_NO_PREVIEW_YET)
        self._previewed = True
        jpeg = self.camera.preview()
        return words(len(jpeg) + 8, 1) + jpeg, ()

    def _focus(self, step):
        """Like a real body's, the answer is the same whether or not the lens moves."""
        if self.lens_moves and self._previewed and self.number(FOCUS_MODE) != 3:
            self.focus_steps.append(_FOCUS_COUNTS[step & 3] * (1 if step & 0x8000 else -1))
            self.camera.drive_focus(self.focus_steps[-1])

    def _autofocus(self):
        self.autofocused = True
        self.camera.drive_focus(_AUTOFOCUS_JUMP)

    def _plain_release(self):
        self._require_room()
        if not self.number(OUTPUT) & 2:
            self._autofocus()
        self.expose()
        return None, (0,)

    def _press(self, depth, without_autofocus=0):
        self._require_room()
        if self.pressed and depth & 1:
            raise Refusal(BUSY)
        self.pressed = True
        if depth & 1 and not without_autofocus:
            self._autofocus()
        if depth & 2:
            self.expose()

    def _let_go(self, depth):
        self.pressed &= not depth & 1

    def _read_file(self, handle, offset, length):
        part = self._files[handle][offset : offset + length]
        return part, (len(part),)

    def _transfer_done(self, handle):
        del self._files[handle]
        if not self._files:
            self._queue(_STATUS, words(0))


def _raise_next(faults):
    if faults and (fault := faults.pop(0)):
        raise fault
