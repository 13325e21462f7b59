"""From a source's files to checked, aligned and levelled shots, a few in memory at a time."""

import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from capture_station.images.pixels import as_float, as_integers
from capture_station.processing.stack import masks
from capture_station.processing.stack.comparison import ComparedShots, linked_settings, spread
from capture_station.processing.stack.copies import Copies, for_each_shot
from capture_station.processing.stack.details import PICTURES, shot_stems
from capture_station.processing.stack.pyramid import Pyramid, write_pyramid
from capture_station.processing.stack.screening import Screening
from capture_station.processing.stack.shots import Source
from station_reconstruction.common import Progress, silent
from station_reconstruction.holes import filled
from station_reconstruction.stack.prepare.align import shrunk_warp, warp_mask, warp_picture
from station_reconstruction.stack.prepare.fixed_marks import under_moving_scene
from station_reconstruction.stack.prepare.level import (
    apply_gain,
    level_gains,
    total_light_correction,
)
from station_reconstruction.stack.prepare.links import link_shots
from station_reconstruction.stuck_pixels import find_stuck, repaired

NOTABLE_STOPS = 0.3
NOTABLE_CAST = 1.1
NOTABLE_MISS = 0.003
"""Of the picture's longer side."""
NOTABLE_SHARE = 0.2


