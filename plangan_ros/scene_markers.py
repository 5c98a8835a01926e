"""The table, the part and the tool, as markers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from visualization_msgs.msg import Marker

from plangan_core.cell.free_space import free_space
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
    tool = solid(
        "tool", pose_at(np.add(state.tool, [0, 0, cell.tool.length / 2])), [*[cell.tool.diameter] * 2, cell.tool.length]
    )
    obstacles = boxes("obstacles", cell.obstacles, cell.table.height)
    edges = edges_of(free_space(cell).part).reshape(-1, 2)
    return [table, part, tool, *obstacles, point_set("workspace", np.insert(edges, 2, cell.table.height, 1), 0.002)]


def boxes(namespace: str, standing: Sequence[Any], table_z: float) -> list[Marker]:
    """Each has the `center` and the `size` of an obstacle."""
    return [
        solid(namespace, pose_at(np.array([*each.center, table_z + each.size[2] / 2])), each.size, index)
        for index, each in enumerate(standing)
    ]
