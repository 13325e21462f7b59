"""Prior files, and the default prior of the paper's method."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.storage.files import replacing
from station_reconstruction.common import Progress, to_srgb
from station_reconstruction.stack.burst import Arrays

FORMAT = 1
MOST_FOCUS_NODES = 48
MOST_APERTURE_NODES = 18
SCENES = 6
SCENE_SIZE = (240, 160)
PIXELS_PER_SCENE = 3000
BLUR_RANGE_PX = (6, 60)
"""The blur radius, at the widest aperture, of one end of the focus range seen from the other."""


def write_prior(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, format=FORMAT, version=__version__, **arrays)  # type: ignore[arg-type]


def read_prior(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            arrays = dict(stored)
    except (ValueError, EOFError, zipfile.BadZipFile):
        arrays = {}
    if arrays.get("format", 0) > FORMAT:
        raise InputError(
            f"{path} has format {arrays['format']}, and this station reads up to {FORMAT}. "
            "Upgrade station."
        )
    if not arrays.keys() >= {"format", "focus", "f_numbers"}:
        raise InputError(f"{path} is not a prior. Make one with `station train prior`.")
    return arrays


def learned_for(
    method: str,
    focus_steps: int,
    f_numbers: Sequence[float],
    prior: Path | None,
    progress: Progress,
) -> Arrays | None:
    """What a method should be given for shots on this grid: the user's prior, or else its own."""
    if prior is None:
        return _default_prior(focus_steps, f_numbers, progress) if method == "pixel" else None
    arrays = read_prior(prior)
    if method == "pixel" and len(arrays["f_numbers"]) == 1 < len(f_numbers):
        raise InputError(
            f"{prior} was trained at one aperture, and this stack has several. "
            "Train on takes that have every aperture."
        )
    return arrays


def _default_prior(focus_steps: int, f_numbers: Sequence[float], progress: Progress) -> Arrays:
    """Trained on rendered scenes when first needed, then kept in the user's cache."""
    from station_reconstruction.stack.pixel import train_prior

    focus = np.linspace(0, 1, min(focus_steps, MOST_FOCUS_NODES))
    widest = min(f_numbers, default=1.0)
    span = round(max(f_numbers, default=1.0) / widest, 1)
    apertures = np.geomspace(1, span, min(len(f_numbers), MOST_APERTURE_NODES) if span > 1 else 1)
    name = f"prior-{__version__}-{len(focus)}x{len(apertures)}-{span:g}.npz"
    cached = platformdirs.user_cache_path("station") / name
    try:
        arrays = read_prior(cached)
    except (OSError, InputError):
        profiles = rendered_profiles(focus, apertures, progress)
        arrays = train_prior(profiles, focus, apertures, progress).arrays()
        with suppress(OSError):  # With no cache to write to, it is only slower.
            write_prior(cached, arrays)
    return {**arrays, "f_numbers": apertures * widest}


def rendered_profiles(focus: np.ndarray, f_numbers: np.ndarray, progress: Progress) -> np.ndarray:
    """sRGB (sample, focus, aperture) values, each sample seen through a lens of its own.

    Lenses differ in blur, in which way focus runs, and in how much of the range the scene fills.
    """
    from station_targets.scenes import make_scene
    from station_targets.scenes.profiles import pixel_profiles

    rng, profiles = np.random.default_rng(0), []
    grid_focus, grid_f = (axis.ravel() for axis in np.meshgrid(focus, f_numbers, indexing="ij"))
    for seed in range(SCENES):
        columns, rows, channels = rng.integers((*SCENE_SIZE, 3), size=(PIXELS_PER_SCENE, 3)).T
        blur_px = np.geomspace(*BLUR_RANGE_PX, num=PIXELS_PER_SCENE)[:, None]
        filled = rng.uniform(0.5, 1.2, blur_px.shape) * rng.choice([-1, 1], blur_px.shape)
        middle = rng.uniform(0.25, 0.75, blur_px.shape)
        depths = (0.5 + (grid_focus - middle) / filled).astype(np.float32)
        blurs = (blur_px * abs(filled) * f_numbers[0] / grid_f).astype(np.float32)
        scene = make_scene(seed, SCENE_SIZE)
        profiles.append(to_srgb(pixel_profiles(scene, rows, columns, channels, depths, blurs)))
        progress("Rendering scenes for the prior", seed + 1, SCENES)
    return np.concatenate(profiles).reshape(-1, len(focus), len(f_numbers))
