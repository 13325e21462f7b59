"""A stack result, which renders any setting, region and scale on demand."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.errors import InputError
from capture_station.images.pixels import upright
from capture_station.processing.output_transform import Colours, OutputTransform
from capture_station.processing.result import Result, checked_region
from capture_station.processing.stack.details import Details, picture_stem, shot_stems
from capture_station.processing.stack.pyramid import Pyramid
from capture_station.processing.stack.render import Draw, FittedStack, render
from capture_station.storage.result import read_manifest
from station_reconstruction.common import Progress, Region, silent
from station_reconstruction.stack.burst import Setting, Stack

Area = tuple[int, int, int, int]
F_NUMBER_RANGE = (0.5, 128)


class StackResult(Result[Details]):
    """Pictures are upright (y, x, channel): sRGB unless `linear`, float32 unless `bits` is 8 or 16.

    A `region` is x, y, width and height in the upright, full-size picture. `shrink` is a power of
    two that divides both sides, rounding up. `colours="source"` keeps the profile of the source's
    files. Several threads may render at once.
    """

    kind = "stack"

    def __init__(self, path: Path | str, stack: Stack | None = None) -> None:
        """`stack` saves restoring the method's fit, for whoever has just made it."""
        if stack is None and not read_manifest(Path(path), self.kind).finished:
            raise InputError(
                f"{path} is not finished. Wait for its `station reconstruct`, or run that again."
            )
        super().__init__(path, Details)
        self.focus_steps, self.f_numbers = self.details.focus_steps, self.details.f_numbers
        self.settings = [shot.setting for shot in self.details.shots]
        self.quality = self.details.quality
        self._fitted = FittedStack(self.path, self.manifest.method, self.details, stack)
        self._maps = {
            name: Pyramid(picture_stem(self.path, name))
            for name in ("sharp", "depth", "confidence")
        }

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        height, width, _ = self._maps["sharp"].shape
        return (height, width) if self.details.orientation >= 5 else (width, height)

    def report(self) -> list[str]:
        said = super().report()
        if quality := self.quality:
            said += quality.sentences()
            if quality.psnr_db is not None and quality.next_shot not in self.settings:
                said.append(f"One more shot would help most at {self.describe(quality.next_shot)}.")
        return said

    def verify(self) -> None:
        self._fitted.get()

    def _contents(self) -> str:
        steps, (width, height) = self.focus_steps, self.size
        shots = f"{len(self.settings)} shots, at {width}x{height}"
        return f"{steps} focus step{'s' * (steps != 1)} from {shots}"

    def _plain_digest(self, source: Path) -> str:
        from capture_station.processing.stack.source import open_source

        asked = self.manifest.settings
        return open_source(source, asked.get("focus_steps"), asked.get("transfer")).identity()

    def _facts(self) -> dict[str, Any]:
        return {
            "size": self.size,
            "focus_steps": self.focus_steps,
            "f_numbers": self.f_numbers,
            "shots": len(self.settings),
            "calibrated": self.details.metric is not None,
            "left_out_psnr_db": self.quality and self.quality.psnr_db,
            "next_shot": self.quality and self.quality.next_shot._asdict(),
            "interpolated_psnr_db": self.quality and self.quality.interpolated_db,
            "measured_at_width": self.quality and self.quality.width,
            "trusted_depth": self.quality and self.quality.trusted_depth,
        }

    def describe(self, setting: Setting) -> str:
        return f"focus {setting.focus:g}" + f", f/{setting.f_number:g}" * bool(self.f_numbers)

    def shrink_for(self, width: int, region: Area | None = None) -> int:
        """The largest `shrink` that leaves the region at least `width` pixels wide."""
        ratio = (int(region[2]) if region is not None else self.size[0]) // max(int(width), 1)
        return 1 << max(ratio.bit_length() - 1, 0)

    def setting(self, focus: float, f_number: float | None = None) -> Setting:
        """A setting that can be rendered; at the widest aperture unless one is named."""
        if not 0 <= focus <= self.focus_steps - 1:
            raise InputError(f"There is no focus {focus:g}. Use 0 to {self.focus_steps - 1}.")
        if f_number is None:
            return Setting(focus, min(self.f_numbers, default=self.settings[0].f_number))
        if not self.f_numbers:
            raise InputError(
                f"The f-number of the shots in {self.path} is unknown, so f/{f_number:g} has no "
                "meaning. Leave it out, or add an f_number column to shots.csv and reconstruct."
            )
        widest, narrowest = F_NUMBER_RANGE
        if not widest <= f_number <= narrowest:
            raise InputError(f"There is no f/{f_number:g}. Use {widest} to {narrowest}.")
        return Setting(focus, f_number)

    def photo(
        self,
        focus: float,
        f_number: float | None = None,
        region: Area | None = None,
        shrink: int = 1,
        *,
        linear: bool = False,
        bits: int = 32,
        colours: Colours = "srgb",
    ) -> np.ndarray:
        """The photo at this focus step, which need not be whole, and aperture."""
        settings = [self.setting(focus, f_number)]
        return self.photos(settings, region, shrink, linear=linear, bits=bits, colours=colours)[0]

    def photos(
        self,
        settings: Sequence[Setting],
        region: Area | None = None,
        shrink: int = 1,
        *,
        linear: bool = False,
        bits: int = 32,
        colours: Colours = "srgb",
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> list[np.ndarray]:
        """Several photos, in less time than one by one."""
        checked = [self.setting(s[0], s[1] if self.f_numbers else None) for s in settings]
        draw = partial(
            _computed,
            self._fitted,
            checked,
            OutputTransform.of(self.details, linear, bits, colours),
        )
        in_hand = max(len(self.settings), len(settings))
        return self._render(draw, region, shrink, in_hand, scheduler, progress)

    def shot(
        self,
        index: int,
        region: Area | None = None,
        shrink: int = 1,
        *,
        linear: bool = False,
        bits: int = 32,
        colours: Colours = "srgb",
    ) -> np.ndarray:
        """The real shot at `settings[index]`, aligned and levelled."""
        stored = Pyramid(shot_stems(self.path, len(self.settings))[index])
        return self._stored(
            stored, region, shrink, OutputTransform.of(self.details, linear, bits, colours)
        )

    def sharp(
        self,
        region: Area | None = None,
        shrink: int = 1,
        *,
        linear: bool = False,
        bits: int = 32,
        colours: Colours = "srgb",
    ) -> np.ndarray:
        """All in focus."""
        return self._stored(
            self._maps["sharp"],
            region,
            shrink,
            OutputTransform.of(self.details, linear, bits, colours),
        )

    def depth(self, region: Area | None = None, shrink: int = 1) -> np.ndarray:
        """(y, x): the focus step at which each pixel is sharp."""
        return self._stored(self._maps["depth"], region, shrink)[..., 0]

    def confidence(self, region: Area | None = None, shrink: int = 1) -> np.ndarray:
        """(y, x) in 0..1: how far the depth can be trusted."""
        return self._stored(self._maps["confidence"], region, shrink)[..., 0]

    def metres(self, steps: np.ndarray) -> np.ndarray:
        """Focus steps as distances from the entrance pupil; NaN at infinity and beyond."""
        if (metric := self.details.metric) is None:
            raise InputError(
                f"{self.path} knows no distances, because its source has no calibration. "
                "Run `station calibrate`, then capture again."
            )
        dioptres = metric.near_dioptres - steps * metric.dioptres_per_step
        return 1 / np.where(dioptres > 0, dioptres, np.nan)

    def _stored(
        self,
        stored: Pyramid,
        region: Area | None,
        shrink: int,
        transform: OutputTransform | None = None,
    ) -> np.ndarray:
        def draw(tile: Region, shrink: int) -> list[np.ndarray]:
            pixels = stored.read(tile, shrink)
            return [transform.apply(pixels) if transform else pixels]

        return self._render(draw, region, shrink)[0]

    def _render(
        self,
        draw: Draw,
        region: Area | None,
        shrink: int,
        pictures_in_hand: int = 1,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> list[np.ndarray]:
        pictures = render(
            draw,
            self._sensor_region(region, shrink),
            shrink,
            pictures_in_hand,
            scheduler=scheduler,
            shared=[self._fitted.folder],
            progress=progress,
        )
        return [upright(picture, self.details.orientation) for picture in pictures]

    def _sensor_region(self, region: Area | None, shrink: int) -> Region:
        """The region on the sensor, moved by under one shrunk pixel to start on a whole one."""
        part = checked_region(region, *self.size)
        if not 1 <= shrink <= 1024 or shrink & (shrink - 1):
            raise InputError(f"Cannot shrink by {shrink}. Use 1, 2, 4, 8 and so on, up to 1024.")
        x, y, width, height = _on_sensor(part, self.size, self.details.orientation)
        return Region(x - x % shrink, y - y % shrink, width, height)


def _on_sensor(region: Region, size: tuple[int, int], orientation: int) -> Region:
    """Where the sensor recorded a region of the upright picture, whose (width, height) is given."""
    x, y, width, height = region
    if orientation in (2, 3, 6, 7):
        x = size[0] - x - width
    if orientation in (3, 4, 7, 8):
        y = size[1] - y - height
    return Region(y, x, height, width) if orientation >= 5 else Region(x, y, width, height)


def _computed(
    fitted: FittedStack,
    settings: Sequence[Setting],
    transform: OutputTransform,
    tile: Region,
    shrink: int,
) -> list[np.ndarray]:
    return [transform.apply(photo) for photo in fitted.get().photos(settings, tile, shrink)]
