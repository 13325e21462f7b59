"""A bench's calibration: one JSON file with a part for the lens and one for the light-field rig.

Positions are in sensor pixels, with (0, 0) the centre of the top-left pixel. Focus is in drive
counts from the homing stop, growing towards far.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from capture_station.errors import InputError
from capture_station.storage.files import read_versioned, write_durably

FORMAT = 2
_REMEDY = "Run `station calibrate` again."


def _rectangular(rows: list[list[float]]) -> list[list[float]]:
    if not np.size(rows):  # this raises too if the rows differ in length
        raise ValueError("a surface must have coefficients")
    return rows


Bounded = Annotated[float, Field(ge=-1e6, le=1e6)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Surface = Annotated[list[list[Bounded]], AfterValidator(_rectangular)]
"""A smooth map over the picture: Chebyshev coefficients (y, x), with its edges at -1 and 1."""


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class FocusPoint(_Record):
    count: Bounded
    dioptres: Bounded


class Blur(_Record):
    """The measured blur radius of the focus target, as in a photo at the farthest focus."""

    distance_m: float
    count: float
    f_number: float
    radius_px: float


class WarpPoint(_Record):
    """Where a photo at this count shows what the farthest focus shows at p.

    That is at c + shift + (p - c)(magnification + k1 r^2 + k2 r^4), with c the picture's centre
    and r = |p - c| over half its diagonal.
    """

    count: float
    magnification: Positive
    k1: float
    k2: float
    shift_x_px: float
    shift_y_px: float
    residual_px: float
    dots: int


class Vignetting(_Record):
    """Brightness at this aperture over that at the smallest; 1 at the picture's centre."""

    f_number: Positive
    ratio: Surface
    residual: float


class Dark(_Record):
    """What the capped camera records, in linear light with white at 1: one surface a channel."""

    iso: Positive
    offset: list[Surface] = Field(min_length=1)
    current_per_s: list[Surface]
    hot_pixels: list[tuple[NonNegativeInt, NonNegativeInt, Bounded]]
    """x, y and the excess for each second of exposure."""


@dataclass(frozen=True)
class FocusScale:
    """Focus steps from 0, the nearest, evenly spaced in dioptres between a plan's ends."""

    lens: "Lens"
    near_dioptres: float
    dioptres_per_step: float

    def count(self, step: float) -> int:
        dioptres = [-point.dioptres for point in self.lens.focus]
        counts = [point.count for point in self.lens.focus]
        wanted = self.near_dioptres - step * self.dioptres_per_step
        return round(float(np.interp(-wanted, dioptres, counts)))

    @property
    def blur_per_step(self) -> float:
        """Blur radius in px for each focus step at f/1."""
        return self.lens.blur_px_per_dioptre * self.dioptres_per_step

    @property
    def stops_per_step(self) -> float:
        """How the picture brightens towards far."""
        return -self.lens.stops_per_dioptre * self.dioptres_per_step


class Lens(_Record):
    name: str
    size: tuple[int, int]
    """Width and height of the photos."""
    made: str
    simulated: bool
    focal_px: Positive
    """At the farthest calibrated focus."""
    pupil_offset_m: float
    """How far the entrance pupil lies in front of the mark that distances were measured from."""
    blur_px_per_dioptre: Positive
    """Blur radius at f/1."""
    stops_per_dioptre: float
    """How the picture's centre brightens as focus comes nearer."""
    focus: list[FocusPoint] = Field(min_length=2)
    blurs: list[Blur]
    warps: list[WarpPoint] = Field(min_length=2)
    misses: list[tuple[float, float, float, float]]
    """Some dots at the nearest focus: x, y, and by how many px the warp misses them in each."""
    vignetting: list[Vignetting] = Field(min_length=1)
    dark: Dark

    @model_validator(mode="after")
    def _tables_are_in_order(self) -> "Lens":
        rising = (
            [point.count for point in self.focus],
            [-point.dioptres for point in self.focus],
            [point.count for point in self.warps],
            [point.f_number for point in self.vignetting],
        )
        if any(np.any(np.diff(column) <= 0) for column in rising):
            raise ValueError("its tables must run from near to far and from wide to narrow")
        dark, (width, height) = self.dark, self.size
        if np.shape(dark.offset) != np.shape(dark.current_per_s):
            raise ValueError("its dark frame's surfaces must be alike")
        if any(x >= width or y >= height for x, y, _ in dark.hot_pixels):
            raise ValueError("its hot pixels must lie in the picture")
        if np.array([measured.ratio for measured in self.vignetting])[:, 0, 0].min() <= 0:
            raise ValueError("its vignetting must leave some light")
        return self

    def check(self, name: str | None = None, size: tuple[int, int] | None = None) -> None:
        """Refuse another lens or another (width, height), as far as they are known."""
        if name is not None and name != self.name:
            raise InputError(
                f"The calibration is for the lens {self.name!r}, not {name!r}. {_REMEDY}"
            )
        if size is not None and tuple(size) != self.size:
            raise InputError(
                f"The calibration is for photos of {self.size[0]}x{self.size[1]}, not "
                f"{size[0]}x{size[1]}. Use the file format and size that it was made with, "
                "or run `station calibrate` again."
            )

    def dioptres(self, count: float) -> float:
        counts = [point.count for point in self.focus]
        return float(np.interp(count, counts, [point.dioptres for point in self.focus]))

    def scale(self, near_count: float, far_count: float, steps: int) -> FocusScale:
        """The focus steps of a plan with these ends, which must lie in the calibrated range."""
        nearest, farthest = self.focus[0].count, self.focus[-1].count
        if not nearest <= near_count < far_count <= farthest:
            raise InputError(
                f"Focus from count {near_count:g} to {far_count:g} leaves the calibrated range, "
                f"{nearest:g} to {farthest:g}. Move the plan's near and far ends inside it, or "
                "calibrate a wider range."
            )
        near, far = self.dioptres(near_count), self.dioptres(far_count)
        return FocusScale(self, near, (near - far) / max(steps - 1, 1))


