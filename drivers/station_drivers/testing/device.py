"""What holds for every device, and for the kinds that make no pictures."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import pytest

from station_drivers.drawing import SXGA_PX
from station_drivers.errors import DeviceError, LinkLost
from station_drivers.interfaces import Device, Display, Modulator, Sequencer


class DeviceSuite:
    def use(self, device: Any) -> None:
        """Do something ordinary that needs the device to answer."""
        raise NotImplementedError

    @pytest.fixture
    def opened(self, device: Device) -> Iterator[Device]:
        device.open()
        yield device
        device.close()

    def test_is_ready_once_open(self, opened: Device) -> None:
        assert opened.problems() == []
        self.use(opened)

    def test_closing_is_harmless_and_opening_again_works(self, device: Device) -> None:
        device.close()
        try:
            first = device.open()
            self.use(device)
            device.close()
            device.close()
            again = device.open()
            self.use(device)
        finally:
            device.close()
        assert first.model
        assert (again.model, again.serial) == (first.model, first.serial)

    def test_refuses_work_when_closed(self, opened: Device) -> None:
        opened.close()
        with pytest.raises(DeviceError):
            self.use(opened)


class UnpluggingSuite(DeviceSuite):
    """Add this to a suite if you can supply `unplugged`, a context in which the cable is out."""

    def test_reports_a_lost_link_and_recovers(
        self, opened: Device, unplugged: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self.use(opened)
        with unplugged():
            with pytest.raises(LinkLost):
                self.use(opened)
            opened.close()
        opened.open()
        self.use(opened)


class ModulatorSuite(DeviceSuite):
    def use(self, device: Modulator) -> None:
        device.play(0)

    def test_plays_its_first_and_last_order_without_a_stop_between(self, opened: Modulator) -> None:
        count = opened.order_count()
        opened.play(count - 1)
        opened.play(0)
        assert opened.order_count() == count > 0

    def test_refuses_an_order_that_it_lacks(self, opened: Modulator) -> None:
        for order in (opened.order_count(), -1):
            with pytest.raises(DeviceError):
                opened.play(order)
        opened.play(0)

    def test_stopping_twice_is_harmless(self, opened: Modulator) -> None:
        opened.play(0)
        opened.stop()
        opened.stop()
        assert opened.problems() == []


class DisplaySuite(DeviceSuite):
    size_px = SXGA_PX
    """The width and height that the `device` was given."""

    @pytest.fixture
    def on_screen(self) -> Callable[[], np.ndarray] | None:
        """Override this if you can read the settled screen back, as uint8 (y, x)."""
        return None

    def use(self, device: Display) -> None:
        device.show(self._picture(0))

    def test_shows_every_pixel_of_each_picture_and_then_black(
        self, opened: Display, on_screen: Callable[[], np.ndarray] | None
    ) -> None:
        for seed in range(3):
            levels = np.asfortranarray(self._picture(seed)) if seed else self._picture(seed)
            opened.show(levels)
            levels[:] = 0  # The caller may use its array again.
            assert on_screen is None or np.array_equal(on_screen(), self._picture(seed))
        opened.stop()
        opened.stop()
        assert on_screen is None or not on_screen().any()
        assert opened.problems() == []

    def test_refuses_what_it_would_have_to_scale_or_convert(self, opened: Display) -> None:
        picture = self._picture(0)
        for levels in (picture[1:], picture / 255, np.dstack([picture] * 3)):
            with pytest.raises(DeviceError):
                opened.show(levels)
        self.use(opened)

    def _picture(self, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).integers(0, 256, self.size_px[::-1], np.uint8)


class SequencerSuite(DeviceSuite):
    def use(self, device: Sequencer) -> None:
        device.arm([1, 2, 3])

    def test_counts_no_strobes_while_the_camera_is_idle(self, opened: Sequencer) -> None:
        opened.arm([1])
        assert opened.stop() == 0

    @pytest.mark.parametrize(
        "patterns", [[], [1] * 100_000, [-1]], ids=["none", "many", "negative"]
    )
    def test_refuses_patterns_that_it_cannot_hold(
        self, opened: Sequencer, patterns: list[int]
    ) -> None:
        with pytest.raises(DeviceError):
            opened.arm(patterns)
        opened.arm([1])
