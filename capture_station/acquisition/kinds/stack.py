"""A focus-aperture burst from the still camera."""

from collections.abc import Iterator
from dataclasses import asdict

from capture_station.acquisition.burst import exposure, shots
from capture_station.acquisition.burst.shooting import BurstRun
from capture_station.acquisition.burst.sweep import SAMPLES
from capture_station.acquisition.devices import Devices
from capture_station.acquisition.kinds.base import Estimate, Expansion, Experience, Identities, Kind
from capture_station.acquisition.run import Run
from capture_station.acquisition.sensors import photo_size
from capture_station.config.bench import SIMULATED
from capture_station.config.plan import StackPlan
from capture_station.storage.records import Settings
from capture_station.storage.take import Take

_REAL_PACE_S, _SIMULATED_PACE_S = (0.1, 1.5), (0.002, 0.6)
"""For each drive count and each download: a Canon lens's small steps, and 10 MP over USB 2."""
_LIVE_VIEW_S, _LIVE_VIEW_BYTES = 0.1, 100_000
_METERING_RELEASES, _DRIFT_RELEASES = 2, 1


class StackKind(Kind[StackPlan]):
    needs = ("still_camera",)
    reconstructs = True

    def expand(self) -> Expansion:
        lens = self.calibration.lens
        counts = shots.focus_counts(self.bench, self.plan, lens)
        listed = shots.expand(self.bench, self.plan, counts)
        # Shots that the run chooses are recorded by it. Until then `listed` is their upper bound.
        known = [] if self.plan.auto else listed
        return Expansion(len(listed), lens is not None, known, counts)

    def estimate(self, expansion: Expansion, experience: Experience) -> Estimate:
        plan, lens = self.plan, self.bench.lens
        listed = expansion.shots or shots.expand(self.bench, plan, expansion.focus_counts)
        f_number = shots.f_numbers_of(self.bench, plan)[0]
        as_last_metered = (experience.metered_brightness or 0) * f_number**2 / plan.iso
        base = Settings(
            f_number, plan.exposure_s or as_last_metered or exposure.FIRST_GUESS_S, plan.iso
        )
        exposed = [asdict(shot) | asdict(exposure.ideal(shot, base)) for shot in listed]
        simulated = self.bench.devices["still_camera"].driver == SIMULATED
        count_s, download_s = _SIMULATED_PACE_S if simulated else _REAL_PACE_S
        # To the last shot, and again to measure drift. Homing uses the large steps.
        counts = 2 * (lens.travel_counts / 4 + listed[-1].count)
        sweep_s = 1.25 * lens.travel_counts * count_s + SAMPLES * _LIVE_VIEW_S
        kept = len(listed) + _DRIFT_RELEASES
        releases = kept + (0 if plan.exposure_s else _METERING_RELEASES) + plan.auto
        photo = photo_size(self.bench, plan.format)
        live_view_bytes = min(photo.bytes / 4, _LIVE_VIEW_BYTES)
        return Estimate(
            fixed_s={"exposure_s": sum(shot["exposure_s"] for shot in exposed)},
            overheads_s={
                **({"sweep_s": sweep_s} if plan.auto else {}),
                "travel_s": counts * count_s,
                "download_s": releases * download_s,
            },
            bytes_each=photo.bytes + plan.auto * SAMPLES * live_view_bytes / len(listed),
            size=photo.size,
            details={
                "shots": exposed,
                "focus_steps": len(expansion.focus_counts),
                "metered": not plan.exposure_s,
                "auto": plan.auto,
            },
        )

    def check(self, devices: Devices, identities: Identities) -> None:
        if lens := self.calibration.lens:
            lens.check(name=identities["still_camera"]["details"].get("lens"))

    def run(self, run: Run) -> None:
        BurstRun(run, self.plan).shoot()

    def resume(self, take: Take) -> Iterator[str]:
        return self.changes_in(take, "lens")


KIND = StackKind
