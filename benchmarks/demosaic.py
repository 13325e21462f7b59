"""Our demosaicing beside LibRaw's, on photos that are mosaiced in linear light.

python -m benchmarks.demosaic FOLDER
"""

import argparse
import io
import time
from pathlib import Path

import numpy as np
import rawpy

from capture_station.images.bayer import demosaic
from capture_station.images.read import read_picture
from station_reconstruction.common import to_srgb
from tests.images.test_raw import dng, mosaic_of

BORDER_PX = 10


def _libraw(file: bytes, name: str) -> np.ndarray:
    with rawpy.imread(io.BytesIO(file)) as raw:
        pixels = raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm[name],
            gamma=(1, 1),
            no_auto_bright=True,
            output_bps=16,
            user_wb=[1] * 4,
            adjust_maximum_thr=0,
            output_color=rawpy.ColorSpace.raw,
        )
    return pixels / np.float32(65535)


def _decoded(name: str, file: bytes, light: np.ndarray) -> np.ndarray:
    if name == "linear":
        return demosaic(mosaic_of(light, "RGGB"), "RGGB")
    return read_picture(file).as_float() if name == "station" else _libraw(file, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = [p for p in parser.parse_args().folder.iterdir() if p.suffix in (".png", ".jpg")]
    lights = [
        np.broadcast_to(p, (*p.shape[:2], 3)) for p in (read_picture(f).light() for f in paths)
    ]
    files, inner = [dng(light) for light in lights], (slice(BORDER_PX, -BORDER_PX),) * 2
    _decoded("station", files[0], lights[0])
    for name in ("station", "linear", "AHD", "DCB", "DHT"):
        scores, seconds = [], 0.0
        for file, light in zip(files, lights, strict=True):
            start = time.process_time()
            decoded = _decoded(name, file, light)
            seconds += time.process_time() - start
            miss = (to_srgb(decoded.clip(0, 1)) - to_srgb(light))[inner]
            scores.append(-10 * np.log10(np.mean(miss**2)))
        print(f"{name:8} {np.mean(scores):.1f} dB  {seconds:.2f} s of CPU for {len(files)} photos")


if __name__ == "__main__":
    main()