@dataclass(frozen=True)
class PreparedShots:
    """What brings each of the source's shots into line with the others."""

    source: Source
    copies: Copies
    warps: list[np.ndarray | None]
    gains: np.ndarray
    """(shot, channel), on linear light."""
    stuck: np.ndarray
    """(pixel, y x)"""
    overlay: np.ndarray | None
    """uint8 (y, x), 255 on a stripe or stamp that warping would multiply."""
    notes: list[str]

    def picture(self, index: int) -> np.ndarray:
        """A whole shot, aligned and levelled: (y, x, channel) uint8, uint16 or float32."""
        return self._adjusted(index)[0]

    def store(self, indices: Sequence[int], folder: Path, progress: Progress) -> Source:
        """Stage shots for `stored_burst`, and give the source that has only those.

        Where a shot did not see the scene, it gets the pixels of the nearest one that did.
        """
        chosen = self.source.only(indices)
        (folder / PICTURES).mkdir(parents=True)
        stems, links = (
            shot_stems(folder, len(indices)),
            link_shots(linked_settings(chosen.details.shots)),
        )
        nearer = {new: known for known, new in links}
        order = [links[0][0] if links else 0, *nearer]
        written = [threading.Event() for _ in indices]

        def store(shot: int) -> np.ndarray | None:
            try:
                pixels, valid = self._adjusted(indices[shot])
                if shot not in nearer:
                    pixels = self._completed(pixels, valid, [indices[n] for n in order])
                elif valid is not None:
                    written[nearer[shot]].wait()
                    pixels = pixels if self.warps[indices[shot]] is not None else pixels.copy()
                    donor = Pyramid(stems[nearer[shot]]).native()
                    self._lend(donor, indices[nearer[shot]], pixels, indices[shot], ~valid)
                write_pyramid(stems[shot], pixels)
                return None if valid is None or valid.all() else masks.packed(valid)
            finally:
                written[shot].set()

        seen = dict(
            zip(order, for_each_shot(chosen, store, order, "Storing", progress), strict=True)
        )
        masks.write_masks(folder / PICTURES, [seen[shot] for shot in range(len(indices))])
        return chosen

    def _adjusted(self, index: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The pixels, and uint8 (y, x) that is 255 where they show the scene."""
        details, warp = self.source.details, self.warps[index]
        picture = self.copies.decoded(details.shots[index])
        pixels = repaired(picture.native, self.stuck) if len(self.stuck) else picture.native
        if (gain := self.copies.range.gain) != 1:
            scaled = as_float(pixels) * np.float32(gain)
            pixels = scaled if pixels.dtype.kind == "f" else as_integers(scaled, 16)
        valid = None if picture.valid is None else picture.valid * np.uint8(255)
        if self.overlay is not None and warp is not None:
            valid = ~self.overlay if valid is None else valid & ~self.overlay
        pixels, valid = warp_picture(pixels, warp), warp_mask(valid, warp, pixels.shape)
        if self.overlay is not None and warp is not None and valid is not None:
            valid &= ~self.overlay  # The middle shot's own stamp stays, once.
        if (self.gains[index] != 1).any():
            pixels = apply_gain(pixels, self.gains[index], details.transfer)
        return pixels, valid

    def _completed(
        self, pixels: np.ndarray, valid: np.ndarray | None, order: list[int]
    ) -> np.ndarray:
        """The first shot of `order`, with its holes filled from the others or else smoothly."""
        if valid is None:
            return pixels
        pixels, holes = pixels.copy(), ~valid
        for donor in order[1:9]:
            other, seen = self._adjusted(donor)
            lent = holes if seen is None else holes & seen
            self._lend(other, donor, pixels, order[0], lent)
            if not (holes := holes & ~lent).any():
                return pixels
        return filled(pixels, ~holes)

    def _lend(
        self, donor: np.ndarray, of: int, pixels: np.ndarray, to: int, where: np.ndarray
    ) -> None:
        """Copies part of one shot into another, at the brightness that this was meant to have."""
        details = self.source.details
        if donor.dtype != pixels.dtype:
            floats = pixels.dtype.kind == "f"
            donor = as_float(donor) if floats else as_integers(donor, 8 * pixels.itemsize)
        if (ratio := details.shots[to].gain / details.shots[of].gain) != 1:
            donor = apply_gain(donor, np.full(donor.shape[2], ratio), details.transfer)
        cv2.copyTo(donor, where, pixels)


def stage(
    source: Source, folder: Path, align: bool, progress: Progress, check: bool = True
) -> list[str]:
    """Store the source's shots for `stored_burst`, and say what a user should know of them.

    The source's details change to what the pictures show, unless `check` is off.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with closing(Copies(source, True, folder, progress)) as copies:
        prepared = _prepared(source, copies, align, progress, check)
        prepared.store(range(len(source.details.shots)), folder, progress)
    return prepared.notes


def prepare(
    source: Source, align: bool, progress: Progress = silent, check: bool = True
) -> PreparedShots:
    """For full stacks, too large to store again: each shot is decoded anew when it is wanted."""
    with closing(Copies(source, False, None, progress)) as copies:
        return _prepared(source, copies, align, progress, check)


def _prepared(
    source: Source, copies: Copies, align: bool, progress: Progress, check: bool
) -> PreparedShots:
    screening, details = Screening(source, copies, align, progress), source.details
    compared = screening.checked() if check else screening.compared()
    if screening.guess:
        details.notes.insert(0, screening.guess.sentence(details.shots))
    copies.measure_range(details.shots)
    details.scale = copies.range.scale
    gains, stuck = _gains(source, compared), _stuck_pixels(source, copies)
    overlay = _overlay(source, compared)
    if overlay is not None:
        stuck = stuck[overlay[stuck[:, 0], stuck[:, 1]] == 0]
    notes = [
        *filter(None, [copies.range.note]),
        *_levelled(compared, gains),
        *_misaligned(source, compared, align),
    ]
    if len(stuck):
        notes.append(f"Stuck pixels, which were made from their neighbours: {len(stuck)}.")
    if overlay is not None:
        notes.append(
            "A stripe, frame or stamp stays put in every photo, and is not taken as scene."
        )
    return PreparedShots(source, copies, compared.alignment.warps, gains, stuck, overlay, notes)


def _gains(source: Source, compared: ComparedShots) -> np.ndarray:
    details, levels = source.details, compared.levels
    settings = [shot.setting for shot in details.shots]
    if len(set(settings)) == 1:  # Merging measures a bracket's ratios itself.
        return np.ones_like(levels)
    drift = details.metric.stops_per_step if details.metric else None
    if drift is not None and details.transfer == "linear":
        levels = levels + total_light_correction(compared.colour, levels)
    return level_gains(levels, settings, [shot.gain for shot in details.shots], drift)


def _stuck_pixels(source: Source, copies: Copies) -> np.ndarray:
    """Only a change of focus tells them from the scene's own specks. A calibration knows them."""
    by_focus = list({shot.focus: shot for shot in source.details.shots[::-1]}.values())
    if len(by_focus) < 3 or source.corrections:
        return np.empty((0, 2), int)
    count = 5 if source.header.width * source.header.height < 30_000_000 else 3
    shots = [copies.decoded(by_focus[n]).native for n in spread(range(len(by_focus)), count)]
    if len({shot.dtype for shot in shots}) > 1:
        shots = [as_float(shot) for shot in shots]
    white = np.iinfo(shots[0].dtype).max if shots[0].dtype.kind == "u" else 1
    return find_stuck(shots, white / copies.range.gain)


def _overlay(source: Source, compared: ComparedShots) -> np.ndarray | None:
    """At full size."""
    if compared.overlay is None:
        return None
    warps = [shrunk_warp(warp, compared.copies.shrink) for warp in compared.alignment.warps]
    marks = under_moving_scene(compared.overlay, [warp for warp in warps if warp is not None])
    size = source.header.width, source.header.height
    return cv2.resize(marks, size, interpolation=cv2.INTER_NEAREST) if marks.any() else None


def _levelled(compared: ComparedShots, gains: np.ndarray) -> list[str]:
    notes = []
    for shot, gain in zip(compared.shots, gains, strict=True):
        if abs(stops := np.log2(gain).mean()) > NOTABLE_STOPS:
            fault = f"was {abs(stops):.1f} stops too {'dark' if stops > 0 else 'bright'}"
            notes.append(f"{shot.name} {fault}, and has been levelled.")
        elif gain.max() > NOTABLE_CAST * gain.min():
            notes.append(f"{shot.name} had a colour cast, and has been levelled.")
    return notes


def _misaligned(source: Source, compared: ComparedShots, align: bool) -> list[str]:
    most_px = max(1, NOTABLE_MISS * max(source.header.shape))
    names = [
        compared.shots[shot].name
        for shot, share in sorted(compared.unmatched().items())
        if share > NOTABLE_SHARE or compared.alignment.misses_px[shot] > most_px
    ]
    if not names:
        return []
    problem = "Alignment failed in part" if align else "Alignment is off, yet the shots move"
    return [
        f"{problem}: much of {', '.join(names[:6])}{' and others' * (len(names) > 6)} does not lie "
        "on its neighbour, so edges may double. The subject or the viewpoint moved."
    ]
