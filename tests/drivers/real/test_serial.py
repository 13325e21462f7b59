"""The ForthDD and Arduino drivers over pyserial and pseudo-terminals."""

import time
from types import SimpleNamespace

import pytest

from station_drivers import serial_line
from station_drivers.arduino import ArduinoOptions, ArduinoSequencer
from station_drivers.errors import DeviceError, NotConnected, Unsupported, WrongState
from station_drivers.forthdd.modulator import ForthDDModulator
from station_drivers.forthdd.protocol import Call, checksum, packet, parse_reply, small_number
from tests.fakes.serial_devices import checksummed, framed


@pytest.fixture
def modulator(make_forthdd):
    modulator = make_forthdd()
    modulator.open()
    return modulator


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ((Call.ORDER_COUNT,), "43 20 00 63"),
        ((Call.SELECT_ORDER, 3), "43 23 01 03 6a"),
        ((Call.SELECT_ORDER, 152), "43 23 01 98 ff"),
        ((Call.SELECT_ORDER, 200), "43 23 01 c8 30"),
        ((Call.DEACTIVATE,), "43 28 00 6b"),
    ],
)
def test_packets_are_the_known_ones(call, expected):
    assert packet(*call).hex(" ") == expected


def test_the_checksum_reproduces_the_worked_example():
    assert checksum(bytes.fromhex("57 12 34 02 02 41 F3")) == 0xD6


@pytest.mark.parametrize("function", [0x01, 0x05])
def test_reboot_and_erase_cannot_be_put_in_a_packet(function):
    with pytest.raises(ValueError, match="not a valid Call"):
        packet(function)


def test_reads_the_reply_on_record():
    reply = parse_reply(bytes.fromhex("72 18") + (date := b"Tue Jan  5 10:20:15 2010\n"))
    assert (reply.payload, reply.whole) == (date, True)


@pytest.mark.parametrize("frame", [framed, checksummed])
def test_every_value_is_read_in_each_plausible_layout(frame):
    for value in range(256):
        for payload in (bytes([value]), bytes([value, 0]), bytes([0, value])):
            reply = parse_reply(frame(b"l", b"ready") + frame(b"r", payload))
            assert small_number(reply.payload) == value


def test_a_bare_acknowledgement_will_do(modulator, board):
    board.garbled = [lambda _: [b"a"]]
    modulator.stop()
    assert modulator.order_count() == 4


def test_selects_on_a_board_with_two_byte_indices(modulator, board):
    board.index_bytes = 2
    modulator.play(3)
    assert board.selected == 3


def test_lets_the_last_strobes_image_and_inverse_finish_before_it_stops(make_forthdd, board):
    modulator = make_forthdd(pass_s=0.3)
    modulator.open()
    modulator.play(0)
    last_strobe_at = time.monotonic()
    modulator.close()
    assert board.deactivated_at - last_strobe_at >= 0.3


def test_play_rewinds_and_waits_for_the_active_state(modulator, board):
    board.calls.clear()
    modulator.play(2)
    assert board.calls == [0x20, 0x28, 0x23, 0x21, 0x27, 0x26, 0x26]
    assert board.selected == 2
    modulator.close()
    assert board.states == [0x52]


def test_an_order_may_wait_for_its_hardware_input(modulator, board):
    board.active_state = 0x54
    modulator.play(0)
    assert board.states == [0x54]


def test_replies_may_be_split_or_follow_remarks(modulator, board):
    board.garbled = [
        lambda reply: [reply[:2], reply[2:]],
        lambda reply: [framed(b"l", b"ready") + reply],
        lambda reply: [framed(b"p", b"\x50"), reply],
    ]
    assert [modulator.order_count() for _ in range(3)] == [4, 4, 4]


def test_a_stale_reply_is_not_taken_for_the_answer(modulator, board):
    board.send(framed(b"r", b"\x63"))
    while not modulator._line._port.in_waiting:
        time.sleep(0.01)
    assert modulator.order_count() == 4


