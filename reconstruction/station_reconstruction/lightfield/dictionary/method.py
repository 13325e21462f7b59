"""Whole frames by the paper's method: four grids of patches, each patch with its own window."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from station_reconstruction.lightfield.dictionary.file import Dictionary, load_dictionary
from station_reconstruction.lightfield.dictionary.ksvd import PATCH_PX
from station_reconstruction.lightfield.dictionary.motion import measure_speed
from station_reconstruction.lightfield.dictionary.solver import PatchSolver
from station_reconstruction.lightfield.film import Film, LightField

_GRID_SHIFTS_PX = (0, 2, 4, 6)
_PATCHES_AT_ONCE = 2048
_LEAST_NOISE = 1e-3
# Brightness and two colour differences. Those are nearly flat, so they need few atoms.
_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]], np.float32)
_OPPONENT /= np.linalg.norm(_OPPONENT, axis=1, keepdims=True)


def survey(film: Film) -> dict[str, Any]:
    """The noise's RMS, from the finest diagonal detail of the middle frame."""
    frame = film.read(film.nearest(len(film.labels) // 2, 1)[0])
    detail = np.diff(np.diff(frame, 2, axis=0), 2, axis=1) / 6
    return {"noise": max(1.48 * float(np.median(abs(detail))), _LEAST_NOISE)}


def reconstruct(
    film: Film,
    wanted: Iterable[int],
    survey: dict[str, Any],
    dictionary: Dictionary | None = None,
    window: int | None = None,
) -> Iterator[LightField]:
    """As every method does. `window` fixes the number of frames, instead of following motion."""
    dictionary = dictionary or load_dictionary()
    atoms = dictionary.atoms_for(film.codes.shape[1:])
    most = int((film.labels >= 0).sum())
    for number in wanted:
        if window is None:
            windows = dictionary.window_at(measure_speed(film, number))
        else:
            windows = np.full(film.shape[:2], window)
        windows = windows.clip(max=most)
        views = _solve_frame(film, number, atoms, windows, survey["noise"])
        yield LightField(number, views, {"window": windows.astype(np.float32)})


def _solve_frame(
    film: Film, number: int, atoms: np.ndarray, windows: np.ndarray, noise: float
) -> np.ndarray:
    """Views (row, column, y, x, channel), given each pixel's window as (y, x)."""
    height, width, channels = film.shape
    colours = _OPPONENT if channels == 3 else np.ones((1, 1), np.float32)
    used = film.nearest(number, int(windows.max()))
    frames = _pad(np.stack([np.moveaxis(film.read(n) @ colours.T, -1, 0) for n in used], 1))
    windows = _pad(windows)
    total = np.zeros((channels, *atoms.shape[1:3], *windows.shape), np.float32)
    for length in np.unique(windows):
        solver = PatchSolver(atoms, film.codes[film.labels[used[:length]]])
        for shift in _GRID_SHIFTS_PX:
            # The fastest pixel of a patch sets its window.
            chosen = np.argwhere(_patches(windows, shift).min((2, 3)) == length)
            for start in range(0, len(chosen), _PATCHES_AT_ONCE):
                y, x = chosen[start : start + _PATCHES_AT_ONCE].T
                for coded, views in zip(frames[:, :length], total, strict=True):
                    _patches(views, shift)[y, x] += solver.solve(
                        _patches(coded, shift)[y, x], noise
                    )
    inner = total[..., PATCH_PX : PATCH_PX + height, PATCH_PX : PATCH_PX + width]
    return np.moveaxis(inner, 0, -1) @ (colours / len(_GRID_SHIFTS_PX))


def _pad(pictures: np.ndarray) -> np.ndarray:
    """(..., y, x) widened until every grid covers all of it with whole patches."""
    margins = [(PATCH_PX, PATCH_PX + -size % PATCH_PX) for size in pictures.shape[-2:]]
    return np.pad(pictures, [(0, 0)] * (pictures.ndim - 2) + margins, "edge")


def _patches(padded: np.ndarray, shift: int) -> np.ndarray:
    """One grid of (..., y, x), as a writable view (patch row, patch column, ..., y, x)."""
    *others, height, width = padded.shape
    grid = padded[..., shift : shift - PATCH_PX, shift : shift - PATCH_PX]
    shape = *others, height // PATCH_PX - 1, PATCH_PX, width // PATCH_PX - 1, PATCH_PX
    return np.moveaxis(grid.reshape(shape), (-4, -2), (0, 1))
