"""Checking each shot against its neighbours, and the stated settings against the pictures.

A shot that does not belong is left out by name. What leaving out cannot mend is refused.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import cv2
import numpy as np

from capture_station.errors import InputError
from capture_station.images.pixels import as_float, linear_light
from capture_station.processing.result import LeftOut
from capture_station.processing.stack.comparison import ComparedShots, spread
from capture_station.processing.stack.copies import Copies
from capture_station.processing.stack.shots import (
    LEAST_BRACKET_STOPS,
    Source,
    ordered,
    spread_evenly,
)
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Progress
from station_reconstruction.stack.prepare import sharpness, strays
from station_reconstruction.stack.prepare.align import warp_picture
from station_reconstruction.stack.prepare.order import examine_order

_MOST_ROUNDS = 4
_BREATHING = 0.001
"""A steady change of magnification by this much shows that the lens moved."""
_LONGEST_STRAY_RUN = 2


class Screening:
    """Changes the source's details to what the pictures show."""

    def __init__(self, source: Source, copies: Copies, align: bool, progress: Progress) -> None:
        self._source, self._details, self._copies = source, source.details, copies
        self._align, self._progress = align, progress
        self.guess = source.guess
        """None once the shots turn out to be a bracket at one focus."""

    def compared(self) -> ComparedShots:
        return ComparedShots(self._copies, self._details.shots, self._align, self._progress)

    def checked(self) -> ComparedShots:
        self._drop_copies()
        self._drop_blanks()
        self._drop_other_scenes()
        for _ in range(_MOST_ROUNDS):
            compared = self.compared()
            steps = (self._find_bracket, self._drop_partly_odd, self._mend_order)
            if not any(step(compared) for step in steps):
                break
        else:
            compared = self.compared()
        if not self._source.verified:
            self._check_exposures(compared)
            self._check_apertures(compared)
        self._check_focus_moved(compared)
        return compared

    def _refuse(self, problem: str) -> NoReturn:
        raise InputError(
            f"{self._source.name}: {problem} To use the photos as they are, give --keep-all."
        )

    def _leave_out(self, shots: Sequence[int], reason: str, was_a_step: bool = True) -> bool:
        """A shot that failed leaves a gap in the focus steps, and an intruder leaves none."""
        details = self._details
        names = [details.shots[shot].name for shot in shots]
        details.left_out += [LeftOut(file=name, reason=reason) for name in names]
        details.shots = [shot for shot in details.shots if shot.name not in names]
        if names and len(details.shots) < 2:
            self._refuse(f"{names[0]} cannot be used, as {reason}, and too few photos remain.")
        if names and self.guess and not was_a_step:
            details.focus_steps = spread_evenly(details.shots, self.guess.focus_steps)
        return bool(names)

    def _thumbnails(self) -> list[np.ndarray]:
        return [self._copies.thumbnails[shot.name] for shot in self._details.shots]

    def _gains(self) -> list[float]:
        light = self.guess.light if self.guess else {}
        return [light.get(shot.name, shot.gain) for shot in self._details.shots]

    def _drop_blanks(self) -> None:
        thumbnails = self._thumbnails()
        if strays.is_black(thumbnails):
            self._refuse("all photos are black. Check the lamp, the lens cap and the exposure.")
        blank = strays.without_signal(thumbnails, self._gains())
        # It may be the dark shot of a bracket whose exposures nobody stated.
        lit = not any(strays.is_black([thumbnails[shot]]) for shot in blank)
        if blank and lit and self.guess:
            by_light = np.argsort([picture.mean() for picture in thumbnails]).tolist()
            shots = [self._details.shots[shot].model_copy() for shot in by_light]
            spread_evenly(shots, None)
            if self._find_bracket(ComparedShots(self._copies, shots, self._align, self._progress)):
                return
        self._leave_out(blank, "it has no signal where its neighbours have")

    def _drop_copies(self) -> None:
        shots, first = self._details.shots, dict[bytes, int]()
        if not self.guess or shots[0].page is not None:
            return
        contents = [picture.tobytes() for picture in self._thumbnails()]
        for shot in sorted(range(len(shots)), key=lambda n: len(shots[n].name)):
            first.setdefault(contents[shot], shot)
        varied = (n for n, picture in enumerate(self._thumbnails()) if np.ptp(picture))
        copies = [shot for shot in varied if first[contents[shot]] != shot]
        if len(first) > 1:
            self._leave_out(copies, "it is a copy of another photo", was_a_step=False)

    def _drop_other_scenes(self) -> None:
        shots = self._details.shots
        groups = strays.scenes(self._thumbnails(), self._gains())
        main = max(groups, key=len)
        others = sorted(shot for group in groups if group is not main for shot in group)
        longest = max((len(group) for group in groups if group is not main), default=0)
        if longest > _LONGEST_STRAY_RUN or len(others) > len(main) / 2:
            first = next(n for n in range(1, len(shots)) if (n in main) != (n - 1 in main))
            self._refuse(
                f"the scene changes between {shots[first - 1].name} and {shots[first].name}, or "
                "moves too far to be aligned. Put each subject's photos in a folder of their own."
            )
        reason = "it shows another scene, or lies too far off to be aligned"
        inner = [shot for shot in others if main[0] < shot < main[-1]]
        self._leave_out(others, reason, was_a_step=bool(inner) and self._fills_a_gap(inner))

    def _fills_a_gap(self, shots: list[int]) -> bool:
        """Whether these were meant as steps: a stranger's name breaks the others' pattern."""
        patterns = ["".join(c for c in s.name if not c.isdigit()) for s in self._details.shots]
        return all(patterns[shot] == patterns[shot - 1] for shot in shots)

    def _drop_partly_odd(self, compared: ComparedShots) -> bool:
        # Brackets clip and lamps swell with the aperture, so only like is compared with like.
        stops = np.log2(self._gains()).round()
        kinds = [(shot.f_number, at) for shot, at in zip(compared.shots, stops, strict=True)]
        odd = []
        for kind in set(kinds):
            alike = [n for n, each in enumerate(kinds) if each == kind]
            means = [
                (compared.blocks[n].mean / np.exp(compared.levels[n])).mean(axis=2) for n in alike
            ]
            odd += [alike[n] for n in strays.partly_odd(np.reshape(means, (len(alike), -1)))]
        return self._leave_out(
            sorted(odd), "part of it is far darker or brighter than in its neighbours"
        )

    def _find_bracket(self, compared: ComparedShots) -> bool:
        """Photos with no stated focus may all have the same one."""
        if not self.guess:
            return False
        shots, levels = compared.shots, compared.levels.mean(axis=1)
        f_numbers, by_light = [shot.f_number for shot in shots], np.argsort(levels).tolist()
        if len(set(f_numbers)) > 1:
            what, gains = "aperture", np.ones(len(shots))
            found = sharpness.only_aperture_differs(compared.logs, f_numbers)
        else:
            light = np.array([self.guess.light.get(shot.name, 1) for shot in shots])
            light = light if len(set(light)) == len(shots) else np.exp(levels)
            what, gains = "exposure", light / light[by_light[(len(shots) - 1) // 2]]
            found = (
                np.diff(levels[by_light]).min() > LEAST_BRACKET_STOPS * np.log(2) / 2
                and np.ptp(levels) > LEAST_BRACKET_STOPS * np.log(2)
                and sharpness.only_exposure_differs(
                    [compared.grey(n) for n in by_light], levels[by_light], compared.usable
                )
            )
        if found:
            for shot, gain in zip(shots, gains.tolist(), strict=True):
                shot.focus, shot.gain = 0, gain
            self._details.shots, self._details.focus_steps = ordered(self._source.name, shots), 1
            self._details.notes.insert(0, f"The photos have one focus, and differ in {what}.")
            if what == "exposure" and self._details.profile:  # As `details_of` has it.
                self._details.profile = None
                self._copies.forget_decoded()
            self.guess = None
        return bool(found)

    def _mend_order(self, compared: ComparedShots) -> bool:
        shots = compared.shots
        if self._source.verified or len({(shot.f_number, shot.gain) for shot in shots}) > 1:
            return False
        if (finding := examine_order(compared.logs, compared.sizes)) is None:
            return False
        if finding.kind == "computed":
            reason = "it is sharp at all depths, so it was computed from the others"
            return self._leave_out(finding.shots, reason, was_a_step=False)
        if finding.kind == "blurred":
            return self._leave_out(finding.shots, "it is blurred throughout, unlike its neighbours")
        if second := self._second_sweep(compared, finding.shots):
            self._refuse(
                f"a second sweep, framed otherwise, starts at {shots[second].name}. "
                "Put each sweep's photos in a folder of their own."
            )
        if not self.guess:
            if not finding.glaring:
                return False
            names = ", ".join(shots[shot].name for shot in finding.shots[:12])
            self._refuse(
                f"the stated focus contradicts the pictures, which run {names}"
                f"{' and so on' * (len(shots) > 12)}. Correct the focus column."
            )
        self._details.shots = [shots[shot] for shot in finding.shots]
        self._details.focus_steps = spread_evenly(self._details.shots, self.guess.focus_steps)
        self.guess = replace(self.guess, basis="the order that their sharpness shows")
        return True

    def _second_sweep(self, compared: ComparedShots, order: list[int]) -> int | None:
        """Where it starts, if `order` interleaves two sweeps that lie apart."""
        height, width, _ = self._source.header.shape
        centre = np.array([width / 2, height / 2, 1])
        places = [centre[:2] if w is None else w @ centre for w in compared.alignment.warps]
        jumps = np.linalg.norm(np.diff(places, axis=0), axis=1)
        second = int(jumps.argmax()) + 1
        apart = jumps.max() > max(0.02 * width, 4 * np.sort(jumps)[-2])
        interleaved = np.count_nonzero(np.diff(np.less(order, second))) >= 4
        return second if apart and interleaved else None

    def _check_exposures(self, compared: ComparedShots) -> None:
        stated = np.log2([shot.gain for shot in compared.shots])
        if not stated.any():
            return
        measured = compared.levels.mean(axis=1) / np.log(2)
        measured += np.median((stated - measured)[abs(stated) == abs(stated).min()])
        # Cameras' tone curves stretch and squeeze ratios, and clipping hides them.
        excess = abs(measured - stated) - 0.45 - 0.45 * abs(stated)
        worst = int(np.where(stated == 0, -1, excess).argmax())
        if stated[worst] and excess[worst] > 0:
            self._refuse(
                f"by its exposure_s, iso and f_number, {compared.shots[worst].name} should lie "
                f"{stated[worst]:+.1f} stops from the usual shot, but it lies "
                f"{measured[worst]:+.1f}. Correct shots.csv: a shutter time is 1/100, not 100."
            )

    def _check_apertures(self, compared: ComparedShots) -> None:
        shots = compared.shots
        if swapped := sharpness.swapped_apertures(compared.logs, [s.setting for s in shots]):
            wide, narrow = (f"{shots[n].name} (f/{shots[n].f_number:g})" for n in swapped)
            self._refuse(
                f"the f_number column contradicts the pictures: {wide} has more depth of field "
                f"than {narrow}. Correct shots.csv; a wide aperture has a small f-number."
            )

    def _check_focus_moved(self, compared: ComparedShots) -> None:
        kinds = [(shot.f_number, shot.gain) for shot in compared.shots]
        widest = min(kinds, key=lambda kind: (-min(kinds.count(kind), 3), kind))
        some = spread([n for n, kind in enumerate(kinds) if kind == widest])
        first, last = (compared.shots[some[end]] for end in (0, -1))
        growth = np.diff(compared.sizes[some])
        breathes = abs(growth.sum()) > _BREATHING and (growth * growth.sum() > 0).all()
        if (
            first.focus == last.focus
            or breathes
            or not sharpness.never_refocused(
                [compared.grey(shot) for shot in some], compared.usable
            )
        ):
            return
        # A change of focus may be too slight to show in the small copies.
        if self._copies.shrink > 1:
            lights = [self._full_size(compared, shot) for shot in spread(some, 3)]
            rows, columns = (-(-side // sharpness.TILE) for side in compared.grey(0).shape)
            usable = compared.usable.reshape(rows, columns).astype(np.uint8)
            size = block_means(lights[0], sharpness.TILE).shape[::-1]
            usable = cv2.resize(usable, size, interpolation=cv2.INTER_NEAREST).ravel() > 0
            if not sharpness.never_refocused(lights, usable):
                return
        self._refuse(
            f"the focus never changes: all from {first.name} to {last.name} are sharp in the same "
            "places. Check that the lens or the rail moves, and shoot again."
        )

    def _full_size(self, compared: ComparedShots, shot: int) -> np.ndarray:
        pixels = as_float(self._copies.decoded(compared.shots[shot]).native).mean(axis=2)
        light = linear_light(pixels * np.float32(self._copies.range.gain), self._details.transfer)
        return warp_picture(light, compared.alignment.warps[shot], finely=False)
