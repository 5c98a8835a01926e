"""The few fixed motions that recover from what the model has never seen.

None looks out for obstacles, because the safety layer does.
"""

import cmath
import math

import numpy as np

from plangan_core.cell.free_space import nearest_point
from plangan_core.runtime.gripper import Gripper, Motion
from plangan_core.runtime.spec import Pushing
from plangan_core.vectors import LEVEL, UP, unit

_OVERSHOOT_M = 0.006  # beyond the workspace
_EDGE_SHARE = 0.5  # of the way that is left, in one step: an object that is struck fast slides on
_TOUCHING = 1.2  # of the distance from face to face, since a corner may be nearest
_EASE_OFF_M = 0.015
_LANDED_M = 0.015
_OPENING_STEPS = 4
_DRAG_PRESS_M = 0.001
_PRESS_PER_STEP_M = 0.0005
_STROKE_STEPS = 5
_ROOM = 0.65  # of the standoff: the least in which the gripper fits behind the object
_DRAG_SPEED = 0.3
_DRAG_STROKES = 5
_SQUAT = 2.05  # half widths: a part that is taller than a cube would be pulled over by its top
_INSIDE_M = 0.006
_ROUND_STEP = 0.4  # radians


def approach_from_above(gripper: Gripper, pushing: Pushing, target: np.ndarray) -> Motion[None]:
    """Set the gripper down behind the object, ready to push it toward `target`."""
    yield from _set_down(gripper, pushing, gripper.landing(pushing, unit((gripper.object - target) * LEVEL)))


def drag_and_push(gripper: Gripper, pushing: Pushing, target: np.ndarray) -> Motion[None]:
    """Free an object that lies against a wall: drag it out, come down where it was, and push it clear."""
    start = gripper.object
    cell = gripper.task.cell
    topples = cell is not None and cell.part.height > _SQUAT * cell.part.inner_radius
    if gripper.can_travel(start) and not topples:
        yield from _drag(gripper, pushing, target)
    ahead = unit((gripper.object - start) * LEVEL)
    if (way_m := math.dist(gripper.object[:2], target[:2])) < pushing.object_radius_m:
        return
    if cell or math.dist(gripper.object, start) < _ROOM * pushing.standoff_m:
        yield from approach_from_above(gripper, pushing, target)
        return
    # The object covered more than the gripper does.
    yield from _set_down(gripper, pushing, start - ahead * 0.8 * (pushing.object_radius_m - pushing.finger_radius_m))
    yield from gripper.move(
        gripper.position + ahead * min(way_m, _ROOM * pushing.standoff_m), within_m=0.008, speed=0.5
    )


def _drag(gripper: Gripper, pushing: Pushing, target: np.ndarray) -> Motion[None]:
    """Draw the object toward `target` by friction on its top, until the gripper would fit where it was.

    No push frees an object that lies against a wall. The fingertips must grip it better than the table does.
    """
    start = gripper.object
    enough = min(_ROOM * pushing.standoff_m, float(np.linalg.norm(target - start)))
    yield from _lift(gripper, pushing)
    for _ in range(_DRAG_STROKES):
        direction = unit((target - gripper.object) * LEVEL)
        near_edge = gripper.object - direction * 0.2 * pushing.object_radius_m
        if outline := gripper.outline:  # its centre may be in thin air
            near_edge = np.append(nearest_point(outline.buffer(-_INSIDE_M) or outline, near_edge[:2]), near_edge[2])
        far_edge = near_edge + direction * 2.2 * pushing.object_radius_m
        yield from gripper.move(_at(near_edge, gripper.position[2]), within_m=0.01)
        yield from gripper.move(_at(near_edge, pushing.touch_height_m), within_m=0.002)
        for _ in range(_STROKE_STEPS):
            # The arm adds up whatever it is told, so the press is asked for a little at a time.
            action = gripper.toward(_at(far_edge, gripper.position[2]), _DRAG_SPEED)
            sinking_m = gripper.position[2] - pushing.touch_height_m + _DRAG_PRESS_M
            action[2] = -np.clip(sinking_m, 0, _PRESS_PER_STEP_M) / gripper.arm.metres_per_action
            yield action
        yield from gripper.move(_at(far_edge, pushing.touch_height_m + _EASE_OFF_M), within_m=0.008)
        if np.linalg.norm(gripper.object - start) > enough:
            break


