"""The two plots of the light-field paper, for `--method dictionary` on held-out rendered scenes.

One shows quality against window length at several speeds; the other, chosen codes against random.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from capture_station.config.codes import DEFAULT_CODES, DEFAULT_GRID
from capture_station.config.tables import read_code_table
from capture_station.processing.lightfield.codes import design_codes
from capture_station.processing.lightfield.training import held_out_light_fields
from station_reconstruction.lightfield import design
from station_reconstruction.lightfield.dictionary.file import load_dictionary
from station_reconstruction.lightfield.dictionary.windows import WINDOWS, quality_table
from station_reconstruction.lightfield.film import normalised

SPEEDS = (0, 0.02, 0.05, 0.1, 0.25, 0.5, 1)


def plot_windows(axes: Axes, atoms: np.ndarray, codes: np.ndarray, scenes: list) -> None:
    table = quality_table(atoms, normalised(codes), scenes, SPEEDS)
    print("PSNR (dB) by speed and window\npx/frame" + "".join(f"{w:7}" for w in WINDOWS))
    for speed, row in zip(SPEEDS, table, strict=True):
        print(f"{speed:8g}" + "".join(f"{value:7.1f}" for value in row))
        [line] = axes.plot(WINDOWS, row, ".-", label=f"{speed:g}")
        axes.plot(WINDOWS[row.argmax()], row.max(), "o", color=line.get_color(), markersize=9)
    axes.set(title="The best window shortens with speed", xlabel="Frames", ylabel="PSNR (dB)")
    axes.set_xticks(WINDOWS)
    axes.legend(title="px per frame", loc="center left", bbox_to_anchor=(1, 0.5))


def plot_codes(
    axes: Axes, atoms: np.ndarray, chosen: np.ndarray, scenes: list, random_sets: int
) -> None:
    coherence = design.Coherence(atoms)

    def measure(codes: np.ndarray) -> tuple[float, float]:
        quality = quality_table(atoms, normalised(codes), scenes, [0], [len(codes)])
        return coherence(codes[None]).item(), quality.item()

    counts = np.tile(chosen.sum((1, 2)), (random_sets, 1))
    others = design.random_codes(DEFAULT_GRID, counts, np.random.default_rng(0))
    points = np.array([measure(codes) for codes in others])
    mean, spread = points[:, 1].mean(), points[:, 1].std()
    print(f"\nStill scenes, 25 frames\nrandom codes: {mean:.2f} dB, spread {spread:.2f}")
    axes.plot(*points.T, ".", color="grey", label="random")
    axes.axhline(mean, color="grey", linewidth=0.8)
    for name, codes in {
        "least coherent": chosen,
        "default": read_code_table(DEFAULT_CODES),
    }.items():
        point = measure(codes)
        print(f"{name}: {point[1]:.2f} dB, gain {point[1] - mean:+.2f}")
        axes.plot(*point, "*", markersize=14, label=name)
    axes.set(title="Chosen codes against random ones", xlabel="Coherence", ylabel="PSNR (dB)")
    axes.legend()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("lightfield_paper.png"))
    parser.add_argument("--scenes", type=int, default=6)
    parser.add_argument("--random-sets", type=int, default=30)
    parser.add_argument("--candidates", type=int, default=1_000_000)
    options = parser.parse_args()
    atoms = load_dictionary().atoms
    scenes = held_out_light_fields(DEFAULT_GRID, options.scenes)
    chosen = design_codes(method="dictionary", candidates=options.candidates, seed=1)
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot_windows(left, atoms, chosen, scenes)
    plot_codes(right, atoms, chosen, scenes, options.random_sets)
    figure.savefig(options.out, dpi=100)


if __name__ == "__main__":
    main()
