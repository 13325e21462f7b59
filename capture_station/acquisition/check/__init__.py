"""Trying every device of a bench, to report all that is wrong at once."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import Any

from capture_station.acquisition.check import light_field, still, video
from capture_station.acquisition.check.contrast import longest_safe_exposure_s
from capture_station.acquisition.devices import Devices, panel_plays, timed_panel
from capture_station.acquisition.film.rig import FilmRig
from capture_station.config.bench import Bench
from capture_station.errors import Aborted, InputError, StationError
from station_drivers.errors import DeviceError

FILMING_ROLES = ("video_camera", "modulator", "sequencer")


def check_bench(bench: Bench, devices: Devices) -> dict[str, Any]:
    """The report, as JSON values. The devices come closed, and are left so."""
    if not bench.devices:
        raise InputError(f"{bench.path} names no device. `station devices` lists what is attached.")
    with ExitStack() as opened:
        return _Check(bench, devices, opened).run()


class _Check:
    def __init__(self, bench: Bench, devices: Devices, opened: ExitStack) -> None:
        self._bench, self._devices, self._opened = bench, devices, opened
        self._problems: dict[str, list[str]] = {role: [] for role in bench.devices}
        self._identities: dict[str, dict[str, Any]] = {}
        self._contrasts: dict[float, float] = {}
        self._measured: dict[str, Any] = dict.fromkeys(("lens", "video", "delay_s", "scene"))
        self._notes: list[str] = []

    def run(self) -> dict[str, Any]:
        for role in self._bench.devices:
            self._open(role)
        self._try_still_camera()
        self._try_modulator()
        self._try_video_camera()
        self._try_filming()
        return {
            "ready": not any(self._problems.values()),
            "simulated": self._bench.simulated,
            "devices": {
                role: {
                    "driver": choice.driver,
                    "identity": self._identities.get(role),
                    "problems": self._problems[role],
                }
                for role, choice in self._bench.devices.items()
            },
            "contrast": [{"exposure_s": s, "contrast": c} for s, c in self._contrasts.items()],
            "longest_safe_exposure_s": longest_safe_exposure_s(self._contrasts),
            **self._measured,
            "notes": self._notes,
        }

    @contextmanager
    def _blaming(self, role: str) -> Iterator[list[str]]:
        """The device's list of problems, which a failure inside the block joins."""
        try:
            yield self._problems[role]
        except Aborted:
            raise
        except (DeviceError, StationError) as error:
            self._problems[role].append(str(error))

    def _open(self, role: str) -> None:
        device = getattr(self._devices, role)
        self._opened.callback(device.close)
        with self._blaming(role) as problems:
            self._identities[role] = asdict(device.open())
            problems += device.problems()

    def _try_still_camera(self) -> None:
        if (camera := self._devices.still_camera) and not self._problems["still_camera"]:
            for trial in (still.try_apertures, still.try_focus, still.try_photo):
                with self._blaming("still_camera"):
                    trial(camera, self._bench.lens)
            with self._blaming("still_camera") as problems:
                if not problems and (measured := still.measure_lens(camera, self._bench.lens)):
                    self._measured["lens"] = measured
                    problems += still.lens_problems(measured, self._bench.lens)

    def _try_modulator(self) -> None:
        if (modulator := self._devices.modulator) and panel_plays(self._bench):
            with self._blaming("modulator") as problems:
                if not problems:
                    light_field.try_order_count(self._bench, modulator)
            with self._blaming("modulator"):
                timed_panel(self._bench).timing()

    def _try_video_camera(self) -> None:
        if not self._devices.video_camera or self._problems["video_camera"]:
            return
        with self._blaming("video_camera") as problems:
            rig = FilmRig(self._bench, self._devices)
            self._measured["video"] = measured = video.measure_camera(rig)
            problems += video.camera_problems(measured)
            if panel_plays(self._bench):
                problems += rig.camera.strobe_problems()

    def _try_filming(self) -> None:
        bench, devices = self._bench, self._devices
        if not (devices.video_camera and devices.modulator):
            return
        if any(map(self._problems.get, FILMING_ROLES)):
            return
        rig = FilmRig(bench, devices)
        if panel_plays(bench):
            self._try_board(rig)
        else:
            self._try_display(rig)

    def _try_display(self, rig: FilmRig) -> None:
        with self._blaming("modulator"):
            rig.delay_s(video.usual_settings(rig))
        self._measured["delay_s"] = rig.measured and rig.measured.enough_s
        self._notes += filter(None, [rig.unverified])

    def _try_board(self, rig: FilmRig) -> None:
        with self._blaming("video_camera"):
            self._contrasts = light_field.measure_contrasts(rig)
        if self._contrasts:
            with self._blaming("modulator") as problems:
                light_field.require_contrast(self._contrasts)
                problems += light_field.timing_problems(rig, self._contrasts)
                advice, notes = light_field.try_code_sets(rig, min(self._contrasts))
                self._measured["scene"] = advice and asdict(advice)
                self._notes += notes
