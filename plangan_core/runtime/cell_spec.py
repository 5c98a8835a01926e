"""A cell's task: its observation, and the sizes that follow from its part and its tool."""

from dataclasses import replace

import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import PASSING_M, free_space
from plangan_core.errors import InputError
from plangan_core.runtime.box import Box
from plangan_core.runtime.goal_space import Turning
from plangan_core.runtime.pusher import Pusher
from plangan_core.runtime.spec import Arm, Pushing, TaskSpec

# The observation. Metres, in the arm's base frame.
TOOL = slice(0, 3)  # its tip
PART = slice(3, 6)  # its centre
HEADING = slice(6, 8)  # the cosine and the sine of the part's yaw
TOOL_MOVE = slice(8, 10)  # along x and y, in the last step
# Where goals are poses, these follow the heading. The part is as it was last seen, and the model brings it up to date.
TOOL_THEN = slice(8, 10)  # x and y at that time
UNSEEN = slice(10, 12)  # the tool's motion since, with what is commanded and still to come
YAW_UNCERTAINTY = 12  # the standard error of the yaw, radians
HIDDEN = 13  # 1 while the tracker has lost the part, and else 0
# With a gripper, every pose is as it will be once the commanded motion has ended, and these take the place of 8 to 11.
TOOL_HEADING = slice(8, 10)  # the cosine and the sine of its yaw
WIDTH = 10  # between the fingers
TILT = 11  # of the part from upright, radians
REST_HEIGHT = 14  # of the part's centre, when it was last seen to lie free on the table

MAX_TABLE_ERROR_M = 0.05
TOPPLED = 0.35  # radians of tilt

_LEAST_PERIOD_S = 0.12  # in which a push shows in a tracker's poses
_TOP_SPEED_M_S = 0.2
_STEP_SHARE = 0.5  # of the length scale
_STEPS_M = (0.015, 0.06)
_PICK_STEP_M, _TURN = 0.03, 0.35  # the latter in radians
_PUSH_SHARE = 0.5  # of a step, that the pose skill makes against the part
_LANDING_CLEARANCE_M = 0.012
_LOWEST_SHARE = 0.8  # of the height of a push
_FINGERTIP_CLEARANCE_M = 0.001
_HEADROOM_M = 0.5  # over the height of travel, where an arm may be parked


def cell_spec(cell: Cell, trained: TaskSpec | None = None) -> TaskSpec:
    """A model that was `trained` in another cell keeps its own step and unit of length."""
    if cell.grasp:
        return _pick_spec(cell)
    part, tool_m = cell.part, cell.tool.diameter / 2
    scale_m = round(part.radius + tool_m, 4)
    step_m = round(float(np.clip(_STEP_SHARE * scale_m, *_STEPS_M)), 4)
    arm = Arm(position_index=TOOL.start, metres_per_action=step_m, position_gain=0.85)
    if trained and trained.arm:
        scale_m, arm = trained.length_scale_m, trained.arm
    return TaskSpec(
        name=cell.skill_name,
        observation_dim=HIDDEN + 1 if cell.angle_tolerance else TOOL_MOVE.stop,
        actions=Box((-1.0,) * 3, (1.0,) * 3),
        achieved_index=PART.start,
        tolerance_m=cell.tolerance,
        length_scale_m=scale_m,
        workspace=_workspace(cell, 0.0),
        control_period_s=max(_LEAST_PERIOD_S, round(arm.metres_per_action / _TOP_SPEED_M_S, 2)),
        episode_steps=200 if cell.angle_tolerance else 100,
        arm=arm,
        pushing=Pushing(
            object_radius_m=(part.radius + part.inner_radius) / 2,
            inner_radius_m=part.inner_radius,
            finger_radius_m=tool_m,
            standoff_m=part.radius + tool_m + _LANDING_CLEARANCE_M,
            push_height_m=cell.push_height,
            touch_height_m=cell.table.height + part.height,
            travel_height_m=cell.travel_height,
        ),
        cell=cell,
        turning=_turning(cell),
    )


def _pick_spec(cell: Cell) -> TaskSpec:
    """Its step and its unit of length are the same for every part, since a grasp is."""
    return TaskSpec(
        name=cell.skill_name,
        observation_dim=REST_HEIGHT + 1,
        actions=Box((-1.0,) * 5, (1.0,) * 5),
        achieved_index=PART.start,
        tolerance_m=cell.tolerance,
        length_scale_m=_PICK_STEP_M,
        workspace=_workspace(cell, cell.highest_lift),
        control_period_s=_PICK_STEP_M / _TOP_SPEED_M_S,
        episode_steps=50,
        arm=Arm(position_index=TOOL.start, metres_per_action=_PICK_STEP_M, position_gain=1.0, radians_per_action=_TURN),
        cell=cell,
        turning=_turning(cell),
    )


def _workspace(cell: Cell, lift_m: float) -> Box:
    min_x, min_y, max_x, max_y = np.round(np.add(free_space(cell).part.bounds, [-5e-5, -5e-5, 5e-5, 5e-5]), 4).tolist()
    return Box((min_x, min_y, cell.rest_height), (max_x, max_y, cell.rest_height + lift_m))


def _turning(cell: Cell) -> Turning | None:
    if cell.angle_tolerance is None:
        return None
    symmetry = cell.part.symmetry
    return Turning(tolerance_rad=cell.angle_tolerance, symmetry=symmetry, yaw_index=HEADING.start, as_heading=True)


def at_table_height(task: TaskSpec, height_m: float) -> TaskSpec:
    """For a table that is a little higher or lower than its cell says. The arm's reach is taken for the same."""
    assert task.cell is not None
    table = task.cell.table
    if abs(height_m - table.height) > MAX_TABLE_ERROR_M:
        raise InputError(
            f"table.z is {height_m:g}, and the cell's table is at {table.height:g}: for more than "
            f"{MAX_TABLE_ERROR_M:g} m, correct the cell file and give it as `cell`"
        )
    return cell_spec(replace(task.cell, table=replace(table, center=(*table.center[:2], height_m))), trained=task)


def cell_pusher(task: TaskSpec) -> Pusher:
    assert task.cell is not None
    assert task.arm is not None
    step_m = task.arm.metres_per_action
    return Pusher(
        outline=task.cell.part.outline,
        tool_radius=task.cell.tool.diameter / 2,
        travel_step=step_m,
        push_step=min(_PUSH_SHARE * step_m, task.length_scale_m / 4),
        least_clearance=PASSING_M,
    )


def tool_limits(cell: Cell) -> Box:
    """For the safety layer: the box round where the tool may be."""
    min_x, min_y, max_x, max_y = np.round(free_space(cell).tool.bounds, 4).tolist()
    # A part that has crept down or up between the fingers must still reach the table.
    above_table_m = _FINGERTIP_CLEARANCE_M if cell.grasp else _LOWEST_SHARE * cell.part.pushed_at
    lowest = round(cell.table.height + above_table_m, 4)
    return Box((min_x, min_y, lowest), (max_x, max_y, round(cell.travel_height + _HEADROOM_M, 4)))


def outline_at(cell: Cell, observation: np.ndarray) -> np.ndarray:
    """(corners, 2): the part's outline where it is observed."""
    cos, sin = observation[HEADING]
    return np.asarray(observation[PART][:2] + cell.part.corners @ [[cos, sin], [-sin, cos]])
