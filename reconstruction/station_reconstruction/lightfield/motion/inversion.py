"""What the views have of their own, where the frames determine it.

The patches' model has no place for grain, glints and sensor noise of single views. Codes with many
open cells average those away, but through a few cells they stand above the noise. The estimate is
then drawn toward the inverse of the codes, so that it is no worse than that.
"""

import numpy as np

from station_reconstruction.lightfield.motion.wiener.estimate import LinearEstimate
from station_reconstruction.lightfield.motion.window import MARGIN

_BAND_ROWS, _FEW_CELLS = 8, 4.5
_CAUTION = 10
"""Grain is measured on the plainest patches, and the estimate's own errors come on top."""


def restore_grain(views: np.ndarray, estimate: LinearEstimate) -> None:
    """In place, in (view, channel, y, x), where the scene stands still."""
    window, motion, grain = estimate.window, estimate.motion, estimate.noise.grain
    codes = window.codes.reshape(len(window.codes), -1)
    among = codes @ codes.T
    seen = among.diagonal().mean()  # of a view's grain in a frame: 1 over the open cells
    if seen < 1 / _FEW_CELLS or grain * seen < motion.noise / 2:
        return
    sensor = estimate.noise.sensor_share * motion.noise
    back = np.linalg.solve(
        among + sensor / (_CAUTION * grain) * np.eye(len(codes)), codes
    ).T.astype(np.float32)
    # In a scan, what the patches take for change is mostly that grain.
    still = (1 - estimate.maps.changing * (not motion.scan)) * estimate.maps.fresh
    still *= (motion.clearance > 0).repeat(2, 0).repeat(2, 1)[: len(still), : still.shape[1]]
    frames = [frame[:, MARGIN:-MARGIN, MARGIN:-MARGIN] for frame in window.frames]
    for top in range(0, len(still), _BAND_ROWS):
        rows = slice(top, top + _BAND_ROWS)
        band = np.array([gain * x[:, rows] for gain, x in zip(motion.gains, frames, strict=True)])
        residuals = band - np.tensordot(codes, views[:, :, rows], 1)
        views[:, :, rows] += np.tensordot(back, residuals, 1) * still[rows]
