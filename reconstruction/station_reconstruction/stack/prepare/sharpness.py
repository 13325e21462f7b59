"""How sharp each tile of each aligned shot is, and what that says of focus and aperture.

`energies` are (shot, tile): the mean square of fine detail, whatever the shot's brightness.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

import cv2
import numpy as np

from station_reconstruction.blocks import block_means
from station_reconstruction.stack.burst import Setting

TILE = 16
_FAINTEST = 2e-6
"""The energy of detail of about a third of a grey level."""
_SAME = 0.15
"""In log energy. Resampling alone changes it by up to this much."""


def detail(light: np.ndarray, sigma_px: float = 0.7) -> np.ndarray:
    """One octave of float32 (y, x) linear light, on a scale that makes photon noise even."""
    roots = cv2.sqrt(cv2.max(light * np.float32(0.25 / max(cv2.mean(light)[0], 1e-9)), 0))
    return cv2.GaussianBlur(roots, (0, 0), sigma_px) - cv2.GaussianBlur(roots, (0, 0), 2 * sigma_px)


def tile_energy(band: np.ndarray) -> np.ndarray:
    """(tile,)"""
    return block_means(band * band, TILE).ravel()


def never_refocused(lights: Sequence[np.ndarray], usable: np.ndarray) -> bool:
    """Whether the shots have detail, and it is as sharp in each. `usable` is bool (tile,)."""
    bands = [detail(light) for light in lights]
    energies = np.array([tile_energy(band)[usable] for band in bands])
    if not energies.size:
        return False
    noise = max(np.median(tile_energy(a - b)[usable]) / 2 for a, b in pairwise(bands))
    most = energies.max(axis=0)
    textured = most > 12 * noise + _FAINTEST
    changes = np.ptp(np.log(energies[:, textured] + _FAINTEST / 10), axis=0)
    changed = changes > _SAME + 1.5 * np.sqrt(noise / most[textured])
    return bool(textured.sum() >= max(4, 0.03 * len(most)) and changed.mean() < 0.1)


def only_exposure_differs(
    lights: Sequence[np.ndarray], levels: np.ndarray, usable: np.ndarray
) -> bool:
    """Whether shots, darkest first and at these log `levels`, are equally sharp where lit.

    Tone curves change contrast with exposure, so fine detail is measured against coarse.
    """
    for (dark, bright), step in zip(pairwise(lights), np.diff(levels), strict=True):
        pair = np.minimum(dark * np.float32(np.exp(step)), 0.5), np.minimum(bright, 0.5)
        fine, coarse = ([tile_energy(detail(p, s)) + _FAINTEST for p in pair] for s in (0.8, 2))
        lit = block_means(dark, TILE).ravel() > 0.004
        unclipped = block_means((bright > 0.5) * np.float32(1), TILE).ravel() < 0.3
        if (tiles := np.flatnonzero(usable & lit & unclipped)).size < 4:
            continue
        tiles = tiles[coarse[1][tiles] >= np.median(coarse[1][tiles])]
        if np.percentile(abs(np.log(fine[0] / coarse[0] / fine[1] * coarse[1]))[tiles], 70) > 0.25:
            return False
    return True


def log_sharpness(energies: np.ndarray) -> np.ndarray:
    """(shot, tile) for the tiles that change clearly, with noise levelled off. The best is 0."""
    if not energies.size:
        return energies
    logs = np.log(energies + np.median(np.percentile(energies, 10, axis=1)) + _FAINTEST)
    logs = logs[:, np.ptp(logs, axis=0) > np.log(2)]
    return logs - logs.max(axis=0)


def only_aperture_differs(logs: np.ndarray, f_numbers: Sequence[float]) -> bool:
    """Whether each shot has its own f-number, and a wider one is nowhere the sharper."""
    steps = np.diff(logs[np.argsort(f_numbers)], axis=0)
    distinct = len(set(f_numbers)) == len(f_numbers)
    return distinct and bool((steps < -0.5).any(axis=0).sum() <= 0.05 * logs.shape[1])


def swapped_apertures(logs: np.ndarray, settings: Sequence[Setting]) -> tuple[int, int] | None:
    """A shot listed as wide and one listed as narrow, if the pictures show the reverse."""
    focus, f_numbers = np.array(settings, float).T
    if logs.shape[1] < 8 or f_numbers.max() < 1.3 * f_numbers.min():
        return None
    for at in np.unique(focus):
        shots = sorted(np.flatnonzero(focus == at).tolist(), key=f_numbers.__getitem__)
        for wide, narrow in combinations(shots, 2):
            gain = logs[narrow] - logs[wide]
            clear = f_numbers[narrow] > 1.3 * f_numbers[wide] and gain.mean() < -0.3
            if clear and (gain < -0.5).sum() > 5 * (gain > 0.5).sum():
                return wide, narrow
    values, ranks = np.unique(f_numbers, return_inverse=True)
    if len(settings) > 3 and _misfit(logs, focus, values[::-1][ranks]) < 0.5 * _misfit(
        logs, focus, f_numbers
    ):
        return int(f_numbers.argmin()), int(f_numbers.argmax())
    return None


def _misfit(logs: np.ndarray, focus: np.ndarray, f_numbers: np.ndarray) -> float:
    """What is left unexplained if each tile lies at one depth, and blurs as a thin lens would."""
    span = np.ptp(focus) or 1
    depths = focus.min() + span * np.linspace(-0.2, 1.2, 29)
    blurs = abs(focus - depths[:, None]) / span * f_numbers.min() / f_numbers
    models = np.vstack([-np.log1p((strength * blurs) ** 2) for strength in (2, 6, 18)])
    models -= models.mean(axis=1, keepdims=True)
    models /= np.linalg.norm(models, axis=1, keepdims=True) + 1e-12
    centred = logs - logs.mean(axis=0)
    return float((centred**2).sum() - ((models @ centred).max(axis=0).clip(0) ** 2).sum())
