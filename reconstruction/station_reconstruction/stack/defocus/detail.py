"""From the overview up to full size, one octave at a time.

A level is the level above it, enlarged, plus a band of detail. Blur so large that it needs a wide
view has already been dealt with, and at any depth only a few shots still hold such fine detail.
So a band is a weighted sum of those shots' bands, with weights looked up by depth. Everything
depends on a few neighbouring pixels alone, so tiles join exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product

import cv2
import numpy as np

from station_reconstruction.blocks import block_means
from station_reconstruction.common import Region
from station_reconstruction.stack.defocus import bands
from station_reconstruction.stack.defocus.lens import FREQUENCIES, ThinLens, depth_grid
from station_reconstruction.stack.defocus.optics import FittedOptics
from station_reconstruction.stack.defocus.shots import grown, within

SHOTS_PER_DEPTH = 3
NOISE = 0.005
"""Of a band's power in focus. It limits how far blurred detail is amplified."""

DEPTH_ERROR = 0.25
"""In px of the level's blur radius, at the widest aperture of the shots."""

STRAY = 0.15
NEGLIGIBLE = 0.07
WINDOW = 5
STRIDE = 0.7
"""In px of the level's blur radius: how far from a pixel's depth sharper detail is looked for."""

WIDE_GAP_PX = 8
STUBBORNNESS = 1.3
"""How much stronger another depth's detail must be to be preferred."""

PIECE = 352
REACH = 2
"""How many coarse pixels to either side an enlarged one depends on."""

_SHARPEN = np.array([-0.125, 1.25, -0.125], np.float32)
_RINGS = slice(20, 58, 3)
_BAND_POWER = (bands.SCENE_POWER * FREQUENCIES * np.expm1(-((FREQUENCIES / 0.19) ** 4)) ** 2)[
    _RINGS
]
_BAND_POWER /= _BAND_POWER.sum()


