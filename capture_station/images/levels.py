"""From a user's picture to the grey levels of a panel."""

import numpy as np

from capture_station.errors import InputError


def grey_levels(picture: np.ndarray) -> np.ndarray:
    """uint8 from bool, uint8, uint16, or any other numbers from 0 to 1."""
    if picture.dtype == np.uint8:
        return picture
    if picture.dtype == np.uint16:
        return np.rint(picture / np.float32(257)).astype(np.uint8)
    if picture.dtype.kind not in "biuf" or not 0 <= picture.min() <= picture.max() <= 1:
        raise InputError(
            f"The picture holds {picture.dtype} values that are not all from 0 to 1. "
            "Scale it to that range, or give uint8 grey levels."
        )
    return np.rint(picture * np.float32(255)).astype(np.uint8)
