"""Calibrating a flawed simulated bench, and measuring what is left against its truth."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tomlkit

from capture_station.client import Client
from capture_station.config.bench import Bench, load_bench
from capture_station.daemon.devices import simulated_bench
from capture_station.processing import lightfield, stack
from capture_station.processing.calibration.apply import focus_warp
from capture_station.processing.calibration.guide import Guide
from capture_station.processing.calibration.install import Installed
from capture_station.processing.calibration.steps import Instrument, Request
from capture_station.storage.calibration import Lens
from capture_station.storage.take import Take
from station_drivers.simulated.stage import focal_px
from station_reconstruction.calibration.geometry import Warp

FLAWED_LENS = {"breathing": 0.05, "distortion": 0.006, "shift_px": [1.5, -1], "vignetting": 0.5}
FLAWED_PANEL = {"leakage": 0.05, "cell_spread": 0.2, "mirrored": True, "quarter_turns": 1}


def make_bench(folder: Path, simulation: dict[str, Any], **tables: Any) -> Bench:
    roles = "still_camera", "video_camera", "modulator"
    devices = {role: {"driver": "simulated"} for role in roles}
    folder.mkdir(parents=True, exist_ok=True)
    text = tomlkit.dumps({**devices, **tables, "simulation": {"paced": False, **simulation}})
    (folder / "station.toml").write_text(text)
    return load_bench(folder / "station.toml")


def calibrate(client: Client, bench: Bench, instrument: Instrument) -> Installed:
    guide = Guide.start(bench, Request(instrument=instrument))
    while step := guide.next_step():
        client.capture(step.plan, guide.new_take(step))
    return guide.finish()


def warp_error_px(bench: Bench, lens: Lens, far_count: int = 480) -> float:
    """RMS over the picture, at the worst of many counts, most of which were never shot."""
    optics = simulated_bench(bench).still_camera.optics

    def true_warp(count: float) -> Warp:
        magnification, distortion, shift = optics.warp(count)
        return Warp(lens.size, magnification, distortion, 0, *shift)

    sides = (np.linspace(0, side - 1, 30) for side in lens.size)
    points = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
    at_far = true_warp(far_count).move(points)
    misses = [
        focus_warp(lens, count, far_count).move(at_far) - true_warp(count).move(points)
        for count in np.linspace(40, far_count, 38)
    ]
    return float(np.sqrt(np.mean(np.sum(np.square(misses), axis=2), axis=1)).max())


def lens_errors(bench: Bench, lens: Lens) -> dict[str, float]:
    """Relative errors; of the distance, at the worst count."""
    optics, width = simulated_bench(bench).still_camera.optics, lens.size[0]
    distances = [optics.dioptres(count) / lens.dioptres(count) - 1 for count in range(40, 481, 10)]
    return {
        "distance": float(np.abs(distances).max()),
        "blur": abs(lens.scale(40, 480, 2).blur_per_step / optics.blur_px(1, width) - 1),
        "focal length": abs(lens.focal_px / focal_px(width) - 1),
    }


def brightness_error(bench: Bench, take: Path, out: Path) -> float:
    """The worst corrected shot against the true one: RMS over 6x4 blocks, after one gain.

    The truth keeps the smallest aperture's vignetting, to which the others are brought. The border,
    which near focus does not see, is left out.
    """
    result, simulated = stack.reconstruct(take, out, method="spline"), simulated_bench(bench)
    scene, optics = simulated.stage.scene(result.size), simulated.still_camera.optics
    counts, border = Take(take).manifest.focus_counts, result.size[0] // 24
    inner = np.s_[border:-border, border:-border]
    least_vignetting = optics.vignetting(bench.lens.f_numbers[-1], result.size)[..., None]
    ratios = []
    for index, (step, f_number) in enumerate(result.settings):
        blur_px = optics.blur_px(f_number, result.size[0])
        truth = scene.photo(optics.focus(counts[int(step)]), blur_px) * least_vignetting
        shot = result.shot(index, linear=True)
        seen, true = (
            cv2.resize(photo[inner].mean(axis=2), (6, 4), interpolation=cv2.INTER_AREA)
            for photo in (shot, truth)
        )
        ratios.append(seen / true)
    errors = np.array(ratios) / np.mean(ratios) - 1
    return float(np.sqrt(np.mean(errors**2, axis=(1, 2))).max())


def views_psnr_db(client: Client, bench: Bench, out: Path, method: str) -> float:
    """Film and reconstruct; score the middle frame's views after one overall gain, at peak 1."""
    take = Take(client.capture({"kind": "lightfield", "frames": 51}, out / "take").out)
    result = lightfield.reconstruct(take.path, out / "result", method=method, frames=slice(25, 26))
    tick = round(take.frames[25].timestamp_s * take.segments[0][0].rate_hz)
    truth = simulated_bench(bench).video_camera.relay.scene.views(tick)
    views = result.views(25)
    return float(-10 * np.log10(np.mean((views * truth.mean() / views.mean() - truth) ** 2)))
