"""The fewest shots that give a stated quality, for a scene whose depths and blur are known."""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.stack.burst import REFERENCE_FOCUS_STEPS, Setting
from station_reconstruction.stack.defocus import design
from station_reconstruction.stack.defocus.lens import ThinLens

FEWEST_SHOTS = 8
MARGIN_DB = 1.0
"""Both stand for what the model leaves out: with few shots, depth and the lens are less sure."""
REFERENCE_SHOTS = 16
_DEPTH_SAMPLES = 500


def choose_for_scene(
    depths: np.ndarray,
    blur_per_step: float,
    focus_steps: int,
    f_numbers: Sequence[float],
    quality_db: float,
    most: int,
) -> tuple[list[Setting], float]:
    """The shots, and the quality that they are expected to give.

    `depths` samples the scene in focus steps. `blur_per_step` is a radius in picture widths at f/1.
    Quality is in dB over that of `REFERENCE_SHOTS` on a scene that fills the reference bench.
    """
    settings = design.grid(design.focus_marks(focus_steps, most), np.array(f_numbers))
    lens, offered = ThinLens(blur_per_step * design.WIDTH), range(len(settings))
    variance = design.PosteriorVariance(lens, settings, focus_steps, _flattened(depths))
    reference = _reference_variance(f_numbers)
    taken: list[int] = []
    while len(taken) < min(most, len(settings)):
        taken.append(variance.best(taken, offered))
        enough = variance.total(taken) < reference * 10 ** (-(quality_db + MARGIN_DB) / 10)
        if enough and len(taken) >= FEWEST_SHOTS:
            break
    if len(taken) < len(settings):
        taken = variance.improved(taken, offered)
    shots = [Setting(*setting) for setting in settings[sorted(taken)].tolist()]
    return shots, float(10 * np.log10(reference / variance.total(taken)))


def _flattened(depths: np.ndarray) -> np.ndarray:
    """Each depth by the square root of its area, so that a backdrop does not drown a subject."""
    steps, areas = np.unique(depths.round(), return_counts=True)
    shares = np.sqrt(areas) / np.sqrt(areas).sum()
    return np.repeat(steps, np.ceil(shares * _DEPTH_SAMPLES).astype(int))


def _reference_variance(f_numbers: Sequence[float]) -> float:
    steps = REFERENCE_FOCUS_STEPS
    settings = design.grid(design.focus_marks(steps), np.array(f_numbers))
    variance = design.PosteriorVariance(design.reference_lens(steps), settings, steps)
    return variance.total(variance.greedy(REFERENCE_SHOTS, range(len(settings))))
