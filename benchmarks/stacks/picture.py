"""A part of a rendered scene at 200%: the truth, focusweave, and the station with its depth."""

import argparse
import shutil
from pathlib import Path

import cv2
import numpy as np
from measuring import STEPS, cost, evenly, psnr_db, sharp_and_depth, table, write_shots

from station_reconstruction.common import to_srgb
from station_targets.scenes import make_scene

FILE = Path(__file__).resolve().parents[2] / "docs" / "images" / "stack-comparison.jpg"
SIZE = 600, 400
PART = slice(120, 280), slice(200, 400)


def _labelled(picture: np.ndarray, label: str) -> np.ndarray:
    large = cv2.resize(picture[PART], None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    framed = cv2.copyMakeBorder(large, 26, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(framed, label, (4, 18), 0, 0.55, (0, 0, 0), 1, cv2.LINE_AA)


def run(options: argparse.Namespace) -> None:
    if not shutil.which("focusweave"):
        print("\nThe picture is not made, because focusweave is not on PATH.")
        return
    scene, source, out = make_scene(2, SIZE), options.work / "picture", options.work / "stacked"
    write_shots(source, scene, evenly(8, 2.2), camera=False)
    first, *exports = sharp_and_depth(source)
    peer = ["focusweave", source, "--no-align", "--keep-size", "--output", "peer.png"]
    cost([[*first, "--no-align"], *exports, peer], out)
    truth = (255 * to_srgb(scene.sharp().clip(0, 1))[..., ::-1]).round().astype(np.uint8)
    theirs, ours = (np.asarray(cv2.imread(str(out / name))) for name in ("peer.png", "sharp.png"))
    depths = scene.depth(), np.asarray(cv2.imread(str(out / "depth.tif"), -1)) / (STEPS - 1)
    true_depth, depth = (
        cv2.applyColorMap((255 - 255 * each.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_TURBO)
        for each in depths
    )
    shot = np.asarray(cv2.imread(str(source / "003.png")))
    rows = (
        {"Truth": truth, "station": ours, "focusweave": theirs},
        {"True depth": true_depth, "station's depth": depth, "One of the 8 shots": shot},
    )
    sheet = np.vstack([np.hstack([_labelled(row[label], label) for label in row]) for row in rows])
    cv2.imwrite(str(FILE), sheet, [cv2.IMWRITE_JPEG_QUALITY, 90])
    scores = [psnr_db(each / 255, truth / 255) for each in (ours, theirs)]
    table(f"All in focus, dB, as in {FILE.name}", ["station", "focusweave"], [scores])
