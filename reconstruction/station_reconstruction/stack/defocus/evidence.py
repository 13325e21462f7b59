"""How well each depth explains the shots, block by block.

In one band, a pixel's values over the shots are Gaussian, with a covariance that the lens gives for
each depth. Contrast is unknown, so the likelihood is taken at its best scale, and at the best of a
few noise levels. Evidence is its logarithm per value, against white noise: 0 where there is no
texture, and up to about 5.
"""

import cv2
import numpy as np

from station_reconstruction.cores import in_threads
from station_reconstruction.stack.defocus import bands
from station_reconstruction.stack.defocus.lens import ThinLens, depth_grid

DEPTHS = 40
NOISE_SHARES = np.array([0.002, 0.03, 0.5])
SILENCE = 1e-9
"""Far below any sensor's noise: keeps perfectly flat blocks from dividing by zero."""

LEAST_MISFIT = 1e-3
BLOCKS_AT_ONCE = 1024
"""Their products stay in the processor's cache."""


def band_spectra() -> np.ndarray:
    """(band, frequency): how each band of detail in a sharp scene spreads its power."""
    power = np.diagonal(bands.overlaps()).T[:-1] * bands.SCENE_POWER
    return power / power.sum(1, keepdims=True)


def slab_transfer(lens: ThinLens, settings: np.ndarray, focus_steps: int) -> np.ndarray:
    """(band, depth, shot, term), whose products over terms give the signal's covariance.

    Each depth stands for a thin slab around it.
    """
    depths = depth_grid(focus_steps, DEPTHS)
    slab = (depths[1] - depths[0]) * np.array([-0.3, 0.3])
    transfer = np.concatenate([lens.transfer(settings, depths + offset) for offset in slab], -1)
    return transfer * np.sqrt(np.tile(band_spectra(), len(slab)) / len(slab))[:, None, None]


def covariances(transfer: np.ndarray) -> np.ndarray:
    """From `slab_transfer`: (band, noise share, depth, shot, shot)."""
    signal = transfer @ transfer.swapaxes(-1, -2)
    return signal[:, None] + NOISE_SHARES[:, None, None, None] * np.eye(signal.shape[-1])


def unit_scaled(inverse: np.ndarray) -> np.ndarray:
    """Inverse covariances scaled to determinant 1, so that misfit alone ranks them."""
    size = np.exp(np.linalg.slogdet(inverse)[1] / inverse.shape[-1])
    return (inverse / size[..., None, None]).astype(np.float32)


def detectors(lens: ThinLens, settings: np.ndarray, focus_steps: int) -> np.ndarray:
    """What `misfits` tests the shots against: (band, noise share, depth, shot, shot)."""
    return unit_scaled(np.linalg.inv(covariances(slab_transfer(lens, settings, focus_steps))))


def blocks(brightness: np.ndarray, side: int) -> np.ndarray:
    """Linear light (shot, y, x) as its detail (band, row, column, shot, pixel of the block)."""
    shots, height, width = brightness.shape
    rows, columns = -(-height // side), -(-width // side)
    detail = np.empty((bands.BANDS - 1, rows, columns, shots, side, side), np.float32)
    for shot, picture in enumerate(brightness):
        whole = np.pad(picture, ((0, -height % side), (0, -width % side)), "edge")
        for band, values in enumerate(bands.split(whole)[:-1]):
            detail[band, :, :, shot] = values.reshape(rows, side, columns, side).swapaxes(1, 2)
    return detail.reshape(*detail.shape[:4], -1)


def moments(detail: np.ndarray) -> np.ndarray:
    """(..., shot, pixel) as its mean products (..., shot, shot)."""
    products = detail @ np.ascontiguousarray(detail.swapaxes(-1, -2)) / detail.shape[-1]
    return products + np.float32(SILENCE) * np.eye(detail.shape[-2], dtype=np.float32)


def misfits(moment: np.ndarray, detector: np.ndarray) -> np.ndarray:
    """(band, block, noise share, depth), where white noise would give 1."""
    count, size = moment.shape[:2], moment.shape[-1] ** 2
    scaled = moment.reshape(*count, size) / np.einsum("bnss->bn", moment)[..., None]
    found = scaled @ detector.reshape(len(detector), -1, size).swapaxes(1, 2)
    return found.reshape(*count, len(NOISE_SHARES), DEPTHS)


def volumes(grey: np.ndarray, detector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evidence (scale, y / 2, x / 2, depth) and the log of power (scale, y / 2, x / 2).

    `grey` is (shot, y, x), with sides that are multiples of 4. The three scales are the finest
    band, the next, and the mean of the two others, which are sampled half as densely.
    """
    count, height, width = grey.shape
    samples = [
        np.empty((count, 2, 2, height // side, width // side), np.float32) for side in (2, 2, 4, 4)
    ]
    for shot, picture in enumerate(grey):
        for band, (values, sample) in enumerate(zip(bands.split(picture), samples, strict=False)):
            kept = values if band < 2 else values[::2, ::2]
            sample[shot] = kept.reshape(len(kept) // 2, 2, -1, 2).transpose(1, 3, 0, 2)
    fine, middle, *coarse = in_threads(
        lambda job: _weigh(*job), zip(samples, detector, strict=True)
    )
    joined = (cv2.resize((a + b) / 2, None, fx=2, fy=2) for a, b in zip(*coarse, strict=True))
    votes, power = (np.stack(scales) for scales in zip(fine, middle, joined, strict=True))
    return votes, power


def _weigh(sample: np.ndarray, detector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of one band's (shot, 2, 2, row, column): evidence (row, column, depth), and log power."""
    count, size = len(sample), sample.shape[3:]
    first, second = np.triu_indices(count)
    own = np.flatnonzero(first == second)
    by_pair = detector[..., first, second] * np.where(first == second, 1, 2).astype(np.float32)
    by_pair = np.ascontiguousarray(by_pair.swapaxes(1, 2))
    values = sample.reshape(count, 4, -1)
    votes = np.empty((values.shape[2], DEPTHS), np.float32)
    power = np.empty(len(votes), np.float32)
    for start in range(0, len(votes), BLOCKS_AT_ONCE):
        part = slice(start, start + BLOCKS_AT_ONCE)
        some = values[..., part]
        products = np.empty((len(first), some.shape[2]), np.float32)
        for shot, row in enumerate(own):
            np.einsum("pn,spn->sn", some[shot], some[shot:], out=products[row : row + count - shot])
        products[own] += 4 * SILENCE
        power[part] = products[own].sum(0)
        products /= power[part]
        misfit = (products.T @ by_pair).min(0)
        np.log(np.maximum(misfit, LEAST_MISFIT, out=misfit), out=votes[part])
    return -votes.reshape(*size, DEPTHS), np.log(power / (4 * count)).reshape(size)
