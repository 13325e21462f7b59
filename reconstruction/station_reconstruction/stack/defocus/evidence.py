"""How well each depth explains the shots, block by block.

In one band, a pixel's values over the shots are Gaussian, with a covariance that the lens gives for
each depth. Contrast is unknown, so the likelihood is taken at its best scale, and at the best of a
few noise levels. Evidence is its logarithm per value, against white noise: 0 where there is no
texture, and up to about 5.
"""

import numpy as np

from station_reconstruction.stack.defocus import bands
from station_reconstruction.stack.defocus.lens import ThinLens, depth_grid

DEPTHS = 40
NOISE_SHARES = np.array([0.002, 0.03, 0.5])
SILENCE = 1e-9
"""Far below any sensor's noise: keeps perfectly flat blocks from dividing by zero."""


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


def weigh(detail: np.ndarray, detector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From `blocks`: evidence (band, row, column, depth) and power (band, row, column)."""
    evidence, power = [], []
    for row in detail.swapaxes(0, 1):
        moment = moments(row)
        evidence.append(-np.log(misfits(moment, detector).min(2)))
        power.append(np.einsum("bnss->bn", moment) / moment.shape[-1])
    return np.stack(evidence, 1), np.stack(power, 1)
