"""What is left after calibrating a flawed simulated bench, measured against its truth.

    python -m benchmarks.calibration [--width 768] [--only lens|rig]

The tests hold a smaller bench to the same measures.
"""

import argparse
import tempfile
from pathlib import Path

from capture_station.client import connect
from tests.calibrating import (
    FLAWED_LENS,
    FLAWED_PANEL,
    brightness_error,
    calibrate,
    lens_errors,
    make_bench,
    views_psnr_db,
    warp_error_px,
)


def _measure_lens(folder: Path, width: int) -> None:
    still = {"size": [width, width // 3 * 2], "hot_pixels": 20, "exposure_error": 0.02}
    bench = make_bench(folder, {"lens": FLAWED_LENS, "still": still})
    plan = {"kind": "stack", "shots": 16}
    with connect(bench.path) as client:
        before = client.capture(plan).out
        lens = calibrate(client, bench, "lens").calibration.lens
        after = client.capture(plan).out
    assert lens
    print(f"Warp: {warp_error_px(bench, lens):.3f} px RMS")
    print(f"Brightness, uncalibrated: {brightness_error(bench, before, folder / 'before'):.2%} RMS")
    print(f"Brightness: {brightness_error(bench, after, folder / 'after'):.2%} RMS")
    for name, error in lens_errors(bench, lens).items():
        print(f"{name.capitalize()}: {error:.2%}")


def _measure_rig(folder: Path, speed: float) -> None:
    video = {"sensor": "rgb", "speed": speed}
    ideal = make_bench(folder / "ideal", {"video": video})
    flawed = make_bench(folder / "flawed", {"video": video, "panel": FLAWED_PANEL})
    with connect(ideal.path) as client:
        scores = {"ideal": views_psnr_db(client, ideal, folder / "1", "motion")}
    with connect(flawed.path) as client:
        scores["uncalibrated"] = views_psnr_db(client, flawed, folder / "2", "motion")
        calibrate(client, flawed, "rig")
    with connect(flawed.path) as client:  # a new daemon films the same moment of the scene again
        scores["calibrated"] = views_psnr_db(client, flawed, folder / "3", "motion")
    print(f"Views at {speed:g} px/frame:", *(f"{name} {db:.2f} dB" for name, db in scores.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=768, help="of the still camera's photos")
    parser.add_argument("--only", choices=("lens", "rig"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "rig":
            _measure_lens(Path(folder, "lens"), options.width)
        if options.only != "lens":
            for speed in (0, 1):
                _measure_rig(Path(folder, f"rig{speed}"), speed)


if __name__ == "__main__":
    main()
