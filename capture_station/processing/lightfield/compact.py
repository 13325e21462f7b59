"""Compact frames: principal components over the views, an 8x8 DCT over the picture, and zstd.

Both transforms are orthonormal, so one quantiser step bounds the error everywhere. Pictures are
handled as planes, one for each view and channel, in strips of one block's height, which stay in the
processor's cache from the first pass to the last. docs/result-formats.md has the layout.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import cast

import imagecodecs
import numpy as np

from station_reconstruction.cores import in_threads
from station_reconstruction.lightfield.film import Film

Arrays = Mapping[str, np.ndarray]

FAILURES = (KeyError, IndexError, ValueError, TypeError, RuntimeError)
"""What decoding raises for arrays that do not fit together."""
BLOCK = 8
FINEST_STEP = 1 / 16384
"""As fine as an exact frame."""
STEP_PER_NOISE = 1.55
"""Chosen on real light fields, so that the loss stays under 0.1 dB."""
_LOW_NOISE = 1.1 / 255
"""Above this, methods filter more, and the error in the views grows only as the root."""
_DEAD_ZONE = np.float32(0.12)
"""Taken off before rounding, in steps: to only just reach a level costs more than it gives."""
_ESCAPE = 8
"""Levels within ±7 take four bits. This code stands for any other, which is listed apart."""
_SAMPLED_PIXELS = 4096
_PROBES = 8
_BYTES_PER_THREAD = 2**21
"""Of levels. Less is decoded before a thread has started."""
_MAP_STEPS = {"disparity": 1 / 128, "confidence": 1 / 64, "window": 1 / 16}

_k = np.arange(BLOCK)
_DCT = np.sqrt((1 + (_k[:, None] > 0)) / BLOCK) * np.cos(np.outer(_k, _k + 0.5) * np.pi / BLOCK)
_DCT = _DCT.astype(np.float32)
"""(frequency, pixel)"""


def step_for(film: Film) -> float:
    """The quantiser step whose error is small beside what the sensor's noise leaves in the views.

    Codes that amplify the noise little, such as a pinhole scan, get a finer one.
    """
    frame = film.read(int(film.nearest(len(film.labels) // 2, 1)[0]))
    if film.bayer:  # A mosaic, each of whose four colours is a picture of its own.
        height, width = (side // 2 for side in frame.shape[:2])
        cells = frame[: 2 * height, : 2 * width].reshape(height, 2, width, 2)
        frame = cells.swapaxes(1, 2).reshape(height, width, 4)
    mixing = film.codes.reshape(len(film.codes), -1).astype(float)
    strengths = np.linalg.svd(mixing, compute_uv=False).clip(1e-3)
    gain = np.sqrt(np.mean(strengths**-2.0)) if len(strengths) == mixing.shape[1] else np.inf
    noise = _noise(frame)
    left = min(noise, math.sqrt(noise * _LOW_NOISE))
    return max(left * min(STEP_PER_NOISE, gain / 4), FINEST_STEP)


def _noise(frame: np.ndarray) -> float:
    """The RMS of the finest detail in the quietest tenth of the blocks that are not flat."""
    rows, columns = (side // BLOCK for side in frame.shape[:2])
    blocks = frame[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK, -1)
    every = max(math.isqrt(rows * columns // 1000), 1)
    fine = _DCT[5:] @ blocks[::every, :, ::every].transpose(0, 2, 4, 1, 3) @ _DCT[5:].T
    energy = np.mean(fine**2, (2, 3, 4))
    varied = energy[energy > 1e-12]
    return float(np.sqrt(np.percentile(varied, 10))) if varied.size else 0.0


def as_planes(views: np.ndarray) -> np.ndarray:
    """(row, column, y, x, channel) as float32 (plane, y, x), padded to whole blocks."""
    planes = np.moveaxis(views, -1, 2).reshape(-1, *views.shape[2:4]).astype(np.float32, copy=False)
    margins = [(0, 0), *((0, -side % BLOCK) for side in planes.shape[1:])]
    return np.pad(planes, margins, "edge") if np.any(margins) else planes


def probe(planes: np.ndarray) -> np.ndarray:
    """A few random mixtures of the planes, (probe, y, x). They change as much as the planes do."""
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (_PROBES, len(planes)))
    mixed = signs / np.float32(math.sqrt(len(planes))) @ planes.reshape(len(planes), -1)
    return mixed.reshape(-1, *planes.shape[1:])


def block_changes(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """(y, x) of blocks: the RMS change of the planes, from two probes."""
    change = now - before
    energy = np.einsum("pyx,pyx->yx", change, change)
    energy = energy.reshape(len(energy) // BLOCK, BLOCK, -1).sum(1)
    energy = energy.reshape(len(energy), -1, BLOCK).sum(2)
    return np.sqrt(energy / (_PROBES * BLOCK**2))


def encode(planes: np.ndarray, step: float, blocks: np.ndarray) -> dict[str, np.ndarray]:
    """The chosen `blocks` of these planes."""
    count, basis = len(planes), _principal_components(planes, blocks)
    forward, across = np.ascontiguousarray(basis.T), _DCT.T / np.float32(step)
    packed = np.empty((count, BLOCK, blocks.sum(), BLOCK // 2), np.uint8)
    escapes = [np.empty(0, np.int32)]
    for row, chosen, place in _strips(blocks):
        strip = planes[:, row * BLOCK : (row + 1) * BLOCK]
        if not blocks[row].all():
            strip = strip.reshape(count, BLOCK, -1, BLOCK).take(chosen, 2)
        mixed = (forward @ strip.reshape(count, -1)).reshape(count, BLOCK, -1)
        scaled = (_DCT @ mixed).reshape(-1, BLOCK) @ across
        scaled -= scaled.clip(-_DEAD_ZONE, _DEAD_ZONE)
        np.rint(scaled, out=scaled)
        codes = scaled.clip(-_ESCAPE, _ESCAPE).astype(np.int8).view(np.uint8).ravel()
        codes &= 15
        large = scaled.ravel()[np.flatnonzero(codes == _ESCAPE)]
        escapes.append(large.clip(-2e9, 2e9).astype(np.int32))
        pairs = codes.view("<u2")
        packed[:, :, place] = (pairs | pairs >> 4).reshape(count, BLOCK, -1, BLOCK // 2)
    return {
        "step": np.array([step], np.float32),
        "basis": basis,
        "blocks": blocks,
        "levels": _squeeze(packed),
        "escapes": _squeeze_integers(np.concatenate(escapes)),
        "escape_ends": np.cumsum([len(part) for part in escapes]),
    }


def is_sound(stored: Arrays, planes: int, blocks: tuple[int, int]) -> bool:
    """Whether these arrays are shaped as `encode` makes them. zstd checks the rest."""
    try:
        basis, step, ends = stored["basis"], stored["step"], stored["escape_ends"]
        return bool(
            (basis.shape, stored["blocks"].shape, step.shape) == ((planes, planes), blocks, (1,))
            and stored["blocks"].dtype == bool
            and np.isfinite(basis * step).all()
            and 0 <= ends[-1] <= planes * math.prod(blocks) * BLOCK**2
        )
    except FAILURES:
        return False


def decode(stored: Arrays, planes: np.ndarray, shrink: int = 1, first_plane: int = 0) -> None:
    """Put the stored blocks into these planes, which may be only some, from `first_plane` on.

    They are smaller by `shrink`: 1, 2, 4 or 8.
    """
    blocks, count, side = stored["blocks"], len(stored["basis"]), BLOCK // shrink
    basis = stored["basis"][first_plane : first_plane + len(planes)]
    packed = _expand(stored["levels"], count * blocks.sum() * BLOCK**2 // 2)
    packed = packed.reshape(count, BLOCK, -1, BLOCK // 2)
    ends = stored["escape_ends"].tolist()
    escapes = _expand_integers(stored["escapes"], ends[-1])
    inverse = _DCT.reshape(BLOCK, side, shrink).mean(2)
    down = np.ascontiguousarray(inverse.T * stored["step"])
    target = planes.reshape(len(planes), len(blocks), side, blocks.shape[1], side)

    def to_pixels(levels: np.ndarray) -> np.ndarray:
        columns = down @ levels.reshape(len(levels), BLOCK, -1)
        return (columns.reshape(-1, BLOCK) @ inverse).reshape(len(levels), -1)

    def decode_strip(job: tuple[tuple[int, np.ndarray, slice], tuple[int, int]]) -> None:
        (row, chosen, place), (first, stop) = job
        pairs = packed[:, :, place].astype("<u2").ravel()
        codes = ((pairs | pairs << 4) & 0x0F0F).view(np.int8)
        levels = ((codes ^ 8) - 8).astype(np.float32)
        levels[np.flatnonzero(codes == _ESCAPE)] = escapes[first:stop]
        levels = levels.reshape(count, -1)
        # Whichever step shrinks the data more comes first.
        strip = to_pixels(basis @ levels) if len(basis) < count else basis @ to_pixels(levels)
        strip = strip.reshape(len(planes), side, -1, side)
        target[:, row][:, :, slice(None) if blocks[row].all() else chosen] = strip

    strips = zip(_strips(blocks), pairwise(ends), strict=True)
    for _ in in_threads(decode_strip, strips, packed.size // _BYTES_PER_THREAD):
        pass


def encode_map(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Maps that we know are rounded far below their accuracy. Others are kept as they are."""
    values, step = np.ascontiguousarray(values, "<f4"), _MAP_STEPS.get(name, 0.0)
    levels = values.view("<i4")
    if step and abs(values).max() < 1e5:
        levels = np.rint(values / np.float32(step)).astype("<i4")
    else:
        step = 0.0
    steps_along = np.diff(levels.ravel(), prepend=np.int32(0))
    return {
        f"map.{name}": _squeeze_integers(steps_along),
        f"step.{name}": np.array([step], np.float32),
    }