def doubled(
    values: np.ndarray, coarse: Region, box: Region, how: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """Values that cover `coarse`, interpolated for a box of the next finer level."""
    large = cv2.resize(values, None, fx=2, fy=2, interpolation=how)
    large = large.reshape(*large.shape[:2], *values.shape[2:])
    return large[within(box, Region(*(2 * side for side in coarse)))]


def enlarge(picture: np.ndarray, coarse: Region, box: Region) -> np.ndarray:
    """As `doubled`, without the softening that shrinking and interpolation bring."""
    crisp = cv2.sepFilter2D(picture, -1, _SHARPEN, _SHARPEN, borderType=cv2.BORDER_REPLICATE)
    return doubled(crisp.reshape(picture.shape), coarse, box)


def band_weights(
    lens: ThinLens,
    settings: np.ndarray,
    noisiness: np.ndarray,
    target: np.ndarray,
    depths: np.ndarray,
) -> np.ndarray:
    """(shot, depth): Wiener weights for the finest octave of the lens's pixels."""
    error = min(DEPTH_ERROR * settings[:, 1].min() / lens.blur_per_step, np.ptp(depths) / 30)
    both = np.vstack([settings, target])

    def terms(at: np.ndarray) -> np.ndarray:
        return lens.transfer(both, at, _RINGS) * np.sqrt(_BAND_POWER)

    own = np.concatenate([terms(depths + k * error) for k in (-1, 0, 1)], -1) / np.sqrt(3)
    anywhere = terms(depths).swapaxes(0, 1).reshape(len(both), -1)
    stray = STRAY * anywhere @ anywhere.T / len(depths)
    noise = np.append(NOISE * noisiness, 0)
    power = np.square(own).sum(-1) + np.diag(stray) + noise
    shared = np.einsum("dsf,df->ds", own, own[:, -1]) + stray[-1]
    best = np.argsort(-(shared**2 / (power + 1e-12))[:, :-1], axis=1)[:, :SHOTS_PER_DEPTH]
    each = np.arange(len(depths))[:, None]
    among = own[each, best] @ own[each, best].swapaxes(1, 2) + stray[best[..., None], best[:, None]]
    among += noise[best, None] * np.eye(best.shape[1])
    weights = np.zeros((len(depths), len(settings)), np.float32)
    # Detail that a shot shows in focus is kept whole, noise and all.
    weights[each, best] = np.linalg.solve(among, shared[each, best, None])[..., 0] * (1 + NOISE / 2)
    return (weights * (abs(weights) > NEGLIGIBLE)).T


@dataclass(frozen=True)
class Level:
    """A box of one level: its picture, the depth bin of its detail, and what it was made from."""

    box: Region
    shrink: int
    picture: np.ndarray
    bins: np.ndarray = field(default_factory=lambda: np.empty(0))
    coarser: "Level | None" = None


class Detail:
    """Adds detail to overviews, where depth is `position` (y, x) in 0..1."""

    def __init__(self, optics: FittedOptics, position: np.ndarray) -> None:
        shots, lens, settings = optics.shots, optics.lens, optics.settings
        self.top, self._shots, self._lens, self._settings = shots.shrink, shots, lens, settings
        self.depths = depth_grid(optics.steps, int(np.clip(3 * optics.steps, 160, 640)))
        self._bins = (position * (len(self.depths) - 1)).round().astype(np.int16)
        # Of shots that are equally sharp, the least noisy one is preferred.
        radii = abs(lens.radii(settings, self.depths)) + 0.1 * shots.noisiness()
        self._sharpest = radii.argmin(1)
        blur_per_bin = lens.blur_per_step * (self.depths[1] - self.depths[0]) / settings[:, 1].min()
        self._bins_per_px = 1 / blur_per_bin
        # Shots whose blurs lie many pixels apart are told apart just as well an octave earlier.
        gap_px = blur_per_bin * len(self.depths) / shots.count
        self._finest_checked = 4 if gap_px > WIDE_GAP_PX else 2

    def weights(self, target: np.ndarray) -> dict[int, np.ndarray]:
        """What `level` needs for this setting: `band_weights` for each shrink below the top."""
        shrinks = [2**octave for octave in range(self.top.bit_length() - 1)]
        known = self._settings, self._shots.noisiness(), target, self.depths
        # The cusp was fitted to the overview's pixels, and says nothing of finer ones.
        lens = self._lens._replace(cusp=0)
        return {shrink: band_weights(lens.shrunk(shrink), *known) for shrink in shrinks}

    def level(
        self, overview: np.ndarray, weights: dict[int, np.ndarray], box: Region, shrink: int
    ) -> Level:
        """A box of the picture whose top level is `overview`."""
        wide = grown(box, WINDOW // 2 if shrink > 1 else 0, self._shots.whole.shrunk(shrink))
        band = cache(partial(self._band, wide, shrink))
        if shrink == self.top:
            coarser, picture, bins = None, overview[wide.slices], self._bins[wide.slices]
        else:
            coarser = self.level(overview, weights, self._above(wide, shrink), 2 * shrink)
            if shrink == 1:
                return Level(box, 1, self._full_size(coarser, weights[1], box), coarser=coarser)
            picture = self._with_band(coarser, weights[shrink], wide, band)
            bins = doubled(coarser.bins, coarser.box, wide, cv2.INTER_NEAREST)
        inner = within(box, wide)
        if shrink >= self._finest_checked:
            bins = self._checked(bins, band, shrink)
        return Level(box, shrink, picture[inner], bins[inner], coarser)

    def _above(self, box: Region, shrink: int) -> Region:
        """What `enlarge` needs of the next coarser level."""
        x, y = box.x // 2, box.y // 2
        half = Region(x, y, (box.x + box.width + 1) // 2 - x, (box.y + box.height + 1) // 2 - y)
        return grown(half, REACH, self._shots.whole.shrunk(2 * shrink))

    def _full_size(self, coarser: Level, weights: np.ndarray, box: Region) -> np.ndarray:
        """In pieces, which stay in the processor's cache and each need fewer shots."""
        picture = np.empty((box.height, box.width, self._shots.channels), np.float32)
        for y, x in product(range(0, box.height, PIECE), range(0, box.width, PIECE)):
            part = grown(Region(x, y, PIECE, PIECE), 0, box)
            piece = part._replace(x=box.x + x, y=box.y + y)
            band = partial(self._band, piece, 1)
            picture[part.slices] = self._with_band(coarser, weights, piece, band)
        return picture

    def _with_band(
        self, coarser: Level, weights: np.ndarray, box: Region, band: Callable[[int], np.ndarray]
    ) -> np.ndarray:
        coarse = self._above(box, coarser.shrink // 2)
        needed = within(coarse, coarser.box)
        bins = coarser.bins[needed].astype(np.intp)
        picture = np.ascontiguousarray(enlarge(coarser.picture[needed], coarse, box))
        for shot in np.flatnonzero(weights[:, _present(bins)].any(1)).tolist():
            share = cv2.merge([weights[shot].take(bins)] * self._shots.channels)
            cv2.accumulateProduct(band(shot), doubled(share, coarse, box), picture)
        return picture

    def _band(self, box: Region, shrink: int, shot: int) -> np.ndarray:
        coarse = self._above(box, shrink)
        covered = grown(Region(*(2 * side for side in coarse)), 0, self._shots.whole.shrunk(shrink))
        picture = self._shots.read(shot, covered, shrink)
        return picture[within(box, covered)] - enlarge(block_means(picture, 2), coarse, box)

    def _checked(
        self, bins: np.ndarray, band: Callable[[int], np.ndarray], shrink: int
    ) -> np.ndarray:
        """Each pixel's depth, or one close by that shows more detail in this octave.

        An edge's detail then belongs to the nearer side, and deep stacks find their very sharpest
        shot. Only the immediate neighbours are offered, so nothing shows through a nearer thing.
        """
        around, last = np.ones((WINDOW, WINDOW), np.uint8), len(self.depths) - 1
        stride = int(np.clip(STRIDE * shrink * self._bins_per_px, 1, last / 3))
        rivals = [cv2.erode(bins, around), cv2.dilate(bins, around)]
        rivals += [np.maximum(bins - stride, 0), np.minimum(bins + stride, last)]
        used = np.unique(self._sharpest[np.concatenate([_present(b) for b in (bins, *rivals)])])
        power = np.array([_local_power(band(shot)) for shot in used]).ravel()
        start = (np.searchsorted(used, self._sharpest) * bins.size).astype(np.int32)
        pixel = np.arange(bins.size, dtype=np.int32).reshape(bins.shape)
        most = STUBBORNNESS * power.take(start.take(bins) + pixel)
        for rival in rivals:
            found = power.take(start.take(rival) + pixel)
            bins, most = np.where(found > most, rival, bins), np.maximum(found, most)
        return bins


def _present(bins: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(bins.ravel()))


def _local_power(band: np.ndarray) -> np.ndarray:
    grey = cv2.transform(band, np.ones((1, band.shape[2]), np.float32))
    return cv2.GaussianBlur(grey * grey, (WINDOW, WINDOW), WINDOW / 3) + np.float32(1e-5)
