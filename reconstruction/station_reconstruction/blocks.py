"""Shrinking pictures by whole factors."""

import cv2
import numpy as np


def block_means(pixels: np.ndarray, side: int) -> np.ndarray:
    """Each block of `side` x `side` pixels of (y, x[, channel]) as one, of the same type.

    The size is rounded up: the last row and column fill out partial blocks.
    """
    if side == 1:
        return pixels
    height, width = (-(-length // side) for length in pixels.shape[:2])
    below, beside = height * side - pixels.shape[0], width * side - pixels.shape[1]
    whole = pixels
    if below or beside:
        whole = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    return small.reshape(height, width, *pixels.shape[2:])
