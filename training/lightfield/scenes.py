"""Random light fields in motion: rigid things, each of several textured surfaces."""

from typing import NamedTuple

import cv2
import numba
import numpy as np
from numpy.random import Generator

from training import textures
from training.lightfield.photos import photo_texture
from training.textures import log_uniform

SIDE = 256
_BEYOND = 32
"""How far the backdrop reaches past the picture."""
_CELLS = np.array([(x, y) for y in range(-2, 3) for x in range(-2, 3)], np.float32)


class Style(NamedTuple):
    gamma: float
    saturation: float
    softness: float
    relief: float
    """How far disparities spread, in px per view."""
    photos: list[np.ndarray]


class Thing(NamedTuple):
    views: list[np.ndarray]
    """Premultiplied RGBA."""
    place: np.ndarray
    """(power of time, [x, y]) of its corner."""
    spin: complex
    """Growth and turn in each frame."""

    def at(self, time: float) -> np.ndarray:
        return time ** np.arange(len(self.place)) @ self.place

    def smeared(self, exposure: float) -> "Thing":
        streak = exposure * self.place[1]
        if np.hypot(*streak) < 0.1:
            return self
        path = np.outer(np.linspace(-0.42, 0.42, 6), streak)
        kernel = np.mean([np.outer(_lanczos(y, 6), _lanczos(x, 6)) for x, y in path], 0)
        return self._replace(views=[cv2.filter2D(view, -1, kernel) for view in self.views])

    def draw(self, canvas: np.ndarray, view: int, time: float) -> None:
        place, picture = self.at(time), self.views[view]
        corner = place.round().astype(int)
        rest = place - corner
        if self.spin and time:
            turn, middle = np.exp(self.spin * time), np.array(picture.shape[1::-1]) / 2
            linear = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
            matrix = np.column_stack([linear, middle + rest - linear @ middle])
            picture = cv2.warpAffine(picture, matrix, picture.shape[1::-1], flags=cv2.INTER_CUBIC)
        elif rest.any():
            picture = cv2.sepFilter2D(picture, -1, *map(_lanczos, rest))
        _lay_over(canvas, picture, *corner)


def _lanczos(shift: float, reach: int = 4) -> np.ndarray:
    offsets = np.arange(-reach, reach + 1) + shift
    taps = np.sinc(offsets) * np.sinc(offsets / 4) * (abs(offsets) < 4)
    return (taps / taps.sum()).astype(np.float32)


@numba.njit(fastmath=True)
def _lay_over(canvas: np.ndarray, picture: np.ndarray, x: int, y: int) -> None:
    left, right = max(x, 0), min(x + picture.shape[1], canvas.shape[1])
    for row in range(max(y, 0), min(y + len(picture), len(canvas)) if left < right else 0):
        below, above = canvas[row, left:right].ravel(), picture[row - y, left - x :].ravel()
        for at in range(np.uint64(right - left)):
            through = np.float32(1) - min(max(above[4 * at + 3], np.float32(0)), np.float32(1))
            for c in range(4):
                below[4 * at + c] = below[4 * at + c] * through + above[4 * at + c]


def _seen(picture: np.ndarray, disparity: np.ndarray, side: int, border: int) -> list[np.ndarray]:
    """The views of a surface, with texels of any size: small ones alias."""
    scale = len(picture) / side
    y, x = (np.indices((side, side), np.float32) + 0.5) * np.float32(scale) - 0.5
    if (defocus := scale * abs(disparity.mean())) > 1.5:  # each cell is a small aperture itself
        picture = cv2.GaussianBlur(picture, (0, 0), 0.29 * defocus)
    shift = cv2.resize(disparity.astype(np.float32), (side, side)) * np.float32(scale)
    return [
        cv2.remap(picture, x - right * shift, y - down * shift, cv2.INTER_CUBIC, None, border)
        for right, down in _CELLS
    ]


