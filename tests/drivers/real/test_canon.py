"""The Canon driver over the real libgphoto2, against a body that can say no."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from capture_station.images.exif import read_exif
from capture_station.images.read import read_picture
from station_drivers.canon import link
from station_drivers.canon.camera import CanonCamera
from station_drivers.errors import (
    DeviceError,
    LibraryMissing,
    LinkLost,
    NotConnected,
    Unsupported,
    WrongState,
)
from station_drivers.interfaces import NO_APERTURE, Exposure
from station_drivers.simulated.dslr import CHOICES
from tests.fakes import eos as ptp
from tests.fakes.bench import ROOT
from tests.fakes.ptpip import BUSY, FAILED, Hangup, Refusal, Stall

both_bodies = pytest.mark.parametrize("eos", ["Canon EOS R5", "Canon EOS 40D"], indirect=True)
OWNERS_SETTINGS = [ptp.APERTURE, ptp.SHUTTER, ptp.ISO, ptp.IMAGE_FORMAT, ptp.WHITE_BALANCE]
OWNERS_SETTINGS += [ptp.OUTPUT, ptp.EVF_MODE]


@pytest.fixture
def canon(make_canon):
    camera = make_canon()
    camera.open()
    camera.set_format("jpeg")
    return camera


def release_of(eos):
    return ptp.PLAIN_RELEASE if "40D" in eos.model else ptp.PRESS


def f_number_of(photo):
    return read_exif(photo.data).f_number


def test_tells_which_body_and_lens_it_has(make_canon, eos):
    identity = make_canon(serial="0420210").open()
    assert (identity.model, identity.serial, identity.simulated) == (eos.model, "0420210", False)
    assert identity.details["lens"] == eos.camera.identity.details["lens"]


def test_refuses_another_body(make_canon):
    with pytest.raises(NotConnected, match="serial 0420210, not 77"):
        make_canon(serial=77).open()


def test_every_value_reaches_the_body_as_its_own_code(canon, eos):
    offered = canon.choices()
    assert (offered.f_numbers, offered.isos) == (CHOICES.f_numbers, CHOICES.isos)
    for number, exposure_s in enumerate(CHOICES.exposures_s):
        asked = Exposure(CHOICES.f_numbers[number % 25], exposure_s, CHOICES.isos[number % 14])
        canon.set_exposure(asked)
        assert eos.exposure == asked


def test_changes_nothing_if_one_value_is_not_offered(canon, eos):
    before = eos.exposure
    with pytest.raises(Unsupported, match=r"f-number of 32.*5\.6, 6\.3"):
        canon.set_exposure(Exposure(32, 1 / 60, 100))
    assert eos.exposure == before


def test_only_exif_shows_an_ignored_write(canon, eos):
    eos.ignored.add(ptp.APERTURE)
    canon.set_exposure(Exposure(2.8, 1 / 60, 100))
    assert f_number_of(canon.shoot()[0]) == 8


@both_bodies
def test_never_autofocuses_and_lets_go_of_the_button(canon, eos):
    for _ in range(3):
        canon.shoot()
    assert (len(eos.photos), eos.autofocused, eos.pressed) == (3, False, False)


@both_bodies
def test_equal_focus_steps_all_arrive_even_after_a_photo(canon, eos):
    canon.drive_focus(3)
    canon.shoot()
    canon.drive_focus(-2)
    assert eos.focus_steps == [1, 1, 1, -1, -1]


def test_homes_with_large_steps(canon, eos):
    canon.overdrive_focus(-700)
    assert sum(eos.focus_steps) <= -700
    assert len(eos.focus_steps) < 100


@both_bodies
def test_waits_out_a_busy_body_without_repeating_anything(canon, eos):
    for opcode in (ptp.FOCUS, ptp.SET_PROPERTY, release_of(eos)):
        eos.faults[opcode] = [Refusal(BUSY)] * 2
    canon.set_exposure(asked := Exposure(4, 1 / 60, 200))
    canon.drive_focus(2)
    canon.shoot()
    assert (eos.focus_steps, eos.photos) == ([1, 1], [asked])


def test_keeps_the_photo_when_letting_go_is_refused_as_busy(canon, eos):
    eos.faults[ptp.LET_GO] = [Refusal(BUSY)] * 2
    assert len(canon.shoot()) == len(eos.photos) == 1
    assert not eos.pressed


@pytest.mark.slow
def test_gives_up_on_a_body_that_stays_busy(canon, eos):
    eos.faults[ptp.PRESS] = [Refusal(BUSY)] * 1000
    with pytest.raises(DeviceError, match="switch it off and on"):
        canon.shoot()
    assert eos.seen.count(ptp.PRESS) < 20


def test_lets_go_after_a_failed_press(canon, eos):
    eos.faults_after[ptp.PRESS] = [Refusal(FAILED)]
    with pytest.raises(DeviceError) as raised:
        canon.shoot()
    assert not isinstance(raised.value, LinkLost)
    assert not eos.pressed


@both_bodies
def test_a_photo_taken_by_hand_does_not_pass_for_ours(canon, eos):
    eos.expose()
    canon.set_exposure(Exposure(2.8, 1 / 60, 100))
    assert [f_number_of(photo) for photo in canon.shoot()] == [2.8]


@pytest.mark.slow
def test_notices_a_missing_file_and_a_missing_photo(make_canon, eos, monkeypatch):
    camera = make_canon()
    camera.open()
    camera.set_format("both")
    monkeypatch.setattr(camera, "_options", camera._options.model_copy(update={"timeout_s": 1.5}))
    eos.withheld = {"raw"}
    with pytest.raises(WrongState, match="no RAW file"):
        camera.shoot()
    eos.withheld = {"raw", "jpeg"}
    with pytest.raises(LinkLost, match="no photo within"):
        camera.shoot()


def test_downloads_even_if_the_user_last_chose_the_card(make_canon, tmp_path):
    settings = tmp_path / "gphoto" / "settings"
    settings.parent.mkdir()
    settings.write_text("ptp2=capturetarget=card\n")
    camera = make_canon()
    camera.open()
    assert "capturetarget=sdram" in settings.read_text()
    assert [file.suffix for file in camera.shoot()] == [".cr2"]
    camera.close()
    assert "capturetarget=card" in settings.read_text()


def test_works_in_german_and_spares_standard_input(make_canon, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de")
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    before = os.fstat(0)
    camera = make_canon()
    camera.open()
    assert camera.problems() == []
    camera.close()
    assert os.path.samestat(before, os.fstat(0))


@pytest.mark.parametrize("fault", [Hangup, pytest.param(Stall, marks=pytest.mark.slow)])
def test_never_repeats_a_step_that_may_have_happened(canon, eos, fault):
    eos.faults_after[ptp.FOCUS] = [fault()]
    with pytest.raises(LinkLost):
        canon.drive_focus(5)
    assert eos.focus_steps == [1]
    canon.close()
    canon.open()
    assert canon.shoot()


@pytest.mark.parametrize("unplugged", [False, True])
def test_puts_back_the_owners_settings(make_canon, eos, unplugged):
    found = [eos.values[prop] for prop in OWNERS_SETTINGS]
    camera = make_canon()
    for _ in range(1 + unplugged):
        eos.unplug()
        camera.open()
        camera.set_format("both")
        camera.set_exposure(Exposure(2.8, 1 / 30, 100))
        camera.drive_focus(1)
    assert all(eos.values[prop] != old for prop, old in zip(OWNERS_SETTINGS, found, strict=True))
    camera.close()
    assert [eos.values[prop] for prop in OWNERS_SETTINGS] == found


def test_puts_back_the_settings_after_ctrl_c(canon, eos):
    found = eos.exposure
    canon.set_exposure(Exposure(2.8, 1 / 30, 100))
    interrupted = threading.Event()
    preview = eos.camera.preview

    def interrupt():
        signal.raise_signal(signal.SIGINT)  # On the body's thread, so it wakes no waiting call.
        interrupted.wait(30)
        return preview()

    eos.camera.preview = interrupt
    # A job in a shell's background starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            canon.preview()
    finally:
        signal.signal(signal.SIGINT, before)
        interrupted.set()
    canon.close()
    assert eos.exposure == found


def test_puts_back_the_settings_though_the_session_breaks_as_it_closes(canon, eos):
    found = eos.exposure
    canon.set_exposure(Exposure(2.8, 1 / 30, 100))
    eos.faults[ptp.SET_PROPERTY] = [Hangup()]
    canon.close()
    assert eos.exposure == found


KILLED = """
import os, signal, sys
from station_drivers.canon.camera import CanonCamera, CanonOptions
from station_drivers.interfaces import Exposure
camera = CanonCamera(CanonOptions(address=sys.argv[1], step_pause_s=0))
camera.open()
camera.set_format("both")
camera.set_exposure(Exposure(2.8, 1 / 30, 100))
camera.drive_focus(1)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.slow
def test_the_next_open_puts_back_what_a_killed_run_changed(make_canon, eos):
    found = [eos.values[prop] for prop in OWNERS_SETTINGS]
    subprocess.run([sys.executable, "-c", KILLED, eos.address], cwd=ROOT)
    assert eos.exposure == Exposure(2.8, 1 / 30, 100)
    camera = make_canon()
    camera.open()
    assert [eos.values[prop] for prop in OWNERS_SETTINGS] == found
    camera.close()
    eos.turn(ptp.ISO, 0x50)  # Once they are back, the owner's changes stand.
    camera.open()
    assert eos.exposure.iso == 200


