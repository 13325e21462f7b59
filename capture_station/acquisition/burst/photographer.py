"""Photos whose focus and settings are proven, from a camera that may fail."""

import logging

from capture_station.acquisition.burst import exposure
from capture_station.acquisition.burst.focus import Focus
from capture_station.acquisition.burst.live_view import LiveView
from capture_station.acquisition.burst.samples import Sample, refocused
from capture_station.acquisition.run import Run
from capture_station.config.plan import StackPlan
from capture_station.errors import BenchError
from capture_station.storage.records import Settings
from station_drivers.errors import LinkLost, NotConnected
from station_drivers.interfaces import CameraFile

log = logging.getLogger(__name__)

RECONNECT_PAUSES_S = (0.2, 1, 2, 4, 8)


class Photographer:
    def __init__(self, run: Run, plan: StackPlan) -> None:
        assert run.devices.still_camera
        self._run, self._plan = run, plan
        self._camera = run.devices.still_camera
        self._focus = Focus(self._camera, run.bench.lens)
        self._live_view = LiveView(self._camera)
        self._featureless = bool(plan.target and plan.target.kind in ("white", "dark"))
        self._camera.set_format(plan.format)
        self.choices = self._camera.choices()
        if not self.choices.f_numbers:
            raise BenchError(
                "The lens reports no aperture. Mount an electronic lens, or make the stack from a "
                "script."
            )

    def wait_out_pause(self) -> None:
        self._run.control.checkpoint(meanwhile=self._camera.keep_alive)

    def forget_focus(self) -> None:
        """The next photo homes the lens first."""
        self._focus.count = None

    def sweep(self, counts: list[int], wanted: Settings) -> list[bytes]:
        """A live-view JPEG at each of these rising counts, the last of which is past the stop."""
        self._live_view.show_scene(wanted)
        files = []
        for count in counts:
            self.wait_out_pause()
            self._focus.move_to(count)
            files.append(self._camera.preview())
            self._run.show(files[-1], {"count": count})
        self.forget_focus()
        return files

    def photo(self, count: int, asked: Settings) -> list[CameraFile]:
        """A photo with proven settings. A fault gets a second chance, and a lost link several."""
        faults, losses = 0, 0
        while True:
            try:
                files, fault = self._attempt(count, asked)
            except LinkLost as error:
                if (losses := losses + 1) > 3:
                    raise
                self._reconnect(error)
                continue
            if not fault:
                return files
            if (faults := faults + 1) == 2:
                raise BenchError(fault)
            log.warning("Shooting again. %s", fault)

    def _attempt(self, count: int, asked: Settings) -> tuple[list[CameraFile], str | None]:
        if self._featureless:
            self._live_view.set_exposure(asked)
            self._focus.move_to(count)
        else:
            self._live_view.show_scene(asked)
            self._focus.move_with_proof(count)
        self._run.control.sleep(0)
        live_view = self._camera.preview()
        self._run.show(live_view, {"count": count})
        self._live_view.set_exposure(asked)
        files = self._camera.shoot()
        if wrong := exposure.mismatch(asked, exposure.reported_settings(files[0].data)):
            return files, (
                f"The camera ignored a setting: the photo's EXIF says {wrong}. Turn the mode dial "
                "to M, and switch off bracketing, safety shift and automatic ISO."
            )
        if self._featureless:
            return files, None
        self._live_view.show_scene(asked)
        if refocused(Sample.of(live_view), self._focus.sample()):
            self._focus.count = None
            return files, (
                "Live view changed during the shot: the body refocused, or the scene moved. Switch "
                "off continuous AF and autofocus on the shutter button, and keep the scene still."
            )
        return files, None

    def _reconnect(self, loss: LinkLost) -> None:
        self._focus.count, self._live_view = None, LiveView(self._camera)
        for pause_s in RECONNECT_PAUSES_S:
            self._camera.close()
            self._run.control.sleep(pause_s)
            try:
                identity = self._camera.open()
                self._camera.set_format(self._plan.format)
            except (LinkLost, NotConnected):
                continue
            if identity.serial != self._run.writer.take.manifest.devices["still_camera"]["serial"]:
                raise BenchError(f"Another camera, {identity.serial}, is attached. Put ours back.")
            if problems := self._camera.problems():
                raise BenchError(" ".join(problems))
            self._run.remark(f"Reconnected, and homed the lens again, after: {loss}")
            return
        raise loss
