"""What a stall means for a goal. The safety layer knows only that the gripper was stopped, and where."""

import math
from collections.abc import Sequence

import numpy as np

from plangan_core.runtime.goal import Contact
from plangan_core.runtime.gripper import Gripper, Motion, face_contact
from plangan_core.runtime.protocol import Stall, StallCause
from plangan_core.runtime.recoveries import approach_from_above, ease_off, push_upward, reach_round
from plangan_core.vectors import LEVEL, unit

_RECOVERIES = 4  # with the object in one place, after which something else must be in the way
_JAM_STEPS = 20
_PROGRESS_M = 0.008
_STEEP = 0.25  # of a unit vector's z
_SLOPING = 0.1
_WEDGED = 0.4
_WEDGES = 2  # in one goal, after which the object is known to wedge
_FROM_ABOVE = 0.9
_TOWARD_OBJECT = 0.7  # of a unit vector: a stall that points further aside is the fingers' own
_TOWARD_CORNER = 0.1  # there, the way to the object's centre is far from its face's normal
_TOWARD_FACE = 0.5  # where the outline is known
_LIFTED_M = 0.015
_TIPPED_M = 0.0025
_TIPPING_STEPS = 8  # that a probe may have taken
_RIDING_M = 0.005  # above its usual height
_SCRAPING_M = 0.005  # below the height of a push
_NEAR = 2.0  # length scales from the grip point, within which a finger may be on the object
_TOUCHING_M = 0.008
_BETWEEN_FINGERS_M = 0.035


class Jams:
    """The object and the table can stop the gripper as an obstacle does: a finger lands on top, or a push wedges."""

    def __init__(self) -> None:
        self._places: list[np.ndarray] = []  # of the object, at the jams since it last made progress
        self._jammed_until = 0  # a length of the path
        self._wedges = self._landings = 0
        self._lifted_free = False  # a tool that did not come away from a stall has been given one try upward
        self._retried_at: np.ndarray | None = None  # the object's place

    def recovery(
        self, gripper: Gripper, stall: Stall, path: Sequence[np.ndarray], target: np.ndarray
    ) -> Motion[None] | None:
        """The way out, or None if this stall must be put down to an obstacle. `path` is the object's."""
        if gripper.task.cell and gripper.task.grasps:
            return None
        if _landed_beside_object(gripper, stall) and not (gripper.task.cell and stall.cause is StallCause.NO_RESPONSE):
            self._places = []
            return None
        if gripper.task.cell:
            return self._off_the_top(gripper, stall, target)
        near = math.dist(gripper.object, stall.position) < _NEAR * gripper.task.length_scale_m
        by_object = contact_of(gripper, stall).by_object
        self._wedges += bool(gripper.task.pushing and near and _WEDGED < -stall.direction[2] < _FROM_ABOVE)
        # A wedged object also holds on to a gripper that tries to leave it.
        held = not by_object and len(path) < self._jammed_until
        if not ((near and (held or self._wedges >= _WEDGES)) or _may_be_a_jam(gripper, stall, path)):
            if not (by_object and gripper.task.pushing and self._deserves_retry(stall, path[-1])):
                return None
            self._retried_at = path[-1]
        self._places = [*(each for each in self._places if math.dist(each, path[-1]) < _PROGRESS_M), path[-1]]
        self._jammed_until = len(path) + _JAM_STEPS
        if len(self._places) > _RECOVERIES:
            return None
        if pushing := gripper.task.pushing:
            if gripper.position[2] > (pushing.push_height_m + pushing.touch_height_m) / 2:
                return approach_from_above(gripper, pushing, target)
            return ease_off(gripper) if len(self._places) % 2 else push_upward(gripper)
        return ease_off(gripper) if holds_object(gripper) else reach_round(gripper)

    def _off_the_top(self, gripper: Gripper, stall: Stall, target: np.ndarray) -> Motion[None] | None:
        """A cell's tool pushes too low to wedge its part, and can only come down on it."""
        pushing = gripper.task.pushing
        assert pushing is not None
        on_top = stall.position[2] > pushing.touch_height_m - pushing.depth_m / 2 and stall.direction[2] < -_STEEP
        if stall.cause is StallCause.NO_RESPONSE and not self._lifted_free:  # friction may be holding it both ways
            self._lifted_free = True
            return approach_from_above(gripper, pushing, target)
        self._landings += bool(on_top)
        return approach_from_above(gripper, pushing, target) if on_top and self._landings <= _RECOVERIES else None

    def _deserves_retry(self, stall: Stall, position: np.ndarray) -> bool:
        """There is one more try at each place if the push slopes down at all, or the object has wedged before."""
        untried = self._retried_at is None or math.dist(self._retried_at, position) > _PROGRESS_M
        return bool(untried and (self._wedges or stall.direction[2] < -_SLOPING))

    def is_wedged(self, gripper: Gripper, stall: Stall) -> bool:
        """Every recovery has failed, and the push has been resisted from below, which no wall does."""
        from_below = abs(stall.direction[2]) > _WEDGED or self._wedges >= _WEDGES
        # A wedge here may be followed by stalls that slope less, until the retries run out.
        as_before = self._wedges and len(self._places) >= _RECOVERIES - 1 and stall.direction[2] < -_SLOPING
        return bool(gripper.task.pushing and (as_before or (len(self._places) > _RECOVERIES and from_below)))


