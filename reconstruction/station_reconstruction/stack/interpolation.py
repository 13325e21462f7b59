"""Plain interpolation between shots, whose settings are arrays (setting, [focus, f-number])."""

import numpy as np


def distances(first: np.ndarray, second: np.ndarray, focus_steps: int) -> np.ndarray:
    """How unlike settings are, as (first, second): the RMS difference in blur, in steps at f/1."""
    # Blur is linear in depth, so these two depths give the exact mean square over the range.
    depths = max(focus_steps - 1, 1) * (0.5 + np.array([-1, 1]) / np.sqrt(12))
    a, b = ((each[:, 0] - depths[:, None]) / each[:, 1] for each in (first, second))
    return np.sqrt(((a[:, :, None] - b[:, None]) ** 2).mean(0))


def interpolation(settings: np.ndarray, targets: np.ndarray, focus_steps: int) -> np.ndarray:
    """Weights (target, shot) by ordinary kriging: linear interpolation, if only focus varies."""
    count = len(settings)
    system, wanted = np.ones((count + 1, count + 1)), np.ones((count + 1, len(targets)))
    # The small negative diagonal makes repeated settings share their weight.
    system[:count, :count] = distances(settings, settings, focus_steps) - 1e-6 * np.eye(count)
    system[count, count] = 0
    wanted[:count] = distances(settings, targets, focus_steps)
    return np.linalg.solve(system, wanted)[:count].T
