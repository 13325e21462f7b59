"""Putting a simulated bench's scene at other depths."""

from dataclasses import replace
from functools import cache

import numpy as np

from station_targets.scenes import Scene, make_scene


def rearrange(camera, moved):
    """`moved` gives each layer its new depths."""
    stage = camera._stage

    @cache
    def scene(size):
        options = stage.options
        layers = make_scene(options.seed, size, options.scene, options.lamps).layers
        return Scene(tuple(moved(layer) for layer in layers))

    stage.scene = scene


def between(near, far):
    def moved(layer):
        above, below = (near + (far - near) * d for d in (layer.depth_above, layer.depth_below))
        return replace(layer, depth_above=above, depth_below=below)

    return moved


def two_planes(near, far):
    def moved(layer):
        depth = near if max(layer.depth_above, layer.depth_below) < 0.45 else far
        return replace(layer, depth_above=depth, depth_below=depth)

    return moved


def true_ends(camera, size, where=np.s_[:]):
    """The drive counts between which all but a hundredth of the picture is sharp."""
    counts = np.arange(-100, 700)
    depths = np.percentile(camera._stage.scene(size).depth()[where], (0.5, 99.5))
    return np.interp(depths, [camera.optics.focus(count) for count in counts], counts)
