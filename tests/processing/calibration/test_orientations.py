"""The rig's fits on the simulated devices' own light, with no daemon between."""

import numpy as np
import pytest

from capture_station.config.codes import cell_probe
from capture_station.config.markers import MARKER
from station_drivers.simulated.bench import SimulatedBench
from station_drivers.simulated.options import Simulation
from station_drivers.simulated.panel import LoadedOrder, Mounting
from station_reconstruction.calibration.aperture import fit_cells, fit_orientation, measure_parallax
from station_reconstruction.errors import ReconstructionError


def probe(bench, chart, distance_m=None):
    """Noisy pictures with no cell, every cell and each cell switched."""
    bench.stage.place(chart, distance_m)
    panel, pictures = bench.modulator, []
    grid = panel.transmission.shape
    panel.open()
    panel.play(0)
    for _ in cell_probe(grid).codes:
        panel.strobe()
        pictures.append(bench.video_camera.relay.image(panel.passed(0.01), 0, 0).mean(axis=2))
    noise = np.random.default_rng(0).normal(0, 0.001, np.shape(pictures))
    noisy = (pictures + noise).astype(np.float32)
    alone = noisy[len(MARKER) :].reshape(*grid, *noisy.shape[1:])
    return noisy[MARKER.index(0)], noisy[MARKER.index(1)], alone


def make_rig(grid=(5, 5), **panel):
    flaws = {"leakage": 0.05, "cell_spread": 0.2, "view_vignetting": 0.3, **panel}
    options = Simulation(paced=False, video={"size": (64, 48)}, panel=flaws)
    return SimulatedBench(options, [LoadedOrder(cell_probe(grid).codes)], Mounting(grid))


def orientation_of(bench, near_m, far_m):
    cells = fit_cells(*probe(bench, "white"))
    sightings = (probe(bench, "focus", distance_m) for distance_m in (near_m, far_m))
    near, far = (measure_parallax(none, alone, cells)[0] for none, _, alone in sightings)
    return cells, fit_orientation(near - far)


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("grid", "inverted"), [((5, 5), False), ((3, 4), True)])
def test_all_eight_orientations_are_told_apart(grid, inverted, mirrored, quarter_turns):
    bench = make_rig(grid, inverted=inverted, mirrored=mirrored, quarter_turns=quarter_turns)
    cells, orientation = orientation_of(bench, 0.3, 0.6)
    assert orientation == (mirrored, quarter_turns)
    assert cells.inverted == inverted
    assert cells.leakage == pytest.approx(0.05, abs=0.001)


def test_a_target_behind_the_plane_in_focus_does_not_turn_the_rig():
    assert orientation_of(make_rig(), 0.75, 1.1)[1] == (False, 0)


def test_a_target_that_was_not_moved_is_refused():
    with pytest.raises(ReconstructionError, match="no clear parallax"):
        orientation_of(make_rig(), 0.4, 0.4)


def test_a_panel_that_hardly_switches_is_refused():
    with pytest.raises(ReconstructionError, match="polarisers"):
        fit_cells(*probe(make_rig(leakage=0.9), "white"))