def _litter(random: Generator, side: int) -> np.ndarray:
    """Overlapping leaves and twigs of all sizes, in a few colours and many shades."""
    palette = [textures.colour(random) for _ in range(random.integers(1, 5))]
    canvas = np.full((2 * side, 2 * side, 3), 255 * palette[0], np.uint8)
    shading, smallest = random.uniform(0.1, 0.7), log_uniform(random, 2, 12)
    for _ in range(int(side**2 / smallest**2 * random.uniform(0.02, 0.15)) + 3):
        size = min(smallest / random.random() ** 0.6, 120)
        shade = 255 * palette[random.integers(len(palette))] * np.exp(shading * random.normal())
        place, shade = random.integers(2 * side, size=2), shade.clip(0, 255).tolist()
        if random.random() < 0.7:
            axes = int(size), int(size * random.random())
            cv2.ellipse(canvas, place.tolist(), axes, random.uniform(0, 180), 0, 360, shade, -1)
        else:
            end = (place + 4 * size * random.normal(size=2)).astype(int)
            cv2.line(canvas, place.tolist(), end.tolist(), shade, int(log_uniform(random, 1, 9)))
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)


def paint(random: Generator, style: Style, side: int = textures.SIDE) -> np.ndarray:
    if style.photos and random.random() < 0.5:
        return photo_texture(random, style.photos, side) ** style.gamma
    count = range(-(-side // textures.SIDE))
    picture = np.vstack([np.hstack([textures.texture(random) for _ in count]) for _ in count])
    picture = picture[:side, :side]
    if random.random() < 0.55:
        litter = _softened(_litter(random, side), random.choice([0, log_uniform(random, 0.3, 2)]))
        picture = litter * (1 + picture - cv2.GaussianBlur(picture, (0, 0), 8))
    else:
        picture = picture + random.uniform(0, 1.5) * (
            picture - cv2.GaussianBlur(picture, (0, 0), 8)
        )
    grey = picture.mean(2, keepdims=True)
    return np.nan_to_num(grey + style.saturation * (picture - grey)).clip(0, 1) ** style.gamma


def _disparity(random: Generator, style: Style, centre: float) -> np.ndarray:
    return textures.surface(random, centre, style.relief * 0.5).clip(-8, 8)


def _backdrop(random: Generator, style: Style, centre: float) -> list[np.ndarray]:
    side = SIDE + 2 * _BEYOND
    picture = cv2.cvtColor(paint(random, style, side), cv2.COLOR_RGB2RGBA)
    return _seen(picture, _disparity(random, style, centre), side, cv2.BORDER_REFLECT)


def _shape(
    random: Generator, style: Style, centre: float, side: int, cover: np.ndarray | None
) -> list[np.ndarray]:
    fade = np.clip(textures.SIDE * 0.44 - _radius(random), 0, 1).astype(np.float32)
    cover = fade if cover is None else fade * cover.astype(np.float32)
    picture = cv2.cvtColor(paint(random, style), cv2.COLOR_RGB2RGBA) * cover[..., None]
    views = _seen(picture, _disparity(random, style, centre), side, cv2.BORDER_CONSTANT)
    if random.random() < 0.15:  # a reflection, which lies at another depth
        shine = cv2.GaussianBlur(paint(random, style), (0, 0), log_uniform(random, 0.5, 5))
        shine = log_uniform(random, 0.2, 1) * (shine - shine.mean((0, 1)))
        depth = _disparity(random, style, centre + style.relief * random.normal())
        for view, gloss in zip(views, _seen(shine, depth, side, cv2.BORDER_REFLECT), strict=True):
            view[..., :3] += gloss * view[..., 3:]
    return views


def _radius(random: Generator) -> np.ndarray:
    """From the middle, in a norm between a diamond's and a square's."""
    y, x = abs(np.indices((textures.SIDE,) * 2) - textures.SIDE / 2 + 0.5)
    power = random.choice([2, log_uniform(random, 1, 8)])
    wobble = 1 + random.choice([0, 0.1]) * abs(textures.swell(random, random.integers(3, 12)))
    return wobble * ((x * random.uniform(1, 1.4)) ** power + y**power) ** (1 / power)


def _decorate(
    random: Generator,
    style: Style,
    centre: float,
    views: list[np.ndarray],
    count: int,
    inside: bool,
) -> list[np.ndarray]:
    """Lays nearer surfaces over a thing's views."""
    size = len(views[0])
    for _ in range(count):
        centre -= style.relief * random.exponential(0.8 / count) * (random.random() < 0.8)
        side = int(random.uniform(70, 170))
        shape = _shape(random, style, centre, side, textures.outline(random))
        x, y = random.integers(-side // 2, size - side // 2, 2)
        for view, part in zip(views, shape, strict=True):
            alpha = view[..., 3:].copy()
            _lay_over(view, part, x, y)
            if inside:
                view *= alpha.clip(0) / np.maximum(view[..., 3:], 1e-3)
    return [_softened(view, style.softness) for view in views]


def _softened(view: np.ndarray, softness: float) -> np.ndarray:
    return cv2.GaussianBlur(view, (0, 0), softness) if softness else view


def _blemished(random: Generator, views: list[np.ndarray]) -> list[np.ndarray]:
    """As if each view had its own brightness, aim and grain, as through a real lens."""
    uneven = log_uniform(random, 0.001, 0.03) * (random.random() < 0.5)
    gains = 1 + uneven * (_CELLS @ random.normal(size=2) / 2 + random.normal(size=len(_CELLS)) / 2)
    if random.random() < 0.4:
        aims = log_uniform(random, 0.02, 0.15) * random.normal(size=(len(views), 2))
        views = [
            cv2.sepFilter2D(view, -1, *map(_lanczos, aim))
            for view, aim in zip(views, aims, strict=True)
        ]
    grain = log_uniform(random, 0.002, 0.016) * (random.random() < 0.7)
    softness, by_light = random.uniform(0.3, 0.9), random.random() < 0.5
    tints = np.float32(0.58 + random.uniform(0, 0.3) * random.normal(size=(3, 3)))
    for view, gain in zip(views, gains, strict=True):
        view[..., :3] *= gain
        if grain:
            speckle = _softened(random.standard_normal(view[..., :3].shape, np.float32), softness)
            speckle = cv2.transform(speckle, tints * (grain / speckle[::4, ::4].std()))
            light = 2 * view[..., 1:2].clip(0) if by_light else view[..., 3:]
            view[..., :3] += speckle * np.sqrt((light * view[..., 3:]).clip(0))
    return views


def _path(random: Generator, corner: np.ndarray, speed: float) -> np.ndarray:
    heading, bend = random.normal(size=(2, 2))
    bend *= speed * log_uniform(random, 0.002, 0.04) * (random.random() < 0.35)
    jerk = random.normal(size=2) * speed * 0.001 * (random.random() < 0.15)
    return np.array([corner, speed * heading / np.hypot(*heading), bend, jerk])


def scene(random: Generator, photos: list[np.ndarray], wide: bool) -> list[Thing]:
    """Its things, from the back to the front. With `wide` parallax they lie far apart."""
    gamma = float(random.choice([1, 1, random.uniform(1, 2.2)]))
    softness = random.choice([0, random.uniform(0.3, 0.8)])
    relief = log_uniform(random, 0.25, 1.6)
    apart = random.uniform(2.5, 5) if wide else relief
    style = Style(gamma, random.uniform(0.3, 1), softness, relief, photos)
    centre = apart * random.normal(0.4, 0.4 if wide else 0.6)
    backdrop = _decorate(random, style, centre, _backdrop(random, style, centre), 12, False)
    pan = _path(random, np.full(2, -_BEYOND), log_uniform(random, 0.1, 3) * (random.random() < 0.3))
    things, still = [Thing(_blemished(random, backdrop), pan, 0)], random.random() < 0.1
    for _ in range(random.integers(3, 7)):
        side, own = (
            int(random.uniform(90 if wide else 70, 170)),
            centre - apart * random.normal(0.9, 0.7),
        )
        cover = textures.outline(random) if random.random() < 0.25 else None
        views = _shape(random, style, own, side, cover)
        views = _decorate(random, style, own, views, int(random.integers(3)), random.random() < 0.6)
        corner = random.integers(-side // 4, SIDE - 3 * side // 4, 2)
        speed = 0 if still else log_uniform(random, 0.2, 5)
        path = _path(random, corner, speed)
        path[1:] += pan[1:] * (still or random.random() < 0.5)
        spin = complex(*random.normal(size=2)) * speed * 0.003 * (random.random() < 0.2)
        things.append(Thing(_blemished(random, views), path, spin))
    return things


def view_of(things: list[Thing], view: int, time: float) -> np.ndarray:
    """RGB (y, x, 3)."""
    canvas = np.zeros((SIDE, SIDE, 4), np.float32)
    for thing in things:
        thing.draw(canvas, view, time)
    return cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB).clip(0, 1)