@pytest.mark.parametrize(
    "reply", [b"e", b"x\x01\x07", b"\xfe\x00\xf8", b"r\x07\x07\x07", b"r\x01\x07\x07"]
)
def test_a_refusal_or_an_unknown_reply_is_shown_in_hex(modulator, board, reply):
    board.garbled = [lambda _: [reply]]
    with pytest.raises(DeviceError, match=reply[-1:].hex()):
        modulator.order_count()


def test_does_not_trust_an_acknowledged_selection(modulator, board):
    board.selects = False
    with pytest.raises(WrongState, match="order 0 instead of 1"):
        modulator.play(1)
    assert 0x27 not in board.calls


@pytest.mark.slow
def test_gives_up_on_a_board_that_never_becomes_active(make_forthdd, board):
    board.active_state = 0x55
    modulator = make_forthdd(timeout_s=3)
    modulator.open()
    with pytest.raises(WrongState, match="still 0x55"):
        modulator.play(0)


def test_an_empty_board_needs_a_repertoire(modulator, board):
    board.orders = 0
    assert "station repertoire" in modulator.problems()[0]


def test_a_silent_port_is_named_and_opens_once_it_answers(make_forthdd, board):
    board.silent = True
    with pytest.raises(NotConnected, match=f"{board.port} at 115200 baud did not answer"):
        make_forthdd(timeout_s=0.2).open()
    board.silent = False
    assert make_forthdd().open().details == {"firmware": "Tue Jan  5 10:20:15 2010"}


def test_a_missing_port_and_one_in_use_have_their_own_remedies(make_forthdd, modulator, tmp_path):
    with pytest.raises(NotConnected, match="station devices"):
        make_forthdd(port=str(tmp_path / "absent")).open()
    with pytest.raises(NotConnected, match="program that is using it"):
        make_forthdd().open()


def test_each_driver_refuses_the_others_port(make_forthdd, board, arduino):
    with pytest.raises(NotConnected, match="`port`"):
        make_forthdd(port=str(arduino.port), timeout_s=0.2).open()
    with pytest.raises(NotConnected, match="`port`"):
        ArduinoSequencer(ArduinoOptions(port=str(board.port), reset_s=0, timeout_s=0.2)).open()


@pytest.mark.parametrize(("arduino", "length"), [(2, 12), (3, 12), (5, 255)], indirect=["arduino"])
def test_the_sequence_starts_afresh_on_each_arming(sequencer, arduino, length):
    sequencer.open()
    patterns = [(7 * n + 1) % 64 for n in range(length)]
    for _ in range(2):
        sequencer.arm(patterns)
        assert [arduino.strobe() for _ in range(length + 2)] == patterns + patterns[:2]
    assert not arduino.blanking
    assert sequencer.stop() == (length + 2) % 256
    assert (arduino.armed, arduino.outputs) == (False, 0)


@pytest.mark.parametrize("arduino", [2, 3], indirect=True)
def test_old_firmware_is_too_small_for_25_codes(sequencer):
    sequencer.open()
    with pytest.raises(Unsupported, match=r"1 to 12 patterns, not 25.*version 5"):
        sequencer.arm([1] * 25)


def test_another_sketch_is_refused(sequencer, arduino):
    arduino.name = b"hello"
    with pytest.raises(NotConnected, match="68 65 6c 6c 6f"):
        sequencer.open()


def test_a_wrong_echo_is_a_failure(sequencer, arduino):
    sequencer.open()
    arduino.garbled = [lambda reply: [reply]] * 2 + [lambda _: [b"n:"]]
    with pytest.raises(DeviceError, match="6e 3a"):
        sequencer.arm([1, 2])
    assert not arduino.armed


def test_ports_are_offered_to_the_likely_driver(monkeypatch):
    ports = {"/dev/ttyACM0": 0x2341, "/dev/ttyUSB0": 0x0403, "/dev/ttyS0": None}
    listed = [SimpleNamespace(device=d, vid=v, description="port") for d, v in ports.items()]
    monkeypatch.setattr(serial_line.list_ports, "comports", lambda: listed)
    assert [found.options for found in ArduinoSequencer.discover()] == [{"port": "/dev/ttyACM0"}]
    assert [found.options for found in ForthDDModulator.discover()] == [{"port": "/dev/ttyUSB0"}]
