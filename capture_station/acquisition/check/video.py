"""Trials of the video camera, and of a panel on a video cable."""

from dataclasses import replace
from typing import Any

import numpy as np

from capture_station.acquisition.film.rig import FilmRig
from capture_station.acquisition.sync.stream import next_arrival, sample
from capture_station.config.plan.video import OPEN_EXPOSURE_S
from station_drivers.interfaces import VideoSettings

USUAL_RATE_HZ = 25
_DARK_EXPOSURES_S = (1e-4, 3e-4)
_DARKEST_SHARE = 0.3
_MOST_BLACK_ERROR = 0.003
"""Of the range from black to white. A single cell passes about 0.03."""


def usual_settings(rig: FilmRig) -> VideoSettings:
    """The whole sensor at the usual rate, or as fast as the camera can read it."""
    return rig.offered(VideoSettings(USUAL_RATE_HZ, OPEN_EXPOSURE_S))


def measure_camera(rig: FilmRig) -> dict[str, Any]:
    """The lens need not be capped: a dark frame is extrapolated from two very short exposures."""
    settings, exposures_s, frames = usual_settings(rig), [], []
    for exposure_s in _DARK_EXPOSURES_S:
        with rig.streaming(replace(settings, exposure_s=exposure_s)) as stream:
            video = stream.video
            frames.append([sample(next_arrival(stream), video) for _ in range(3)])
            exposures_s.append(video.exposure_s)
    # The darkest pixels are chosen in a frame of their own, or their noise would count as black.
    darkest = frames[1][0] <= np.quantile(frames[1][0], _DARKEST_SHARE)
    short, long = (float(np.array(each[1:])[:, darkest].mean()) for each in frames)
    slope = (long - short) / max(exposures_s[1] - exposures_s[0], 1e-9)
    dark = video.black + (short - slope * exposures_s[0]) * (video.white - video.black)
    is_dim = long - short < 0.1 and long < 0.5 and exposures_s[1] > 1.5 * exposures_s[0]
    return {
        "rate_hz": video.rate_hz,
        "black": video.black,
        "white": video.white,
        "dark_frame": round(dark, 1) if is_dim else None,
    }


def camera_problems(measured: dict[str, Any]) -> list[str]:
    dark, black = measured["dark_frame"], measured["black"]
    if dark is None or abs(dark - black) <= max(_MOST_BLACK_ERROR * (measured["white"] - black), 1):
        return []
    return [
        f"A dark frame reads {dark:.0f} counts, but the camera's black level is {black}. "
        f"Set black = {max(dark, 0):.0f} under [video_camera.options]."
    ]
