import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from station_reconstruction.lightfield.memory import Recycler, aligned
from station_reconstruction.lightfield.motion import disparity, smoothing
from station_reconstruction.lightfield.motion.flow import compensation, matching, occlusion, warping
from station_reconstruction.lightfield.motion.flow.trajectories import Motion
from station_reconstruction.lightfield.motion.simd import LANES
from station_reconstruction.lightfield.motion.wiener.hypotheses import (
    STILL,
    Change,
    PatchHypothesis,
)
from station_reconstruction.lightfield.motion.window import MARGIN
from tests.reconstruction.lightfield.motion import twins
from tests.reconstruction.lightfield.motion.problems import Patches


def noise(*shape):
    return np.random.default_rng(len(shape)).random(shape, np.float32)


@pytest.mark.parametrize(
    "hypothesis", [PatchHypothesis(0.5, 0.1, STILL), PatchHypothesis(-1, 0.3, Change(0.4, 0.2))]
)
def test_judging_and_filtering_match_their_twins(hypothesis):
    patches = Patches(hypothesis, 6)
    np.testing.assert_allclose(patches.costs(), patches.twin_costs(), atol=8)  # of about -1000
    views, left = patches.twin_filter()
    np.testing.assert_allclose(patches.filter(), left, rtol=0.1)
    found = twins.unpacked(patches.values[:, 0].swapaxes(0, 1)).swapaxes(0, 1)
    # The kernel leaves out components that give under a tenth of the noise together.
    assert np.mean(abs(found - views) ** 2) < 0.01 < np.mean(abs(views) ** 2) / 50


def sampled(frames, gains, trajectories):
    motion = Motion(trajectories, gains, *[None] * 5)
    padded = np.pad(frames, [(0, 0), (0, 0), *[(MARGIN, MARGIN)] * 2], "edge")
    window = SimpleNamespace(frames=list(padded), times=np.arange(len(frames)))
    out = aligned(frames.shape[2], 3, len(frames), frames.shape[3])
    compensation.sample(window, motion, np.arange(len(frames)), (0, 0), out)
    return padded, out.transpose(2, 1, 0, 3)


@pytest.mark.parametrize("unlike", [0, 0.5])
def test_sampling_matches_its_twin_in_runs_and_block_by_block(unlike):
    trajectories = np.float32([0.625, -0.3125, 0, 0] + unlike * (noise(8, 24, 4) > 0.5))
    padded, found = sampled(0.9 * noise(2, 3, 16, 48), np.ones(2, "f"), trajectories)
    moved = 2 * (trajectories[..., :2] + trajectories[..., 2:]).repeat(2, 0).repeat(2, 1)
    places = MARGIN + np.indices((16, 48)) + moved.transpose(2, 0, 1)[::-1]
    expected = np.array([twins.interpolated(plane, *places) for plane in padded[1]])
    inner = (expected < 0.99) & np.pad(np.ones((10, 40), bool), [(2, 4), (2, 6)])
    np.testing.assert_allclose(found[1][inner], expected[inner], atol=1e-5)


