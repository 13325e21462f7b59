"""What each hand-vectorised kernel computes, in plain numpy. `test_spectra` has the transforms'."""

import numpy as np

from station_reconstruction.lightfield.motion.flow import matching
from station_reconstruction.lightfield.motion.flow.interpolators import INTERPOLATORS
from station_reconstruction.lightfield.motion.simd import LANES
from station_reconstruction.lightfield.motion.wiener.covariance import ROUGHNESS


def unpacked(vectors):
    """(group, ..., Complex) as complex (frequency, ...)."""
    values = np.moveaxis(vectors[..., :LANES] + 1j * vectors[..., LANES:], -1, 1)
    return values.reshape(-1, *values.shape[2:])


def likelihood_costs(frames, contrast, noise, among):
    """Negative log likelihoods (patch,) of frames (patch, frequency, frame).

    `contrast` and `noise` are (patch, frequency), and `among` is (frequency, frame, frame).
    """
    variances, vectors = np.linalg.eigh(among)
    amounts = abs(frames.swapaxes(0, 1) @ vectors.conj()).swapaxes(0, 1) ** 2
    expected = contrast[..., None] * variances + noise[..., None]
    return (amounts / expected + np.log(expected)).sum((1, 2))


def wiener_views(frames, contrast, noise, among, with_views):
    """The views (patch, frequency, view), and the variance (patch,) that is left in them."""
    variances, vectors = np.linalg.eigh(among)
    shown, weights = with_views @ vectors, 1 / (variances + (noise / contrast)[..., None])
    amounts = (frames.swapaxes(0, 1) @ vectors.conj()) * weights.swapaxes(0, 1)
    known = (weights * (abs(shown) ** 2).mean(1)).sum(2)
    views = (amounts @ shown.swapaxes(1, 2)).swapaxes(0, 1)
    return views, (contrast * (1 + ROUGHNESS - known)).mean(1)


def interpolated(plane, rows, columns):
    """A picture at these places, through the ten-tap filters."""
    taps, weights, places = np.arange(10) - 4, [], []
    for place in (rows, columns):
        phase = np.round(place % 1 * 128).astype(int)
        weights.append(INTERPOLATORS[phase, 1:11])
        places.append(np.floor(place).astype(int)[..., None] + taps)
    around = plane[places[0][..., :, None], places[1][..., None, :]]
    return np.einsum("...ij,...i,...j->...", around, *weights)


def evened(frames, gains):
    """Frames (frame, ...) times their gains. Those that clipped are at least the others' mean."""
    gains = gains.reshape(-1, *[1] * (frames.ndim - 1))
    clipped, known = frames >= 0.998, np.minimum(frames * gains, 1)
    count = (~clipped).sum(0)
    usual = np.where(count, (known * ~clipped).sum(0) / np.maximum(count, 1), 1)
    return np.where(clipped, np.minimum(np.maximum(gains, usual), 1), known)


def fallen_back(samples, reference, times, sliding, limits):
    """Samples (y, channel, frame, x), with `sliding` and `limits` for each block."""
    height, channels, count, width = samples.shape
    steps = samples - samples[:, :, reference, None]
    change = (steps**2).reshape(height // 2, 2 * channels, count, width // 2, 2).mean((1, 4))
    excess = np.minimum((sliding[:, None] * times[:, None]) ** 2, 1) * change / limits[:, None]
    kept = (1 / np.hypot(1, excess)).repeat(2, 0).repeat(2, 2)
    return samples - steps + steps * kept[:, None]


def bilinear(picture, rows, columns):
    top, left = np.floor(rows).astype(int), np.floor(columns).astype(int)
    down, right = rows - top, columns - left
    upper, lower = (
        picture[y, left] * (1 - right) + picture[y, left + 1] * right for y in (top, top + 1)
    )
    return upper * (1 - down) + lower * down


def mismatch(trajectory, y, x, reference, greys, times, noise):
    """The cost of a block's trajectory, away from the border."""
    rows, columns = np.mgrid[y - 2 : y + 3, x - 2 : x + 3]
    cost = 1.0
    for grey, time in zip(greys, times, strict=True):
        right, down = time * trajectory[:2] + time**2 * trajectory[2:]
        step = bilinear(grey, rows + down, columns + right) - reference[rows, columns]
        cost *= 0.36 * (step**2).sum() + 18 * noise
    return cost


def pooled(patches, trajectory, y, x):
    """The constraints (row, column, lane) near a block, weighted by distance and likeness."""
    centres = np.indices(patches.shape[:2])
    place = np.array([y, x])[:, None, None]
    nearness = (1 - abs(centres + 0.5 - (place + 0.5) / 4) / 2.5) * (abs(centres - place // 4) <= 2)
    apart = ((patches[..., 7:9] - trajectory[:2]) ** 2).sum(2) + patches[..., 9]
    return np.tensordot(nearness.prod(0) / (1 + apart / matching.DISTINCT**2) ** 3, patches, 2)


def arm_costs(greys, offsets, disparity):
    """How far the best arm of views (view, y, x) differs from the first. The border repeats."""
    rows, columns = np.indices(greys.shape[1:])
    changes, arms = [], [tuple(np.sign(offset)) for offset in offsets[1:]]
    for grey, (right, down) in zip(
        np.pad(greys, [(0, 0), (0, 1), (0, 1)])[1:], offsets[1:], strict=True
    ):
        places = (
            (rows + disparity * down).clip(0, rows.max()),
            (columns + disparity * right).clip(0, columns.max()),
        )
        changes.append(abs(bilinear(grey, *places) - greys[0]))
    by_arm = [
        np.mean([c for c, a in zip(changes, arms, strict=True) if a == arm], 0) for arm in set(arms)
    ]
    return np.min(by_arm, 0) + 0.05 * np.sum(changes, 0) / len(greys)
