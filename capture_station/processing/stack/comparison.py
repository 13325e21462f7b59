"""Shots aligned with each other in their small copies, and measured for level and sharpness."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np

from capture_station.processing.stack.copies import Copies
from capture_station.processing.stack.details import ShotDetails
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Progress
from station_reconstruction.cores import in_threads
from station_reconstruction.holes import filled
from station_reconstruction.stack.burst import Setting
from station_reconstruction.stack.prepare import sharpness
from station_reconstruction.stack.prepare.align import (
    Alignment,
    AlignmentInput,
    estimate_warps,
    shrunk_warp,
    warp_mask,
    warp_picture,
)
from station_reconstruction.stack.prepare.fixed_marks import overlays
from station_reconstruction.stack.prepare.level import Blocks, blocks_of, measure_levels
from station_reconstruction.stack.prepare.likeness import unmatched_share
from station_reconstruction.stack.prepare.links import link_shots

SAMPLE = 5


def spread(shots: Sequence[int], count: int = SAMPLE) -> list[int]:
    """Some of them, from the first to the last."""
    return [shots[round(at)] for at in np.linspace(0, len(shots) - 1, min(count, len(shots)))]


def linked_settings(shots: Sequence[ShotDetails]) -> list[Setting]:
    """For `link_shots`: brackets of one setting lie a little apart, so that like joins like."""
    return [Setting(shot.focus + 0.01 * np.log(shot.gain), shot.f_number) for shot in shots]


class ComparedShots:
    def __init__(
        self, copies: Copies, shots: Sequence[ShotDetails], align: bool, progress: Progress
    ) -> None:
        self.copies, self.shots, self.settings = copies, list(shots), linked_settings(shots)
        self.overlay: np.ndarray | None = None
        """uint8 like the small copies, 255 on a stripe, frame or stamp."""
        self.alignment = Alignment([None] * len(shots), [0] * len(shots))
        if not align:
            return
        if len(shots) > 2:
            self.overlay = overlays(
                [copies.small(shots[n]).grey for n in spread(range(len(shots)))]
            )
        copy_of = lru_cache(maxsize=16)(self._for_alignment)
        self.alignment = estimate_warps(copy_of, self.settings, copies.shrink, progress)

    def grey(self, shot: int) -> np.ndarray:
        """Aligned float32 (y, x) light."""
        grey = self.copies.small(self.shots[shot]).grey
        return warp_picture(grey, self._warp(shot, 1), finely=False)

    def colour(self, shot: int) -> np.ndarray:
        """Aligned float32 (y, x, channel) light."""
        colour = self.copies.small(self.shots[shot]).colour
        return warp_picture(colour, self._warp(shot, self.copies.colour_shrink), finely=False)

    def unmatched(self) -> dict[int, float]:
        """By shot, the share of its detail that does not lie on its neighbour's."""

        @lru_cache(maxsize=16)
        def band(shot: int) -> np.ndarray:
            smaller = block_means(self.copies.small(self.shots[shot]).grey, 2)
            return sharpness.detail(warp_picture(smaller, self._warp(shot, 2), finely=False))

        # Lamps change their shape with aperture and exposure, so only like is compared with like.
        kinds = [(shot.f_number, shot.gain) for shot in self.shots]
        links = [link for link in link_shots(self.settings) if kinds[link[0]] == kinds[link[1]]]
        return {new: unmatched_share(band(known), band(new)) for known, new in links}

    @property
    def sizes(self) -> np.ndarray:
        """(shot,): the log of each one's magnification."""
        areas = [1 if w is None else np.linalg.det(w[:, :2]) for w in self.alignment.warps]
        return np.log(np.abs(areas)) / 2

    @property
    def blocks(self) -> list[Blocks]:
        return [blocks for blocks, _, _ in self._measured]

    @cached_property
    def levels(self) -> np.ndarray:
        """(shot, channel) in log light."""
        return measure_levels(self.blocks, self.settings)

    @cached_property
    def usable(self) -> np.ndarray:
        """bool (tile,): those that every shot saw."""
        seen = np.all([seen for _, _, seen in self._measured], axis=0)
        if not any(warp is not None for warp in self.alignment.warps):
            return seen
        # Along the border, filters reach beyond what one shot saw and not what another did.
        inner = np.zeros(block_means(self.grey(0), sharpness.TILE).shape, bool)
        inner[1:-1, 1:-1] = True
        return seen & inner.ravel()

    @cached_property
    def logs(self) -> np.ndarray:
        """(shot, tile), as `log_sharpness` gives it."""
        energies = np.array([energy for _, energy, _ in self._measured])
        return sharpness.log_sharpness(energies[:, self.usable])

    @cached_property
    def _measured(self) -> list[tuple[Blocks, np.ndarray, np.ndarray]]:
        def measure(shot: int) -> tuple[Blocks, np.ndarray, np.ndarray]:
            grey, _, shown, _ = self.copies.small(self.shots[shot])
            # Measured before warping, which softens each shot by another amount.
            squares = block_means(sharpness.detail(shown * shown) ** 2, len(shown) // len(grey))
            squares = warp_picture(squares, self._warp(shot, 1), finely=False).clip(0)
            energy = block_means(squares, sharpness.TILE).ravel()
            valid = warp_mask(self._valid(shot), self._warp(shot, 1), grey.shape)
            if valid is None:
                return blocks_of(self.colour(shot)), energy, np.ones(len(energy), bool)
            seen = block_means(valid, sharpness.TILE).ravel() == 255
            smaller = cv2.compare(block_means(valid, self.copies.colour_shrink), 255, cv2.CMP_EQ)
            return blocks_of(self.colour(shot), smaller), energy, seen

        return list(in_threads(measure, range(len(self.shots))))

    def _warp(self, shot: int, shrink: int) -> np.ndarray | None:
        return shrunk_warp(self.alignment.warps[shot], shrink * self.copies.shrink)

    def _valid(self, shot: int) -> np.ndarray | None:
        valid = self.copies.small(self.shots[shot]).valid
        if self.overlay is None:
            return valid
        return ~self.overlay if valid is None else valid & ~self.overlay

    def _for_alignment(self, shot: int) -> AlignmentInput:
        copy, valid = self.copies.small(self.shots[shot]), self._valid(shot)
        gain = self.shots[shot].gain
        if valid is None:
            return AlignmentInput(copy.grey, copy.shown, np.ones_like(copy.grey), gain)
        # Left as it is, a stamp would leak into the blurred copies that shots are matched by.
        light = filled(copy.grey[..., None], valid)[..., 0]
        inner = cv2.erode(valid, np.ones((5, 5), np.uint8)) / np.float32(255)
        seen = cv2.resize(valid, copy.shown.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return AlignmentInput(light, np.where(seen, copy.shown, np.float32("nan")), inner, gain)
