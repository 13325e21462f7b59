"""Random textures, outlines and surfaces, which are quick to draw."""

import string
from random import Random

import cv2
import numpy as np
from numpy.random import Generator

SIDE = 128
_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32) / SIDE - 0.5
_FREQUENCY = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE))


def log_uniform(random: Generator | Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def swell(random: Generator, cells: int | np.integer) -> np.ndarray:
    """A smooth field of about unit spread."""
    coarse = random.normal(size=(cells, cells)).astype(np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def colour(random: Generator) -> np.ndarray:
    return (
        random.uniform(0.03, 0.95) + log_uniform(random, 0.02, 0.4) * random.normal(size=3)
    ).clip(0.01, 1)


def point(random: Generator) -> list[int]:
    return random.integers(-10, SIDE + 10, 2).tolist()


def _grain(random: Generator) -> np.ndarray:
    spectrum = np.fft.rfft2(random.normal(size=(SIDE, SIDE)))
    field = np.fft.irfft2(spectrum / (_FREQUENCY + 0.01) ** random.uniform(0.2, 1.7))
    field /= field.std()
    return np.tanh(3 * field) if random.random() < 0.25 else field


def _stripes(random: Generator) -> np.ndarray:
    phase = log_uniform(random, 10, 300) * (_X + 0.05 * random.random() * swell(random, 5))
    waves = np.sin(phase)
    if random.random() < 0.4:
        waves = waves * np.sin(log_uniform(random, 20, 300) * _Y)
    return np.tanh(log_uniform(random, 1, 5) * (waves + random.uniform(-0.8, 0.8))) * 1.5


def _leaves(random: Generator) -> np.ndarray:
    canvas, largest = np.full((SIDE, SIDE), 128, np.uint8), log_uniform(random, 2, 40)
    for _ in range(int(log_uniform(random, 5, 500))):
        axes = (1 + largest * random.random(2) ** 3).astype(int).tolist()
        angle, level = random.uniform(0, [180, 255])
        cv2.ellipse(canvas, point(random), axes, angle, 0, 360, level, -1, cv2.LINE_AA)
    return (canvas - 128.0) / 50


def _print(random: Generator) -> np.ndarray:
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(random.integers(2, 16)):
        words = "".join(random.choice(list(string.ascii_letters + string.digits), 6))
        size, weight = log_uniform(random, 0.25, 1.3), int(random.integers(1, 3))
        cv2.putText(canvas, words, point(random), 0, size, 255, weight, cv2.LINE_AA)
        draw = cv2.line if random.random() < 0.5 else cv2.rectangle
        draw(canvas, point(random), point(random), random.uniform(0, 255), weight, cv2.LINE_AA)
    return canvas / 80 * random.choice([-1, 1])


_PATTERNS = _grain, _grain, _grain, _stripes, _leaves, _leaves, _print


def _turned(random: Generator, field: np.ndarray) -> np.ndarray:
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), random.uniform(0, 360), 1)
    turn[0] /= random.choice([1, 1, log_uniform(random, 1, 6)])
    return cv2.warpAffine(
        field, turn, field.shape, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )


def texture(random: Generator) -> np.ndarray:
    """sRGB (y, x, 3), from nearly blank to harsh."""
    picture = (
        colour(random)
        * np.exp(random.uniform(0, 0.35) * swell(random, random.integers(2, 7)))[..., None]
    )
    for _ in range(random.integers(1, 4)):
        pattern = _PATTERNS[random.integers(len(_PATTERNS))]
        field = pattern(random).astype(np.float32)
        if random.random() < 0.6:
            field = _turned(random, field)
        if random.random() < 0.3:
            field *= swell(random, random.integers(3, 9)).clip(0, 1)
        tint = 1 + log_uniform(random, 0.03, 0.7) * random.normal(size=3)
        picture += (
            log_uniform(random, 0.005, 0.22)
            * field[..., None]
            * tint
            * max(picture.mean(), 0) ** 0.5
        )
    return picture.clip(0, 1.1).astype(np.float32)


def outline(random: Generator) -> np.ndarray:
    """Coverage (y, x) of one object: a blob, a polygon, bars or a tuft of hairs."""
    canvas, kind = np.zeros((SIDE, SIDE), np.uint8), random.random()
    if kind < 0.3:
        field = swell(random, random.integers(3, 9)) + log_uniform(random, 0.01, 0.3) * swell(
            random, 40
        )
        return (0.5 + 25 * (field - random.uniform(0.3, 1.3))).clip(0, 1)
    if kind < 0.65:
        corners = point(random) + log_uniform(random, 8, 70) * random.normal(
            size=(random.integers(3, 9), 2)
        )
        cv2.fillPoly(canvas, [cv2.convexHull(corners.astype(np.int32))], 255, cv2.LINE_AA)
    else:
        width, root = int(log_uniform(random, 1, 24)), np.array(point(random))
        for _ in range(random.integers(1, 2 + 14 // width)):
            start, heading, bend = random.normal(size=(3, 2, 1)) * np.reshape(
                [25, 80, 30 * random.random()], (3, 1, 1)
            )
            along = np.linspace(-1, 1, 16)
            path = root + (start + heading * along + bend * along**2).T
            cv2.polylines(canvas, [(16 * path).astype(np.int32)], False, 255, width, cv2.LINE_AA, 4)
    return canvas / np.float32(255)


def surface(random: Generator, centre: float, relief: float) -> np.ndarray:
    """Depth (y, x): a slanted, bulging and bumpy sheet."""
    tilt_x, tilt_y, bulge = random.normal(size=3) * relief * log_uniform(random, 0.1, 1.2)
    bumps = relief * log_uniform(random, 0.003, 0.1) * swell(random, random.integers(4, 16))
    return centre + tilt_x * _X + tilt_y * _Y + 0.3 * bulge * swell(random, 3) + bumps
