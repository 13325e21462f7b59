"""How focusing moves the picture: magnification, radial distortion and shift."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Warp:
    """Where one photo shows what a reference photo shows at a pixel p.

    That is at c + shift + (p - c)(magnification + k1 r^2 + k2 r^4), with c the centre of a picture
    of this (width, height) and r = |p - c| over half its diagonal.
    """

    size: tuple[int, int]
    magnification: float = 1.0
    k1: float = 0.0
    k2: float = 0.0
    shift_x_px: float = 0.0
    shift_y_px: float = 0.0

    def source(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Reference positions as positions in the photo, ready for `cv2.remap`."""
        across, down, r2 = _from_centre(x, y, self.size)
        growth = self.magnification - 1 + r2 * (self.k1 + r2 * self.k2)
        return x + self.shift_x_px + across * growth, y + self.shift_y_px + down * growth

    def move(self, points: np.ndarray) -> np.ndarray:
        """`source` for (point, xy)."""
        return np.stack(self.source(points[:, 0], points[:, 1]), axis=1)

    def against(self, other: "Warp") -> "Warp":
        """This warp with `other`'s photo for a reference, in place of the one they share."""
        axes = (np.linspace(0, side - 1, 15) for side in self.size)
        points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        return fit_warp(other.move(points), self.move(points), self.size)


def _from_centre(
    x: np.ndarray, y: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    width, height = size
    across, down = x - (width - 1) / 2, y - (height - 1) / 2
    return across, down, (across**2 + down**2) * (4 / (width**2 + height**2))


def fit_warp(reference: np.ndarray, seen: np.ndarray, size: tuple[int, int]) -> Warp:
    """The least-squares warp between matching (point, xy) positions."""
    across, down, r2 = _from_centre(reference[:, 0], reference[:, 1], size)
    radial = np.stack([across, down], axis=1)[..., None] * (r2[:, None, None] ** np.arange(3))
    shifts = np.broadcast_to(np.eye(2), (len(reference), 2, 2))
    terms = np.concatenate([radial, shifts], axis=2).reshape(-1, 5)
    growth, *others = np.linalg.lstsq(terms, (seen - reference).ravel(), rcond=None)[0].tolist()
    return Warp(size, 1 + growth, *others)