@pytest.mark.parametrize("size", [(16, 32), (21, 37)])
def test_warping_matches_its_twin_across_outlines_and_borders(size):
    sources, added = noise(2, 2, 3, *size), noise(3, *size)
    weights = noise(2, *size).round(1)
    choices = np.float32([(0, 0), (1.25, -0.5), (-7.75, 3)])
    blocks = 2, -(-size[0] // 2), -(-size[1] // 2)
    shifts = choices[np.random.default_rng(0).integers(3, size=blocks)]
    found = warping.warp(tuple(sources), shifts, weights, added, np.empty_like(sources[0]))
    expected = np.stack([added, added])
    for source, shift, weight in zip(sources, shifts, weights, strict=True):
        moved = shift.repeat(2, 0).repeat(2, 1)[: size[0], : size[1]].transpose(2, 0, 1)[::-1]
        for plane in np.ndindex(2, 3):
            padded, places = np.pad(source[plane], 20, "edge"), 20 + np.indices(size) + moved
            expected[plane] += weight * twins.interpolated(padded, *places)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_clipped_samples_are_restored_as_by_the_twin():
    frames, gains = np.minimum(1.4 * noise(3, 3, 4, 16), 1), np.float32([0.7, 1, 0.5])
    _, found = sampled(frames, gains, np.zeros((2, 8, 4), np.float32))
    np.testing.assert_allclose(found, twins.evened(frames, gains), atol=1e-6)


def test_occluders_fall_back_as_in_the_twin():
    samples, times = noise(4, 3, 5, 32), np.float32([-1, -0.5, 0, 0.5, 1])
    sliding, limits = 2 * noise(2, 16), 0.1 + noise(1, 2, 16)[0] / 5
    expected = twins.fallen_back(samples, 2, times, sliding, limits)
    occlusion._fall_back(samples, 2, times, sliding.repeat(2, 1), limits.repeat(2, 1))
    np.testing.assert_allclose(samples, expected, atol=1e-5)


@pytest.mark.slow
def test_matching_and_pooling_match_their_twins():
    greys, times, trajectory = (
        noise(3, 20, 36),
        np.float32([-2, 3]),
        np.float32([0.4, -0.7, 0.1, 0]),
    )
    evidence = matching.TriedFrames(greys[0], greys[1:], times, 0.01)
    expected = twins.mismatch(trajectory, 9, 8, *evidence)
    assert matching._mismatch(trajectory, 9, 8, evidence) == pytest.approx(expected, rel=1e-4)
    patches, sums = noise(6, 7, LANES), np.empty(LANES, np.float32)
    matching._pool_alike(patches, trajectory, 5, 14, sums)
    np.testing.assert_allclose(sums, twins.pooled(patches, trajectory, 5, 14), rtol=1e-4)


def test_arm_costs_match_their_twin():
    offsets = np.float32([(0, 0), (0, -2), (0, -1), (-2, 0), (-1, 0), (1, 0), (0, 1)]) / 4
    level = disparity._Level(noise(7, 9, 16), offsets, noise(1, 9, 16))
    padded = np.pad(level.greys, [(0, 0), (6, 6), (6, 6 + LANES)], "edge")
    swept = np.empty((len(disparity._SWEPT), 9, 16 + LANES), np.float32)
    disparity._swept_arm_costs(level._replace(greys=padded), 6, swept)
    expected = [twins.arm_costs(level.greys, offsets, each) for each in disparity._SWEPT]
    np.testing.assert_allclose(swept[..., :16], expected, atol=1e-5)
    given, costs = 8 * noise(9, 16) - 4, np.empty((9, 16), np.float32)
    disparity._arm_costs(level, given, np.ones((9, 16), bool), costs)
    np.testing.assert_allclose(costs, twins.arm_costs(level.greys, offsets, given), atol=1e-5)


def test_smoothing_solves_its_equations_along_a_column():
    values, guide = noise(1, 12, 1), noise(2, 12, 1) / 10
    linked = smoothing.links(guide, 0.05)
    steps = np.diff(np.eye(12), axis=0)
    system = np.eye(12) + 9 * steps.T @ (linked[0][:-1] * steps)
    expected = np.linalg.solve(system, values[0])
    np.testing.assert_allclose(smoothing.smoothed(values, linked, 3)[0], expected, atol=1e-5)


def test_memory_is_reused_only_once_no_view_of_it_is_left():
    rooms = Recycler(4, 8)
    part = rooms()[1:].T
    address = part.base.ctypes.data
    assert (second := rooms()).ctypes.data != address
    del part
    assert rooms().ctypes.data == address != second.ctypes.data


USES_OTHER_FILE = """
import numpy as np
from other import STEP, scaled
from station_reconstruction.lightfield.motion.compiled import kernel

@kernel
def fill(out):
    out[0] = scaled(STEP)

fill(out := np.zeros(1))
print(int(out[0]), sum(fill.stats.cache_hits.values()))
"""
OTHER_FILE = """
from station_reconstruction.lightfield.motion.compiled import inlined
STEP = {}

@inlined
def scaled(x):
    return {} * x
"""


def run_kernel(folder, step, factor, **environment):
    """What it computes, and whether it came from the disk."""
    (folder / "other.py").write_text(OTHER_FILE.format(step, factor))
    if not (folder / "user.py").exists():
        (folder / "user.py").write_text(USES_OTHER_FILE)
    command, settings = [sys.executable, "-B", folder / "user.py"], os.environ | environment
    return subprocess.run(command, env=settings, capture_output=True, check=True).stdout.split()


@pytest.mark.slow
def test_a_kept_kernel_notices_changes_to_other_files(tmp_path):
    runs = [run_kernel(tmp_path, *each) for each in ((2, 3), (2, 3), (5, 3), (5, 4))]
    assert runs == [[b"6", b"0"], [b"6", b"1"], [b"15", b"0"], [b"20", b"0"]]
    for index in tmp_path.glob("__pycache__/*.nbi"):
        index.write_bytes(index.read_bytes()[:-20])
    assert run_kernel(tmp_path, 5, 4) == [b"20", b"0"]


@pytest.mark.slow
def test_kernels_run_where_no_folder_can_be_written(tmp_path):
    (blocked := tmp_path / "__pycache__").touch()  # permissions would not stop root
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run_kernel(tmp_path, 2, 3, **places) == [b"6", b"0"]
