"""The steps of a client that holds the bench."""

import io
import secrets
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.acquisition import takes
from capture_station.acquisition.burst import exposure
from capture_station.acquisition.burst.focus import Focus
from capture_station.acquisition.burst.shots import focus_counts
from capture_station.acquisition.film import check_plan, watch
from capture_station.acquisition.instruments import Instruments
from capture_station.acquisition.kinds.base import Identities, current_calibration
from capture_station.client.picture import Picture
from capture_station.config.bench import Bench
from capture_station.config.plan import LightFieldPlan, StackPlan
from capture_station.config.plan.base import ManualPlan
from capture_station.config.validation import validate
from capture_station.errors import BenchError, InputError
from capture_station.storage.records import End, Settings, Snap, TakeManifest
from capture_station.storage.take import Take, is_take
from capture_station.storage.writer import TakeWriter, create_take
from station_drivers.interfaces import Exposure, FileFormat, StillCamera

_PATIENCE_CYCLES = 6


def default_video(bench: Bench) -> LightFieldPlan:
    return LightFieldPlan(frames=1)


def roles_for(bench: Bench, camera: str) -> list[str]:
    """The devices that a camera's live view and snaps use."""
    if camera == "still_camera":
        return bench.roles([camera])
    return bench.roles([camera, "modulator"], ["sequencer"])


class Manual:
    """One hold. Its methods run on the bench's thread."""

    def __init__(self, bench: Bench, instruments: Instruments, client: str) -> None:
        self.token, self.client = secrets.token_hex(16), client
        self.video = default_video(bench)
        self.revoked = False
        self._bench, self._instruments = bench, instruments
        self._settings = Settings(bench.lens.f_numbers[0], exposure.FIRST_GUESS_S, 100)
        self._format: FileFormat = "raw"
        self._focus: Focus | None = None
        self._writers: dict[Path, TakeWriter] = {}

    def state(self) -> dict[str, Any]:
        video = {"codes", "rate_hz", "exposure_s", "gain_db", "region"}
        return {
            "count": self._focus and self._focus.count,
            "exposure": {**asdict(self._settings), "format": self._format},
            "video": self.video.model_dump(mode="json", include=video),
        }

    def _open(self, camera: str) -> Identities:
        return self._instruments.open(roles_for(self._bench, camera))

    def _still_camera(self) -> StillCamera:
        self._open("still_camera")
        assert self._instruments.devices.still_camera
        return self._instruments.devices.still_camera

    def _lens(self) -> Focus:
        camera = self._still_camera()
        self._focus = self._focus or Focus(camera, self._bench.lens)
        return self._focus

    def forget(self, roles: list[str]) -> None:
        """These devices were closed, and their state is no longer known."""
        if "still_camera" in roles:
            self._focus = None

    def choices(self) -> dict[str, Any]:
        return {**asdict(self._still_camera().choices()), "focus_counts": self._counts()}

    def _counts(self) -> list[int]:
        calibrated = current_calibration(self._bench).lens
        return focus_counts(self._bench, StackPlan(shots="all"), calibrated)

    def home(self) -> None:
        self._lens().home()

    def set_focus(self, step: int | None, count: int | None) -> dict[str, int]:
        lens = self._bench.lens
        if step is not None and count is None and 0 <= step < lens.focus_steps:
            count = self._counts()[step]
        elif step is not None or count is None or not 0 <= count <= lens.travel_counts:
            raise InputError(
                f"Give either a focus step from 0 to {lens.focus_steps - 1}, "
                f"or a count from 0 to {lens.travel_counts}."
            )
        self._lens().move_to(count)
        return {"count": count}

    def set_exposure(self, file_format: FileFormat | None, **changes: Any) -> dict[str, Any]:
        camera = self._still_camera()
        wanted = replace(self._settings, **{k: v for k, v in changes.items() if v is not None})
        settings = exposure.offered(wanted, camera.choices())
        file_format = file_format or self._format
        camera.set_format(file_format)
        camera.set_exposure(Exposure(**asdict(settings)))
        self._settings, self._format = settings, file_format
        return self.state()["exposure"]

    def set_video(self, changes: dict[str, Any]) -> dict[str, Any]:
        plan = validate(LightFieldPlan, {**self.video.model_dump(), **changes}, "set_video")
        check_plan(self._bench, plan)
        self.video = plan
        return self.state()["video"]

    def snap(
        self, camera: str, code: int | None, take: Path | None, metadata: dict[str, Any]
    ) -> Picture:
        if camera == "still_camera" and code is not None:
            raise InputError("Only the video camera looks through a code. Leave code out.")
        identities = self._open(camera)
        writer = self._writer(take, identities) if take else None
        picture, files = self._photo() if camera == "still_camera" else self._frame(code)
        facts = {**picture.facts, "camera": camera, "device": identities[camera]}
        if writer:
            stored = writer.store(f"snap_{writer.saved:04d}", files)
            writer.commit(Snap(stored, facts, metadata))
        return Picture(picture.content, facts)

    def _photo(self) -> tuple[Picture, list[tuple[str, bytes]]]:
        self.set_exposure(None)
        files = self._still_camera().shoot()
        reported = exposure.reported_settings(files[0].data)
        if wrong := exposure.mismatch(self._settings, reported):
            raise BenchError(f"The photo's EXIF says {wrong}. Turn the mode dial to M.")
        facts = {**asdict(reported), "count": self.state()["count"], "suffix": files[0].suffix}
        return Picture(files[0].data, facts), [(file.suffix, file.data) for file in files]

    def _frame(self, code: int | None) -> tuple[Picture, list[tuple[str, bytes]]]:
        """Film until the pictures prove the code. A dark scene proves none, and gets None."""
        import tifffile

        length = len(check_plan(self._bench, self.video).codes)
        if code is not None and not 0 <= code < length:
            raise InputError(f"The running order has codes 0 to {length - 1}, not {code}.")
        seen, last, found = 0, None, False

        def keep(pixels: Any, facts: dict[str, Any]) -> None:
            nonlocal seen, last, found
            if not found:
                seen, last = seen + 1, Picture(pixels, {**self.state()["video"], **facts})
                found = facts["code"] is not None and code in (None, facts["code"])

        def enough() -> bool:
            return found or self.revoked or seen > _PATIENCE_CYCLES * length

        watch(self._bench, self._instruments.devices, self.video, keep, enough)
        if last is None or not (found or code is None):
            raise BenchError("No frame could be proven to have that code. Light the scene.")
        file = io.BytesIO()
        tifffile.imwrite(file, np.asarray(last.content))
        return last, [(".tif", file.getvalue())]

    def _writer(self, folder: Path, identities: Identities) -> TakeWriter:
        made_on = takes.describe_bench(self._bench, identities)
        if not is_take(folder):
            create_take(
                folder, TakeManifest(kind="manual", plan=ManualPlan(), planned=0, **made_on)
            )
        manifest = Take(folder).manifest
        ours = "manual", made_on["bench_file"], made_on["simulated"]
        if (manifest.kind, manifest.bench_file, manifest.simulated) != ours:
            raise InputError(f"{folder} is not a take of this bench's snaps. Name a new folder.")
        if folder not in self._writers:
            self._writers[folder] = TakeWriter(folder)
        return self._writers[folder]

    def close(self) -> None:
        end = End("aborted", "The hold was broken off.") if self.revoked else End("finished")
        with ExitStack() as writers:
            for writer in self._writers.values():
                writers.enter_context(closing(writer)).commit(end)
