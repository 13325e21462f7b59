"""Flowers, grass and butterflies before a hedge: thin strands and many occlusions."""

import numpy as np
from numpy.random import Generator

from station_targets.scenes.shapes import (
    BLACK,
    WHITE,
    Drawing,
    blade,
    box,
    hsv,
    mix,
    oval,
    scatter,
    spread,
    strand,
    turn,
)

HORIZON = 0.62
PETAL_HUES = (0.0, 0.04, 0.09, 0.13, 0.62, 0.76, 0.88, 0.95)


def garden(rng: Generator, width: float) -> list[Drawing]:
    drawings = [_hedge(rng, width), _lawn(rng, width)]
    places, depths = spread(rng, 9, 0.04 * width, 0.96 * width), spread(rng, 9, 0.12, 0.85)
    drawings += [_flower(rng, x, depth) for x, depth in zip(places, depths, strict=True)]
    places, depths = spread(rng, 4, 0, width), spread(rng, 4, 0.12, 0.7)
    drawings += [_grass(rng, x, depth) for x, depth in zip(places, depths, strict=True)]
    for x, depth in zip(spread(rng, 2, 0.15 * width, 0.85 * width), (0.03, 0.1), strict=True):
        drawings.append(_butterfly(rng, x + 1j * rng.uniform(0.2, 0.45), depth))
    return drawings


def _green(rng: Generator, value: float) -> np.ndarray:
    return hsv(rng.uniform(0.2, 0.36), rng.uniform(0.5, 0.8), value * rng.uniform(0.6, 1))


def _ground_at(depth: float) -> float:
    return HORIZON + (1 - depth) * (1.02 - HORIZON)


def _hedge(rng: Generator, width: float) -> Drawing:
    hedge = Drawing(0.97, grain=0.08)
    sky, haze = hsv(rng.uniform(0.55, 0.62), 0.5, 0.85), hsv(0.12, 0.2, 0.92)
    for y in np.linspace(0, 0.5, 40):
        hedge.fill(box(1j * y, width, 1 - y), mix(sky, haze, 2 * y))
    wave = rng.uniform(0, 2 * np.pi)
    hedge.fill(box(0.42j, width, 0.58), _green(rng, 0.25))
    for value in (0.3, 0.45, 0.65):
        for root in scatter(rng, int(600 * width), 0, width, HORIZON + 0.05):
            if root.imag > 0.16 + 0.17 * np.sin(4 * root.real + wave) + 0.1 * rng.random():
                reach = rng.uniform(0.025, 0.06) * turn(rng.random())
                hedge.fill(blade(root, reach, 0.5), _green(rng, value))
    for berry in scatter(rng, 40, 0.3j, width, 0.3):
        hedge.fill(oval(berry, 0.005), hsv(rng.uniform(0.9, 1.15), 0.4, 0.95))
    return hedge


def _lawn(rng: Generator, width: float) -> Drawing:
    lawn = Drawing(0.96, 0.05, grain=0.15)
    lawn.fill(box(1j * HORIZON, width, 1 - HORIZON), _green(rng, 0.35))
    roots = scatter(rng, int(1800 * width), 1j * (HORIZON + 0.01), width, 1.04 - HORIZON)
    for root in sorted(roots, key=np.imag):
        size = 0.008 + 0.14 * (root.imag - HORIZON)
        if rng.random() < 0.03:
            lawn.fill(oval(root, size / 4, 0.6), hsv(0.14, rng.uniform(0, 0.7), 0.92))
        else:
            reach = size * turn(rng.normal(0.75, 0.05))
            lawn.fill(strand(root, reach, size / 6, taper=0.9), _green(rng, 0.7))
    return lawn