def decode_maps(stored: Arrays, size: tuple[int, int]) -> dict[str, np.ndarray]:
    maps = {}
    for name in (key.removeprefix("map.") for key in stored if key.startswith("map.")):
        steps_along = _expand_integers(stored[f"map.{name}"], math.prod(size))
        levels, step = np.cumsum(steps_along, dtype="<i4").reshape(size), stored[f"step.{name}"]
        maps[name] = np.multiply(levels, step, dtype="f") if step.any() else levels.view("<f4")
    return maps


def _principal_components(planes: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """(plane, component), the strongest first, from some rows of pixels in the chosen blocks."""
    rows, columns = np.nonzero(blocks)
    some = np.random.default_rng(0).permutation(len(rows))[: _SAMPLED_PIXELS // BLOCK]
    runs = planes.reshape(*planes.shape[:2], -1, BLOCK)
    runs = runs[:, rows[some] * BLOCK + some % BLOCK, columns[some]]
    samples = np.diff(runs).reshape(len(planes), -1).astype(float)  # Detail is what costs bits.
    return np.ascontiguousarray(np.linalg.eigh(samples @ samples.T)[1][:, ::-1], np.float32)


def _strips(blocks: np.ndarray) -> list[tuple[int, np.ndarray, slice]]:
    """Each row that has blocks: its number, their columns, and their place among all blocks."""
    ends = np.cumsum(blocks.sum(1)).tolist()
    return [
        (row, np.flatnonzero(blocks[row]), slice(first, stop))
        for row, (first, stop) in enumerate(pairwise([0, *ends]))
        if stop > first
    ]


def _squeeze(data: np.ndarray) -> np.ndarray:
    flat = cast(bytes, data.reshape(-1))  # any buffer will do, and needs no copy
    return np.frombuffer(imagecodecs.zstd_encode(flat, level=1), np.uint8)


def _expand(squeezed: np.ndarray, size: int) -> np.ndarray:
    data = imagecodecs.zstd_decode(squeezed.tobytes(), out=int(size)) if size else b""
    return np.frombuffer(data, np.uint8).reshape(size)


def _squeeze_integers(values: np.ndarray) -> np.ndarray:
    """With the sign as the lowest bit and each byte in a plane of its own, most are zero."""
    folded = (values << 1 ^ values >> 31).astype("<i4", copy=False)
    return _squeeze(np.ascontiguousarray(folded.view(np.uint8).reshape(-1, 4).T))


def _expand_integers(squeezed: np.ndarray, count: int) -> np.ndarray:
    folded = np.stack(np.split(_expand(squeezed, 4 * count), 4), 1).view("<u4").ravel()
    return (folded >> 1).view(np.int32) ^ -(folded & 1).view(np.int32)
