"""From evidence to a depth map: votes flow along rows and columns, and stop at outlines.

A network says how much each block's votes count, and how freely they pass between neighbours. It
never names a depth, so every depth in the map was measured somewhere on the same surface.
"""

from typing import NamedTuple

import cv2
import numpy as np

from station_reconstruction.stack.defocus import edges, evidence, network
from station_reconstruction.stack.defocus.estimates import LinearEstimator

MOST_EVIDENCE = 3
"""No block votes against a depth by more than this, so that one outlier cannot veto it."""

PEAK_REACH = 2
"""The depths on either side of the likeliest one that count as the same answer."""

TEXTURE = 0.3, 1.0
"""A lead in evidence between these takes confidence from none to full."""

JUMP = 0.03
"""A larger change of position between neighbouring blocks is an outline, and is not smoothed."""


class DepthMap(NamedTuple):
    """Depth as a position in 0..1 and its confidence, both (y, x), on the padded overview."""

    position: np.ndarray
    confidence: np.ndarray


class Votes(NamedTuple):
    """For blocks of 2 px: `against` (scale, y, x, depth) is 0 at each block's best depth."""

    against: np.ndarray
    features: np.ndarray
    """(feature, y, x): what the network is told. A change needs a new `network.INPUTS_VERSION`."""


def cast_votes(grey: np.ndarray, sharp: np.ndarray, shots: LinearEstimator) -> Votes:
    """From the shots (shot, y, x) and a sharp picture (y, x, 3), all on the working curve."""
    detector = evidence.detectors(shots.lens, shots.settings, shots.focus_steps)
    against, power = evidence.volumes(grey, detector)
    best = np.take_along_axis(against, against.argmax(-1)[..., None], -1)
    np.maximum(np.subtract(against, best, out=against), -MOST_EVIDENCE, out=against)
    summed = against[0] + against[1]
    near = cv2.blur(summed, (3, 3))
    wide = cv2.blur(summed, (11, 11))
    (own, _), (nearby, clear), (around, clearer) = map(_best, (summed, near, wide))
    coarse, _ = _best(against[2])
    changes = [own - nearby, coarse - nearby, around - nearby]
    changes += [np.diff(nearby, axis=axis, prepend=nearby.take([0], axis)) for axis in (0, 1)]
    widest = shots.lens.blur_per_step * shots.focus_steps / shots.settings[:, 1].min()
    root = np.sqrt(sharp.clip(0))
    detail = network.opponent(root - cv2.blur(root, (5, 5)))
    features = [
        *(best[..., 0] / 2 - 0.5),
        *(power / 4 + 3),
        *(_squashed(change, 0.08) for change in changes),
        clear / 2,
        clearer / 2,
        4 * (2 * nearby - 1) ** 8,
        np.full_like(own, np.log(widest / 12)),
        np.full_like(own, np.log(len(grey) / 7)),
        *_squashed(network.unshuffled(detail), 0.04),
        *(3 * network.opponent(cv2.resize(root, None, fx=0.5, fy=0.5) - 0.5)).transpose(2, 0, 1),
    ]
    return Votes(against, np.array(features, np.float32))


def find_depth(votes: Votes, sharp: np.ndarray, seen: np.ndarray | float = 1) -> DepthMap:
    """`seen` (y, x) lowers the weight and the confidence of blocks that some shots did not see."""
    weights, passes, gain, choices = network.route_votes(votes.features)
    weights *= np.maximum(seen, 1e-3)
    total = np.empty((*gain.shape, evidence.DEPTHS + 1), np.float32)
    np.einsum("syxd,syx->yxd", votes.against, weights[:3], out=total[..., :-1])
    total[..., -1] = weights[:3].sum(0)
    total = flow(flow(total, passes[0], 1), passes[1], 0)
    total *= (weights[3] / total[..., -1])[..., None]
    total = flow(flow(total, passes[2], 0), passes[3], 1)
    position, belief = _posterior(total[..., :-1] * (gain / total[..., -1])[..., None])
    confidence = belief * seen * _support(votes.against, position)
    position = edges.snapped(_upsampled(position, choices), sharp)
    return DepthMap(position, cv2.resize(confidence, None, fx=2, fy=2))


def _support(against: np.ndarray, position: np.ndarray) -> np.ndarray:
    """0 to 1: how far the votes cast close by favour that position, rather than votes from afar."""
    chosen = (position * (evidence.DEPTHS - 1)).round().astype(np.intp)[None, ..., None]
    lead = np.take_along_axis(against, chosen, -1).sum(0)[..., 0]
    lead -= np.einsum("syxd->yx", against) / evidence.DEPTHS
    return np.interp(cv2.blur(lead, (5, 5)), TEXTURE, (0, 1)).astype(np.float32)


def flow(values: np.ndarray, passes: np.ndarray, axis: int) -> np.ndarray:
    """Sums of (y, x, depth) along an axis. `passes` (y, x) is the share from the block before."""
    lines = np.ascontiguousarray(values.swapaxes(0, axis))
    share = np.ascontiguousarray(passes.swapaxes(0, axis))[..., None]
    for at in range(1, len(lines)):
        lines[at] += share[at] * lines[at - 1]
    kept = 1 - share * share
    for at in range(len(lines) - 1, 0, -1):
        lines[at - 1] *= kept[at]
        lines[at - 1] += share[at] * lines[at]
    return lines.swapaxes(0, axis)


def _posterior(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean position around the likeliest depth, and the probability that lies there."""
    best = logits.argmax(-1)[..., None]
    odds = np.exp(np.maximum(logits - np.take_along_axis(logits, best, -1), -30))
    offsets = np.arange(-PEAK_REACH, PEAK_REACH + 1)
    window = best.clip(PEAK_REACH, evidence.DEPTHS - 1 - PEAK_REACH) + offsets
    peak = np.take_along_axis(odds, window, -1)
    mass = np.einsum("yxd->yx", peak)
    position = np.einsum("yxd,yxd->yx", peak, window.astype(np.float32)) / mass
    return position / (evidence.DEPTHS - 1), mass / np.einsum("yxd->yx", odds)


def _upsampled(position: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """At outlines each pixel takes the block that `choices` (4, y, x) names among 3 x 3."""
    height, width = position.shape
    y, x = np.ogrid[:height, :width]
    chosen = np.pad(position, 1, "edge")[y + choices // 3, x + choices % 3]
    chosen = chosen.reshape(2, 2, height, width).transpose(2, 0, 3, 1).reshape(2 * height, -1)
    smooth = cv2.resize(position, None, fx=2, fy=2)
    step = cv2.morphologyEx(position, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.where(cv2.resize(step, None, fx=2, fy=2) > JUMP, chosen, smooth)


def _best(votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (y, x, depth): the best position, and how far its votes lie above the mean."""
    best = votes.argmax(-1)
    lead = np.take_along_axis(votes, best[..., None], -1)[..., 0]
    lead -= np.einsum("yxd->yx", votes) / evidence.DEPTHS
    return best.astype(np.float32) / (evidence.DEPTHS - 1), lead


def _squashed(values: np.ndarray, scale: float) -> np.ndarray:
    return 2 * values / (abs(values) + scale)
