"""Coded films of rendered scenes, with the views that a perfect method would give."""

from dataclasses import replace
from functools import cache

import numpy as np

from capture_station.config.codes import DEFAULT_CODES
from capture_station.config.tables import read_code_table
from station_reconstruction.lightfield.film import Film, normalised
from station_targets.scenes import MovingScene, make_scene

CODES = normalised(read_code_table(DEFAULT_CODES))


@cache
def moving_scene(size=(96, 80), disparity=(-1.0, 0.6), **options):
    scene = make_scene(3, size, kind="collage")
    return MovingScene(scene, disparity=disparity, period=1e6, **options)


def film_of(scene, count=25, codes=CODES, noise=1 / 255, light=lambda number: 1):
    labels = np.arange(count) % len(codes)
    frames = np.array([light(n) * scene.frame(codes[k], n) for n, k in enumerate(labels)])
    frames += np.random.default_rng(0).normal(0, noise, frames.shape)
    frames = frames.clip(None, 1).astype(np.float32)
    return Film(frames.__getitem__, labels, codes, frames.shape[1:])


def without(film, lost):
    """The film with some frames lost. Reading one of them fails."""

    def read(number):
        assert number not in lost
        return film.read(number)

    labels = np.where(np.isin(np.arange(len(film.labels)), lost), -1, film.labels)
    return replace(film, read=read, labels=labels)


def field_of(method, film, number):
    [field] = method.reconstruct(film, [number], method.survey(film))
    return field


def psnr(views, truth, where=np.s_[8:-8, 8:-8]):
    """Peak 1, over `where` in (y, x)."""
    error = ((views.clip(0, 1) - truth.clip(0, 1)) ** 2).mean((0, 1, 4))
    return float(-10 * np.log10(error[where].mean()))
