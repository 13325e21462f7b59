"""Positioning a lens that reports no position."""

from collections.abc import Callable
from functools import partial

from capture_station.acquisition.burst.samples import Sample, moved
from capture_station.config.bench import LensDrive
from capture_station.errors import BenchError
from station_drivers.interfaces import StillCamera

_STRIDES = 6


class Focus:
    """Counts from the near stop. Every position is reached from the near side, against backlash."""

    def __init__(self, camera: StillCamera, lens: LensDrive) -> None:
        self._camera, self._lens = camera, lens
        self.count: int | None = None
        """None until homed, and whenever a move may have been cut short."""
        self._clear_to = 0
        """The highest count that was seen to lie short of the far stop."""

    def home(self) -> None:
        self.count = None
        self._camera.overdrive_focus(-self._lens.travel_counts)
        self.count = 0

    def move_to(self, count: int) -> None:
        start, backlash = self.count, self._lens.backlash_counts
        if start is not None and start > max(count, self._clear_to):
            # The motor slips at the far stop, so only a count short of it can be counted back from.
            self._look_for_far_stop(start)
            start = None
        if start is None or (count < start and count <= 2 * backlash):
            self.home()
            start = 0
        self.count = None
        if count < start:
            self._camera.drive_focus(count - start - backlash)
            start = count - backlash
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
        if self._seen(partial(self.move_to, count)):
            return
        span = self._lens.far_count - self._lens.near_count
        for reach in (span // 12, span // 2):
            if self._seen(partial(self.move_to, count + reach)):
                self._clear_to = max(self._clear_to, count)
                self.move_to(count)
                return
        # Nothing shows ahead: the lens is at its stop, or is stuck, or the scene has little detail.
        # If even a short step back shows, it is the first.
        self.count = None
        self._camera.drive_focus(-self._lens.backlash_counts)
        if self._seen(partial(self._camera.drive_focus, -span // 24)):
            raise BenchError(
                f"The lens is against its far stop at count {count}. Lower far_count: "
                "`station check` measures the lens's travel."
            )
        if self._seen(self.home):
            self.move_to(count)
            return
        self.count = None
        raise BenchError(
            "The lens did not move: live view stayed the same while focus was driven. Set the "
            "lens's switch to AF, take off its cap, and aim at something lit and textured."
        )

    def sample(self) -> Sample:
        return Sample.of(self._camera.preview())

    def _look_for_far_stop(self, start: int) -> None:
        """Drive on for as long as the picture changes. The lens must be homed afterwards."""
        self.count, stride = None, max(self._lens.travel_counts // _STRIDES, 1)
        for count in range(start, self._lens.travel_counts, stride):
            if not self._seen(partial(self._camera.overdrive_focus, stride)):
                return
            self._clear_to = count

    def _seen(self, move: Callable[[], None]) -> bool:
        before, again = self.sample(), self.sample()
        move()
        return moved(before, again, self.sample())
