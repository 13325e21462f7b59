"""How far a result is from what a simulated bench really showed. PSNR has its peak at 1."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from capture_station.config.bench import Bench
from capture_station.daemon.devices import simulated_bench
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.stack import StackResult
from capture_station.storage.records import Metering
from capture_station.storage.take import Take
from station_drivers.interfaces import Exposure
from station_drivers.simulated import SimulatedBench
from station_drivers.simulated.dslr import brightness
from station_reconstruction.common import to_srgb
from station_reconstruction.stack.prepare.links import link_shots

_BORDER = np.s_[..., 16:-16, 16:-16, :]


class StackScore(NamedTuple):
    photos_db: float
    nearest_shot_db: float
    """What a user would get by picking the best of the real shots instead."""
    sharp_db: float
    depth_within_2_steps: float


class LightFieldScore(NamedTuple):
    views_db: float
    one_view_db: float
    """If the true middle view stood for all."""


def _error(picture: np.ndarray, truth: np.ndarray) -> float:
    return float(((picture.clip(0, 1) - truth.clip(0, 1))[_BORDER] ** 2).mean())


def _psnr(*errors: float) -> float:
    return float(-10 * np.log10(np.mean(errors)))


def score_stack(
    simulation: SimulatedBench, take: Take, result: StackResult, at: Sequence[float] = ()
) -> StackScore:
    """On sRGB photos that were not shot: `at` these drive counts, or spread over the range."""
    counts = take.manifest.focus_counts
    optics, scene = simulation.still_camera.optics, simulation.stage.scene(result.size)
    framing = take.shots[link_shots(result.settings)[0][0]].count
    gain = simulation.options.light * brightness(Exposure(**asdict(take.all(Metering)[-1].base)))

    def as_photographed(light: np.ndarray, f_number: float) -> np.ndarray:
        vignetting = optics.vignetting(f_number, scene.size)[..., None]
        return to_srgb(optics.project(light, framing) * vignetting * gain)

    shots = [result.shot(index) for index in range(len(result.settings))]
    steps = np.interp(at or np.linspace(counts[0], counts[-1], 9)[1::2], counts, range(len(counts)))
    spread = [(float(focus), f) for focus in steps for f in (2.2, 5.6)]
    computed, nearest = [], []
    for focus, f_number in (setting for setting in spread if setting not in result.settings):
        count = float(np.interp(focus, range(len(counts)), counts))
        light = scene.photo(optics.focus(count), optics.blur_px(f_number, scene.size[0]))
        truth = as_photographed(light, f_number)
        computed.append(_error(result.photo(focus, f_number), truth))
        nearest.append(min(_error(shot, truth) for shot in shots))
    sharp = _error(result.sharp(), as_photographed(scene.sharp(), max(result.f_numbers)))
    sharp_at = [optics.focus(count) for count in counts]
    depth = np.interp(optics.project(scene.depth(), framing), sharp_at, range(len(counts)))
    close = abs(result.depth() - depth)[..., None][_BORDER] <= 2
    return StackScore(_psnr(*computed), _psnr(*nearest), _psnr(sharp), float(close.mean()))


def score_light_field(bench: Bench, take: Take, result: LightFieldResult) -> LightFieldScore:
    """On all views of the middle frame, in linear light."""
    camera, (segment, _) = simulated_bench(bench).video_camera, take.segments[0]
    time = round(take.frames[result.middle].timestamp_s * segment.rate_hz)
    gain = camera.brightness(segment.exposure_s, segment.gain_db) * take.codes.mean()
    truth = camera.relay.scene.views(time) * np.float32(gain)
    middle = truth[len(truth) // 2, truth.shape[1] // 2]
    return LightFieldScore(
        _psnr(_error(result.views(result.middle), truth)), _psnr(_error(middle, truth))
    )
