import numpy as np
import pytest

from capture_station.acquisition.sync.tracking import PhaseTracker
from station_reconstruction.lightfield.signature import (
    GOOD_STRENGTH,
    LEAST_STRENGTH,
    Signature,
    signature_strength,
)

COUNTS = np.random.default_rng(5).integers(9, 17, 25)
SIGNATURE = Signature(COUNTS, 25)
FRAMES = np.arange(100)


def phases(brightness):
    """The proven phase of each frame after the lead-in, or -1."""
    tracker, found = PhaseTracker(SIGNATURE), np.full(len(brightness), -1)
    proofs = [proven for n, value in enumerate(brightness) for proven in tracker.add(n, n, value)]
    for proven in proofs + tracker.catch_up():
        found[proven.first : proven.stop] = proven.phase
    return found[23:-12]


def harsh_light(rng):
    """Deep flicker from unsteady mains, and a scene whose brightness drifts."""
    turns = FRAMES / 25 * rng.choice([100.1, 119.9]) + rng.random()
    return (1 + 0.5 * np.cos(2 * np.pi * turns)) * (1 + 0.1 * np.sin(FRAMES / 15))


def unequal_levels(rng):
    codes = np.array([rng.permutation(25) < count for count in COUNTS])
    return np.maximum(codes, 0.05) @ rng.uniform(0.8, 1.2, 25)


def test_strength_needs_counts_that_no_lighting_could_imitate():
    assert signature_strength(COUNTS) > GOOD_STRENGTH
    assert signature_strength(np.full(25, 13)) < LEAST_STRENGTH
    assert signature_strength(np.tile([9, 16, 11, 14, 12], 5)) < LEAST_STRENGTH
    assert signature_strength(np.sort(COUNTS)) < GOOD_STRENGTH


@pytest.mark.parametrize("slip", [1, 2, 7, 24])
def test_a_slip_anywhere_in_the_cycle_mislabels_nothing(slip):
    rng = np.random.default_rng(slip)
    for moment in range(50, 75):
        true = np.where(np.less(FRAMES, moment), 3, (3 + slip) % 25)
        found = phases(unequal_levels(rng)[(FRAMES + true) % 25] * harsh_light(rng))
        assert ((found == true[23:-12]) | (found < 0)).all()
        assert (found[14:] < 0).sum() <= 25


def test_other_sets_and_noise_prove_nothing():
    rng = np.random.default_rng(0)
    for _ in range(40):
        assert (phases(rng.permutation(COUNTS)[FRAMES % 25] * harsh_light(rng)) < 0).all()
    assert (phases(rng.normal(0, 1, 2000)) < 0).all()


@pytest.mark.parametrize(
    ("frames", "factor"), [(slice(50, 52), 3), (slice(50, None), 0.3), (slice(40, 60), 0)]
)
def test_flashes_switched_lamps_and_short_blackouts_cost_nothing(frames, factor):
    brightness = COUNTS[FRAMES % 25].astype(float)
    brightness[frames] *= factor
    assert (phases(brightness) == 0).all()


def test_a_long_blackout_is_not_bridged():
    brightness = COUNTS[np.arange(200) % 25].astype(float)
    brightness[60:130] = 0
    assert (phases(brightness)[37:107] < 0).all()


@pytest.mark.parametrize("length", [2, 5, 10, 20])
def test_a_detour_is_not_bridged(length):
    for moment in range(40, 65):
        true = np.isin(FRAMES, range(moment, moment + length)).astype(int)
        codes, usual = (FRAMES + true) % 25, FRAMES % 25
        visible = (COUNTS[codes] != COUNTS[usual])[23:-12]
        found = phases(COUNTS[codes].astype(float))
        assert ((found == true[23:-12]) | (found < 0))[visible].all()


def test_unequal_cells_do_not_hide_a_short_detour():
    rng = np.random.default_rng(0)
    for moment in range(50, 75):
        true = np.isin(FRAMES, (moment, moment + 1)).astype(int)
        levels, codes = unequal_levels(rng), (FRAMES + true) % 25
        visible = abs(np.log(levels[codes] / levels[FRAMES % 25]))[23:-12] > 0.1
        assert (phases(levels[codes])[visible] < 0).all()
