"""Prior files, and the default prior of the paper's method."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.storage.files import replacing
from station_reconstruction.common import Progress, to_srgb
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.npz import read_npz
from station_reconstruction.stack.burst import Arrays
from station_reconstruction.stack.methods import METHODS, StackMethod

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
        arrays = read_npz(path, FORMAT) or {}
    except ReconstructionError as error:
        raise InputError(str(error)) from error
    if not arrays.keys() >= {"format", "focus", "f_numbers"}:
        raise InputError(f"{path} is not a prior. Make one with `station train prior`.")
    if fault := _fault(arrays):
        raise InputError(f"{path} is incomplete or damaged: {fault}. Train it again.")
    return arrays


def _fault(arrays: Arrays) -> str | None:
    components, settings = np.size(arrays.get("weights", ())), arrays["focus"].size
    settings *= arrays["f_numbers"].size
    # -1 stands for any length.
    shapes = {
        "focus": (-1,),
        "f_numbers": (-1,),
        "weights": (components,),
        "means": (components, settings),
        "factors": (components, settings, -1),
        "residuals": (components,),
        **({"lens_model": (-1,)} if "lens_model" in arrays else {}),
    }
    for name, shape in shapes.items():
        if (values := arrays.get(name)) is None:
            return f"it lacks {name}"
        fits = values.ndim == len(shape) and values.size
        if not fits or any(n not in (-1, m) for n, m in zip(shape, values.shape, strict=True)):
            return f"{name} has the wrong shape"
        if values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            return f"{name} holds more than numbers"
    if any((np.diff(arrays[name]) <= 0).any() for name in ("focus", "f_numbers")):
        return "its grid is out of order"
    if min(arrays["f_numbers"][0], arrays["weights"].sum()) <= 0 or arrays["residuals"].min() < 0:
        return "it has values below zero"
    return None


def learned_for(
    method: str | StackMethod,
    focus_steps: int,
    f_numbers: Sequence[float],
    prior: Path | None,
    progress: Progress,
) -> Arrays | None:
    """What a method should be given for shots on this grid: the user's prior, or else its own."""
    needs_mixture = METHODS.load(method).TRAITS.needs_mixture
    if prior is None:
        return _default_prior(focus_steps, f_numbers, progress) if needs_mixture else None
    arrays = read_prior(Path(prior))
    if needs_mixture and len(arrays["f_numbers"]) == 1 < len(f_numbers):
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
