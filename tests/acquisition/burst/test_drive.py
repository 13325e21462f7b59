import pytest

from capture_station.acquisition.check.drive import measure_drive
from capture_station.acquisition.check.still import lens_problems, measure_lens
from capture_station.config.bench import LensDrive
from capture_station.errors import BenchError
from station_drivers.simulated import SimulatedBench, Simulation


def camera_with(**lens):
    options = Simulation(paced=False, lens=lens, still={"size": (192, 128)})
    camera = SimulatedBench(options).still_camera
    camera.open()
    return camera


@pytest.mark.parametrize(("backlash", "guess"), [(0, 700), (15, 300), (40, 1500)])
def test_travel_and_backlash_are_measured_whatever_the_bench_file_guesses(backlash, guess):
    travel, play = measure_drive(camera_with(backlash_counts=backlash, step_scatter=0.05), guess)
    assert travel == pytest.approx(640, abs=25)
    assert play == pytest.approx(backlash, abs=3)


def test_only_values_that_would_misplace_focus_are_problems():
    measured = measure_lens(camera_with(backlash_counts=30), LensDrive())
    assert not lens_problems(measured, LensDrive(**measured))
    [problem] = lens_problems(measured, LensDrive())
    assert f"backlash_counts = {measured['backlash_counts']}" in problem
    assert "travel_counts" in lens_problems(measured, LensDrive(travel_counts=500))[0]
    assert "far stop" in lens_problems(measured, LensDrive(far_count=900, travel_counts=900))[-1]


def test_a_stuck_lens_gets_no_figures():
    with pytest.raises(BenchError, match="did not move"):
        measure_drive(camera_with(stuck=True), 700)
