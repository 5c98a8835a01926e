"""The table, the part and the tool, as markers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from visualization_msgs.msg import Marker

from plangan_core.cell.description import Tool
from plangan_core.cell.free_space import free_space
from plangan_core.frames import Pose
from plangan_core.robot.state import ArmSkill, State
from plangan_core.tasks.arm_task import ArmTask
from plangan_core.tasks.task import Task
from plangan_ros.markers import edges_of, point_set, pose_at, prism, solid
from plangan_ros.messages import pose_to_message

_TABLE_THICKNESS_M = 0.02


def scene(task: Task, observation: np.ndarray) -> list[Marker]:
    if isinstance(task, ArmTask):
        return arm_scene(task, task.state_of(observation))
    # The robot is itself what must arrive.
    return [solid("gripper", pose_at(task.spec.goals.achieved(observation)), [task.spec.tolerance_m] * 3)]


def arm_scene(skill: ArmSkill, state: State) -> list[Marker]:
    cell, pose = skill.cell, pose_to_message(state.part)
    below_top = pose_at(np.subtract(cell.table.center, [0, 0, _TABLE_THICKNESS_M / 2]))
    table = solid("table", below_top, [*cell.table.size, _TABLE_THICKNESS_M])
    if skill.spec.cell is None:
        cube = solid("cube", pose, [*np.ptp(cell.part.corners, axis=0), cell.part.height])
        return [table, cube, solid("gripper", pose_at(state.tool), [cell.tool.diameter] * 3)]
    part = prism("part", cell.part, state.part)
    obstacles = boxes("obstacles", cell.obstacles, cell.table.height)
    edges = edges_of(free_space(cell).part).reshape(-1, 2)
    return [
        table,
        part,
        *_tool(cell.tool, state),
        *obstacles,
        point_set("workspace", np.insert(edges, 2, cell.table.height, 1), 0.002),
    ]


def _tool(tool: Tool, state: State) -> list[Marker]:
    fingers, tip = tool.fingers, Pose.level(state.tool.tolist(), state.tool_yaw)
    below_m = fingers.length if fingers else 0.0
    body = pose_at(np.add(state.tool, [0, 0, (below_m + tool.length) / 2]))
    markers = [solid("tool", body, [tool.diameter, tool.diameter, tool.length - below_m])]
    if fingers:
        for index, side in enumerate((1, -1)):
            pose = tip @ Pose.level([side * (state.width_m + fingers.thickness) / 2, 0, fingers.length / 2])
            size = [fingers.thickness, fingers.width, fingers.length]
            markers.append(solid("fingers", pose_to_message(pose), size, index))
    return markers


def boxes(namespace: str, standing: Sequence[Any], table_z: float) -> list[Marker]:
    """Each has the `center` and the `size` of an obstacle, and a wall also its `bottom`."""
    heights = (table_z + getattr(each, "bottom", 0.0) + each.size[2] / 2 for each in standing)
    return [
        solid(namespace, pose_at(np.array([*each.center, height])), each.size, index)
        for index, (each, height) in enumerate(zip(standing, heights, strict=True))
    ]
