"""Eight photos of 10 MP: time, memory and quality beside other focus stackers."""

import argparse
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from measuring import (
    STATION,
    cost,
    evenly,
    photograph,
    psnr_db,
    sharp_and_depth,
    table,
    write_shots,
)

from capture_station.processing.stack import StackResult
from station_reconstruction.common import to_srgb
from station_reconstruction.stack.burst import Setting
from station_targets.scenes import Scene, make_scene

SIZE = 3888, 2592
SEED = 1
SHOTS = evenly(8, 2.2)
UNSHOT = [Setting(focus, 2.2) for focus in (10, 22, 34)]

SHINE = """
import os, shutil, sys
from shinestacker import AlignFrames, CombinedActions, FocusStack, PyramidStack, StackJob
shutil.copytree(sys.argv[1], "photos", ignore=shutil.ignore_patterns("*.csv"))
job = StackJob("job", os.getcwd(), input_path="photos")
job.add_action(CombinedActions("aligned", [AlignFrames()]))
job.add_action(FocusStack("stacked", PyramidStack()))
job.run()
os.rename(os.path.join("stacked", os.listdir("stacked")[0]), "sharp.jpg")
"""
READ_AND_WRITE = "import cv2, sys; cv2.imwrite('one.png', [cv2.imread(f) for f in sys.argv[1:]][0])"


def stackers(source: Path) -> Iterator[tuple[str, list[Sequence[object]]]]:
    """Each that is installed, with commands that align the photos and write sharp.*"""
    photos = sorted(source.glob("*.jpg"))
    if shutil.which("focusweave"):
        yield "focusweave", [["focusweave", source, "--keep-size", "--output", "sharp.png"]]
    if found := shutil.which("shinestacker"):
        yield "shinestacker", [[Path(found).with_name("python"), "-c", SHINE, source]]
    if shutil.which("enfuse") and shutil.which("align_image_stack"):
        aligned = [f"aligned{number:04d}.tif" for number in range(len(photos))]
        focus_only = "--exposure-weight=0", "--saturation-weight=0", "--contrast-weight=1"
        align = ["align_image_stack", "-m", "-a", "aligned", *photos]
        yield "enfuse", [align, ["enfuse", *focus_only, "--hard-mask", "-o", "sharp.png", *aligned]]


def framing(truth: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Each program frames its result as it likes: the affine map from its pixels to the truth's."""
    warp = np.eye(2, 3, dtype=np.float32)
    for shrink in (16, 4):
        fixed, moving = (
            cv2.resize(each, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA).mean(
                2
            )
            for each in (picture, truth)
        )
        grid = np.array([[shrink, 0, (shrink - 1) / 2], [0, shrink, (shrink - 1) / 2], [0, 0, 1]])
        small = (np.linalg.inv(grid) @ np.vstack([warp, [0, 0, 1]]) @ grid)[:2].astype(np.float32)
        small = cv2.findTransformECC(
            fixed, moving, small, cv2.MOTION_AFFINE, (3, 40, 1e-7), None, 3
        )[1]
        warp = (grid @ np.vstack([small, [0, 0, 1]]) @ np.linalg.inv(grid))[:2]
    return warp


def framed(truth: np.ndarray, warp: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(truth, warp, SIZE, flags=flags, borderMode=cv2.BORDER_REFLECT).clip(0, 1)


def sharp_db(folder: Path, truth: np.ndarray) -> float:
    [file] = folder.glob("sharp.*")
    picture = cv2.imread(str(file))[..., ::-1] / np.float32(255)
    return psnr_db(picture, framed(truth, framing(truth, picture)))


def unshot_rows(result: StackResult, scene: Scene, sharp: np.ndarray) -> Iterator[list[object]]:
    warp, marks = framing(sharp, result.sharp()), [shot.focus for shot in SHOTS]
    for setting in UNSHOT:
        truth = framed(photograph(scene, setting), warp)
        before, share = divmod(float(np.interp(setting.focus, marks, range(len(marks)))), 1)
        linear = (1 - share) * result.shot(int(before)) + share * result.shot(int(before) + 1)
        yield [setting.focus, psnr_db(linear, truth), psnr_db(result.photo(*setting), truth)]


def run(options: argparse.Namespace) -> None:
    source, scene = options.work / "10 MP", make_scene(SEED, SIZE)
    if not (source / "shots.csv").exists():
        write_shots(source, scene, SHOTS)
    truth = to_srgb(scene.sharp().clip(0, 1))

    def rows() -> Iterator[list[object]]:
        for name, commands in [("station", sharp_and_depth(source)), *stackers(source)]:
            folder = options.work / name
            yield [name, *cost(commands, folder, options.repeats), sharp_db(folder, truth)]
        yield ["One shot at f/16", "", "", psnr_db(photograph(scene, Setting(22, 16)), truth)]

    table("8 photos of 10 MP to a sharp picture", ["", "Seconds", "Peak GB", "Sharp, dB"], rows())
    result = options.work / "station" / "result"
    jobs = {
        "Read the shots and write one PNG": [
            sys.executable,
            "-c",
            READ_AND_WRITE,
            *source.glob("*.jpg"),
        ],
        "`export photo`": [*STATION, "export", "photo", result, "--focus", 22, "--out", "one.png"],
    }
    costs = (
        [name, *cost([job], options.work / "one", options.repeats)] for name, job in jobs.items()
    )
    table("One more photo", ["", "Seconds", "Peak GB"], costs)
    unshot = unshot_rows(StackResult(result), scene, truth)
    table("Unshot photos at full size, dB", ["Focus", "Linear", "station"], unshot)