@pytest.mark.slow
@both_bodies
def test_tells_a_body_without_a_card_that_the_host_has_room(make_canon, eos):
    eos.remove_card()
    camera = make_canon()
    camera.open()
    assert [len(camera.shoot()) for _ in range(2)] == [1, 1]
    assert (len(eos.photos), eos.autofocused) == (2, False)


def test_gets_both_files_from_a_body_whose_jpeg_quality_is_set_in_a_menu(make_canon, eos):
    eos.offer(ptp.USER_QUALITY_FORMATS)
    camera = make_canon()
    camera.open()
    for file_format, suffixes in (("both", [".cr2", ".jpg"]), ("raw", [".cr2"])):
        camera.set_format(file_format)
        assert [file.suffix for file in camera.shoot()] == suffixes


def test_names_heif_though_it_arrives_as_a_jpg(canon, eos):
    eos.heif = True
    with pytest.raises(WrongState, match=r"HEIF.*HDR PQ"):
        canon.shoot()


@pytest.mark.parametrize("mode", [0x06, 0x13])
def test_silent_single_shooting_is_single(canon, eos, mode):
    eos.turn(ptp.DRIVE_MODE, mode)
    assert canon.problems() == []


def test_live_view_follows_the_exposure(canon):
    def brightness(exposure_s):
        canon.set_exposure(Exposure(2.8, exposure_s, 100))
        return read_picture([canon.preview() for _ in range(2)][-1]).as_float().mean()

    assert brightness(1 / 60) > 1.5 * brightness(1 / 500)


