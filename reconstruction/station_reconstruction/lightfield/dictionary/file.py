"""A dictionary, and reading its file, which docs/result-formats.md describes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from station_reconstruction.errors import ReconstructionError
from station_reconstruction.lightfield.dictionary.ksvd import PATCH_PX
from station_reconstruction.npz import read_npz

FORMAT = 1
LONGEST_WINDOW = 100
DEFAULT_DICTIONARY = Path(__file__).with_name("default_dictionary.npz")


@dataclass(frozen=True)
class Dictionary:
    """What training learns: the atoms, and the best window at each of some speeds."""

    atoms: np.ndarray
    """float32 (atom, row, column, y, x)"""
    speeds: np.ndarray
    """Rising, in px per frame."""
    windows: np.ndarray
    """Frames to use at each of `speeds`."""

    def window_at(self, speed: np.ndarray) -> np.ndarray:
        borders = (self.speeds[:-1] + self.speeds[1:]) / 2
        return self.windows[np.searchsorted(borders, speed)]

    def atoms_for(self, grid: tuple[int, ...]) -> np.ndarray:
        """The atoms cut down to that many views, since part of a light field is a light field."""
        rows, columns = self.atoms.shape[1:3]
        if grid[0] > rows or grid[1] > columns:
            raise ReconstructionError(
                f"The dictionary has {rows}x{columns} views and the codes have "
                f"{grid[0]}x{grid[1]}. Make one with `station train dictionary --grid "
                f"{grid[0]}x{grid[1]}` and name it with --dictionary."
            )
        top, left = (rows - grid[0]) // 2, (columns - grid[1]) // 2
        return np.ascontiguousarray(self.atoms[:, top : top + grid[0], left : left + grid[1]])


def load_dictionary(path: Path | None = None) -> Dictionary:
    """That file's dictionary, or the shipped one."""
    path = path or DEFAULT_DICTIONARY
    stored = read_npz(path, FORMAT) or {}
    atoms, speeds, windows = (stored.get(n, np.empty(0)) for n in ("atoms", "speeds", "windows"))
    if not (
        "format" in stored
        and atoms.shape[3:] == (PATCH_PX, PATCH_PX)
        and speeds.shape == windows.shape == (speeds.size,)
        and windows.dtype.kind in "iu"
        and all(a.size and a.dtype.kind in "fiu" and np.isfinite(a).all() for a in (atoms, speeds))
        and 1 <= windows.min() <= windows.max() <= LONGEST_WINDOW
    ):
        raise ReconstructionError(
            f"{path} is no dictionary, or is damaged. Make one with `station train dictionary`."
        )
    return Dictionary(atoms.astype(np.float32), speeds, windows)
