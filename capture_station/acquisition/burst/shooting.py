"""Shooting what a stack take still lacks."""

from collections.abc import Sequence

import numpy as np

from capture_station.acquisition.burst import auto, exposure
from capture_station.acquisition.burst.exposure import FIRST_GUESS_S
from capture_station.acquisition.burst.photographer import Photographer
from capture_station.acquisition.burst.samples import Sample, drift
from capture_station.acquisition.burst.shots import f_numbers_of, in_order
from capture_station.acquisition.burst.sweep import measure_depths, sweep_counts
from capture_station.acquisition.run import Run
from capture_station.config.plan import StackPlan
from capture_station.errors import InputError
from capture_station.images.header import read_header
from capture_station.storage import calibration
from capture_station.storage.records import Choice, Metering, Reference, Settings, Shot, StoredFile
from station_drivers.interfaces import CameraFile

REFERENCE_EVERY = 100
"""Shots. A saved shot is repeated to measure drift this often, on resuming, and at the end."""


class BurstRun:
    def __init__(self, run: Run, plan: StackPlan) -> None:
        self._run, self._plan, self._take = run, plan, run.writer.take
        self._photographer = Photographer(run, plan)
        self._saved = {shot.number: shot for shot in self._take.shots}
        self._chart = plan.target.kind if plan.target else None
        file, recorded = self._take.calibration_file, self._take.all(Metering)
        self._lens = calibration.load(file).lens if file else None
        self._size: tuple[int, int] | None = None
        self._base = recorded[-1].base if recorded else None

    def shoot(self) -> None:
        if not self._take.manifest.shots:
            self._choose()
        shots = self._take.manifest.shots
        base = self._base_exposure(shots[0].count, [shot.f_number for shot in shots])
        settings = exposure.settings_for(shots, base, self._photographer.choices)
        missing = [number for number in range(len(shots)) if number not in self._saved]
        if self._saved:
            self._measure_drift(resumed=True)
        for done, number in enumerate(missing, 1):
            self._photographer.wait_out_pause()
            self._save(number, settings[number], exposure.planned_gain(shots[number], base))
            if done % REFERENCE_EVERY == 0 or done == len(missing):
                self._measure_drift()

    def _choose(self) -> None:
        """Sweep the scene, and record the shots that suit it."""
        bench, plan, choices = self._run.bench, self._plan, self._photographer.choices
        f_numbers, swept = f_numbers_of(bench, plan), sweep_counts(bench.lens.travel_counts)
        self._run.report("sweeping")
        guess = Settings(
            f_numbers[0], exposure.closest(FIRST_GUESS_S, choices.exposures_s), plan.iso
        )
        files = self._photographer.sweep(swept, exposure.offered(guess, choices))
        depths = measure_depths(swept, files)
        counts = auto.scene_counts(depths, plan)
        steps = auto.scene_range(counts, depths, bench, plan, self._lens)
        base = self._base_exposure(steps[0], f_numbers)
        stops, highlights = auto.find_highlights(
            base, bench, choices, lambda trial: self._photographer.photo(steps[0], trial)[0].data
        )
        stops = stops[: plan.shot_limit // 6]  # two darker shots for each, a third of all at most
        most = plan.shot_limit - 2 * len(stops)
        shots, quality_db = auto.design_shots(
            counts, steps, depths.blur_per_count, bench, plan, most
        )
        shots += auto.darker_shots(shots, stops, highlights, depths, base, choices)
        areas = np.bincount(np.interp(counts, steps, range(len(steps))).round().astype(int))
        shares = tuple(zip(steps, (areas / len(counts)).round(4).tolist(), strict=False))
        stored = [
            self._store(f"sweep_{n:02d}", [CameraFile(".jpg", file)])[0]
            for n, file in enumerate(files)
        ]
        self._run.writer.commit(
            Choice(
                tuple(in_order(shots)),
                tuple(steps),
                shares,
                depths.blur_per_count,
                tuple(stored),
                tuple(swept),
            )
        )
        if (short_db := (plan.quality_db or 0) - quality_db) > 1:
            self._run.remark(
                f"{len(shots)} shots are expected to fall {short_db:.0f} dB short of the quality "
                "asked for. Raise most_shots, or name a region."
            )
        self._run.report_saved()

    def _base_exposure(self, count: int, f_numbers: Sequence[float]) -> Settings:
        """As recorded, planned, or metered at this count through the widest of the apertures."""
        if self._base:
            return self._base
        plan, choices = self._plan, self._photographer.choices
        f_number = f_numbers_of(self._run.bench, plan)[0]
        base = Settings(f_number, plan.exposure_s or FIRST_GUESS_S, plan.iso)
        if not plan.exposure_s and self._chart != "dark":
            # An aperture that the lens lacks is refused before any release.
            offered = [
                exposure.offered(Settings(f, FIRST_GUESS_S, plan.iso), choices) for f in f_numbers
            ]
            start = min(offered, key=lambda settings: settings.f_number)
            self._run.report("metering")
            base = exposure.meter(
                start, choices, lambda s: self._photographer.photo(count, s)[0].data
            )
        self._run.writer.commit(Metering(base))
        self._base = base
        return base

    def _save(self, number: int, asked: Settings, gain: float) -> None:
        shot = self._take.manifest.shots[number]
        files = self._photographer.photo(shot.count, asked)
        photo = files[0].data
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
        size = _size_of(photo)
        if self._lens:
            self._lens.check(size=size)
        if self._saved and not self._size:
            self._size = _size_of(self._take.read_file(next(iter(self._saved.values())).files[0]))
        if self._size and self._size != size:
            raise InputError(
                "The take's photos are {}x{}, and the camera now gives {}x{}. Put its picture size "
                "back, or capture a new take.".format(*self._size, *size)
            )
        self._size = size

    def _store(self, stem: str, files: list[CameraFile]) -> tuple[StoredFile, ...]:
        return self._run.writer.store(stem, [(file.suffix, file.data) for file in files])

    def _measure_drift(self, resumed: bool = False) -> None:
        if self._chart:
            return
        # The widest aperture shows an error of focus best.
        shot = min(self._saved.values(), key=lambda shot: (shot.asked.f_number, -shot.number))
        self._photographer.forget_focus()
        files = self._photographer.photo(shot.count, shot.asked)
        self._check_size(files[0].data)
        found = drift(Sample.of(self._take.read_file(shot.files[0])), Sample.of(files[0].data))
        stored = self._store(f"reference_{shot.number:04d}", files)
        self._run.writer.add(Reference(shot.number, stored, *found))
        if found.matters or resumed:
            verdict = "The bench has drifted" if found.matters else "No drift that matters"
            self._run.remark(f"{verdict}: since shot {shot.number}, {found}.")
        self._run.writer.commit()
        self._photographer.forget_focus()


def _size_of(photo: bytes) -> tuple[int, int]:
    header = read_header(photo)
    return header.width, header.height
