"""How closely the viewer's picture follows a slider on a 10 MP stack, in Chromium.

    python -m benchmarks.console [RESULT]

Without a result it first reconstructs a rendered scene. The focus slider moves up to 60 times a
second. A move's lag is the time until the page draws that position or a later one. Beside it, in
the same run: what rendering one new setting at full size takes, and the exported page's size.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from capture_station.images.write import write_picture
from capture_station.processing.export import export
from capture_station.processing.stack import StackResult, reconstruct
from station_reconstruction.common import to_srgb
from station_targets.scenes import make_scene
from tests.pages import LAPTOP, PATIENCE_MS, Viewer, chromium, serving

SIZE = (3888, 2592)
DRAG_S = 4

DRAG = """async (slider, seconds) => {
  const [moves, shown] = [[], []];
  const canvas = document.querySelector("canvas");
  const note = ({detail}) => shown.push([performance.now(), detail.focus, detail.shrink]);
  canvas.addEventListener("shown", note);
  const started = performance.now();
  while (performance.now() - started < 1000 * seconds) {
    slider.value = slider.max * (performance.now() - started) / (1000 * seconds);
    moves.push([performance.now(), slider.valueAsNumber]);
    slider.dispatchEvent(new Event("input"));
    await new Promise((resolve) => setTimeout(resolve, 16));
  }
  while (canvas.ariaBusy === "true") await new Promise((resolve) => setTimeout(resolve, 10));
  return [moves, shown];
}"""


def make_result(folder: Path) -> Path:
    """Rendered at a quarter of the size and enlarged, which the viewer's speed cannot tell."""
    scene, rows = make_scene(0, (SIZE[0] // 4, SIZE[1] // 4), "garden"), ["file,focus,f_number"]
    for focus, f_number in zip(range(1, 45, 6), [2.2, 8] * 4, strict=True):
        photo = cv2.resize(to_srgb(scene.photo(focus / 44, 20 / f_number)), SIZE)
        write_picture(folder / "shots" / f"{focus}.jpg", photo, "srgb")
        rows.append(f"{focus}.jpg,{focus},{f_number}")
    (folder / "shots" / "shots.csv").write_text("\n".join(rows))
    return reconstruct(folder / "shots", folder / "result", align=False, focus_steps=45).path


def report_drag(name: str, page) -> None:
    slider = page.get_by_role("slider", name="Focus")
    moves, shown = map(np.array, slider.evaluate(DRAG, DRAG_S))
    answers = np.searchsorted(shown[:, 1], moves[:, 1] - 1e-6)
    lags_ms = (shown[answers, 0] - moves[:, 0]).clip(0)
    print(
        f"{name}: {len(shown) / DRAG_S:.0f} pictures a second for {len(moves) / DRAG_S:.0f} moves, "
        f"mostly shrunk {np.median(shown[:, 2]):.0f} times. Lag {np.median(lags_ms):.0f} ms, "
        f"{np.percentile(lags_ms, 95):.0f} ms at the 95th percentile. "
        f"The method's own picture came {(shown[-1, 0] - moves[-1, 0]) / 1000:.1f} s after."
    )


def measure(result: StackResult) -> None:
    print(f"{result.size[0]}x{result.size[1]} px, method {result.manifest.method}")
    with serving("view", result.path) as address, chromium() as browser:
        page = browser.new_page(viewport=LAPTOP)
        page.set_default_timeout(PATIENCE_MS)
        page.goto(address)
        for name, key in (("Fitted", "0"), ("At 100%", "z")):
            page.get_by_role("slider", name="Focus").fill("0")
            page.keyboard.press(key)
            Viewer(page, result.size).picture()
            report_drag(name, page)
    result.photo(0, shrink=16)
    started = time.perf_counter()
    result.photo(result.focus_steps / 3, bits=8)
    print(f"One new setting at full size: {time.perf_counter() - started:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", nargs="?", type=Path)
    given = parser.parse_args().result
    with tempfile.TemporaryDirectory() as folder:
        measure(result := StackResult(given or make_result(Path(folder))))
        print("Its page holds", export("page", result, Path(folder, "page.html")).contents)


if __name__ == "__main__":
    main()
