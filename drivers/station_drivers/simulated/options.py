"""The `[simulation]` table. No fault is on by default."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from station_drivers.interfaces import DriverOptions

MAX_STILL_PIXELS = 25_000_000
MAX_VIDEO_PIXELS = 2_000_000
ADJUSTABLE = (
    *("light", "flicker", "flicker_hz", "shift_px", "away_m", "replugs", "lens.stuck"),
    *("still.noise", "still.exposure_error", "still.ignores_aperture", "still.wrong_mode"),
    *("video.noise", "video.speed", "video.pan", "video.halved_rate"),
    *("panel.codes_off", "panel.delay_s", "misplaced.chart", "misplaced.distance_m"),
)
"""The keys that may change while the simulation runs."""

_AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_Side = Annotated[int, Field(ge=32, le=8000, multiple_of=2)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Small = Annotated[float, Field(ge=-0.2, le=0.2)]
_Shift = Annotated[float, Field(ge=-20, le=20)]
_Travel = Annotated[float, Field(ge=-1000, le=1000)]
_Number = Annotated[int, Field(ge=0)]


class _Options(DriverOptions):
    model_config = ConfigDict(allow_inf_nan=False, frozen=False)


class LensOptions(_Options):
    breathing: _Small = 0.02
    """How much larger the picture is at 0.45 m than at 1 m. The next two grow in step with it."""
    distortion: _Small = 0.004
    shift_px: tuple[_Shift, _Shift] = (0.0, 0.0)
    vignetting: _Share = 0.15
    """The centre's light over the corners', less 1, at f/2.2."""
    unevenness: float = Field(0.1, ge=0, le=0.4)
    """How far drive counts depart from being even in dioptres."""
    backlash_counts: int = Field(6, ge=0, le=100)
    step_scatter: _Share = 0.0
    """The spread of one count's travel, in counts."""
    homing_error_counts: float = Field(0, ge=0, le=50)
    stuck: bool = False
    reports_aperture: bool = True
    """If not, it stays at f/2.2 and EXIF says f/0, as with a manual lens."""


class StillOptions(_Options):
    size: tuple[_Side, _Side] = (768, 512)
    noise: bool = True
    hot_pixels: int = Field(0, ge=0, le=10_000)
    exposure_error: float = Field(0, ge=0, le=0.5)
    """The spread of each shot's brightness, as iris and shutter miss their marks."""
    ignores_aperture: bool = False
    wrong_mode: bool = False
    unplug_at: frozenset[_Number] = frozenset()
    hang_at: _Number | None = None
    """This and `unplug_at` count releases from 0."""

    @model_validator(mode="after")
    def _is_not_too_large(self) -> "StillOptions":
        if self.size[0] * self.size[1] > MAX_STILL_PIXELS:
            raise ValueError(f"choose a size of at most {MAX_STILL_PIXELS:,} pixels")
        return self


class VideoOptions(_Options):
    """Faults name exposures, counted from 0 each time that the camera starts."""

    size: tuple[_Side, _Side] = (320, 240)
    sensor: Annotated[Literal["mono", "bayer", "rgb"], _AnyCase] = "bayer"
    bits: Literal[8, 10, 12, 16] = 12
    noise: bool = True
    speed: float = Field(0.5, ge=0, le=20)
    """Of the two nearest things, in px per frame."""
    pan: float = Field(0, ge=0, le=5)
    disparity: tuple[_Shift, _Shift] = (-1.5, 1.0)
    """Px per view at 0.45 m and at 1 m."""
    fastest_hz: float | None = Field(None, gt=0)
    """With the whole sensor. Fewer rows are read faster."""
    black_error: float = Field(0, ge=-1 / 64, le=0.2)
    """How far true black lies above the level that the camera reports, as a share of the range."""
    first_id: _Number = 1
    ids_wrap: bool = True
    lost_frames: frozenset[_Number] = frozenset()
    incomplete_frames: frozenset[_Number] = frozenset()
    missed_triggers: frozenset[_Number] = frozenset()
    stray_strobes: frozenset[_Number] = frozenset()
    missed_strobes: frozenset[_Number] = frozenset()
    halved_rate: bool = False
    unplug_at: _Number | None = None

    @model_validator(mode="after")
    def _is_not_too_large(self) -> "VideoOptions":
        if self.size[0] * self.size[1] > MAX_VIDEO_PIXELS:
            raise ValueError(f"choose a size of at most {MAX_VIDEO_PIXELS:,} pixels")
        return self


class PanelOptions(_Options):
    kind: Annotated[Literal["both", "board", "display"], _AnyCase] = "both"
    """A board plays running orders, and a display shows what it is sent."""
    delay_s: float = Field(0, ge=0, le=5)
    settle_s: float = Field(0, ge=0, le=5)
    """A display's picture begins to appear after `delay_s`, and fades in for this long."""
    gamma: float = Field(1, ge=0.2, le=5)
    """Transmission is the grey level, from 0 to 1, to this power."""
    plane: Annotated[Literal["aperture", "image"], _AnyCase] = "aperture"
    parallax_px: float = Field(0, ge=-200, le=200)
    """In the image plane: how far right the picture falls at depth 1, as from a projector."""
    leakage: _Share = 0.0
    cell_spread: _Share = 0.0
    """Each cell's transmission is up to this much above or below 1."""
    view_vignetting: _Share = 0.0
    mirrored: bool = False
    quarter_turns: int = Field(0, ge=0, le=3)
    """Cells become views by mirroring left to right, if at all, then turning anticlockwise."""
    inverted: bool = False
    """Black passes light."""
    pupil_centre_px: tuple[float, float] | None = None
    """By default the middle of the panel."""
    pupil_diameter_px: float | None = Field(None, gt=0)
    """By default the pupil is the square that the cells fill."""
    codes_off: int = 0
    other_codes: bool = False
    unplug_at: _Number | None = None
    """Counts strobes from the start of a running order."""

    @model_validator(mode="after")
    def _only_a_display_is_late(self) -> "PanelOptions":
        if (self.delay_s or self.settle_s) and self.kind != "display":
            raise ValueError('delay_s and settle_s need kind = "display"')
        return self


class MisplacedOptions(_Options):
    """What the operator really puts up, whenever a plan asks for a target."""

    chart: Annotated[Literal["dots", "focus", "white", "dark", "none"], _AnyCase] | None = None
    distance_m: float | None = Field(None, ge=0.01, le=10)


class Simulation(_Options):
    scene: Annotated[Literal["garden", "tabletop", "collage", "flat"], _AnyCase] = "garden"
    seed: _Number = 0
    lamps: bool = False
    flat_colour: tuple[_Share, _Share, _Share] = (0.6, 0.45, 0.3)
    light: float = Field(1, ge=0, le=1000)
    flicker: _Share = 0.0
    flicker_hz: float = Field(100, gt=0)
    shift_px: tuple[_Travel, _Travel] = (0.0, 0.0)
    """How far the scene has moved right and down, in each camera's pixels."""
    away_m: float = Field(0, ge=-0.3, le=10)
    """How far it has moved away, which changes its focus but not its size."""
    paced: bool = True
    replugs: bool = True
    """Whether a device that was unplugged can be opened again."""
    misplaced: MisplacedOptions = MisplacedOptions()
    lens: LensOptions = LensOptions()
    still: StillOptions = StillOptions()
    video: VideoOptions = VideoOptions()
    panel: PanelOptions = PanelOptions()
