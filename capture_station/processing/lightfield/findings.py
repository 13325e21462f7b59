"""What the frames themselves show, before any method sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from capture_station.errors import InputError
from capture_station.images.bayer import bin_cells
from capture_station.processing.lightfield.coded_frames import CodedFrames
from capture_station.processing.lightfield.frame_options import FrameOptions
from station_reconstruction.cores import in_threads
from station_reconstruction.lightfield import brightness
from station_reconstruction.lightfield.brightness import CellFit
from station_reconstruction.lightfield.white_balance import scene_white

_SURVEYED_FRAMES = 50
"""The first so many stand for all, so that findings do not depend on which frames are wanted."""
_FARTHEST_USED = 2 * brightness.NEIGHBOURS
"""No method looks farther from a wanted frame, unless most of those between are lost."""
_BLACK, _BURNT, _FAINT_RESPONSE = 0.001, 0.99, 0.3


@dataclass
class Findings:
    """Small, so that workers can be handed it and need not look again."""

    misfits: list[int] = field(default_factory=list)
    """The frames whose brightness does not fit their code, or whose picture is foreign."""
    cells: CellFit | None = None
    gains: tuple[float, ...] | None = None
    """The white balance."""
    remarks: list[str] = field(default_factory=list)


def examine(frames: CodedFrames, options: FrameOptions, wanted: slice) -> Findings:
    """Refuses frames that hold no light field, or whose labels are clearly wrong."""
    codes = frames.codes.reshape(len(frames.codes), -1)
    _require_parallax(codes, frames.labels, frames.table or "the take's index")
    check = _BrightnessCheck(frames.read, frames.labels, codes)
    found = Findings(check.misfits(range(len(frames.labels))[wanted]))
    check.require_light(frames.source)
    if frames.table:
        check.require_fitting_codes(frames.table, frames.name)
    if found.misfits:
        found.remarks.append(
            "Frames that do not fit their code or their neighbours, and are not used: "
            f"{len(found.misfits)}, from {frames.name(found.misfits[0])} on."
        )
    if not frames.calibrated:
        found.cells = check.cells()
        if found.cells or not (frames.table or frames.simulated):
            found.remarks.append(_uncalibrated(found.cells))
    _balance(found, frames, options, check.surveyed())
    return found


def _uncalibrated(cells: CellFit | None) -> str:
    measured = "The rig is not calibrated."
    if cells:
        low, high = cells.transmission.min(), cells.transmission.max()
        leak = "" if cells.leakage is None else f", and {cells.leakage:.1%} when closed"
        measured += (
            f" By the frames' brightness, its cells pass {low:.0%} to {high:.0%} of their mean"
            f"{leak}, which is allowed for."
        )
    return (
        f"{measured} A film cannot show whether the rig mirrors or turns the codes, which can swap "
        "near and far, nor each view's vignetting. `station calibrate` measures these."
    )


def _balance(
    found: Findings, frames: CodedFrames, options: FrameOptions, surveyed: np.ndarray
) -> None:
    """Sets the gains, the least of them 1 so that what clipped stays white."""
    asked = options.white_balance not in (None, "none")
    if frames.shape[2] == 1 and asked:
        raise InputError("The frames have no colour to balance. Leave out --white-balance.")
    if frames.shape[2] == 1 or options.white_balance == "none" or (frames.table and not asked):
        return
    if gains := options.gains():
        found.gains = gains
        return
    white: Sequence[float] | np.ndarray | None = frames.white_card
    origin = "the rig's white card"
    if white is None and (asked or not frames.simulated):  # a simulated sensor is balanced
        pattern = frames.runs[0].bayer
        some = map(frames.read, surveyed[:: len(surveyed) // 3 + 1].tolist())
        white = scene_white([bin_cells(x[..., 0], pattern) if pattern else x for x in some])
        origin = "the scene"
    if white is not None:
        found.gains = red, green, blue = tuple((max(white) / np.array(white)).tolist())
        found.remarks.append(
            f"White balance from {origin}: red x{red / green:.2f}, blue x{blue / green:.2f}."
        )


class _BrightnessCheck:
    """Of frames with these `labels` into `codes` (code, cell), or -1. It reads each only once."""

    def __init__(
        self, read: Callable[[int], np.ndarray], labels: np.ndarray, codes: np.ndarray
    ) -> None:
        self._read, self._labels, self._codes = read, labels, codes
        self._levels: dict[int, np.ndarray] = {}
        self._labelled = np.flatnonzero(labels >= 0)
        self._lit = self._labelled[codes[labels[self._labelled]].any(1)]

    def misfits(self, wanted: range) -> list[int]:
        """Among the frames that the wanted ones may be made from."""
        judged, seen = (
            self._lit[(wanted.start - reach <= self._lit) & (self._lit < wanted.stop + reach)]
            for reach in (_FARTHEST_USED, _FARTHEST_USED + brightness.NEIGHBOURS)
        )
        if not len(seen):
            return []
        return np.intersect1d(self._unfit(seen), judged).tolist()

    def require_light(self, source: str) -> None:
        self.surveyed()
        levels = np.array(list(self._levels.values()))
        if levels[:, 0].max() < _BLACK:
            raise InputError(
                f"{source} has only black frames. Check the lamp and the lens cap, or the levels "
                "given as --black and --white."
            )
        if levels[:, 1].mean(1).min() > _BURNT:
            raise InputError(
                f"{source} has only white frames. Shorten the exposure, or check the level given "
                "as --white."
            )

    def require_fitting_codes(self, table: str, name: Callable[[int], str]) -> None:
        """Among the frames that have been read."""
        numbers, lights = np.array(sorted(self._levels)), self._codes.sum(1)
        means = self._means(numbers)
        # A lamp that went out would drown the evidence.
        usable = (means > np.median(means) / 20) & ~brightness.strangers(
            self._measured(numbers)[:, 0]
        )
        numbers, means = numbers[usable], means[usable]
        labels = self._labels[numbers]
        clear = self._measured(numbers)[:, 1].max(0) < 0.5
        light = self._measured(numbers)[:, 0, clear].sum(1)
        response = brightness.response(light, lights[labels]) if light.any() else 1
        if response < -_FAINT_RESPONSE and brightness.fits_inverted(means, labels, self._codes):
            raise InputError(
                "The frames are darker where more cells are open. In codes.csv, write 1 for open."
            )
        whole = brightness.better_shift(means, labels, lights)
        at, shift = brightness.first_slip(means, labels, lights) or (0, whole)
        if shift and at > 1:
            raise InputError(
                f"From about {name(numbers[at])} on, the frames' brightness fits their codes in "
                f"{table} only with each code number changed by {shift:+d}. A frame was dropped or "
                "doubled there: give each frame its code in frames.csv."
            )
        if shift := whole or shift:
            raise InputError(
                f"The frames' brightness does not fit their codes in {table}, but it does with "
                f"each code number changed by {shift:+d}. Codes count from 0: correct {table}."
            )
        if response < _FAINT_RESPONSE:
            raise InputError(
                "The frames are no brighter where more cells are open, so the panel did not show "
                "these codes. If the frames were evened out, scale the lines of codes.csv to the "
                "same sum."
            )
        if cut := brightness.first_cut(numbers, self._measured(numbers)[:, 0]):
            raise InputError(
                f"{name(cut)} shows another scene than the frames before it. Give each scene a "
                "folder of its own."
            )

    def _unfit(self, numbers: np.ndarray) -> np.ndarray:
        dark = brightness.misfits(numbers, self._means(numbers), self._codes[self._labels[numbers]])
        strange: Sequence[bool] | np.ndarray = (
            brightness.strangers(self._measured(numbers[~dark])[:, 0]) if not dark.all() else []
        )
        return np.union1d(numbers[dark], numbers[~dark][strange]).astype(int)

    def cells(self) -> CellFit | None:
        numbers = self.surveyed(self._labelled)
        codes = self._codes[self._labels[numbers]]
        return brightness.fit_transmission(numbers, self._measured(numbers), codes)

    def surveyed(self, among: np.ndarray | None = None) -> np.ndarray:
        """The first frames that fit their codes. By default only those through an open cell."""
        lit = self._lit[:_SURVEYED_FRAMES]
        return np.setdiff1d(lit if among is None else among[among <= lit[-1]], self._unfit(lit))

    def _means(self, numbers: np.ndarray) -> np.ndarray:
        return self._measured(numbers)[:, 0].mean(1)

    def _measured(self, numbers: np.ndarray) -> np.ndarray:
        new = [number for number in numbers.tolist() if number not in self._levels]
        levels = in_threads(lambda number: brightness.region_levels(self._read(number)), new)
        self._levels.update(zip(new, levels, strict=True))
        return np.array([self._levels[number] for number in numbers.tolist()])


def _require_parallax(codes: np.ndarray, labels: np.ndarray, table: str) -> None:
    """Refuse frames that all saw the scene through the same cells. `codes` is (code, cell)."""
    shown = codes[np.unique(labels[labels >= 0])]
    shown = shown[shown.any(1)]
    if not len(shown):
        raise InputError(
            f"By {table}, every cell is closed in every frame. Write 1 for an open cell."
        )
    if (
        len(codes[0]) > 1
        and (labels >= 0).sum() > 1
        and np.ptp(shown / shown.sum(1, keepdims=True), axis=0).max() < 1e-4
    ):
        raise InputError(
            f"By {table}, the frames' codes are all alike, so they hold no light field. "
            "Give each frame the code that was shown for it, in frames.csv and codes.csv."
        )
