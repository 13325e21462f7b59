"""Plain video, which needs only a camera."""

from collections.abc import Iterator

from capture_station.acquisition.film import film_video
from capture_station.acquisition.film.holding import held_by
from capture_station.acquisition.kinds.base import Estimate, Expansion, Experience, Kind
from capture_station.acquisition.run import Run
from capture_station.acquisition.sensors import frame_size
from capture_station.config.plan.video import VideoPlan
from capture_station.storage.take import Take

_START_S = 0.5


class VideoKind(Kind[VideoPlan]):
    needs = ("video_camera",)
    may_use = ("modulator", "sequencer")

    def expand(self) -> Expansion:
        held_by(self.bench, self.plan)
        pattern = self.plan.pattern
        kept = {f"pattern{pattern.suffix.lower()}": pattern} if pattern else {}
        return Expansion(self.plan.frame_count, attachments=kept)

    def estimate(self, expansion: Expansion, experience: Experience) -> Estimate:
        frame = frame_size(self.bench, self.plan.region)
        filming_s = expansion.planned / self.plan.rate_hz
        return Estimate({"filming_s": filming_s}, {"start_s": _START_S}, frame.bytes, frame.size)

    def run(self, run: Run) -> None:
        kept = [run.writer.take.path / file.name for file in run.writer.take.manifest.attachments]
        film_video(run, self.plan.model_copy(update={"pattern": kept[0]}) if kept else self.plan)

    def resume(self, take: Take) -> Iterator[str]:
        return self.changes_in(take, "panel", ignored=("codes", "patterns", "sequence", "delay_s"))


KIND = VideoKind
