"""Which shots of a burst look most alike, and small grey copies to compare them by."""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.common import Region, Transfer, to_linear
from station_reconstruction.stack.burst import Photos, Setting

_LEAST_HUBS = 9


def link_shots(settings: Sequence[Setting]) -> list[tuple[int, int]]:
    """Pairs (known, new) that reach every shot from the middle one, by least change of blur.

    Errors add up along a chain. So a dense stack chains only some hubs, and each other shot hangs
    on its nearest hub.
    """
    focus, f_numbers = np.array(settings, float).T
    depths = np.linspace(focus.min() - 0.5, focus.max() + 0.5, 16)
    blur = abs(focus[:, None] - depths) / f_numbers[:, None]
    middle = int(np.lexsort((-f_numbers, abs(focus - (focus.min() + focus.max()) / 2)))[0])
    spacing = max(1, min(len(focus) // _LEAST_HUBS, round(len(focus) ** 0.5)))
    rank = np.argsort(np.lexsort((f_numbers, focus)))
    is_hub = (rank - rank[middle]) % spacing == 0

    links: list[tuple[int, int]] = []
    hub, waiting = middle, is_hub.copy()
    cost, partner = np.full(len(focus), np.inf), np.zeros(len(focus), int)
    while True:
        waiting[hub] = False
        change = abs(blur - blur[hub]).mean(axis=1)
        partner[change < cost] = hub
        cost = np.minimum(cost, change)
        if not waiting.any():
            return links + sorted((int(partner[n]), int(n)) for n in np.flatnonzero(~is_hub))
        hub = int(np.where(waiting, cost, np.inf).argmin())
        links.append((int(partner[hub]), hub))


def shrink_to(photos: Photos, longest_side: int) -> int:
    """The least power of two that brings the photos within that side."""
    return 2 ** max(0, int(np.ceil(np.log2(max(photos.shape[1:3]) / longest_side))))


def read_light(photos: Photos, shot: int, shrink: int, transfer: Transfer) -> np.ndarray:
    """One shot's whole blocks of `shrink` pixels, as float32 (y, x, channel) in linear light."""
    height, width = (side // shrink * shrink for side in photos.shape[1:3])
    [pixels] = photos.read(Region(0, 0, width, height), shrink, [shot])
    return to_linear(pixels) if transfer == "srgb" else pixels