def test_real_detection_refuses_another_makers_body(make_canon, tmp_path, monkeypatch):
    monkeypatch.setenv("VCAMERADIR", str(tmp_path))  # A virtual bus with a Nikon, in place of USB.
    monkeypatch.setenv("PYTHONWARNINGS", "error::DeprecationWarning")
    assert CanonCamera.discover() == []
    with pytest.raises(NotConnected, match=r"No Canon camera.*Nikon.*another maker"):
        make_canon(address=None).open()


def test_a_manual_lens_takes_photos_and_refuses_only_to_focus(make_canon, eos):
    eos.mount_manual_lens()
    camera = make_canon()
    camera.open()
    assert (camera.problems(), camera.choices().f_numbers) == ([], ())
    camera.set_exposure(Exposure(NO_APERTURE, 1 / 30, 200))
    assert camera.shoot() and eos.photos[0].iso == 200
    with pytest.raises(WrongState, match="MF"):
        camera.drive_focus(1)


def test_reports_every_wrong_switch_at_once(canon, eos):
    for prop, value in {ptp.MODE_DIAL: 2, ptp.FOCUS_MODE: 1, ptp.CONTINUOUS_AF: 1}.items():
        eos.turn(prop, value)
    found = canon.problems()
    assert len(found) == 3
    for remedy in ("dial is on AV. Turn it to M", "AI Servo", "Continuous AF"):
        assert remedy in " ".join(found)


@pytest.mark.slow
def test_keeps_the_body_awake(canon, eos):
    eos.seen.clear()
    time.sleep(11.1)  # The library sends a keep-alive at most every 10 s.
    canon.keep_alive()
    assert ptp.KEEP_ALIVE in eos.seen


