"""What a user may say about coded frames, where their source does not say it."""

import math
from dataclasses import dataclass

from capture_station.errors import InputError
from capture_station.images.bayer import PATTERNS


@dataclass(frozen=True)
class FrameOptions:
    bayer: str | None = None
    """The frames are a grey mosaic with this pattern."""
    black: float | None = None
    white: float | None = None
    """Both in the files' counts."""
    exposure_share: float | None = None
    """The exposure over the frame period."""
    white_balance: str | None = None
    """`auto`, `none`, or the gains of red and blue as `R,B`. By default only takes get `auto`."""
    transfer: str | None = None
    """The frames' curve, whatever they declare: `linear`, `srgb` or a gamma."""

    def __post_init__(self) -> None:
        if self.bayer is not None:
            object.__setattr__(self, "bayer", self.bayer.upper())
            if self.bayer not in PATTERNS:
                raise InputError(f"--bayer is {self.bayer}. Give one of {', '.join(PATTERNS)}.")
        for name, level in (("black", self.black), ("white", self.white)):
            if level is not None and not math.isfinite(level):
                raise InputError(f"--{name} is {level}. Give a number, in the files' counts.")
        if self.exposure_share is not None and not 0 <= self.exposure_share <= 1:
            raise InputError(
                f"--exposure-share is {self.exposure_share:g}. Give the exposure over the frame "
                "period, from 0 to 1: 10 ms at 25 Hz is 0.25."
            )
        if self.white_balance is not None:
            object.__setattr__(self, "white_balance", self.white_balance.strip().lower())
            self.gains()

    def gains(self) -> tuple[float, float, float] | None:
        """Of red, green and blue, if `white_balance` gives them."""
        if self.white_balance in (None, "auto", "none"):
            return None
        try:
            red, blue = map(float, str(self.white_balance).split(","))
        except ValueError:
            red = blue = math.nan
        if not (0.05 <= red <= 20 and 0.05 <= blue <= 20):
            raise InputError(
                f"--white-balance is {self.white_balance}. Give auto, none, or the gains of red "
                "and blue from 0.05 to 20, such as 1.6,1.9."
            )
        return red, 1.0, blue
