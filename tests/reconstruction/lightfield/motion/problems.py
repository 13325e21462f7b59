"""Random patches under one hypothesis, as the kernels take them and as their twins do."""

import numpy as np

from station_reconstruction.lightfield.memory import aligned
from station_reconstruction.lightfield.motion.simd import BATCH, COMPLEX, as_vectors
from station_reconstruction.lightfield.motion.wiener import filtering, selection
from station_reconstruction.lightfield.motion.wiener.covariance import likeness, view_covariance
from station_reconstruction.lightfield.motion.wiener.models import JUDGED, Models
from station_reconstruction.lightfield.motion.wiener.spectra import RADII
from tests.fakes.films import CODES
from tests.reconstruction.lightfield.motion import twins


class Patches:
    def __init__(self, hypothesis, count):
        random, times = np.random.default_rng(0), np.arange(len(CODES)) - 12
        codes = CODES / CODES.sum((1, 2), keepdims=True)
        mixing, change = codes.reshape(len(codes), -1), hypothesis.change
        own = view_covariance((5, 5), hypothesis.disparity, hypothesis.spread) @ mixing.T
        passing = view_covariance((5, 5), 0, 0.8) @ mixing.T if change.share < 1 else own
        delays = change.delays(np.append(0, times))
        alike = change.share * likeness(change, delays).reshape(-1, *delays.shape)
        self.among = (1 - change.share) * (mixing @ own) + (mixing @ passing) * alike[:, 1:, 1:]
        self.with_views = (1 - change.share) * own + passing * alike[:, :1, 1:]
        self.model, self.sign = Models(codes, times).of(hypothesis)
        parts = random.normal(size=(2, len(RADII), len(codes), count))
        spread = np.linalg.cholesky(self.among + 0.01 * np.eye(len(codes)))
        self.frames = (spread @ (parts[0] + 1j * parts[1])).transpose(2, 0, 1).astype(np.complex64)
        self.contrast = random.uniform(0.5, 2, (count, len(RADII))).astype(np.float32)
        self.noise = np.full_like(self.contrast, 0.01)
        self.signal = self.contrast * self.model.strength
        packed = as_vectors(self.frames.swapaxes(0, 1)).swapaxes(0, 1)[:, None]
        self.values = aligned(*packed.shape)
        self.values[:] = packed

    def costs(self):
        count, frames = len(self.frames), self.frames.shape[2]
        judged, costs = aligned(count, 2, frames, COMPLEX), np.empty(count, np.float32)
        selection._gather(self.values, np.arange(count), JUDGED, judged)
        evidence = judged, self.signal.take(JUDGED, 1), self.noise.take(JUDGED, 1)
        model, batch = (self.sign, *self.model.judged), aligned(BATCH, frames, COMPLEX)
        selection._judge(*evidence, np.arange(count), *model, batch, costs)
        return costs

    def twin_costs(self):
        judged = (x[:, JUDGED] for x in (self.frames, self.contrast, self.noise))
        return twins.likelihood_costs(*judged, self.among[JUDGED])

    def filter(self):
        """Turns `values` into the views', and gives the variance left."""
        count, frames = len(self.frames), self.frames.shape[2]
        levels = self.signal[:, None], self.model.strength, self.noise[:, None]
        told = np.arange(count), self.model.filter(), self.sign, *levels, np.ones_like(self.noise)
        batches, left = np.zeros((2, BATCH, frames, COMPLEX), "f"), np.zeros(count, "f")
        filtering._filter(self.values, *told, batches, left)
        return left

    def twin_filter(self):
        return twins.wiener_views(
            self.frames, self.contrast, self.noise, self.among, self.with_views
        )
