"""Seeded scenes whose truth is known, to photograph through a thin lens or film as light fields.

Pictures are float32 (y, x, RGB) in linear light, white at 1. Depth runs from 0 (nearest) to 1
(farthest), evenly in dioptres, so a depth times the last focus step is a focus step.
"""

from station_targets.scenes.lightfield import MovingScene
from station_targets.scenes.scene import KINDS, Kind, Scene, flat_scene, make_scene

__all__ = ["KINDS", "Kind", "MovingScene", "Scene", "flat_scene", "make_scene"]
