"""ICC profiles, through Little CMS. A profile of None stands for sRGB."""

from functools import cache, lru_cache
from typing import NamedTuple

import imagecodecs
import numpy as np

from capture_station.errors import InputError
from station_reconstruction.common import Transfer, to_linear

_D65 = (0.3127, 0.3290, 1.0)
_SRGB_PRIMARIES = (0.64, 0.33, 1.0, 0.30, 0.60, 1.0, 0.15, 0.06, 1.0)
_SPACES = {1: "gray", 3: "rgb"}
_RELATIVE_COLORIMETRIC = 1
_SAME_LIGHT = 0.004
"""Makers' sRGB profiles differ from each other by less than this."""


class Encoding(NamedTuple):
    """What a picture's values mean. With a `profile`, `transfer` is only the nearer curve."""

    transfer: Transfer
    profile: bytes | None = None


@lru_cache(maxsize=16)
def encoding_of(profile: bytes, channels: int) -> Encoding | None:
    """None if the profile is damaged or describes other channels, which viewers ignore too."""
    steps = np.linspace(0, 1, 5 if channels == 3 else 17, dtype=np.float32)
    values = np.stack(np.meshgrid(*[steps] * channels), axis=-1).reshape(1, -1, channels)
    try:
        light = to_linear_srgb(values, profile)
    except imagecodecs.CmsError:
        return None
    middle_grey = light[0, values.shape[1] // 2].mean()
    transfer: Transfer = "linear" if middle_grey > 0.42 else "srgb"
    plain = values if transfer == "linear" else to_linear(values)
    return Encoding(transfer, None if abs(light - plain).max() < _SAME_LIGHT else profile)


def named_encoding(curve: str, channels: int) -> Encoding:
    """sRGB's primaries on the curve "srgb", "linear", "bt709", or a gamma such as "2.2"."""
    name = curve.strip().lower()
    if name in ("srgb", "linear"):
        return Encoding("linear" if name == "linear" else "srgb")
    try:
        gamma = None if name == "bt709" else float(name.replace(",", "."))
    except ValueError:
        gamma = 0
    if gamma is not None and not 0.1 <= gamma <= 10:
        raise InputError(
            f"--transfer is {curve!r}. Give srgb, linear, bt709 or a gamma such as 2.2."
        )
    return encoding_of(_curve_profile(gamma, channels), channels) or Encoding("srgb")


@cache
def adobe_rgb() -> bytes:
    return imagecodecs.cms_profile("adobergb")


def to_linear_srgb(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    """float32 (y, x, channel) in the profile as linear light in sRGB's primaries, unclipped."""
    return _converted(pixels, profile, _curve_profile(1.0, pixels.shape[2]))


def from_linear_srgb(light: np.ndarray, profile: bytes) -> np.ndarray:
    """The inverse of `to_linear_srgb`."""
    return _converted(light, _curve_profile(1.0, light.shape[2]), profile)


def _converted(pixels: np.ndarray, profile: bytes, wanted: bytes) -> np.ndarray:
    space = _SPACES[pixels.shape[2]]
    plain = np.ascontiguousarray(pixels[..., 0] if space == "gray" else pixels, np.float32)
    converted = imagecodecs.cms_transform(
        plain,
        profile,
        wanted,
        colorspace=space,
        planar=False,
        outcolorspace=space,
        intent=_RELATIVE_COLORIMETRIC,
    )
    return converted.reshape(pixels.shape)


@cache
def _curve_profile(gamma: float | None, channels: int) -> bytes:
    """Without a gamma, the curve of video cameras (ITU-R BT.709)."""
    values = np.linspace(0, 1, 1024, dtype=np.float32)
    bt709 = np.where(values < 0.081, values / 4.5, ((values + 0.099) / 1.099) ** (1 / 0.45))
    return imagecodecs.cms_profile(
        _SPACES[channels],
        whitepoint=_D65,
        primaries=_SRGB_PRIMARIES if channels == 3 else None,
        gamma=gamma,
        transferfunction=None if gamma else bt709,
    )
