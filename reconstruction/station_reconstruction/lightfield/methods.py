"""What a light-field method is, and the methods by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from station_reconstruction.registry import Option, Registry

if TYPE_CHECKING:
    from station_reconstruction.lightfield.film import Film, LightField


@dataclass(frozen=True)
class LightFieldTraits:
    """What the pipeline has to know of a method."""

    options: tuple[Option, ...] = ()
    chain: int = 12
    """Frames that share their work, counted from frame 0. No chain is split among workers."""
    keeps_frames: bool = False
    """Whether it reads each frame only once, so that nobody needs to keep them for it."""
    mosaic: bool = False
    """Whether it reads a Bayer sensor's mosaic itself, instead of demosaiced frames."""
    margin_px: int = 32
    """How much of the frames around a region it needs, to get that region right."""
    bytes_per_value: float = 16
    """One process's memory, over the values in one frame's views."""
    ns_per_value: float = 10
    """One core's time for a frame, over the same. Estimates are made from it."""


class LightFieldMethod(Protocol):
    """A module or an object."""

    TRAITS: LightFieldTraits

    def survey(self, film: Film) -> dict[str, Any]:
        """Learn once what holds for the whole film, such as its noise, as plain JSON values.

        Sentences under the key `notes` are shown to the user.
        """

    reconstruct: Callable[..., Iterator[LightField]]
    """`(film, wanted, survey, **options)` yields a light field for each of these rising numbers.

    A frame's light field does not depend on which others are wanted, so that runs can be resumed
    and shared among workers.
    """


METHODS: Registry[LightFieldMethod] = Registry(
    "light-field",
    "station.lightfield_methods",
    LightFieldMethod,
    {
        "motion": f"{__package__}.motion.method",
        "preview": f"{__package__}.preview",
        "dictionary": f"{__package__}.dictionary",
        "demultiplex": f"{__package__}.demultiplex",
    },
)
DEFAULT_METHOD = METHODS.default
