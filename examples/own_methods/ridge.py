"""A light-field method: damped least squares at each pixel, over the nearest frames."""

import numpy as np

from station_reconstruction.lightfield.film import LightField
from station_reconstruction.lightfield.methods import LightFieldTraits
from station_reconstruction.registry import Option

TRAITS = LightFieldTraits(options=(Option("damping", "Trades parallax for less noise.", float),))


def survey(film):
    return {}


def reconstruct(film, wanted, survey, damping=1e-3):
    for number in wanted:
        used = film.nearest(number, len(film.codes))
        frames = np.stack([film.read(n) for n in used])
        mixing = film.codes[film.labels[used]].reshape(len(used), -1)
        mean = frames.sum(0) / mixing.sum()
        unexplained = frames - np.multiply.outer(mixing.sum(1), mean)
        inverse = np.linalg.solve(mixing @ mixing.T + damping * np.eye(len(used)), mixing).T
        views = mean + np.tensordot(inverse.astype(np.float32), unexplained, 1)
        yield LightField(number, views.reshape(*film.codes.shape[1:], *film.shape), {})
