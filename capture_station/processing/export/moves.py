"""What the camera does in a light field's clip, and the frames that it does it in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from capture_station.errors import InputError
from capture_station.processing.export.formats import flag
from capture_station.processing.export.output import Part
from capture_station.processing.lightfield import LightFieldResult
from capture_station.processing.output_transform import for_screen
from capture_station.processing.sheet import coloured_depth
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Progress
from station_reconstruction.cores import in_threads
from station_reconstruction.lightfield.film import LightField
from station_reconstruction.lightfield.following import follow
from station_reconstruction.lightfield.refocus import Viewpoint, aperture_weights, refocus

if TYPE_CHECKING:
    from capture_station.processing.lightfield.streaming import LightFieldStream

Drawn = TypeVar("Drawn")

MOVES = ("view", "focus", "aperture", "orbit", "follow", "depth")
HELD_S = 4
"""How long a clip of one frame lasts, and how long one turn of an orbit takes."""
_MOVE_OF = {"focus_to": "focus", "aperture_to": "aperture", "f_number_to": "aperture"}
_DEPTH_MARGIN_PX = 0.1


class ShrunkField(NamedTuple):
    """One frame's `view(row, column)`, and its `disparity()` in full-size px per view."""

    number: int
    view: Callable[[int, int], np.ndarray]
    disparity: Callable[[], np.ndarray]


class StoredFrames:
    def __init__(self, result: LightFieldResult, shrink: int) -> None:
        self._result, self._shrink = result, shrink
        self.grid, self.shape, self.rate_hz = result.grid, result.shape, result.rate_hz

    def one(self, number: int) -> ShrunkField:
        view = cache(partial(self._result.view, number, shrink=self._shrink))
        return ShrunkField(number, view, lambda: self._result.depth(number, self._shrink)[0])

    def map(self, draw: Callable[[ShrunkField], Drawn], numbers: Sequence[int]) -> Iterator[Drawn]:
        """One by one, since the result keeps few frames decoded."""
        return (draw(self.one(number)) for number in numbers)


class ComputedFrames:
    def __init__(self, stream: "LightFieldStream", shrink: int) -> None:
        self._stream, self._shrink = stream, shrink
        self.grid, self.shape, self.rate_hz = stream.grid, stream.shape, stream.rate_hz

    def one(self, number: int) -> ShrunkField:
        return _shrunk(self._stream.field(number), self._shrink)

    def map(self, draw: Callable[[ShrunkField], Drawn], numbers: Sequence[int]) -> Iterator[Drawn]:
        shrink = self._shrink
        return self._stream.map(lambda field: draw(_shrunk(field, shrink)), numbers)


Frames = StoredFrames | ComputedFrames


def require_move(move: str, offered: Sequence[str], **ends: float | None) -> None:
    if move not in offered:
        raise InputError(
            f"There is no move {move!r} for this source. Choose from: {', '.join(offered)}."
        )
    for name, value in ends.items():
        if value is not None and move != _MOVE_OF[name]:
            raise InputError(
                f"{flag(name)} ends a pull. Add --move {_MOVE_OF[name]}, or leave it out."
            )


