"""How often the phase proof gives a wrong label, and how many frames it leaves without one.

    python benchmarks/phase_proof.py [--mixtures 10000]

Each film has a random mixture of one to four faults. Its brightness is computed, not rendered. But
for the last rows, the proof has no pictures to fall back on, as when everything in view moves.
"""

import argparse
import time

import numpy as np

from capture_station.acquisition.sync.tracking import PhaseTracker
from capture_station.config.bench import Bench
from capture_station.config.codes import find_order
from station_reconstruction.lightfield import design
from station_reconstruction.lightfield.signature import LEAST_STRENGTH, signature_strength
from tests.fakes.brightness import JUDGED, labels_of, mixture

CYCLE = 25


def half_open_codes(rng: np.random.Generator) -> np.ndarray:
    """A set of 12 or 13 open cells that needs no marker frames."""
    while signature_strength(counts := rng.integers(12, 14, CYCLE)) < LEAST_STRENGTH:
        pass
    return design.random_codes((5, 5), counts, rng)


def measure(
    codes: np.ndarray, harsh: bool, films: int, rng: np.random.Generator, pictures: bool = False
) -> str:
    wrong = refused = 0
    idle, costs = [], []
    for number in range(films + films // 20):
        film = mixture(codes, harsh, rng, rng.integers(1, 5) * (number < films), pictures=pictures)
        tracker = PhaseTracker(codes.sum((1, 2)), 25)
        labels = labels_of(film.frames, tracker)
        wrong += np.count_nonzero((labels >= 0) & (labels != film.codes))
        if not tracker.established:
            refused += number < films
        elif film.faults:
            costs.append(np.count_nonzero(((labels == -1) & ~film.faulty)[JUDGED]) / film.faults)
        else:
            idle.append(np.mean(labels[JUDGED] == -1))
    lost = f"{np.mean(costs or [np.nan]):.1f} | {max(costs, default=0):.0f}"
    return f"{films:,} | {wrong} | {refused} | {np.mean(idle or [np.nan]):.1%} | {lost}"


def other_sets_accepted(codes: np.ndarray, films: int, rng: np.random.Generator) -> int:
    accepted = 0
    for number in range(films):
        counts = design.draw_counts(25, CYCLE, rng, unlike=codes.sum((1, 2)))
        other = design.random_codes((5, 5), counts, rng)
        tracker = PhaseTracker(codes.sum((1, 2)), 25)
        labels_of(mixture(other, number % 2 == 1, rng, faults=0).frames[:100], tracker)
        accepted += tracker.established
    return accepted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--mixtures", type=int, default=10_000, help="For each set, half on each rig."
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    films, rng = options.mixtures // 2, np.random.default_rng(options.seed)
    sets = {"Default": find_order(Bench(), "default")[1].codes, "12 or 13": half_open_codes(rng)}
    print(
        "| Codes | Rig | Mixtures | Wrong labels | Films refused | Unlabelled with no fault "
        "| Sound frames lost for each fault, mean | Most |\n" + "|---" * 8 + "|"
    )
    rows = [(name, codes, films, False) for name, codes in sets.items()]
    for name, codes, count, pictures in [
        *rows,
        ("The same, with pictures", sets["12 or 13"], films // 10, True),
    ]:
        for rig in ("ideal", "harsh"):
            print(
                f"| {name} | {rig} | {measure(codes, rig == 'harsh', count, rng, pictures)} |",
                flush=True,
            )
    accepted = other_sets_accepted(sets["Default"], films // 5, rng)
    print(f"\nOf {films // 5} other designed sets, {accepted} passed for the default one.")
    print(f"{time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
