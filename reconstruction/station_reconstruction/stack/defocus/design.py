"""Which shots leave the least posterior variance in all the other photos.

At one spatial frequency, the photos of a patch at one rough depth are jointly Gaussian. Their
posterior variance is summed over frequencies and depths. Nothing here needs a picture.
"""

from collections.abc import Sequence

import numpy as np

from station_reconstruction.stack.defocus import bands, estimates
from station_reconstruction.stack.defocus.lens import FREQUENCIES, ThinLens, depth_grid, to_position

WIDTH = 500
"""Shots are chosen for pictures this many px wide, which is about an overview's size."""

REFERENCE_BLUR = 0.078
"""The reference bench's blur radius across the whole range at f/1, in picture widths."""

PATCH_DEPTHS = 9
STRAY = 0.5
"""The share of a patch's power that comes from other depths: edges, and what blurs over them."""

NOISE = 0.15
SHARP_SHARE = 0.02
"""How much the all-in-focus picture counts, beside all the photos together."""

WIDE_PREFERENCE = 2.0
"""Photos count by this power of their aperture: what the model leaves out grows with the blur."""

MOST_FOCUS_MARKS = 45
SWAP_ROUNDS = 2
_RINGS = slice(6, 54, 4)
_DEPTHS = slice(1, None, 2)


def reference_lens(focus_steps: int) -> ThinLens:
    return ThinLens(REFERENCE_BLUR * WIDTH / (focus_steps - 1))


def focus_marks(focus_steps: int, at_least: int = 0) -> np.ndarray:
    """The steps worth considering: all of a short range, and a sample of a long one."""
    count = min(focus_steps, max(MOST_FOCUS_MARKS, at_least))
    return np.linspace(0, focus_steps - 1, count).round()


def grid(marks: np.ndarray, f_numbers: np.ndarray) -> np.ndarray:
    """Every combination, as (setting, [focus, f-number])."""
    return np.array([(focus, f_number) for focus in marks for f_number in f_numbers], float)


class PosteriorVariance:
    """The variance of the photos at `settings`, and how shots among them reduce it.

    `depths` (focus steps) is a sample of the scene's; by default they are even over the range.
    """

    def __init__(
        self,
        lens: ThinLens,
        settings: np.ndarray,
        focus_steps: int,
        depths: np.ndarray | None = None,
    ) -> None:
        if depths is None:
            depths = np.array([0, focus_steps - 1])
        centres = np.quantile(depths, (np.arange(PATCH_DEPTHS) + 0.5) / PATCH_DEPTHS)
        own = estimates.around(to_position(centres, focus_steps), 0.03)[:, _DEPTHS]
        shares = (1 - STRAY) * own + STRAY * own.mean(0)
        wanted = np.vstack([settings, [0, np.inf]])
        transfer = lens.transfer(wanted, depth_grid(focus_steps, estimates.DEPTHS)[_DEPTHS])
        self._transfer = transfer[..., _RINGS].T.astype(np.float32)
        """(ring, setting, depth)"""
        photo_worth = settings[:, 1] ** -WIDE_PREFERENCE
        worth = np.r_[photo_worth / photo_worth.sum(), SHARP_SHARE][:, None]
        self._worth = (self._transfer.swapaxes(1, 2) @ (worth * self._transfer)).astype(np.float32)
        self._area = (FREQUENCIES * np.gradient(FREQUENCIES))[_RINGS].astype(np.float32)
        variance = shares[:, None] * bands.SCENE_POWER[_RINGS, None]
        self._prior = variance[..., None] * np.eye(variance.shape[-1])
        """(patch, ring, depth, depth)"""

    def total(self, taken: Sequence[int]) -> float:
        """The weighted variance that the taken settings leave, on the scale of `reduction`."""
        return float(self._area @ np.einsum("prde,red->r", self._posterior(taken), self._worth))

    def reduction(self, taken: Sequence[int], offered: Sequence[int]) -> np.ndarray:
        """How much each offered setting would take off the variance that the taken ones leave."""
        left = self._posterior(taken)
        new = self._transfer[:, list(offered)]
        told = new @ left.astype(np.float32)
        gain = np.einsum("prsd,prsd->prs", told @ self._worth, told)
        return self._area @ (gain / (np.einsum("prsd,rsd->prs", told, new) + NOISE)).sum(0)

    def best(self, taken: Sequence[int], offered: Sequence[int]) -> int:
        """The offered setting, not yet taken, that helps most."""
        free = np.setdiff1d(offered, taken)
        return int(free[self.reduction(taken, free.tolist()).argmax()])

    def greedy(self, count: int, offered: Sequence[int]) -> list[int]:
        """So many settings, each the best after those before it."""
        taken: list[int] = []
        while len(taken) < count:
            taken.append(self.best(taken, offered))
        return taken

    def improved(self, taken: Sequence[int], offered: Sequence[int]) -> list[int]:
        """As many settings as were taken, each swapped in turn for the best in its place."""
        chosen = list(taken)
        for _ in range(SWAP_ROUNDS * len(chosen)):
            chosen = [*chosen[1:], self.best(chosen[1:], offered)]
        return chosen

    def _posterior(self, taken: Sequence[int]) -> np.ndarray:
        """(patch, ring, depth, depth)."""
        seen = self._transfer[:, list(taken)].astype(float)
        shared = seen @ self._prior
        among = shared @ seen.swapaxes(1, 2) + NOISE * np.eye(len(taken))
        return self._prior - shared.swapaxes(2, 3) @ np.linalg.solve(among, shared)


def choose(count: int, focus_steps: int, f_numbers: Sequence[float], lens: ThinLens) -> np.ndarray:
    """`count` different settings: added greedily, then each swapped for the best in its place."""
    settings = grid(focus_marks(focus_steps, count), np.array(f_numbers))
    variance, offered = PosteriorVariance(lens, settings, focus_steps), range(len(settings))
    return settings[sorted(variance.improved(variance.greedy(count, offered), offered))]