@pytest.mark.slow
def test_a_call_that_hangs_in_the_library_has_a_deadline(make_canon, eos):
    eos.turn(ptp.SHOTS_LEFT, 0)
    with pytest.raises(DeviceError, match="no shots left"):
        make_canon(timeout_s=1).open()
    eos.turn(ptp.SHOTS_LEFT, 500)
    assert make_canon().open().model == eos.model


def test_a_body_that_is_off_is_not_connected(make_canon, eos):
    eos.faults[0x1002] = [Hangup()] * 10
    with pytest.raises(NotConnected, match="Switch the camera on"):
        make_canon().open()


@pytest.mark.parametrize(
    ("code", "kind", "remedy"),
    [
        (-53, link.Claimed, "Another program"),
        (-105, NotConnected, "cable"),
        (-52, LinkLost, "cable"),
        (-2, WrongState, "mode dial"),
        (-3, WrongState, "card is full or locked"),
        (-6, Unsupported, "another body"),
    ],
)
def test_errors_that_only_usb_gives_have_remedies(code, kind, remedy):
    error = link.translate(code, "text", "work")
    assert type(error) is kind
    assert remedy in str(error)


def test_says_when_the_library_is_missing(make_canon, monkeypatch):
    monkeypatch.setattr(link.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(LibraryMissing, match="pip install gphoto2"):
        make_canon().open()


class TestOnUsb:
    """Detection is answered from a table, so that no real port is scanned."""

    @pytest.fixture
    def usb(self, monkeypatch, eos):
        attached, serials, real_call = [], {}, link.Link._exchange
        self.refusals = []

        def call(to, doing, method, arguments):
            if method == "detect":
                return 0, attached
            if method == "connect":
                if self.refusals:
                    return self.refusals.pop(0), "refused"
                eos.turn(ptp.SERIAL, serials[arguments[1]] + b"\0")
                arguments = None, f"ptpip:{eos.address}"
            return real_call(to, doing, method, arguments)

        def attach(model="Canon EOS 40D", **serial_by_port):
            serials.update({f"usb:{port}": serial for port, serial in serial_by_port.items()})
            attached[:] = [("Nikon D750", "usb:9"), *((model, port) for port in serials)]

        monkeypatch.setattr(link.Link, "_exchange", call)
        return attach

    def test_finds_none(self, usb, make_canon):
        usb()
        assert CanonCamera.discover() == []
        with pytest.raises(NotConnected, match="No Canon camera is attached"):
            make_canon(address=None).open()

    def test_takes_the_only_one(self, usb, make_canon):
        usb(a=b"11")
        assert [found.options for found in CanonCamera.discover()] == [{}]
        assert make_canon(address=None).open().serial == "11"

    def test_never_guesses_among_several(self, usb, make_canon):
        usb(a=b"11", b=b"22")
        assert [found.options["serial"] for found in CanonCamera.discover()] == ["11", "22"]
        with pytest.raises(NotConnected, match=r"serial 11.*serial 22"):
            make_canon(address=None).open()
        assert make_canon(address=None, serial="11").open().serial == "11"

    def test_asks_a_body_that_is_newer_than_the_library_who_made_it(self, usb, make_canon, eos):
        usb("USB PTP Class Camera", a=b"11")
        assert [found.description for found in CanonCamera.discover()] == ["Canon EOS R5 on usb:a"]
        camera = make_canon(address=None)
        assert camera.open().model == "Canon EOS R5"
        camera.close()
        eos.maker = "Acme"
        assert CanonCamera.discover() == []

    def test_denied_access_gets_the_udev_rule(self, usb, make_canon, monkeypatch):
        monkeypatch.setattr(link, "SYSTEM", "linux")
        usb(a=b"11")
        self.refusals.append(-7)
        with pytest.raises(NotConnected, match=r'idVendor}=="04a9".*/etc/udev/rules.d') as refusal:
            make_canon(address=None).open()
        assert "battery" not in str(refusal.value)

    @pytest.mark.parametrize(
        ("system", "remedy"), [("linux", "gio mount -s gphoto2"), ("darwin", "while .* ptpcamerad")]
    )
    def test_keeps_trying_for_a_claimed_body(self, usb, make_canon, monkeypatch, system, remedy):
        monkeypatch.setattr(link, "SYSTEM", system)
        usb(a=b"11")
        self.refusals += [-53] * 1000
        with pytest.raises(NotConnected, match=remedy):
            make_canon(address=None).open()
        self.refusals[:] = [-53] * 10
        assert make_canon(address=None).open().serial == "11"
