"""What a stack result's manifest says about its files, and where in its folder they lie."""

from pathlib import Path

from pydantic import BaseModel, Field

from capture_station.images.colour import CameraColour
from capture_station.processing.result import ResultDetails
from capture_station.processing.stack.masks import stored_masks
from capture_station.processing.stack.pyramid import StoredPhotos
from station_reconstruction.common import Transfer
from station_reconstruction.stack.burst import Burst, Quality, Setting

PICTURES = "pictures"
FIT = "fit.npz"


class ShotDetails(BaseModel):
    file: str
    focus: float
    f_number: float = Field(ge=0.1)
    gain: float = Field(1, gt=0)
    """Brightness relative to the result's: 1 unless it is a bracket."""
    page: int | None = None
    """From 0, if the file holds many pictures."""

    @property
    def name(self) -> str:
        return self.file if self.page is None else f"{self.file}[{self.page}]"

    @property
    def setting(self) -> Setting:
        return Setting(self.focus, self.f_number)


class Metric(BaseModel):
    """From a calibration: the distance of each focus step, and the size of pixels and blur."""

    near_dioptres: float
    dioptres_per_step: float
    focal_px: float
    blur_per_step: float
    stops_per_step: float = 0
    """How the lens brightens the picture towards far."""


class Details(ResultDetails):
    shots: list[ShotDetails] = Field(min_length=1)
    focus_steps: int
    f_numbers: list[float]
    """The apertures on offer, widest first. Empty if the shots' f-number is unknown."""
    transfer: Transfer
    bits: int
    """Of the source's files."""
    still: bool = False
    """Whether the shots came aligned, with nothing moving."""
    orientation: int = 1
    colour: CameraColour | None = None
    metric: Metric | None = None
    quality: Quality | None = None
    scale: float = Field(1, gt=0)
    """Stored pixels over the files' values: more than 1 for 12 bits within 16."""
    profile: str | None = None
    """The stored pixels' ICC profile in base64. None stands for sRGB."""
    tags: dict[str, str | float] = Field(default_factory=dict)
    """What exports keep of the reference shot, by EXIF name."""
    positions: list[float] | None = None
    """Of a focus rail at each step, if the source states them."""

    @property
    def high_range(self) -> bool:
        """Whether pictures may be brighter than white, or finer than 16 bits."""
        return self.bits == 32 or any(shot.gain != 1 for shot in self.shots)


def picture_stem(folder: Path, name: str) -> Path:
    return folder / PICTURES / name


def shot_stems(folder: Path, count: int) -> list[Path]:
    return [picture_stem(folder, f"shot{index:03d}") for index in range(count)]


def stored_burst(folder: Path, details: Details) -> Burst:
    photos = StoredPhotos(shot_stems(folder, len(details.shots)))
    return Burst(
        photos,
        tuple(shot.setting for shot in details.shots),
        details.focus_steps,
        details.transfer,
        tuple(shot.gain for shot in details.shots),
        details.metric.blur_per_step if details.metric else None,
        details.still,
        stored_masks(folder / PICTURES, photos.shape[:3]),
    )
