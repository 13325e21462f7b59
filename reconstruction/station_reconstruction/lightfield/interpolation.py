"""Views between those of a light field, by warping its nearest views with the disparity.

A point at x in the middle view, with disparity d, lies at x + d v from the viewpoint v. So the
disparity is first carried to the wanted viewpoint, where the nearer of two points wins. Each
neighbouring view is then sampled there, and counts little where it sees something nearer instead.
"""

import cv2
import numpy as np

from station_reconstruction.lightfield.refocus import Viewpoint, aperture_weights

_HIDDEN_PX = 0.3
"""A view that sees something this much nearer, in px per view, has half its weight."""


class ViewInterpolator:
    """`views` are float32 (row, column, y, x, channel); `disparity` is the middle's, (y, x)."""

    def __init__(self, views: np.ndarray, disparity: np.ndarray) -> None:
        self._views, self._disparity = views, disparity.astype(np.float32)
        self._grid = views.shape[0], views.shape[1]
        self._y, self._x = np.indices(disparity.shape, np.float32)
        self._seen: dict[Viewpoint, np.ndarray] = {}

    def view(self, viewpoint: Viewpoint) -> np.ndarray:
        """float32 (y, x, channel), as a pinhole there would see it."""
        weights, disparity = aperture_weights(self._grid, 1, viewpoint), self._carried(viewpoint)
        total, shares = np.zeros(self._views.shape[2:], np.float32), np.zeros_like(disparity)
        for row, column in np.argwhere(weights).tolist():
            own = row - (self._grid[0] - 1) / 2, column - (self._grid[1] - 1) / 2
            if own not in self._seen:
                self._seen[own] = self._carried(own)
            y = self._y + disparity * np.float32(own[0] - viewpoint[0])
            x = self._x + disparity * np.float32(own[1] - viewpoint[1])
            nearer_by = (disparity - _sampled(self._seen[own], y, x, cv2.INTER_NEAREST)).clip(0)
            share = weights[row, column] / (1 + np.square(nearer_by / _HIDDEN_PX))
            total += share[..., None] * _sampled(self._views[row, column], y, x, cv2.INTER_CUBIC)
            shares += share
        return total / shares[..., None]

    def _carried(self, viewpoint: Viewpoint) -> np.ndarray:
        """The disparity as seen from there. What the middle view cannot see is background."""
        disparity, (height, width) = self._disparity, self._disparity.shape
        y = np.rint(self._y + disparity * viewpoint[0]).clip(0, height - 1).astype(np.intp)
        x = np.rint(self._x + disparity * viewpoint[1]).clip(0, width - 1).astype(np.intp)
        carried = np.full(disparity.shape, np.inf, np.float32)
        np.minimum.at(carried.reshape(-1), (y * width + x).ravel(), disparity.ravel())
        holes = np.isinf(carried)
        # A hole is filled once the window spans it, so that it sees the farther side too.
        reach, known = 1, np.where(holes, np.float32(-np.inf), carried)
        while holes.any():
            window = np.ones((2 * reach + 1,) * 2, np.uint8)
            narrow = holes & ~cv2.morphologyEx(holes.view(np.uint8), cv2.MORPH_OPEN, window).view(
                bool
            )
            carried[narrow] = cv2.dilate(cv2.dilate(known, window), window)[narrow]
            holes, reach = holes & ~narrow, 2 * reach
        return carried


def _sampled(picture: np.ndarray, y: np.ndarray, x: np.ndarray, interpolation: int) -> np.ndarray:
    sampled = cv2.remap(picture, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)
    return sampled.reshape(picture.shape)
