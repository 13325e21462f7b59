import numpy as np
import pytest

from station_reconstruction.lightfield import design
from station_reconstruction.lightfield.design import expected_error
from station_reconstruction.lightfield.signature import (
    GOOD_STRENGTH,
    LEAST_STRENGTH,
    signature_strength,
)

GRID = (3, 4)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def counts(random):
    return design.draw_counts(12, 14, random)


@pytest.fixture
def atoms(random):
    return random.standard_normal((40, *GRID, 3, 3)).cumsum(2).astype(np.float32)


def test_coherence_equals_that_of_the_product_formed_in_full(atoms, counts, random):
    sets = design.random_codes(GRID, np.tile(counts, (3, 1)), random)
    for codes, quick in zip(sets, design.Coherence(atoms)(sets), strict=True):
        seen = np.einsum("frc,arcyx->afyx", codes, atoms.astype(float)).reshape(len(atoms), -1)
        energies, apart = (seen**2).sum(1), ~np.eye(len(atoms), dtype=bool)
        weights = np.outer(energies, energies)[apart]
        cosines = (seen @ seen.T)[apart] / np.sqrt(weights)
        assert quick == pytest.approx(np.sqrt(np.average(cosines**2, weights=weights)), rel=1e-4)


def test_both_searches_beat_random_sets_and_keep_the_counts(atoms, counts, random):
    coherence = design.Coherence(atoms)
    others = design.random_codes(GRID, np.tile(counts, (30, 1)), random)
    incoherent = design.least_coherent(coherence, GRID, counts, 5500, random)
    accurate = design.least_error(expected_error, GRID, counts, 300, random)
    assert coherence(incoherent[None])[0] < coherence(others).min()
    assert expected_error(accurate) < min(map(expected_error, others))
    for codes in (incoherent, accurate):
        assert np.array_equal(codes.sum((1, 2)), counts)
        assert design.condition(codes) < 50


def test_ordering_calms_the_viewpoint_and_keeps_codes_and_signature(random):
    codes = design.random_codes((5, 5), design.draw_counts(25, 25, random), random)
    ordered = design.smooth_order(codes, random)
    assert design.viewpoint_step(ordered) < 0.6 * design.viewpoint_step(codes)
    assert sorted(ordered.tolist()) == sorted(codes.tolist())
    assert signature_strength(ordered.sum((1, 2))) >= GOOD_STRENGTH


def test_neighbours_differ_clearly_and_none_is_more_than_half_open(random):
    for length in (2, 3, 6, 25, 40):
        counts = design.draw_counts(25, length, random)
        assert (len(counts), counts.max()) == (length, 13)
        assert abs(counts - np.roll(counts, 1)).min() >= 2
        assert signature_strength(counts) >= GOOD_STRENGTH


def test_strength_needs_counts_that_no_lighting_could_imitate(random):
    counts = random.integers(9, 17, 25)
    assert signature_strength(counts) > GOOD_STRENGTH
    assert signature_strength(np.full(25, 13)) < LEAST_STRENGTH
    assert signature_strength(np.tile([9, 16, 11, 14, 12], 5)) < LEAST_STRENGTH
    assert signature_strength(np.sort(counts)) < GOOD_STRENGTH
