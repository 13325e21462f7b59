"""Dictionary files: an `.npz` with `format`, float16 `atoms`, `speeds`, `windows` and `made_by`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from station_reconstruction.errors import ReconstructionError
from station_reconstruction.lightfield.dictionary.ksvd import PATCH_PX
from station_reconstruction.npz import read_npz

if TYPE_CHECKING:
    from station_reconstruction.lightfield.dictionary.method import Dictionary

FORMAT = 1
LONGEST_WINDOW = 100
DEFAULT_DICTIONARY = Path(__file__).with_name("default_dictionary.npz")


def load_dictionary(path: Path | None = None) -> "Dictionary":
    """That file's dictionary, or the shipped one."""
    from station_reconstruction.lightfield.dictionary.method import Dictionary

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
