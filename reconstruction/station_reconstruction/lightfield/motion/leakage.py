"""How much light closed cells pass, from the parallax.

Leaked light adds the same blurred picture to every frame, so the frames differ less than their
disparity implies. The leakage under which the still patches are likeliest is the evidence.
"""

from dataclasses import replace

import numpy as np

from station_reconstruction.lightfield.brightness import with_leakage
from station_reconstruction.lightfield.film import Film, normalised
from station_reconstruction.lightfield.motion.noise import Noise
from station_reconstruction.lightfield.motion.shake import follow_steadied
from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.window import Windows

_TRIED = np.array([-0.02, 0.02, 0.06, 0.1])
_USUAL = 0.03
"""The likelihood's peak scatters by about 0.025 between scenes, as rigs do: so meet halfway."""
_MOST_SAY = 20
"""Of one patch, in log likelihood, so that the few that no hypothesis fits cannot decide."""
_MEASURED_PX = 384


def leaking(film: Film, leakage: float) -> Film:
    if not leakage:
        return film
    # Leakage has evened out the frames' brightness, and so the cells that were fitted to it.
    cells, lit = film.codes.max(0), film.codes.any((1, 2), keepdims=True)
    leaked = 1 - film.codes.sum() / (with_leakage(film.codes, leakage) * lit).sum()
    unevenness = (cells / cells.mean()).clip(0.1) ** (leaked + leakage)
    return replace(film, codes=normalised(with_leakage(film.codes * unevenness, leakage) * lit))


def measure_leakage(film: Film, noise: Noise) -> float:
    """On the middle of the first frames."""
    top, left = (max(side - _MEASURED_PX, 0) // 4 * 2 for side in film.shape[:2])
    box = np.s_[top : top + _MEASURED_PX, left : left + _MEASURED_PX]
    number = int(film.nearest(len(film.codes) // 2, 1)[0])
    window = Windows(replace(film, read=lambda n: film.read(n)[box])).around(number)
    window, motion = follow_steadied(window, noise)
    if window.shaken:  # steadying has used up this evidence
        return _USUAL
    labels, costs = film.labels[number + window.times], []
    for leakage in _TRIED:
        codes = leaking(film, leakage).codes[labels]
        light = codes.sum((1, 2))
        tried = replace(window, codes=codes / light[:, None, None])
        costs.append(LinearEstimate(tried, motion, noise).still_costs())
    changes = (costs - np.mean(costs, 0)).clip(-_MOST_SAY, _MOST_SAY).mean(1)
    bend, slope, _ = np.polyfit(_TRIED, changes, 2)
    likeliest = -slope / (2 * bend) if bend > 0 else _TRIED[changes.argmin()]
    return float((np.clip(likeliest, 0, 2 * _TRIED[-1] - _USUAL) + _USUAL) / 2)
