"""Cards, pencils and balls on a table before a bookcase: straight edges and plain surfaces."""

import numpy as np
from numpy.random import Generator

from station_targets.scenes.shapes import (
    WHITE,
    Drawing,
    box,
    hsv,
    mix,
    oval,
    spread,
    strand,
    turn,
)

HORIZON = 0.56


def tabletop(rng: Generator, width: float) -> list[Drawing]:
    drawings = [_bookcase(rng, width), _table(rng, width)]
    things = (_card, _pencils, _card, _pencils, _ball, _card, _ball, _ball)
    places = spread(rng, len(things), 0.1 * width, 0.9 * width)
    depths = np.linspace(0.85, 0.15, len(things)) + rng.uniform(-0.04, 0.04, len(things))
    for thing, x, depth in zip(things, places, depths, strict=True):
        drawing = Drawing(depth, grain=rng.uniform(0.03, 0.12))
        thing(rng, drawing, x + 1j * (1 - depth * (1 - HORIZON)), 1.25 - 0.7 * depth)
        drawings.append(drawing)
    return drawings


def _bright(rng: Generator) -> np.ndarray:
    return hsv(rng.random(), rng.uniform(0.5, 0.85), rng.uniform(0.65, 0.92))


def _bookcase(rng: Generator, width: float) -> Drawing:
    case, wood = Drawing(0.97), hsv(0.07, 0.6, rng.uniform(0.35, 0.55))
    case.fill(box(0, width, 1), wood * 0.35)
    for shelf in (0.25, 0.53):
        case.fill(box(1j * shelf, width, 0.03), wood)
        x = 0.0
        while x < width:
            thick, tall = rng.uniform(0.02, 0.055), rng.uniform(0.15, 0.235)
            top, cloth = x + 1j * (shelf - tall), _bright(rng) * rng.uniform(0.45, 0.85)
            case.shade(box(top, thick, tall), cloth * 0.8, top + thick / 2 + 0.5j * tall, cloth, 3)
            gilt = hsv(0.12, rng.uniform(0, 0.6), 0.85)
            for band in (0.08, 0.12, 0.88):
                case.fill(box(top + 1j * band * tall, thick, 0.003), gilt)
            for letter in np.arange(0.25, rng.uniform(0.5, 0.8), 0.05):
                corner = top + 0.3 * thick + 1j * letter * tall
                case.fill(box(corner, thick * rng.uniform(0.2, 0.45), 0.006), gilt)
            x += thick + 0.002
    return case


def _table(rng: Generator, width: float) -> Drawing:
    table, colour = Drawing(0.96, 0.0, grain=0.12), _bright(rng)
    table.fill(box(1j * HORIZON, width, 1 - HORIZON), WHITE * 0.85)
    distances = np.linspace(2.2, 1, 15)
    rows = HORIZON + (1 - HORIZON) * (1 / distances - 1 / 2.2) / (1 - 1 / 2.2)
    reach = int(14 * width)
    for row in range(len(rows) - 1):
        near_or_far = [row, row, row + 1, row + 1]
        for column in range(-reach, reach):
            across = 0.09 * (column + np.array([0, 1, 1, 0])) / distances[near_or_far]
            check = mix(WHITE * 0.85, colour * 0.8, (row % 2 + column % 2) / 2)
            table.fill(width / 2 + across + 1j * rows[near_or_far], check)
    return table


def _card(rng: Generator, card: Drawing, foot: complex, size: float) -> None:
    """A page with a star chart above lines of print."""
    wide, tall, ink = 0.22 * size, 0.3 * size, _bright(rng) * 0.35
    corner = foot - wide / 2 - 1j * tall
    card.fill(box(corner, wide, tall), _bright(rng))
    paper = box(corner + 0.04 * wide * (1 + 1j), 0.92 * wide, tall - 0.08 * wide)
    card.fill(paper, hsv(0.12, 0.08, 0.92))
    hub, spokes = corner + wide / 2 + 0.42j * wide, int(rng.integers(10, 24))
    for n in range(spokes):
        rim = np.array([0, turn(n / spokes), turn((n + 0.5) / spokes)])
        card.fill(hub + 0.32 * wide * rim, ink)
    for line in np.arange(0.62, 0.92, 0.055):
        x = 0.1
        while (word := rng.uniform(0.04, 0.16)) + x < 0.9:
            card.fill(box(corner + x * wide + 1j * line * tall, word * wide, tall / 50), ink)
            x += word + 0.03


def _pencils(rng: Generator, cup: Drawing, foot: complex, size: float) -> None:
    for lean in spread(rng, 7, -0.035, 0.035):
        colour, reach = _bright(rng), size * rng.uniform(0.3, 0.4) * turn(0.75 + lean)
        root, thick = foot - 0.02j * size, 0.014 * size
        cup.fill(strand(root, reach, thick), colour * 0.7)
        cup.fill(strand(root, reach, thick / 2), colour)
        cup.fill(strand(root + reach, reach / 9, thick, taper=1), hsv(0.1, 0.35, 0.9))
        cup.fill(strand(root + reach * 1.07, reach / 24, thick * 0.4, taper=1), colour * 0.6)
    glaze, band, radius = _bright(rng), _bright(rng), 0.065 * size
    for part in np.linspace(1, 0.1, 10):
        left, light = foot - radius * part, 1.05 - 0.5 * part**2
        cup.fill(box(left - 0.17j * size, 2 * radius * part, 0.17 * size), glaze * light)
        for height in (0.05, 0.09, 0.13):
            cup.fill(box(left - 1j * height * size, 2 * radius * part, 0.012 * size), band * light)


def _ball(rng: Generator, ball: Drawing, foot: complex, size: float) -> None:
    radius, colour = size * rng.uniform(0.07, 0.1), _bright(rng)
    centre = foot - 1j * radius
    shine = centre + radius * (-0.35 - 0.4j)
    ball.shade(oval(centre, radius), colour * 0.45, shine, mix(colour, WHITE, 0.35), 20)
    dots = _bright(rng)
    for n in range(1, 34):
        out = np.sqrt(n / 40)
        spot, facing = centre + radius * out * turn(0.382 * n), np.sqrt(1 - out**2)
        light = 1 - 0.35 * abs(spot - shine) / radius
        ball.fill(oval(spot, radius / 11 * turn(0.382 * n + 0.25), facing), dots * light)
    ball.fill(oval(shine, radius / 9), WHITE * 0.95)
