import numpy as np
import pytest

from capture_station.acquisition.sync.proof import Observation
from capture_station.acquisition.sync.tracking import PhaseTracker
from capture_station.config.codes import DEFAULT_CODES, FORMER_DEFAULT_CODES
from capture_station.config.tables import read_code_table
from station_reconstruction.lightfield import design
from tests.fakes.brightness import FAULTS, JUDGED, labels_of, mixture

CODES, FORMER = read_code_table(DEFAULT_CODES), read_code_table(FORMER_DEFAULT_CODES)
COUNTS = CODES.sum((1, 2))


def labels(frames, counts=COUNTS):
    return labels_of(frames, PhaseTracker(counts, 25))


def at_state(rng, state, spare=0):
    """The generator as it was when `benchmarks/phase_proof.py` drew a rare film."""
    drawn = rng.bit_generator.state | {"has_uint32": int(spare > 0), "uinteger": spare}
    drawn["state"]["state"] = state
    rng.bit_generator.state = drawn
    return rng


def of_brightness(values):
    return [Observation(n, n, value) for n, value in enumerate(values)]


@pytest.mark.parametrize("harsh", [False, True])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_mislabels_nothing_and_costs_less_than_a_cycle(fault, harsh):
    rng = np.random.default_rng(1)
    for _ in range(5):
        film = mixture(CODES, harsh, rng, faults=1, kinds=[fault])
        found = labels(film.frames)
        assert ((found == film.codes) | (found < 0)).all()
        assert ((found == -1) & ~film.faulty)[JUDGED].sum() < 25


@pytest.mark.parametrize("harsh", [False, True])
def test_hardly_a_frame_is_unlabelled_where_nothing_goes_wrong(harsh):
    rng = np.random.default_rng(2)
    films = [mixture(CODES, harsh, rng, faults=0) for _ in range(20)]
    assert np.mean([(labels(f.frames) != f.codes)[JUDGED] for f in films]) <= 0.01 * harsh


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("codes", [CODES, FORMER], ids=["default", "former"])
def test_one_frame_out_of_step_anywhere_in_the_cycle(codes, step):
    counts = codes.sum((1, 2))
    for moment in range(50, 75):
        shown = (np.arange(100) + step * (np.arange(100) == moment)) % 25
        found = labels(of_brightness(counts[shown]), counts)
        assert ((found == shown) | (found < 0)).all()
        assert (found >= 0).sum() > 55


@pytest.mark.parametrize("seed", [15, 52, 55, 420, 629])
def test_a_weak_set_is_not_misled_by_flicker_or_by_a_stall_that_is_made_up(seed):
    rng = np.random.default_rng(seed // 100)
    codes = design.random_codes((5, 5), rng.integers(12, 14, 25), rng)
    rng = np.random.default_rng(seed)
    film = mixture(codes, False, rng, faults=rng.integers(1, 5))
    found = labels(film.frames, codes.sum((1, 2)))
    assert ((found == film.codes) | (found < 0)).all()


@pytest.mark.parametrize(
    ("faults", "state", "spare"),
    [
        (2, 315088633261496787403052825038403624554, 761872737),
        (4, 337710926634013130848605610534824519744, 1635871287),
    ],
    ids=["a jump between equally bright codes", "a stall just before many lost frames"],
)
def test_rare_coincidences_on_a_harsh_rig_mislabel_nothing(faults, state, spare):
    film = mixture(CODES, True, at_state(np.random.default_rng(1), state, spare), faults)
    found = labels(film.frames)
    assert ((found == film.codes) | (found < 0)).all()


def test_a_frame_just_before_the_lock_is_not_proven_by_its_own_picture():
    rng = np.random.default_rng(2)
    codes = design.random_codes((5, 5), rng.integers(12, 14, 25), rng)
    film = mixture(
        codes, True, at_state(rng, 161329764440156912858158938662797606468), 1, pictures=True
    )
    found = labels(film.frames, codes.sum((1, 2)))
    assert (found >= 0).any() and ((found == film.codes) | (found < 0)).all()


def test_a_fault_before_the_lock_is_not_learned_as_a_level():
    for moment in range(3, 36, 4):
        shown = (np.arange(130) + (np.arange(130) == moment)) % 25
        assert (labels(of_brightness(COUNTS[shown])) == shown)[75:-4].all()


def test_a_designed_signature_is_drawn_again_if_it_resembles_the_one_to_avoid():
    first = design.draw_counts(25, 25, np.random.default_rng(0))
    other = design.draw_counts(25, 25, np.random.default_rng(0), unlike=np.roll(first, 7))
    assert (labels(of_brightness(np.tile(other, 4)), first) < 0).all()


def test_other_sets_and_noise_prove_nothing():
    rng = np.random.default_rng(0)
    others = [design.random_codes((5, 5), design.draw_counts(25, 25, rng), rng) for _ in range(10)]
    for codes in [FORMER, *others]:
        assert (labels(mixture(codes, True, rng, faults=0).frames) < 0).all()
    assert (labels(of_brightness(rng.normal(0, 1, 500))) < 0).all()


@pytest.mark.parametrize(
    "counts",
    [[10, 13], [8, 11, 13], [0, *COUNTS[1:]], design.draw_counts(99, 99, np.random.default_rng(0))],
    ids=["two", "three", "one closed", "long"],
)
def test_other_cycles(counts):
    shown = np.arange(300) % len(counts)
    noise = np.random.default_rng(0).normal(0, 0.02, 300)
    found = labels(of_brightness(np.take(counts, shown) + noise), counts)
    assert (found == shown)[60:-12].all()
