"""Reading `.npz` files that may be damaged, foreign or from a later release."""

from pathlib import Path

import numpy as np

from station_reconstruction.errors import ReconstructionError


def read_npz(path: Path, newest_format: int | None = None) -> dict[str, np.ndarray] | None:
    """The arrays by name, or None if the file is not a sound `.npz`."""
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as stored:
                arrays = {name: np.asarray(values) for name, values in stored.items()}
            number = int(arrays.get("format", 0))
        except Exception:  # zipfile and numpy have a dozen kinds for damage, with no common base.
            return None
    if newest_format is not None and number > newest_format:
        raise ReconstructionError(
            f"{path} has format {number}, and this station reads up to {newest_format}. "
            "Upgrade station."
        )
    return arrays
