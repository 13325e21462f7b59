"""Positioning a lens that reports no position."""

from capture_station.acquisition.burst.samples import Look, moved
from capture_station.config.bench import Lens
from capture_station.errors import BenchError
from station_drivers.interfaces import StillCamera


class Focus:
    """Counts from the near stop. Every position is reached from the near side, against backlash."""

    def __init__(self, camera: StillCamera, lens: Lens) -> None:
        self._camera, self._lens = camera, lens
        self.count: int | None = None
        """None until homed, and whenever a move may have been cut short."""

    def home(self) -> None:
        self.count = None
        self._camera.overdrive_focus(-self._lens.travel_counts)
        self.count = 0

    def move_to(self, count: int) -> None:
        start = self.count
        if start is None or (count < start and count <= 2 * self._lens.backlash_counts):
            self.home()
            start = 0
        self.count = None
        if count < start:
            self._camera.drive_focus(count - start - self._lens.backlash_counts)
            start = count - self._lens.backlash_counts
        if count > start:
            self._camera.drive_focus(count - start)
        self.count = count

    def move_with_proof(self, count: int) -> None:
        """Move, and see in live view that the lens obeys.

        A small step may not show. Then a longer excursion must, before the lens comes back.
        """
        if self.count == count:
            return
        if self.count is None:
            self.home()
        if self._seen_moving(count):
            return
        span = self._lens.far_count - self._lens.near_count
        towards_middle = 1 if count < self._lens.near_count + span / 2 else -1
        for reach in (span // 12, span // 2):
            if self._seen_moving(count + towards_middle * reach):
                self.move_to(count)
                return
        self.count = None
        raise BenchError(
            "The lens did not move: live view stayed the same while focus was driven. Set the "
            "lens's switch to AF, take off its cap, and aim at something lit and textured."
        )

    def _seen_moving(self, count: int) -> bool:
        before, again = self.look(), self.look()
        self.move_to(count)
        return moved(before, again, self.look())

    def look(self) -> Look:
        return Look.of(self._camera.preview())
