"""Video through a cycle of aperture codes."""

from collections.abc import Iterator

from capture_station.acquisition.devices import Devices
from capture_station.acquisition.film import check_plan, film
from capture_station.acquisition.kinds.base import Estimate, Expansion, Experience, Identities, Kind
from capture_station.acquisition.run import Run
from capture_station.acquisition.sensors import frame_size
from capture_station.config.plan import LightFieldPlan
from capture_station.storage.take import Take
from station_drivers.interfaces import VideoSettings

_START_S = 2.5
"""For the camera to start, and for the first frames to prove the phase."""


class LightFieldKind(Kind[LightFieldPlan]):
    needs = ("video_camera", "modulator")
    may_use = ("sequencer",)
    reconstructs = True

    def expand(self) -> Expansion:
        codes, rig = check_plan(self.bench, self.plan).codes, self.calibration.rig
        if rig:
            layout = self.bench.panel.model_dump(mode="json")
            rig.check(grid=codes.shape[1:], region=self.plan.region, layout=layout)
        return Expansion(self.plan.frame_count, rig is not None, codes=codes.tolist())

    def estimate(self, expansion: Expansion, experience: Experience) -> Estimate:
        frame, filming_s = (
            frame_size(self.bench, self.plan.region),
            expansion.planned / self.plan.rate_hz,
        )
        return Estimate({"filming_s": filming_s}, {"start_s": _START_S}, frame.bytes, frame.size)

    def check(self, devices: Devices, identities: Identities) -> None:
        if (rig := self.calibration.rig) and devices.video_camera:
            plan = self.plan
            settings = VideoSettings(plan.rate_hz, plan.exposure_s, plan.gain_db, plan.region)
            region = devices.video_camera.configure(settings).region
            rig.check(camera=identities["video_camera"]["model"], region=region)

    def run(self, run: Run) -> None:
        film(run, self.plan)

    def resume(self, take: Take) -> Iterator[str]:
        yield from self.changes_in(take, "panel", ignored=("codes", "patterns", "sequence"))
        if check_plan(self.bench, self.plan).codes.tolist() != take.manifest.codes:
            yield f"the code set {self.plan.codes!r} changed"


KIND = LightFieldKind
