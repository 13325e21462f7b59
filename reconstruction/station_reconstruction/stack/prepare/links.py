"""Which shots of a burst look most alike."""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.stack.burst import Setting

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
