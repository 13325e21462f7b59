"""The steps of a client that holds the bench."""

import io
import secrets
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.acquisition import takes
from capture_station.acquisition.burst import exposure
from capture_station.acquisition.burst.focus import Focus
from capture_station.acquisition.burst.shots import focus_counts
from capture_station.acquisition.film import check_plan, watch
from capture_station.acquisition.film.holding import held_by
from capture_station.acquisition.instruments import Instruments
from capture_station.acquisition.kinds.base import Identities
from capture_station.acquisition.patterns.projector import Projector
from capture_station.acquisition.sensors import current_calibration
from capture_station.acquisition.snaps import SnapWriter
from capture_station.client.picture import Picture
from capture_station.config.bench import Bench
from capture_station.config.plan import LightFieldPlan, StackPlan
from capture_station.config.plan.video import AS_IS, VideoPlan
from capture_station.config.validation import nearest, validate
from capture_station.errors import Aborted, BenchError, InputError
from capture_station.storage.records import End, Settings
from capture_station.storage.writer import file_mark
from station_drivers.interfaces import Exposure, FileFormat, StillCamera

_PATIENCE_CYCLES = 6
_CAMERA_KEYS = {"rate_hz", "exposure_s", "gain_db", "region"}


def default_video(bench: Bench) -> LightFieldPlan | VideoPlan:
    """What the video camera films until a script says otherwise."""
    return LightFieldPlan(frames=1) if bench.modulator else VideoPlan(frames=1)


def roles_for(bench: Bench, camera: str) -> list[str]:
    """The devices that a camera's live view and snaps use."""
    return bench.roles([camera], ["modulator", "sequencer"] if camera == "video_camera" else [])


def _as_facts(settings: Settings) -> dict[str, Any]:
    return {**asdict(settings), "f_number": settings.f_number or None}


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
        self._projector: Projector | None = None
        self._shown: np.ndarray | None = None
        self._writers: dict[Path, SnapWriter] = {}

    def state(self) -> dict[str, Any]:
        video = self.video.model_dump(mode="json", include={"codes", "hold", *_CAMERA_KEYS})
        return {
            "count": self._focus and self._focus.count,
            "exposure": {**_as_facts(self._settings), "format": self._format},
            "video": {"codes": None, "hold": None, **video},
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
        if "modulator" in roles:
            self._projector = None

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
        choices = camera.choices()
        if changes.get("f_number") and not choices.f_numbers:
            raise InputError("The lens reports no aperture. Set it by hand, and omit f_number.")
        if choices.f_numbers and not wanted.f_number:  # the lens was changed
            wanted = replace(wanted, f_number=choices.f_numbers[0])
        settings = exposure.offered(wanted, choices)
        file_format = file_format or self._format
        camera.set_format(file_format)
        camera.set_exposure(Exposure(**asdict(settings)))
        self._settings, self._format = settings, file_format
        return self.state()["exposure"]

    def set_video(self, changes: dict[str, Any]) -> dict[str, Any]:
        """`codes` plays a running order, and `hold` keeps one pattern. Null leaves a key out."""
        changes = {
            key: value for key, value in changes.items() if value is not None or key == "region"
        }
        if "codes" in changes and "hold" in changes:
            raise InputError("Give either codes, to play a set, or hold, to keep one pattern.")
        model: type[LightFieldPlan | VideoPlan] = type(self.video)
        if "codes" in changes or "hold" in changes:
            model = LightFieldPlan if "codes" in changes else VideoPlan
        for key in changes.keys() - {"codes", "hold", *_CAMERA_KEYS}:
            known = nearest(key, ["codes", "hold", *sorted(_CAMERA_KEYS)])
            raise InputError(f"set_video: unknown key {key!r:.80}. {known}")
        kept = self.video.model_dump(include=set(model.model_fields), exclude_unset=True)
        plan = validate(model, {**kept, **changes, "frames": 1}, "set_video")
        if isinstance(plan, VideoPlan):
            held_by(self._bench, plan)
        else:
            self._bench.roles(["modulator"])
            check_plan(self._bench, plan)
        self.video = plan
        if "codes" in changes or "hold" in changes:
            self._shown = None
        return self.state()["video"]

    def show(self, levels: np.ndarray) -> None:
        """The video camera then films through this picture."""
        self._instruments.open(self._bench.roles(["modulator"], ["video_camera"]))
        self._projector = self._projector or Projector(self._bench, self._instruments.devices)
        self._projector.show(levels)
        self.set_video({"hold": AS_IS})
        self._shown = levels

    def snap(
        self,
        camera: str,
        code: int | None,
        take: Path | None,
        metadata: dict[str, Any],
        position: float | None,
    ) -> Picture:
        if code is not None and (camera == "still_camera" or isinstance(self.video, VideoPlan)):
            raise InputError(
                "Only the video camera looks through a code, and only while a set plays. "
                "Leave code out, or name a set with set_video."
            )
        identities = self._open(camera)
        if self._shown is not None and self._projector is None:
            self.show(self._shown)  # the panel was closed meanwhile
        writer = self._writer(take, identities) if take else None
        picture, files = self._photo() if camera == "still_camera" else self._frame(code)
        facts = {**picture.facts, "position": position, "camera": camera}
        facts["device"] = identities[camera]
        if writer:
            writer.save(files, facts, metadata, self._shown)
        return Picture(picture.content, facts)

    def _photo(self) -> tuple[Picture, list[tuple[str, bytes]]]:
        self.set_exposure(None)
        files = self._still_camera().shoot()
        reported = exposure.reported_settings(files[0].data)
        if wrong := exposure.mismatch(self._settings, reported):
            raise BenchError(f"The photo's EXIF says {wrong}. Turn the mode dial to M.")
        facts = {**_as_facts(reported), "count": self.state()["count"]}
        picture = Picture(files[0].data, {**facts, "suffix": files[0].suffix})
        return picture, [(file.suffix, file.data) for file in files]

    def _frame(self, code: int | None) -> tuple[Picture, list[tuple[str, bytes]]]:
        """Through a set, film until the pictures prove the code. A dark scene gets None."""
        import tifffile

        plan = self.video
        length = 0 if isinstance(plan, VideoPlan) else len(check_plan(self._bench, plan).codes)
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

        watch(self._bench, self._instruments.devices, plan, keep, enough)
        if self.revoked:
            raise Aborted("The hold was broken off.")
        if last is None or not (found or code is None):
            raise BenchError("No frame could be proven to have that code. Light the scene.")
        file = io.BytesIO()
        tifffile.imwrite(file, np.asarray(last.content), metadata=file_mark(self._bench.simulated))
        return last, [(".tif", file.getvalue())]

    def _writer(self, folder: Path, identities: Identities) -> SnapWriter:
        made_on = takes.describe_bench(self._bench, identities)
        if folder not in self._writers:
            self._writers[folder] = SnapWriter(folder, made_on)
        self._writers[folder].require_same_bench(made_on)
        return self._writers[folder]

    def close(self) -> None:
        end = End("aborted", "The hold was broken off.") if self.revoked else End("finished")
        with ExitStack() as closers:
            for writer in self._writers.values():
                closers.callback(writer.close, end)
            if self._projector:
                self._instruments.close(["modulator"])