def _flower(rng: Generator, x: float, depth: float) -> Drawing:
    flower, size = Drawing(depth), 1.25 - 0.8 * depth
    root = x + 1j * _ground_at(depth)
    stem = size * rng.uniform(0.25, 0.6) * turn(rng.normal(0.75, 0.015))
    flower.fill(strand(root, stem, 0.011 * size, 0.03, 0.4), _green(rng, 0.6))
    for side, part in ((1, 0.15), (-1, 0.3), (1, 0.45)):
        reach = 0.13 * size * turn(0.75 + side * rng.uniform(0.1, 0.18))
        _leaf(flower, root + stem * (part + 0.12j * part * (1 - part)), reach, _green(rng, 0.7))

    head, radius = root + stem, size * rng.uniform(0.085, 0.125)
    hue, petals = rng.choice(PETAL_HUES), int(rng.choice([6, 8, 13, 18]))
    tint = hsv(hue, rng.choice([0.08, 0.55, 0.75, 0.85]), 0.93)
    for ring, (length, light) in enumerate(((1, 0.8), (0.85, 1))):
        for n in range(petals):
            reach = radius * length * turn((n + ring / 2 + rng.normal(0, 0.08)) / petals)
            colour = tint * light * rng.uniform(0.9, 1)
            flower.shade(blade(head, reach, 3.6 / petals, 0.65), colour, head, hsv(hue, 0.9, 0.5))
            flower.fill(strand(head, 0.85 * reach, radius / 50, taper=0.8), colour * 0.7)
    flower.fill(oval(head, 0.27 * radius), hsv(0.07, 0.8, 0.3))
    for n in range(70):
        seed = head + 0.03 * radius * np.sqrt(n) * turn(0.382 * n)
        flower.fill(oval(seed, radius / 48), hsv(0.13, 0.85, rng.uniform(0.6, 0.95)))
    return flower


def _leaf(drawing: Drawing, root: complex, reach: complex, colour: np.ndarray) -> None:
    drawing.shade(blade(root, reach, 0.36, 0.4), colour * 0.7, root + reach / 2, colour, 4)
    vein, length = mix(colour, WHITE, 0.35), abs(reach)
    drawing.fill(strand(root, reach, length / 45, taper=0.8), vein)
    for part in (0.15, 0.3, 0.45, 0.6):
        for side in (-0.1, 0.1):
            drawing.fill(strand(root + reach * part, reach * turn(side) / 5, length / 110), vein)


def _grass(rng: Generator, x: float, depth: float) -> Drawing:
    grass, size = Drawing(depth), 1.25 - 0.8 * depth
    for _ in range(12):
        root = x + rng.normal(0, 0.015) + 1j * _ground_at(depth)
        reach = size * rng.uniform(0.12, 0.36) * turn(rng.normal(0.75, 0.03))
        colour = hsv(rng.uniform(0.13, 0.27), 0.6, rng.uniform(0.5, 0.85))
        grass.fill(strand(root, reach, 0.008 * size, rng.normal(0, 0.07), 0.9), colour)
    return grass


def _butterfly(rng: Generator, centre: complex, depth: float) -> Drawing:
    butterfly = Drawing(depth)
    up = rng.uniform(0.11, 0.14) * turn(rng.normal(0.75, 0.06))
    colour, dark = hsv(rng.choice([0.07, 0.13, 0.55]), 0.85, 0.95), mix(BLACK, WHITE, 0.12)
    for side in (-1, 1):
        for angle, length in ((0.36, 0.75), (0.17, 1.0)):
            reach = up * length * turn(side * angle)
            butterfly.fill(blade(centre, reach, 0.75, 0.7), dark)
            wing = blade(centre, 0.82 * reach, 0.72, 0.7)
            butterfly.shade(wing, colour, centre, mix(colour, WHITE, 0.6))
            for fan in np.linspace(-0.055, 0.055, 5):
                ray = reach * turn(fan) * (1 - 18 * fan**2)
                butterfly.fill(strand(centre, 0.8 * ray, abs(up) / 60), dark)
                butterfly.fill(oval(centre + 0.88 * ray, up / 40), WHITE * 0.92)
        feeler = strand(centre + up / 4, up * turn(side * 0.05) / 2, abs(up) / 70, side * 0.1)
        butterfly.fill(feeler, dark)
    butterfly.fill(oval(centre - up / 12, up * 0.4, 0.15), dark)
    return butterfly