class Pupil(_Record):
    """Where light crosses the modulator, in panel pixels, and the share in each strip of it."""

    centre_px: tuple[Bounded, Bounded]
    diameter_px: float
    columns: list[float]
    rows: list[float]
    panel_px: tuple[int, int] = (1280, 1024)


class DisparityScale(_Record):
    """A thing with a disparity of d px per view lies at focus_dioptres - d * dioptres_per_px."""

    focus_dioptres: float
    dioptres_per_px: Positive
    focal_px: Positive


class _Layout(_Record):
    centre_px: tuple[Bounded, Bounded]
    cell_px: Positive
    mirror_x: bool
    mirror_y: bool
    white_is_open: bool


LAYOUT = tuple(_Layout.model_fields)
"""The keys of `[panel]` that decide which light a code lets through."""


class Rig(_Record):
    camera: str
    region: tuple[int, int, int, int]
    """x, y, width and height on the sensor."""
    layout: dict[str, Any]
    """How station.toml had the codes drawn on the panel."""
    made: str
    simulated: bool
    pupil: Pupil
    inverted: bool
    """Whether the cells that a code opens are in fact the closed ones."""
    mirrored: bool
    quarter_turns: int = Field(ge=0, le=3)
    """A code becomes views by mirroring left to right, if at all, then turning anticlockwise."""
    leakage: float = Field(ge=0, lt=1)
    """What a closed cell passes, over what it passes when open."""
    transmission: list[list[Positive]]
    """(row, column) of the code, with mean 1."""
    vignetting: list[list[Surface]]
    """(row, column) of the code: that cell's brightness over the mean cell's, with mean 1."""
    parallax_px: list[list[tuple[float, float]]]
    """(row, column) of the code: how far the near target moved, in x and y."""
    metric: DisparityScale | None = None
    white_card: tuple[Positive, Positive, Positive] | None = None
    """Its red, green and blue over their mean. None for a mono camera."""

    @model_validator(mode="after")
    def _has_one_grid(self) -> "Rig":
        cells = np.shape(self.transmission)
        surfaces = np.shape(self.vignetting)
        if len(cells) != 2 or 0 in cells or len(surfaces) != 4 or surfaces[:2] != cells:
            raise ValueError("its tables must have a value for each cell")
        _Layout.model_validate(self.layout)
        return self

    @property
    def grid(self) -> tuple[int, int]:
        return len(self.transmission), len(self.transmission[0])

    def check(
        self,
        camera: str | None = None,
        grid: tuple[int, int] | None = None,
        region: tuple[int, int, int, int] | None = None,
        layout: Mapping[str, Any] | None = None,
    ) -> None:
        """Refuse a set-up that was not measured. Part of the calibrated region will do.

        `layout` is the bench's `[panel]` table as JSON values.
        """
        for what, then, now in (
            ("camera", self.camera, camera),
            ("grid of cells", self.grid, grid and tuple(grid)),
            *((f"panel's {key}", self.layout.get(key), (layout or {}).get(key)) for key in LAYOUT),
        ):
            if now is not None and now != then:
                raise InputError(f"The calibration is for the {what} {then}, not {now}. {_REMEDY}")
        if region is not None and not _within(region, self.region):
            raise InputError(
                f"The calibration covers the sensor region {self.region} (x, y, width, height), "
                f"and {tuple(region)} reaches outside it. {_REMEDY}"
            )

    def as_views(self, cells: np.ndarray) -> np.ndarray:
        """(..., row, column) of the code, rearranged as the views that the cells really give."""
        unmirrored = np.flip(cells, -1) if self.mirrored else cells
        return np.rot90(unmirrored, self.quarter_turns, axes=(-2, -1))

    def measured(self, codes: np.ndarray) -> np.ndarray:
        """What 0/1 codes (code, row, column) really pass of each view; the mean open cell is 1."""
        opened = np.asarray(codes, bool) != self.inverted
        passed = np.where(opened, 1, self.leakage) * np.array(self.transmission)
        return np.ascontiguousarray(self.as_views(passed), np.float32)


def _within(inner: tuple[int, int, int, int], outer: tuple[int, int, int, int]) -> bool:
    return all(
        outer[axis] <= inner[axis]
        and inner[axis] + inner[axis + 2] <= outer[axis] + outer[axis + 2]
        for axis in (0, 1)
    )


class Calibration(_Record):
    format: int = FORMAT
    lens: Lens | None = None
    rig: Rig | None = None


def load(path: Path) -> Calibration:
    return read_versioned(path, Calibration, FORMAT)


def save(calibration: Calibration, path: Path) -> None:
    write_durably(path, calibration.model_dump_json().encode())
