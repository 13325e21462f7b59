"""Which frames build on which. That goes by their numbers alone, so runs can start anywhere.

A key frame's trajectories are found from nothing, and the frames after it start from them. All
frames but the first of a chain take what has not changed from the key before them.
"""

from collections.abc import Iterable, Iterator

from station_reconstruction.lightfield.motion.window import Window

KEY_EVERY = 4
CHAIN = 12
"""A chain of frames that share their work. Nothing is shared between chains."""


def is_key(number: int) -> bool:
    return number % KEY_EVERY == 0


def with_keys(wanted: Iterable[int]) -> Iterator[int]:
    """These frames, each after the keys that it needs."""
    latest = -1
    for number in wanted:
        first = number - number % CHAIN
        keys = range(first, number + 1, KEY_EVERY)
        if latest > number:
            latest = -1
        yield from (key for key in keys if key > latest)
        if not is_key(number):
            yield number
        latest = number


def leans_on_key(window: Window) -> bool:
    """Only as far along the chain as its first window has seen things stand still."""
    along, reach = window.number % CHAIN, len(window.times) // 2
    return window.whole and (not is_key(window.number) or 0 < along <= reach - KEY_EVERY)
