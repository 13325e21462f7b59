"""Torn paper at random depths, from plain to busy: the widest variety, for training."""

import numpy as np
from numpy.random import Generator

from station_targets.scenes.shapes import Drawing, box, hsv, oval, scatter, spread, strand, turn


def collage(rng: Generator, width: float) -> list[Drawing]:
    wall = Drawing(rng.uniform(0.8, 1), rng.uniform(0.6, 1), grain=rng.uniform(0.05, 0.3))
    wall.fill(box(0, width, 1), _colour(rng, rng.random()))
    _litter(rng, wall, scatter(rng, int(900 * width), 0, width, 1), 0.2)
    drawings = [wall]
    for depth, centre in zip(spread(rng, 8, 0, 0.6), scatter(rng, 8, 0, width, 1), strict=True):
        lean = rng.uniform(-0.1, 0.1) if rng.random() < 0.4 else 0
        scrap = Drawing(depth, max(depth + lean, 0), grain=rng.uniform(0.02, 0.35))
        radius, corners = rng.uniform(0.12, 0.28), int(rng.integers(3, 12))
        outline = np.array([rng.uniform(0.7, 1.1) * turn(n / corners) for n in range(corners)])
        scrap.fill(centre + radius * outline * turn(rng.random()), _colour(rng, rng.random()))
        count = int(rng.choice([0, 30, 200]))
        spots = np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
        _litter(rng, scrap, centre + 0.8 * radius * spots, radius / 3)
        drawings.append(scrap)
    return drawings


def _colour(rng: Generator, hue: float) -> np.ndarray:
    return hsv(rng.normal(hue, 0.08), rng.uniform(0, 0.7), rng.uniform(0.25, 0.95))


def _litter(rng: Generator, drawing: Drawing, places: np.ndarray, largest: float) -> None:
    """Spots and lines whose sizes follow a power law, as those in photographs do."""
    hue = rng.random()
    for place in places:
        axis = min(0.006 / rng.uniform(0.001, 1) ** 0.7, largest) * turn(rng.random())
        if rng.random() < 0.25:
            outline = strand(place, 4 * axis, abs(axis) / 4, rng.normal(0, 0.1))
        else:
            outline = oval(place, axis, rng.uniform(0.3, 1))
        drawing.fill(outline, _colour(rng, hue))
