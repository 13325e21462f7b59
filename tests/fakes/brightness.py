"""The brightness of coded films in which things go wrong, computed without any picture."""

from dataclasses import dataclass

import numpy as np

from capture_station.acquisition.sync.proof import Observation

EXPOSURES = 150
LEAD_IN = -2
JUDGED = slice(36, -12)
"""The rest is lead-in and lead-out."""
FAULTS = (
    "stray strobe",
    "missed strobe",
    "burst of strobes",
    "slip that is undone",
    "dead spell",
    "lost frames",
    "shadow",
    "flash",
    "lamp switched",
    "blackout",
)


@dataclass
class FaultyFilm:
    frames: list
    codes: np.ndarray
    """The true code of each exposure."""
    faulty: np.ndarray
    """Exposures that were lost, out of step or in passing light."""
    faults: int


def mixture(codes, harsh, rng, faults, kinds=FAULTS, pictures=False):
    """The harsh rig is uncalibrated, with cells that differ by 20%, 5% leakage and corner cells
    24% dimmer. Its lamp flickers by 50%, from mains that are 0.1 Hz off. Half of the ideal rig's
    films flicker too, by up to 30%. Faults tend to come close together.

    With `pictures`, frames have thumbnails of a scene with parallax, a third of which moves."""
    times, codes = np.arange(EXPOSURES), codes.reshape(len(codes), -1)
    levels, flicker = codes.sum(axis=1), max(rng.uniform(-0.3, 0.3), 0)
    if harsh:
        row, column = np.mgrid[-2:3, -2:3].reshape(2, -1)
        cells = rng.uniform(0.8, 1.2, 25) * (1 - 0.03 * (row**2 + column**2))
        levels, flicker = np.maximum(codes, 0.05) @ cells, 0.5
    turns = times / 25 * rng.choice([100.1, 119.9]) + rng.random()
    light = (1 + flicker * np.cos(2 * np.pi * turns)) * (1 + 0.1 * np.sin(times / 15))
    strobes, (lost, faulty) = np.ones(EXPOSURES, int), np.zeros((2, EXPOSURES), bool)
    at = rng.integers(36, 105)
    for kind in rng.choice(kinds, faults):
        at = min(at + rng.integers(4), 105) if rng.random() < 0.5 else rng.integers(36, 105)
        faulty[at : at + _spoil(kind, at, strobes, light, lost, rng)] = True
    shown = (rng.integers(len(codes)) + strobes.cumsum()) % len(codes)
    brightness = levels[shown] * light * rng.normal(1, 0.002, EXPOSURES)
    brightness += rng.normal(0, 0.002, EXPOSURES)
    thumbnails = _thumbnails(codes[shown], brightness, rng) if pictures else [None] * EXPOSURES
    frames = [Observation(n, n, brightness[n], thumbnails[n]) for n in times[~lost].tolist()]
    return FaultyFilm(frames, shown, faulty, faults)


def _thumbnails(codes, brightness, rng, blocks=300):
    places = np.mgrid[-2:3, -2:3].reshape(2, -1).T
    views = 1 + places @ rng.laplace(0, 0.02, (2, blocks)) + rng.laplace(0, 0.01, (25, blocks))
    pictures = codes @ views / codes.sum(axis=1, keepdims=True)
    pictures[:, ::3] *= np.exp(rng.normal(0, 0.03, pictures[:, ::3].shape).cumsum(axis=0))
    return brightness[:, None] * pictures * rng.normal(1, 0.001, pictures.shape)


def _spoil(kind, at, strobes, light, lost, rng):
    """Put in one fault, and say how many exposures it lasts."""
    short, long = rng.integers(1, 6), rng.choice([rng.integers(2, 31), 25])
    match kind:
        case "stray strobe" | "burst of strobes":
            strobes[at] += 1 if kind == "stray strobe" else rng.integers(2, 25)
        case "missed strobe":
            strobes[at] = 0
        case "slip that is undone":
            size, apart = rng.choice([1, 1, 2, 3]), rng.choice([1, 2, rng.integers(3, 16)])
            stray, missed = rng.permutation([at, at + size - 1 + apart])
            strobes[missed : missed + size] = 0
            strobes[stray : stray + size] += 1
            return 2 * size - 1 + apart
        case "dead spell":
            strobes[at : at + long] = 0
            return long
        case "lost frames":
            count = rng.choice([1, short, long])
            lost[at : at + count] = True
            return count
        case "shadow":
            light[at : at + long] *= 1 - rng.uniform(0.05, 0.8) * np.hanning(long + 2)[1:-1]
            return long
        case "flash":
            light[at : at + short] *= rng.uniform(0.2, 3) ** rng.random()
            return short
        case "lamp switched":
            light[at:] *= rng.uniform(0.2, 3) ** rng.random()
        case "blackout":
            count = rng.choice([short, long])
            light[at : at + count] = 0
            return count
    return 1


def labels_of(frames, prover):
    """The proven code of each exposure; else -1, or `LEAD_IN` if a take would not save it."""
    labels, proofs = np.full(frames[-1].number + 1, -1), []
    for frame in frames:
        if not prover.established:
            labels[frame.number] = LEAD_IN
        proofs += prover.add(frame)
    for first, stop, phase in proofs + prover.catch_up(last=True):
        labels[first:stop] = (np.arange(first, stop) + phase) % prover.length
    return labels
