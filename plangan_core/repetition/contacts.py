"""Turns a contact into a bump on the map.

The arm feels only that the object has stopped, and reports a contact ahead of it. But an object that clips the end of
a wall with its side stops in just the same way, and a bump ahead would then close the very passage that it was in.
"""

import math

import numpy as np

from plangan_core.repetition.cost_map import CostMap
from plangan_core.repetition.memory import ContactPoint
from plangan_core.runtime.goal import Contact
from plangan_core.vectors import unit

_INTO_WALL_M = 0.008  # a contact is on a wall's face, and a bump stands for its middle
_BEARINGS = np.radians(np.arange(-105, 106, 15))  # from the reported contact, round the object
_BEARING_SD = math.radians(60)
_UNSUSPECTED = 0.1  # the chance of a wall that nothing has hinted at, on ground that the object has not covered
_ON_TRAIL = 0.01  # and on ground that it has


def bump_of(contact: Contact, position: np.ndarray, suspected: CostMap | None) -> ContactPoint:
    """For an object at `position`. A wall that is `suspected` at its side may take the blame."""
    if not contact.by_object:
        return _bump(contact.point, None)
    offset = (contact.point - position)[:2]
    heading = math.atan2(offset[1], offset[0])
    ahead = contact.point[:2] + _INTO_WALL_M * unit(offset)
    if suspected:
        angles = heading + _BEARINGS
        around = position[:2] + math.dist(ahead, position[:2]) * np.stack([np.cos(angles), np.sin(angles)], -1)
        odds = suspected.underfoot(around) * np.exp(-0.5 * (_BEARINGS / _BEARING_SD) ** 2)
        best = odds.argmax()
        unsuspected = _ON_TRAIL if suspected.covered(ahead) else _UNSUSPECTED
        if odds[best] > 1.5 * suspected.underfoot(ahead) + unsuspected:
            return _bump(around[best], None)
    return _bump(ahead, heading)


def _bump(point: np.ndarray, heading: float | None) -> ContactPoint:
    return ContactPoint(float(point[0]), float(point[1]), heading)
