"""Video through a cycle of aperture codes."""

from collections.abc import Iterator

import numpy as np

from capture_station.acquisition.devices import Devices, panel_plays
from capture_station.acquisition.film import check_plan, film
from capture_station.acquisition.film.rig import FilmRig, settings_of
from capture_station.acquisition.kinds.base import Estimate, Expansion, Experience, Identities, Kind
from capture_station.acquisition.run import Run
from capture_station.acquisition.sensors import frame_size
from capture_station.acquisition.sync.display import MEASURING_S, USUAL_DELAY_S, periods_for_each
from capture_station.config.plan import LightFieldPlan
from capture_station.errors import InputError
from capture_station.storage.take import Take

_START_S = 0.5
_PROOF_FRAMES = 50
"""Filmed before and after those that are saved."""


class LightFieldKind(Kind[LightFieldPlan]):
    needs = ("video_camera", "modulator")
    may_use = ("sequencer",)
    reconstructs = True

    def expand(self) -> Expansion:
        codes, rig = check_plan(self.bench, self.plan).own_codes, self.calibration.rig
        if rig:
            layout = self.bench.panel.model_dump(mode="json")
            rig.check(grid=codes.shape[1:], region=self.plan.region, layout=layout)
        planned = self.plan.frame_count
        if self.plan.seconds and not panel_plays(self.bench):
            if self.bench.panel.delay_s is None:
                raise InputError(
                    "On a video cable the panel's delay sets the rate of the codes. Give frames "
                    "instead of seconds, or put the delay_s of `station check` under [panel]."
                )
            planned = max(round(planned / self._periods()), 1)
        return Expansion(planned, rig is not None, codes=codes.tolist())

    def estimate(self, expansion: Expansion, experience: Experience) -> Estimate:
        frame, each_s = (
            frame_size(self.bench, self.plan.region),
            self._periods() / self.plan.rate_hz,
        )
        measures = not panel_plays(self.bench) and self.bench.panel.delay_s is None
        start_s = _START_S + _PROOF_FRAMES * each_s + MEASURING_S * measures
        filming_s = expansion.planned * each_s
        return Estimate({"filming_s": filming_s}, {"start_s": start_s}, frame.bytes, frame.size)

    def check(self, devices: Devices, identities: Identities) -> None:
        if rig := self.calibration.rig:
            filming = FilmRig(self.bench, devices)
            region = filming.camera.configure(settings_of(self.plan)).region
            rig.check(camera=identities["video_camera"]["model"], region=region)

    def run(self, run: Run) -> None:
        film(run, self.plan)

    def resume(self, take: Take) -> Iterator[str]:
        yield from self.changes_in(take, "panel", ignored=("codes", "patterns", "sequence"))
        order = check_plan(self.bench, self.plan)
        known = [codes for codes in (order.own_codes, order.former) if codes is not None]
        if not any(np.array_equal(codes.astype(np.float32), take.codes) for codes in known):
            yield f"the code set {self.plan.codes!r} changed"

    def _periods(self) -> int:
        """Of the camera, for each code."""
        if panel_plays(self.bench):
            return 1
        settings, delay_s = settings_of(self.plan), self.bench.panel.delay_s
        delay_s = USUAL_DELAY_S if delay_s is None else delay_s
        return periods_for_each(settings.rate_hz, settings.exposure_s, delay_s)


KIND = LightFieldKind
