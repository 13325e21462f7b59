"""Shooting what a stack take still lacks."""

import logging

from capture_station.acquisition.burst import exposure
from capture_station.acquisition.burst.exposure import FIRST_GUESS_S
from capture_station.acquisition.burst.focus import Focus
from capture_station.acquisition.burst.live_view import LiveView
from capture_station.acquisition.burst.samples import Sample, drift, refocused
from capture_station.acquisition.run import Run
from capture_station.config.plan import StackPlan
from capture_station.errors import BenchError
from capture_station.images.header import read_header
from capture_station.storage import calibration
from capture_station.storage.records import Metering, Reference, Settings, Shot, StoredFile
from station_drivers.errors import LinkLost, NotConnected
from station_drivers.interfaces import CameraFile

log = logging.getLogger(__name__)

REFERENCE_EVERY = 100
"""Shots. A saved shot is repeated to measure drift this often, on resuming, and at the end."""
RECONNECT_PAUSES_S = (0.2, 1, 2, 4, 8)


def base_f_number(plan: StackPlan, f_numbers: tuple[float, ...]) -> float:
    """The aperture at which the plan's `exposure_s` holds."""
    return plan.f_number or f_numbers[0]


class Burst:
    def __init__(self, run: Run, plan: StackPlan) -> None:
        assert run.devices.still_camera
        self._run, self._plan = run, plan
        self._camera = run.devices.still_camera
        self._focus = Focus(self._camera, run.bench.lens)
        self._live_view = LiveView(self._camera)
        self._take = run.writer.take
        self._saved = {shot.number: shot for shot in self._take.shots}
        self._chart = plan.target.kind if plan.target else None

    def shoot(self) -> None:
        shots, resumed = self._take.manifest.shots, bool(self._saved)
        self._camera.set_format(self._plan.format)
        base = self._base_exposure()
        settings = exposure.settings_for(shots, base, self._camera.choices())
        missing = [number for number in range(len(shots)) if number not in self._saved]
        if resumed:
            self._measure_drift(resumed=True)
        for done, number in enumerate(missing, 1):
            self._run.control.checkpoint(meanwhile=self._camera.keep_alive)
            self._save(number, settings[number], exposure.planned_gain(shots[number], base))
            if done % REFERENCE_EVERY == 0 or done == len(missing):
                self._measure_drift()

    def _base_exposure(self) -> Settings:
        if recorded := self._take.all(Metering):
            return recorded[-1].base
        plan, shots, choices = self._plan, self._take.manifest.shots, self._camera.choices()
        f_number = base_f_number(plan, self._run.bench.lens.f_numbers)
        base = Settings(f_number, plan.exposure_s or FIRST_GUESS_S, plan.iso)
        if not plan.exposure_s and self._chart != "dark":
            for shot in shots:  # an aperture that the lens lacks is refused before any release
                exposure.offered(Settings(shot.f_number, FIRST_GUESS_S, plan.iso), choices)
            widest = min(shot.f_number for shot in shots)
            start = exposure.offered(Settings(widest, FIRST_GUESS_S, plan.iso), choices)
            self._run.report("metering")
            base = exposure.meter(start, choices, lambda s: self._photo(shots[0].count, s)[0].data)
        self._run.writer.commit(Metering(base))
        return base

    def _save(self, number: int, asked: Settings, gain: float) -> None:
        shot = self._take.manifest.shots[number]
        files = self._photo(shot.count, asked)
        photo = files[0].data
        if not self._saved:
            self._check_size(photo)
        first_plain = gain == 1 and all(saved.gain != 1 for saved in self._saved.values())
        if first_plain and self._chart != "dark":
            exposure.check_usable(photo)
        stored = self._store(f"shot_{number:04d}", files)
        reported = exposure.reported_settings(photo)
        self._saved[number] = Shot(number, shot.focus, shot.count, asked, reported, gain, stored)
        self._run.writer.commit(self._saved[number])
        self._run.report_saved(shot=number, file=stored[0].name)

    def _check_size(self, photo: bytes) -> None:
        header = read_header(photo)
        if self._take.calibration_file and (
            lens := calibration.load(self._take.calibration_file).lens
        ):
            lens.check(size=(header.width, header.height))

    def _store(self, stem: str, files: list[CameraFile]) -> tuple[StoredFile, ...]:
        return self._run.writer.store(stem, [(file.suffix, file.data) for file in files])

    def _measure_drift(self, resumed: bool = False) -> None:
        if self._chart:
            return
        # The widest aperture shows an error of focus best.
        shot = min(self._saved.values(), key=lambda shot: (shot.asked.f_number, -shot.number))
        self._focus.count = None
        files = self._photo(shot.count, shot.asked)
        found = drift(Sample.of(self._take.read_file(shot.files[0])), Sample.of(files[0].data))
        stored = self._store(f"reference_{shot.number:04d}", files)
        self._run.writer.add(Reference(shot.number, stored, *found))
        if found.matters or resumed:
            verdict = "The bench has drifted" if found.matters else "No drift that matters"
            self._run.remark(f"{verdict}: since shot {shot.number}, {found}.")
        self._run.writer.commit()
        self._focus.count = None

    def _photo(self, count: int, asked: Settings) -> list[CameraFile]:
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
        featureless = self._chart in ("white", "dark")
        if featureless:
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
        if featureless:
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
            if identity.serial != self._take.manifest.devices["still_camera"]["serial"]:
                raise BenchError(f"Another camera, {identity.serial}, is attached. Put ours back.")
            if problems := self._camera.problems():
                raise BenchError(" ".join(problems))
            self._run.remark(f"Reconnected, and homed the lens again, after: {loss}")
            return
        raise loss