@dataclass(frozen=True)
class LightFieldMove:
    """A pull of focus runs by default from the scene's near end to its far end, and one of the
    aperture from a pinhole to all views. `follow` is a place (x, y) in the first frame.
    """

    move: str | None = None
    focus: float | None = None
    focus_to: float | None = None
    aperture: float | None = None
    aperture_to: float | None = None
    viewpoint: Viewpoint = (0, 0)
    follow: tuple[float, ...] | None = None

    @property
    def name(self) -> str:
        return self.move or ("follow" if self.follow else "view")

    def __post_init__(self) -> None:
        require_move(self.name, MOVES, focus_to=self.focus_to, aperture_to=self.aperture_to)
        if (self.name == "follow") != bool(self.follow):
            raise InputError("--move follow and --follow X Y go together. Give both, or neither.")
        if self.name in ("focus", "follow") and self.aperture is not None and self.aperture <= 1:
            raise InputError(
                "Through a pinhole everything is sharp, so the focus cannot be seen to move. "
                "Give an --aperture above 1, or leave it out."
            )

    def pictures(
        self,
        source: Frames,
        numbers: Sequence[int],
        rate_hz: float,
        part: Part,
        progress: Progress,
        notes: list[str],
    ) -> Iterator[np.ndarray]:
        """uint8 sRGB (y, x, channel) for each of `numbers`, which rise or are all one frame."""
        held = source.one(numbers[0]) if numbers[0] == numbers[-1] else None
        ends = cache(lambda: _ends(held or source.one(numbers[len(numbers) // 2]), part))
        if self.name == "depth":
            near, far = ends()[0] - _DEPTH_MARGIN_PX, ends()[1] + _DEPTH_MARGIN_PX
            notes.append(f"Disparity runs from {near:+.2f} (red) to {far:+.2f} (blue) px per view.")
            paint = partial(_depth_picture, part, near, far)
            return iter([paint(held)] * len(numbers)) if held else source.map(paint, numbers)
        lenses = self._lenses(source, len(numbers), rate_hz, ends)
        if self.follow:
            focuses = self._followed(source, sorted(set(numbers)), part.shrink, progress, notes)
            focuses = np.resize(focuses, len(numbers)).tolist()
            lenses = [(focus, *lens[1:]) for focus, lens in zip(focuses, lenses, strict=True)]
        photo = partial(_photo, source.grid, part)
        if held:
            return in_threads(partial(photo, held), lenses)
        by_number = dict(zip(numbers, lenses, strict=True))
        return source.map(lambda field: photo(field, by_number[field.number]), numbers)

    def _lenses(
        self, source: Frames, count: int, rate_hz: float, ends: Callable[[], tuple[float, float]]
    ) -> list["_Lens"]:
        """For each picture. They are checked now, since computing a frame may take long."""
        for focus in (self.focus, self.focus_to):
            if not abs(focus or 0) <= max(source.shape):
                raise InputError(f"A focus of {focus:g} px per view is beyond the picture. Try 0.")
        for width in (self.aperture, self.aperture_to):
            aperture_weights(source.grid, width, self.viewpoint)
        aperture = self.aperture
        if aperture is None and self.name not in ("focus", "follow"):
            aperture = 1
        focuses, apertures = [self.focus or 0.0] * count, [aperture] * count
        viewpoints = [self.viewpoint] * count
        if self.name == "focus":
            first = ends()[0] if self.focus is None else self.focus
            last = ends()[1] if self.focus_to is None else self.focus_to
            focuses = np.linspace(first, last, count).tolist()
        elif self.name == "aperture":
            last = float(np.hypot(*source.grid)) if self.aperture_to is None else self.aperture_to
            apertures = np.linspace(aperture or 0, last, count).tolist()
        elif self.name == "orbit":
            viewpoints = [(down, right) for down, right in _orbit(source.grid, count, rate_hz)]
        return list(zip(focuses, apertures, viewpoints, strict=True))

    def _followed(
        self, source: Frames, numbers: list[int], shrink: int, progress: Progress, notes: list[str]
    ) -> np.ndarray:
        assert self.follow
        size = np.array(source.shape[1::-1])
        if not ((np.array(self.follow) >= 0) & (self.follow < size)).all():
            raise InputError(f"--follow is not within the picture's {size[0]}x{size[1]} pixels.")

        def frames() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for done, seen in enumerate(source.map(partial(_to_follow, source.grid), numbers), 1):
                yield seen
                progress("Following", done, len(numbers))

        focuses, places = follow(frames(), *np.divide(self.follow, shrink))
        if (outside := ((places < 0) | (places * shrink >= size)).any(axis=1)).any():
            notes.append(
                f"What is followed leaves the picture at frame {numbers[outside.argmax()]}."
            )
        return focuses


_Lens = tuple[float, float | None, Viewpoint]
"""Focus, aperture and viewpoint, as for `LightFieldResult.photo`."""


def _shrunk(field: LightField, shrink: int) -> ShrunkField:
    @cache
    def view(row: int, column: int) -> np.ndarray:
        return block_means(np.ascontiguousarray(field.views[row, column]), shrink)

    def disparity() -> np.ndarray:
        if "disparity" in field.maps:
            return field.maps["disparity"][::shrink, ::shrink]
        from station_reconstruction.lightfield.motion.disparity import measure_disparity

        return shrink * measure_disparity(view, field.views.shape[:2])[0]

    return ShrunkField(int(field.number), view, disparity)


def _ends(field: ShrunkField, part: Part) -> tuple[float, float]:
    """The disparities of the near and the far things."""
    near, far = np.percentile(part.cut(field.disparity()), [3, 97])
    return float(near), float(far)


def _photo(grid: tuple[int, int], part: Part, field: ShrunkField, lens: _Lens) -> np.ndarray:
    focus, aperture, viewpoint = lens
    return for_screen(part.cut(refocus(field.view, grid, focus / part.shrink, aperture, viewpoint)))


def _depth_picture(part: Part, near: float, far: float, field: ShrunkField) -> np.ndarray:
    return coloured_depth(part.cut(field.disparity()), near, far)


def _to_follow(grid: tuple[int, int], field: ShrunkField) -> tuple[np.ndarray, np.ndarray]:
    grey = refocus(field.view, grid, 0, 1).mean(axis=2, keepdims=True)
    return for_screen(grey)[..., 0], np.ascontiguousarray(field.disparity())


def _orbit(grid: tuple[int, int], count: int, rate_hz: float) -> np.ndarray:
    """Viewpoints (frame, 2) round the grid, in whole turns so that the clip loops."""
    turns = max(round(count / (HELD_S * rate_hz)), 1)
    angles = 2 * np.pi * turns * np.arange(count) / count
    return np.stack([np.sin(angles), np.cos(angles)], 1) * (np.array(grid) - 1) / 2
