"""Small stacks whose truth is known, in memory, as folders and as takes."""

from functools import cache

import numpy as np

from capture_station.config.tables import format_table
from capture_station.images.write import encode_png, write_picture
from capture_station.storage.records import End, Settings, Shot, TakeManifest
from capture_station.storage.writer import TakeWriter, create_take
from station_reconstruction.blocks import block_means
from station_reconstruction.common import to_srgb
from station_reconstruction.stack.burst import Burst, Setting
from station_targets.scenes import make_scene

SIZE = (192, 128)
STEPS = 13
BLUR_PX = 7
FOCUS_ONLY = [Setting(focus, 2.0) for focus in (0, 3, 6, 9, 12)]
TWO_APERTURES = [Setting(focus, f) for focus in (0, 4, 8, 12) for f in (2.0, 8.0)]


@cache
def scene():
    return make_scene(100, SIZE, "collage")


@cache
def light(focus, f_number=2.0):
    return scene().photo(focus / (STEPS - 1), BLUR_PX * 2 / f_number)


def photo(focus, f_number=2.0):
    return to_srgb(light(focus, f_number))


def psnr_db(picture, truth, border=8):
    miss = (np.asarray(picture) - truth)[..., border:-border, border:-border, :]
    return -10 * np.log10(np.mean(miss**2) + 1e-12)


class ArrayPhotos:
    def __init__(self, photos):
        self.photos = np.asarray(photos, np.float32)
        self.shape = self.photos.shape

    def read(self, region, shrink=1, shots=None):
        chosen = self.photos if shots is None else self.photos[list(shots)]
        return np.array([block_means(each[region.slices], shrink) for each in chosen])


def burst_of(settings):
    noise = np.random.default_rng(0).normal(0, 0.002, (len(settings), *SIZE[::-1], 3))
    photos = ArrayPhotos([photo(*setting) for setting in settings] + noise)
    return Burst(photos, tuple(settings), STEPS, "srgb", (1.0,) * len(settings), still=True)


def write_folder(folder, settings=FOCUS_ONLY, pictures=None, bits=8, suffix=".png", **columns):
    """Files are named 0.png onwards. `pictures` are sRGB; `columns` go into shots.csv."""
    names = [f"{index}{suffix}" for index in range(len(settings))]
    for name, picture in zip(names, pictures or [photo(*s) for s in settings], strict=True):
        write_picture(folder / name, picture, "srgb", bits=bits)
    rows = zip(names, *zip(*settings, strict=True), *columns.values(), strict=True)
    (folder / "shots.csv").write_text(format_table(["file", "focus", "f_number", *columns], rows))
    return folder


def write_take(folder, settings=FOCUS_ONLY, files=None, planned=None, calibration=None):
    """A simulated take whose drive count is 10 times the focus step. `files`: (suffix, bytes)."""
    manifest = TakeManifest(
        kind="stack",
        plan={},
        bench={"lens": {"f_numbers": [2.0, 4.0, 8.0, 16.0]}},
        bench_file="station.toml",
        devices={},
        simulated=True,
        planned=planned or len(settings),
        focus_counts=[10 * step for step in range(STEPS)],
    )
    create_take(folder, manifest, calibration)
    files = files or [(".png", encode_png(photo(*setting), "srgb")) for setting in settings]
    writer = TakeWriter(folder)
    for number, ((focus, f_number), file) in enumerate(zip(settings, files, strict=True)):
        exposure = Settings(f_number, f_number**2 / 400, 100)
        stored = writer.store(f"shot_{number}", [file])
        writer.commit(Shot(number, focus, 10 * focus, exposure, exposure, 1.0, stored))
    writer.commit(End("aborted" if planned else "finished"))
    writer.close()
    return folder
