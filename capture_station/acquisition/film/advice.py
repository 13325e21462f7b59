"""Whether the scene's motion and parallax suit the codes, from about a second of preview.

Between two frames the picture moves by speed * time + disparity * (change of viewpoint), where a
code's viewpoint is the centre of its open cells. Optical flow gives the left side at each pixel,
and least squares over the pairs of frames gives speed and disparity. Wide parallax turns a frame
into separate ghosts, which flow cannot follow, so that is looked for in the frames' spectra.
"""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from capture_station.acquisition.film.labelling import Labeller
from capture_station.acquisition.sync.stream import Arrival, next_arrival

FASTEST_PX = 3.0
"""For each frame. Beyond it a cycle's frames have little in common."""
LEAST_PARALLAX_PX, MOST_PARALLAX_PX = 0.1, 8.0
"""For each view."""
_FRAMES = 25
_WORKING_SIDE_PX = 400
_LEAST_SLOPE = 3.0
"""Grey levels for each pixel. Flow means nothing where the picture is plainer."""


@dataclass(frozen=True)
class Advice:
    speed_px: float | None
    """For each frame, of the fastest things in view; None if the picture is too plain to tell."""
    disparity_px: tuple[float, float] | None
    """The least and the most, for each view."""
    problems: tuple[str, ...]

    @property
    def suits(self) -> bool:
        return not self.problems

    @property
    def text(self) -> str:
        if self.speed_px is None or self.disparity_px is None:
            return " ".join(self.problems)
        least, most = self.disparity_px
        found = (
            f"Things move by up to {self.speed_px:.1f} px a frame, and parallax runs from "
            f"{least:.1f} to {most:.1f} px a view."
        )
        return " ".join([found, *(self.problems or ["That suits the codes."])])


def advise(labeller: Labeller) -> Advice:
    """Film until the code set is established, and judge the last frames."""
    frames: deque[tuple[int, np.ndarray]] = deque(maxlen=_FRAMES)
    while len(frames) < _FRAMES or labeller.prover.phase is None:
        arrival = next_arrival(labeller)
        labeller.require_sound()
        factor = _shrinking(arrival, bool(labeller.video.bayer))
        frames.append((arrival.number, _grey(arrival, labeller.video.black, factor)))
    known = [(n, labeller.code_of(n), picture) for n, picture in frames]
    coded = [(n, labeller.codes[c], picture) for n, c, picture in known if c is not None]
    lit = [(n, code / code.sum(), picture) for n, code, picture in coded if code.any()]
    numbers, codes, pictures = map(np.array, zip(*lit, strict=True))
    return _judge(numbers, codes, pictures, factor)


def _shrinking(arrival: Arrival, mosaiced: bool) -> int:
    factor = -(-max(arrival.pixels.shape[:2]) // _WORKING_SIDE_PX)
    return factor + factor % 2 if mosaiced else factor


def _grey(arrival: Arrival, black: int, factor: int) -> np.ndarray:
    """uint8, as bright as any other code's."""
    height, width = (side // factor for side in arrival.pixels.shape[:2])
    light = np.atleast_3d(arrival.pixels)[: height * factor, : width * factor].mean(2, np.float32)
    light = cv2.resize(light, (width, height), interpolation=cv2.INTER_AREA) - black
    return (110 * np.sqrt(light.clip(0) / max(light.mean(), 1e-6))).clip(0, 255).astype(np.uint8)


def _main_disparity(codes: np.ndarray, pictures: np.ndarray, factor: int) -> float:
    """That of the one still plane which best explains the frames' low frequencies."""
    height, width = pictures.shape[1:]
    taper = np.outer(np.hanning(height), np.hanning(width))
    spectra = np.fft.rfft2((pictures - pictures.mean(axis=(1, 2), keepdims=True)) * taper)
    down, across = np.fft.fftfreq(height), np.fft.rfftfreq(width)
    low = np.ix_(abs(down) < 0.1, across < 0.1)
    spectra, down, across = spectra[:, low[0], low[1]], down[low[0].ravel()], across[low[1].ravel()]
    spectra /= np.linalg.norm(spectra, axis=0) + 1e-9

    def explained(disparity: float) -> float:
        rows, columns = (
            np.exp(-2j * np.pi * disparity / factor * np.outer(np.arange(cells), frequencies))
            for cells, frequencies in zip(codes.shape[1:], (down, across), strict=True)
        )
        filters = rows.T @ codes @ columns
        matched = abs((filters.conj() * spectra).sum(axis=0)) ** 2
        return float((matched / ((abs(filters) ** 2).sum(axis=0) + 1e-9)).sum())

    return max(np.arange(-2 * MOST_PARALLAX_PX, 2 * MOST_PARALLAX_PX, 0.5).tolist(), key=explained)


def _judge(numbers: np.ndarray, codes: np.ndarray, pictures: np.ndarray, factor: int) -> Advice:
    """`codes` (frame, row, column) each sum to 1, and `pictures` are shrunk by `factor`."""
    viewpoints = np.tensordot(codes, np.indices(codes.shape[1:])[::-1], ([1, 2], [1, 2]))
    slopes = np.hypot(*np.gradient(cv2.GaussianBlur(np.mean(pictures[-3:], axis=0), (0, 0), 1)))
    textured = slopes > _LEAST_SLOPE
    if textured.mean() < 0.01 or min(textured.shape) < 16:
        return Advice(
            None, None, ("The picture is too plain or small to show motion or parallax.",)
        )
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(0)
    pairs = pairwise(pictures)
    flows = factor * np.array([finder.calc(a, b, None)[textured] for a, b in pairs])  # type: ignore[call-overload]
    steps = np.diff(numbers)[:, None, None] * np.eye(2)
    causes = np.concatenate([steps, np.diff(viewpoints, axis=0)[..., None]], axis=2)
    moves = flows.transpose(0, 2, 1).reshape(2 * len(flows), -1)
    across, down, disparity = np.linalg.lstsq(causes.reshape(-1, 3), moves, rcond=None)[0]
    speed = float(np.percentile(np.hypot(across, down), 98))
    least, most = np.percentile(disparity, [2, 98]).tolist()
    if abs(main := _main_disparity(codes, pictures, factor)) > MOST_PARALLAX_PX / 2:
        least, most = min(least, main), max(most, main)
    widest = max(-least, most)
    checks = {
        f"That is faster than the {FASTEST_PX:g} px that a whole cycle can follow: raise rate_hz, "
        "or use fewer codes (`station design codes --count 3`).": speed > FASTEST_PX,
        f"Parallax beyond {MOST_PARALLAX_PX:g} px blurs the views: focus on the middle of the "
        "scene, or lower cell_px.": widest > MOST_PARALLAX_PX,
        "The views will hardly differ: move closer, or raise cell_px.": widest < LEAST_PARALLAX_PX,
    }
    problems = tuple(text for text, applies in checks.items() if applies)
    return Advice(round(speed, 2), (round(least, 2), round(most, 2)), problems)
