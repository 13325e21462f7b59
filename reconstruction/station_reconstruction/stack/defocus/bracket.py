"""The `Stack` of a bracket of apertures at one focus.

Such a burst tells how blurred each pixel is, but not on which side of the focus it lies. Inside
this module the focus is step 0 of 2, and a pixel's depth stands for its blur.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from station_reconstruction.common import Region
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.stack.burst import Burst, Quality, Setting, judged, trusted_share
from station_reconstruction.stack.defocus import apertures, bands
from station_reconstruction.stack.defocus.depth_map import DepthMap
from station_reconstruction.stack.defocus.lens import ThinLens, to_position, to_steps
from station_reconstruction.stack.defocus.optics import FittedOptics
from station_reconstruction.stack.defocus.shots import EqualisedShots
from station_reconstruction.stack.defocus.stack import DefocusStack
from station_reconstruction.stack.defocus.widening import widened

IN_FOCUS = 0.7, 1.4
"""Blur radii in the overview's px, between which a pixel stops counting as lying at the focus."""


def is_bracket(burst: Burst) -> bool:
    focus, f_numbers = zip(*burst.settings, strict=True)
    return len(set(focus)) == 1 < len(set(f_numbers))


class BracketStack(DefocusStack):
    """`depth` holds blur as depth under `lens`, and as confidence how clearly that blur shows."""

    def __init__(self, burst: Burst, lens: ThinLens, depth: DepthMap) -> None:
        shots = _at_step_zero(burst)
        super().__init__(FittedOptics(shots, lens, np.zeros(shots.count)), depth, None)
        self._focus, self._f_numbers = burst.settings[0].focus, np.unique(shots.settings[:, 1])
        self._radii = lens.blur_per_step / shots.shrink * to_steps(depth.position, 2).clip(0)
        """At f/1."""

    @classmethod
    def fit(cls, burst: Burst) -> "BracketStack":
        shots = _at_step_zero(burst)
        f_numbers = np.unique(shots.settings[:, 1])
        used = np.unique(f_numbers[[0, (len(f_numbers) - 1) // 2, -1]])
        radii, clear = apertures.blur_radii([_mean(shots, each) for each in used], used)
        most = max(float(radii.max()), 1.0)
        lens = ThinLens(most * f_numbers[0] * shots.shrink)
        return cls(burst, lens, DepthMap(to_position(radii / most, 2), clear.astype(np.float16)))

    def photos(self, settings: Sequence[Setting], region: Region, shrink: int = 1) -> np.ndarray:
        if any(abs(focus - self._focus) > 0.5 for focus, _ in settings):
            raise ReconstructionError(
                f"All shots are focused at step {self._focus:g}, and do not tell what is nearer "
                "from what is farther. Ask for that focus, or add a shot at another."
            )
        return super().photos([Setting(0, f_number) for _, f_number in settings], region, shrink)

    def depth(self, region: Region, shrink: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The focus everywhere, with confidence only where things are sharp there."""
        blur, clear = super().depth(region, shrink)
        radii = blur * self._optics.lens.blur_per_step / self._shots.shrink / self._f_numbers[0]
        confidence = clear * np.interp(radii, IN_FOCUS, (1, 0)).astype(np.float32)
        return np.full_like(blur, self._focus), confidence

    def quality(self) -> Quality | None:
        """The middle aperture is left out. The next shot halves the largest gap."""
        f_numbers, top = self._f_numbers, self._shots.top
        if len(f_numbers) < 3:
            return None
        wide, left_out, narrow = f_numbers[len(f_numbers) // 2 - 1 :][:3]
        share = (narrow / left_out - 1) / (narrow / wide - 1)
        plain = (1 - share) * _mean(self._shots, narrow) + share * _mean(self._shots, wide)
        truth = bands.from_working(_mean(self._shots, left_out))
        error, interpolated = (
            float(np.mean(np.square(bands.from_working(photo) - truth)))
            for photo in (self._between(wide, narrow, left_out), plain)
        )
        gap = int(np.diff(1 / f_numbers).argmin())
        advice = Setting(self._focus, round(float(2 / np.sum(1 / f_numbers[gap : gap + 2])), 1))
        found = judged(error, interpolated, advice, top.width, self._depth.confidence)
        _, confidence = self.depth(self._shots.whole, self._shots.shrink)
        return found._replace(trusted_depth=trusted_share(confidence))

    def _sharp(self) -> np.ndarray:
        return _mean(self._shots, self._f_numbers[-1])

    def _photo(self, target: np.ndarray) -> np.ndarray:
        f_numbers, wanted = self._f_numbers, float(target[0, 1])
        if wanted in f_numbers or wanted > f_numbers[-1]:
            return _mean(self._shots, min(wanted, f_numbers[-1]))
        if wanted < f_numbers[0]:
            widest, narrowest = (_mean(self._shots, each) for each in f_numbers[[0, -1]])
            radii = apertures.tidied(self._radii / float(f_numbers[0]), widest, narrowest)
            return widened(widest, -radii, float(f_numbers[0]) / wanted)
        wide, narrow = f_numbers[np.searchsorted(f_numbers, wanted) - 1 :][:2]
        return self._between(wide, narrow, wanted)

    def _between(self, wide: float, narrow: float, wanted: float) -> np.ndarray:
        ends = _mean(self._shots, narrow), _mean(self._shots, wide)
        factors = float(narrow / wide), float(narrow / wanted)
        return apertures.between(*ends, self._radii / float(narrow), *factors)


def _at_step_zero(burst: Burst) -> EqualisedShots:
    settings = tuple(setting._replace(focus=0) for setting in burst.settings)
    return EqualisedShots(replace(burst, settings=settings, focus_steps=2))


def _mean(shots: EqualisedShots, f_number: float) -> np.ndarray:
    """Of the overviews at that aperture, by how little noise they have."""
    alike = np.flatnonzero(shots.settings[:, 1] == f_number)
    weights = (shots.gains[alike] / shots.gains[alike].sum()).astype(np.float32)
    return np.tensordot(weights, np.array([shots.overview(shot) for shot in alike]), 1)
