"""A guided calibration that runs behind the page, so that a reload loses nothing."""

import logging
import shutil
import threading
import zlib
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from capture_station.client import Client
from capture_station.console.calibration_run import CalibrationRun, Json
from capture_station.console.controls import Controls
from capture_station.console.served_bench import ServedBench
from capture_station.console.wording import for_page
from capture_station.errors import Aborted, Busy, InputError, NoDaemon, StationError, explain
from capture_station.processing.calibration import report
from capture_station.processing.calibration.guide import FILE_NAME, Guide, instruments
from capture_station.processing.calibration.install import REPORT
from capture_station.processing.calibration.plots import draw_report
from capture_station.processing.calibration.steps import Instrument, Request
from capture_station.storage import calibration
from capture_station.storage.calibration import Calibration

log = logging.getLogger(__name__)

_SMALLEST_PLANS: dict[Instrument, Json] = {
    "lens": {"kind": "stack", "shots": [{"focus": 0}]},
    "rig": {"kind": "lightfield", "frames": 1},
}


class Calibrator:
    """Every change names its run, so that one window cannot act on another's."""

    def __init__(self, bench: ServedBench, client: Client, controls: Controls) -> None:
        self._bench, self._client, self._controls = bench, client, controls
        self._run: CalibrationRun | None = None
        self._working = threading.Lock()

    def run_state(self) -> Json | None:
        return run.state() if (run := self._run) else None

    def overview(self) -> Json:
        """What the bench applies now, and the runs that can be continued."""
        current, problem = Calibration(), None
        try:
            current = calibration.load(self._file) if self._file.exists() else current
        except StationError as error:
            problem = for_page(str(error))
        return {
            "instruments": {
                name: self._standing(name, current) for name in instruments(self._bench())
            },
            "problem": problem,
            "summary": report.summary(current),
            "advice": [for_page(line) for line in report.advice(current)],
            "report": zlib.crc32(current.model_dump_json().encode()),
            "unfinished": [self._unfinished(folder) for folder in self._unfinished_folders()],
        }

    def report(self) -> bytes:
        """Drawn from the installed file, wherever that came from."""
        installed = calibration.load(self._file) if self._file.exists() else Calibration()
        if not (installed.lens or installed.rig):
            raise InputError("There is no report yet. Calibrate first.")
        return _report(installed.model_dump_json())

    def start(self, request: Request) -> None:
        self._require_no_run()
        self._open(Guide.start(self._bench(), request))

    def resume(self, name: str) -> None:
        folder = self._unfinished_folder(name)
        self._require_no_run()
        self._open(Guide(self._bench(), folder))

    def discard(self, name: str) -> None:
        if self._run and self._run.name == name:
            raise Busy("That calibration is open in another window. Leave it there first.")
        shutil.rmtree(self._unfinished_folder(name))

    def shoot(self, name: str, step_name: str, distance_m: float | None) -> None:
        run = self._named(name)
        step = next((step for step in run.steps if step.name == step_name), None)
        if step is None:
            raise InputError(f"This calibration has no step {step_name!r}. Reload the page.")
        if step.distance_m:
            if distance_m is None:
                raise InputError("Measure the target's distance, and type it in metres.")
            step = step.at(distance_m)
        self._controls.release()
        self._behind(run, "Starting", partial(run.shoot, self._client, step))

    def finish(self, name: str, replace_newer: bool) -> None:
        run = self._named(name)

        def install() -> None:
            run.finish(replace_newer)
            self._run = None

        self._behind(run, "Drawing the report", install)

    def leave(self, name: str) -> None:
        """The run's takes stay, and it can be resumed."""
        self._named(name)
        if self._working.locked():
            raise _busy()
        self._run = None

    @property
    def _file(self) -> Path:
        return self._bench().locate(self._bench().calibration)

    def _standing(self, instrument: Instrument, current: Calibration) -> Json:
        """Whether it is calibrated, and why capture would refuse that calibration."""
        if (part := getattr(current, instrument)) is None:
            return {"calibrated": False}
        try:
            devices = self._client.status()["devices"]
            self._client.estimate(_SMALLEST_PLANS[instrument])
            _check_identity(current, instrument, devices)
        except NoDaemon:
            return {
                "calibrated": True,
                "misfit": "Whether it fits is unknown while no daemon runs.",
            }
        except StationError as error:
            return {"calibrated": True, "misfit": for_page(str(error))}
        if part.simulated and not self._bench().simulated:
            return {"calibrated": True, "misfit": "It was measured on a simulated bench."}
        return {"calibrated": True}

    def _unfinished_folders(self) -> list[Path]:
        guides = (self._bench().data_folder / "calibrations").glob(f"*/{FILE_NAME}")
        folders = (guide.parent for guide in guides if not guide.parent.is_symlink())
        return sorted(folder for folder in folders if not (folder / REPORT).exists())

    def _unfinished_folder(self, name: str) -> Path:
        folder = self._bench.library.path(f"calibrations/{name}")
        if folder not in self._unfinished_folders():
            raise InputError(f"There is no unfinished calibration {name!r}. Reload the page.")
        return folder

    def _unfinished(self, folder: Path) -> Json:
        try:
            guide = Guide(self._bench(), folder)
            shot, total = guide.progress()
        except StationError as error:
            return {"name": folder.name, "problem": for_page(str(error))}
        begun = (folder / FILE_NAME).stat().st_mtime
        facts = {"instrument": guide.request.instrument, "shot": shot, "total": total}
        return {"name": folder.name, "begun": begun, **facts}

    def _require_no_run(self) -> None:
        if run := self._run:
            raise Busy(
                f"The {run.guide.request.instrument} is being calibrated in another window. "
                "Finish or leave that first."
            )

    def _open(self, guide: Guide) -> None:
        run = self._run = CalibrationRun(guide)
        self._behind(run, "Preparing", run.review)

    def _named(self, name: str) -> CalibrationRun:
        if self._run is None or self._run.name != name:
            raise InputError("This calibration was left or finished in another window.")
        return self._run

    def _behind(self, run: CalibrationRun, stage: str, work: Callable[[], None]) -> None:
        def carry_out() -> None:
            try:
                work()
            except Aborted:
                pass
            except Exception as error:
                if explain(error) is None:
                    log.exception("The calibration step failed.")
                # A step is shot again, so the daemon's line on resuming its take does not apply.
                lines = str(explain(error) or repr(error)).splitlines()
                kept = "\n".join(line for line in lines if "`station resume`" not in line)
                run.problem = for_page(kept)
            finally:
                run.progress = None
                self._working.release()

        if not self._working.acquire(blocking=False):
            raise _busy()
        run.problem = None
        run.advance(stage)
        threading.Thread(target=carry_out, name="calibration", daemon=True).start()


def _check_identity(current: Calibration, instrument: Instrument, devices: Json) -> None:
    if instrument == "lens" and current.lens and (body := devices["still_camera"]["identity"]):
        current.lens.check(name=body["details"].get("lens"))
    if instrument == "rig" and current.rig and (camera := devices["video_camera"]["identity"]):
        current.rig.check(camera=camera["model"])


@lru_cache(maxsize=1)
def _report(stored: str) -> bytes:
    return draw_report(Calibration.model_validate_json(stored))


def _busy() -> Busy:
    return Busy("A calibration step is under way. Wait for it, or cancel it.")
