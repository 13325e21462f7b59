"""A guided calibration of one instrument, for the command line and the console alike.

    guide = Guide.start(bench, Request(instrument="lens"))
    while step := guide.next_step():
        ...  # show step.instruction; if step.distance_m, ask for it and use step.at(measured)
        client.capture(step.plan, guide.new_take(step))
        print(guide.review(step))
    guide.finish()  # or look at guide.fit() first, and pass it in

All its state is in its folder, so `Guide(bench, folder)` goes on where another stopped.
"""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from capture_station.config.bench import SIMULATED, Bench
from capture_station.errors import InputError
from capture_station.processing.calibration import charts, report
from capture_station.processing.calibration.install import Installed, dated_path, install
from capture_station.processing.calibration.lens import LensFitter
from capture_station.processing.calibration.rig import (
    fit_rig,
    measure_cells,
    measure_pupil,
    sight_target,
)
from capture_station.processing.calibration.steps import (
    Instrument,
    Request,
    Step,
    lens_steps,
    rig_steps,
)
from capture_station.storage.calibration import Calibration
from capture_station.storage.files import read_versioned, unused_path, write_durably
from capture_station.storage.take import Take
from station_reconstruction.calibration.defocus import FocusFit
from station_reconstruction.common import Progress, silent

FILE_NAME = "guide.json"
FORMAT = 1
_CAMERAS: dict[Instrument, str] = {"lens": "still_camera", "rig": "video_camera"}


class _Stored(BaseModel):
    format: int = FORMAT
    request: Request


def instruments(bench: Bench) -> list[Instrument]:
    """What this bench has to calibrate."""
    return [instrument for instrument, role in _CAMERAS.items() if role in bench.devices]


def needs_operator(bench: Bench, instrument: Instrument) -> bool:
    """A simulated camera has its charts put up for it."""
    camera = bench.devices.get(_CAMERAS[instrument])
    return camera is not None and camera.driver != SIMULATED


class Guide:
    def __init__(self, bench: Bench, folder: Path) -> None:
        if not (folder / FILE_NAME).is_file():
            raise InputError(f"{folder} has no {FILE_NAME}. Name a folder that a calibration made.")
        self.bench, self.folder = bench, folder
        self.request = read_versioned(folder / FILE_NAME, _Stored, FORMAT).request
        self._fitter = LensFitter()

    @classmethod
    def start(cls, bench: Bench, request: Request) -> "Guide":
        if request.instrument not in instruments(bench):
            raise InputError(f"{bench.path} names no camera for the {request.instrument}. Add one.")
        if request.instrument == "lens":
            request.require_range(bench)
        folder = dated_path(bench, request.instrument)
        folder.mkdir(parents=True)
        write_durably(folder / FILE_NAME, _Stored(request=request).model_dump_json().encode())
        return cls(bench, folder)

    def takes(self) -> dict[str, Take]:
        """The last complete take of each step, by the step's name."""
        return {take.manifest.plan.name: take for take in charts.chart_takes([self.folder])}

    def steps(self) -> list[Step]:
        """All of them. Ask again after each: the dot chart's pitch follows from earlier ones."""
        if self.request.instrument == "rig":
            return rig_steps(self.bench, self.request)
        try:
            focus = self._focus()
        except InputError:
            focus = None
        return lens_steps(self.bench, self.request, focus)

    def progress(self) -> tuple[int, int]:
        """How many steps have a take, and how many there are. This measures nothing."""
        lens = self.request.instrument == "lens"
        steps = lens_steps(self.bench, self.request, None) if lens else self.steps()
        return len(self.takes().keys() & {step.name for step in steps}), len(steps)

    def next_step(self) -> Step | None:
        """The first that has no take yet."""
        shot = self.takes()
        return next((step for step in self.steps() if step.name not in shot), None)

    def new_take(self, step: Step) -> Path:
        """Where to capture the step's plan. Doing a step again overrules its earlier takes."""
        return unused_path(self.folder / step.name, folder=True)

    def review(self, step: Step, progress: Progress = silent) -> str:
        """What the step's take shows, in a sentence. Raises the remedy if it cannot be used."""
        self._fitter.progress = progress
        by_name = self.takes()
        takes = list(by_name.values())
        match step.name:
            case "dots":
                fits = self._fitter.chart(takes).warps
                residual_px = max(fit.residual_px for fit in fits)
                return f"Followed {len(fits[0].dots)} dots, to {residual_px:.3f} px RMS at worst."
            case "dark":
                return f"Found {len(self._fitter.dark(takes).hot_pixels)} warm or hot pixels."
            case "white":
                return report.vignetting_line(self._fitter.vignetting(takes))
            case "pupil":
                return report.pupil_line(measure_pupil(takes))
            case "cells":
                cells = measure_cells(takes)
                return report.cells_line(cells.transmission, cells.leakage)
            case "orientation":
                seen = sight_target(by_name[step.name], measure_cells(takes))
                return f"The disc is {2 * seen.radius_px:.0f} px across."
            case "far":
                return report.orientation_line(fit_rig(takes))
        sweep = self._fitter.sweep(by_name[step.name])
        if step.name == f"focus{len(self.request.distances_m)}":
            self._focus()
        blurs = sweep.discs[:, 1]
        sharpest = sweep.counts[int(np.argmin(blurs))]
        return f"Sharpest near count {sharpest}; the blur's radius reaches {blurs.max():.1f} px."

    def fit(self) -> Calibration:
        """This instrument's part alone."""
        takes = list(self.takes().values())
        if self.request.instrument == "rig":
            return Calibration(rig=fit_rig(takes))
        return Calibration(lens=self._fitter.lens(takes))

    def finish(self, fitted: Calibration | None = None, replace_newer: bool = False) -> Installed:
        """Write the report, and have the bench apply the calibration."""
        return install(self.bench, self.folder, fitted or self.fit(), replace_newer)

    def _focus(self) -> FocusFit | None:
        """The fit of the focus target, once it has been shot at every distance."""
        takes = [take for name, take in self.takes().items() if name.startswith("focus")]
        if len(takes) < len(self.request.distances_m):
            return None
        return self._fitter.focus(takes)