def contact_of(gripper: Gripper, stall: Stall) -> Contact:
    """What met the obstacle, and about where."""
    pushing, position = gripper.task.pushing, gripper.object
    if pushing is None:
        if gripper.task.cell or not holds_object(gripper):  # a cell's own rules have dealt with a part that is held
            return Contact(stall.position, by_object=False)
        return Contact(position + stall.direction * gripper.task.length_scale_m / 2, by_object=True)
    offset, level = (position - stall.position) * LEVEL, stall.direction * LEVEL
    low = stall.position[2] < pushing.touch_height_m - min(_LIFTED_M, 0.4 * pushing.depth_m)
    if outline := gripper.outline:
        normal, distance_m = face_contact(outline, stall.position[:2])
        pushes = distance_m < pushing.finger_radius_m + _TOUCHING_M and normal @ level[:2] > _TOWARD_FACE
    else:
        at_corner = math.hypot(*offset) > 1.2 * pushing.contact_m
        beside = math.hypot(*offset) < 0.9 * pushing.standoff_m
        pushes = beside and unit(offset) @ level > (_TOWARD_CORNER if at_corner else _TOWARD_OBJECT)
    if low and pushes:
        # Friction at the fingers turns the resistance one way or the other, so where they touch counts as much.
        toward = unit(unit(level) + unit(offset))
        return Contact(position + toward * gripper.extent_m(pushing, toward), by_object=True)
    return Contact(stall.position + stall.direction * pushing.finger_radius_m, by_object=False)


def tipping_contact(gripper: Gripper, heights: Sequence[float], action: np.ndarray) -> Contact | None:
    """A light part rides up on a low obstacle, and the tool follows it with no stall. `heights` are its latest."""
    pushing, heading = gripper.task.pushing, unit(action[:3] * LEVEL)
    if not (gripper.task.cell and pushing) or gripper.position[2] > pushing.touch_height_m - pushing.depth_m / 4:
        return None
    if heights[-1] - np.median(heights) < _RIDING_M + 4 * gripper.state.uncertainty_m:
        return None
    return Contact(gripper.object + heading * gripper.extent_m(pushing, heading), by_object=True)


def _landed_beside_object(gripper: Gripper, stall: Stall) -> bool:
    pushing = gripper.task.pushing
    if not (pushing and stall.direction[2] < -_FROM_ABOVE and stall.position[2] > pushing.push_height_m):
        return False
    if outline := gripper.outline:
        return face_contact(outline, stall.position[:2])[1] > pushing.finger_radius_m
    return math.dist(gripper.object[:2], stall.position[:2]) > 0.8 * pushing.standoff_m


def _may_be_a_jam(gripper: Gripper, stall: Stall, path: Sequence[np.ndarray]) -> bool:
    pushing, resting_m = gripper.task.pushing, gripper.task.workspace.low[2]
    apart_m, height_m = math.dist(gripper.object[:2], stall.position[:2]), stall.position[2]
    if pushing and height_m < pushing.push_height_m - _SCRAPING_M and stall.direction[2] < -_STEEP:
        return True
    if apart_m > _NEAR * gripper.task.length_scale_m or gripper.object[2] > resting_m + _LIFTED_M:
        return False
    if pushing is None:
        return bool(abs(stall.direction[2]) > _STEEP)
    heights = np.array(path)[:, 2]
    if len(path) > 2 * _TIPPING_STEPS:  # the object need not be the model's own
        resting_m = np.median(heights)
    tipped = heights[-_TIPPING_STEPS:].max() - resting_m > _TIPPED_M + 3 * gripper.state.uncertainty_m
    leaving = unit((gripper.object - stall.position) * LEVEL) @ stall.direction < -_STEEP
    return bool(tipped or (abs(stall.direction[2]) > _STEEP and not leaving))


def holds_object(gripper: Gripper) -> bool:
    return math.dist(gripper.position, gripper.object) < _BETWEEN_FINGERS_M
