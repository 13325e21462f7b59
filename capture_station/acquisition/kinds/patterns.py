"""A user's pictures shown in turn, with a frame for each."""

import math
from collections.abc import Iterator
from functools import cached_property

from capture_station.acquisition.devices import Devices, panel_shows, timed_panel
from capture_station.acquisition.film.refusals import check_timing
from capture_station.acquisition.film.rig import settings_of
from capture_station.acquisition.kinds.base import Estimate, Expansion, Experience, Identities, Kind
from capture_station.acquisition.orders import pattern_order
from capture_station.acquisition.pattern_files import PatternFiles
from capture_station.acquisition.patterns import order_on_board, show_patterns
from capture_station.acquisition.run import Run
from capture_station.acquisition.sensors import frame_size
from capture_station.acquisition.sync.display import MEASURING_S, USUAL_DELAY_S
from capture_station.config.markers import PATTERN_MARKER_FRAMES
from capture_station.config.plan.patterns import PatternsPlan
from capture_station.config.plan.video import MAX_FRAMES
from capture_station.errors import InputError
from capture_station.storage.take import Take

_START_S = 0.5


class PatternsKind(Kind[PatternsPlan]):
    needs = ("video_camera", "modulator")
    may_use = ("sequencer",)

    @cached_property
    def _patterns(self) -> PatternFiles:
        return PatternFiles.at(self.plan.patterns, self.bench.panel.size_px)

    def expand(self) -> Expansion:
        patterns = self._patterns
        patterns.read(0)
        if not panel_shows(self.bench):
            order_on_board(self.bench, self.plan)
            check_timing(self.bench, self.plan)
        if (planned := len(patterns) * self.plan.cycles) > MAX_FRAMES:
            raise InputError(f"A take holds at most {MAX_FRAMES:,} frames. Lower cycles.")
        kept = {
            f"pattern_{n:06d}{file.suffix.lower()}": file for n, file in enumerate(patterns.files)
        }
        return Expansion(planned, patterns=patterns.names, attachments=kept)

    def estimate(self, expansion: Expansion, experience: Experience) -> Estimate:
        plan, delay_s, start_s = self.plan, timed_panel(self.bench).delay_s, _START_S
        if panel_shows(self.bench):
            start_s += MEASURING_S * (delay_s is None)
            wait_s = (USUAL_DELAY_S if delay_s is None else delay_s) + settings_of(plan).exposure_s
            periods = expansion.planned * (math.ceil(wait_s * plan.rate_hz) + plan.average - 1)
        else:
            cycle = len(expansion.patterns) + PATTERN_MARKER_FRAMES
            periods = plan.cycles * plan.average * cycle + PATTERN_MARKER_FRAMES
        frame = frame_size(self.bench, plan.region)
        each = frame.bytes * (2 if plan.average > 1 else 1)
        return Estimate(
            {"filming_s": periods / plan.rate_hz}, {"start_s": start_s}, each, frame.size
        )

    def check(self, devices: Devices, identities: Identities) -> None:
        """Every pattern is read now, since a take's own copies can never be mended."""
        if panel_shows(self.bench):
            for number in range(len(self._patterns)):
                self._patterns.read(number)
        else:
            pattern_order(order_on_board(self.bench, self.plan)[1], self._patterns, means_only=True)

    def run(self, run: Run) -> None:
        show_patterns(run, self.plan)

    def resume(self, take: Take) -> Iterator[str]:
        yield from self.changes_in(take, "panel", ("codes", "patterns", "sequence", "delay_s"))
        if not panel_shows(self.bench):
            kept = [take.read_file(file) for file in take.manifest.attachments]
            if kept != [file.read_bytes() for file in self._patterns.files]:
                yield f"the patterns in {self.plan.patterns} changed"


KIND = PatternsKind