def within_table(gripper: Gripper, action: np.ndarray) -> np.ndarray:
    """The action, less whatever would push the object further out of its workspace, and so toward the table's edge."""
    if (pushing := gripper.task.pushing) is None:
        return action
    workspace, position = gripper.task.workspace, gripper.object[:2]
    offset = position - gripper.position[:2]
    push = unit(offset)
    room = np.where(push > 0, workspace.high[:2] - position, position - workspace.low[:2]) + _OVERSHOOT_M
    gap_m = math.hypot(*offset) - _TOUCHING * pushing.contact_m
    # An object that is out already may be wider than the gap says, so the gripper keeps further off.
    ways = np.where(room > 0, room / (np.abs(push) + 1e-6), room * np.abs(push))
    allowed_m = _EDGE_SHARE * max(0.0, float(ways.min()) + max(0.0, gap_m))
    excess = max(0.0, action[:2] @ push - allowed_m / gripper.arm.metres_per_action)
    return np.append(action[:2] - excess * push, action[2:]) if excess else action


def ease_off(gripper: Gripper) -> Motion[None]:
    """Up, and back from a pushed object, so that nothing is pressed onto the table."""
    back = unit((gripper.position - gripper.object) * LEVEL) if gripper.task.pushing else 0
    yield from gripper.move(gripper.position + _EASE_OFF_M * (UP + back), within_m=0.006)


def back_away(gripper: Gripper, obstacle: np.ndarray) -> Motion[None]:
    """Level, so that a part that has ridden up on the obstacle settles again."""
    back = unit((gripper.object - obstacle) * LEVEL)
    yield from gripper.move(gripper.position + _EASE_OFF_M * back, within_m=0.005)


def push_upward(gripper: Gripper) -> Motion[None]:
    """Free an object that a level push wedges against the table, as high friction does."""
    yield from ease_off(gripper)
    ahead = unit((gripper.object - gripper.position) * LEVEL)
    yield from gripper.move(gripper.position + _EASE_OFF_M * (UP + 2.3 * ahead), within_m=0.006, speed=0.5)


def reach_round(gripper: Gripper) -> Motion[None]:
    """Open the fingers, one of which has landed on the object, and bring them down on either side of it."""
    over = _at(gripper.object, gripper.position[2] + _EASE_OFF_M / 2)
    for _ in range(_OPENING_STEPS):
        yield np.append(gripper.toward(over)[:3], 1.0)
    yield from gripper.move(gripper.object, within_m=0.012)


def _set_down(gripper: Gripper, pushing: Pushing, place: np.ndarray) -> Motion[None]:
    if gripper.can_travel(place):
        yield from _lift(gripper, pushing)
        yield from gripper.move(_at(place, pushing.travel_height_m), within_m=0.012)
    else:
        yield from _go_round(gripper, pushing, place)
    yield from gripper.move(_at(place, pushing.push_height_m), within_m=min(_LANDED_M, 0.4 * pushing.depth_m))


def _go_round(gripper: Gripper, pushing: Pushing, place: np.ndarray) -> Motion[None]:
    """The shorter way round the object, at the present height, where the arm cannot lift the gripper over it."""
    centre, height = gripper.object[:2], gripper.position[2]
    first, last = (complex(*(each[:2] - centre)) for each in (gripper.position, place))
    turn = cmath.phase(last / first)
    for angle in cmath.phase(first) + np.linspace(0, turn, 2 + int(abs(turn) / _ROUND_STEP)):
        beside = gripper.landing(pushing, np.array([math.cos(angle), math.sin(angle)]))
        yield from gripper.move(_at(beside, height), within_m=0.006)


def _lift(gripper: Gripper, pushing: Pushing) -> Motion[None]:
    yield from gripper.move(_at(gripper.position, pushing.travel_height_m), within_m=0.03)


def _at(place: np.ndarray, height: float) -> np.ndarray:
    return np.array([place[0], place[1], height])
