"""Light fields whose truth is plain, and the folders and takes that filming them would give."""

from contextlib import closing

import cv2
import numpy as np

from capture_station.config.tables import format_code_table
from capture_station.storage.records import End, Gap, Phase, Segment, TakeManifest
from capture_station.storage.writer import TakeWriter, create_take
from station_reconstruction.lightfield import design
from station_reconstruction.lightfield.film import Film

BLACK, WHITE = 64, 4095


def some_codes(grid=(5, 5)):
    """Invertible, and the same whatever the shipped set becomes."""
    random, cells = np.random.default_rng(0), grid[0] * grid[1]
    counts = cells // 2 + np.arange(cells) % 3 - 1
    return min((design.random_codes(grid, counts, random) for _ in range(50)), key=design.condition)


CODES = some_codes()


def plane(disparity=1, size=(32, 48), channels=1, grid=(5, 5), travel=0.0, seed=0):
    """Views of a wavy plane that has moved `travel` px to the right. Exact at any shift."""
    random = np.random.default_rng(seed)
    axes = [np.arange(n) - (n - 1) / 2 for n in grid]
    row, column, y, x = np.ix_(*axes, *map(np.arange, size))
    y, x = y - disparity * row, x - disparity * column - travel
    waves = random.uniform([-1.2, -1.2, 0], [1.2, 1.2, 6], (12, 3))
    grey = 0.35 + 0.025 * sum(np.sin(down * y + right * x + start) for down, right, start in waves)
    return (grey[..., None] * [1, 0.8, 0.6][:channels]).astype(np.float32)


def exposed(views, codes, number):
    return np.tensordot(codes[number % len(codes)] / codes.sum((1, 2)).mean(), views, 2)


def film_of(frames, codes=CODES, lost=()):
    def read(number):
        assert number not in lost
        return frames[number].astype(np.float32)

    labels = np.arange(len(frames)) % len(codes)
    labels[list(lost)] = -1
    weights = (codes / codes.sum((1, 2)).mean()).astype(np.float32)
    return Film(read, labels, weights, frames[0].shape)


def write_folder(folder, views, count=25, codes=CODES):
    """`views` may be a function of the frame's number."""
    folder.mkdir()
    for number in range(count):
        frame = exposed(views(number) if callable(views) else views, codes, number)
        pixels = np.round(65535 * frame.clip(0, 1)).astype(np.uint16)
        cv2.imwrite(str(folder / f"{number}.png"), pixels[..., ::-1])
    lines = "".join(f"{number}.png,{number % len(codes)}\n" for number in range(count))
    (folder / "frames.csv").write_text(f"file,code\n{lines}")
    (folder / "codes.csv").write_text(format_code_table(codes))
    return folder


def start_take(folder, codes=CODES, calibration=None):
    about = {"plan": {}, "bench": {}, "bench_file": "", "devices": {}, "simulated": True}
    manifest = TakeManifest(kind="lightfield", planned=100, codes=codes.tolist(), **about)
    create_take(folder, manifest, calibration)
    return folder


def add_segment(take, views, count, *, passed=CODES, lost=(), unproven=(), last=True):
    """Film mono views in 12 bits. `lost` and `unproven` count within the segment."""
    with closing(TakeWriter(take)) as writer:
        first, region = writer.take.filmed, (0, 0, *views.shape[3:1:-1])
        writer.add(Segment(first, 25, 0.01, 0, region, "Mono12", None, BLACK, WHITE))
        writer.add(Phase(first, first + count, 0))
        for step, number in enumerate(range(first, first + count)):
            light = 1 if step in unproven else exposed(views, passed, step)[..., 0]
            pixels = np.broadcast_to(np.round(BLACK + (WHITE - BLACK) * light), views.shape[2:4])
            if step in lost:
                writer.add(Gap(number, number + 1, "lost"))
            else:
                writer.add_frame(number, number, number / 25, pixels.astype(np.uint16))
            if step in unproven:
                writer.add(Phase(number, number + 1, None))
        writer.commit(*[End("finished")] * last)
    return take


def psnr(estimate, truth):
    return -10 * np.log10(np.mean((estimate - truth) ** 2) + 1e-20)
