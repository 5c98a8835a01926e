"""Draws where the part and the tool begin in a cell. Points are (x, y) in metres."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import free_space
from plangan_core.errors import InputError
from plangan_core.sim.world import World, covers, yaw_of

_DRAWS = 200
_CLEARANCE_M = 0.005
_FARTHEST = 2.5  # of the nearest that the tool may be


class Start(NamedTuple):
    tool: np.ndarray  # (3,)
    part: np.ndarray
    yaw: float


def draw_start(cell: Cell, world: World, rng: np.random.Generator, position: np.ndarray | None = None) -> Start:
    """The part is at `position` or the world's start, or else anywhere. A rod is on any side, and a gripper above."""
    if position is None and world.start is None:
        part, yaw = _draw_place(cell, world, rng), rng.uniform(-math.pi, math.pi)
    else:
        pose = np.array(world.start if position is None else position)
        part, yaw = pose[:2], yaw_of(pose) or 0.0
        if fault := world.why_part_cannot_stand(cell, pose):
            raise InputError(fault)
    margin_m = cell.tool.diameter / 2 + _CLEARANCE_M
    space = free_space(cell)
    nearest, region = (0.0, space.tool & space.tool_above) if cell.grasp else (1.0, space.tool)
    for _ in range(_DRAWS):
        angle, share = rng.uniform(-math.pi, math.pi), rng.uniform(nearest, _FARTHEST)
        tool = part + share * (cell.part.radius + margin_m) * np.array([math.cos(angle), math.sin(angle)])
        if shapely.contains_xy(region, *tool) and not any(covers(each, tool, margin_m) for each in world.walls):
            above_part = cell.table.height + cell.part.height + _CLEARANCE_M
            height = rng.uniform(above_part, cell.travel_height) if cell.grasp else cell.push_height
            return Start(np.append(tool, height), part, yaw)
    raise InputError(
        f"there is no room within the arm's reach for the tool beside a part at ({part[0]:g}, {part[1]:g})"
    )


def _draw_place(cell: Cell, world: World, rng: np.random.Generator) -> np.ndarray:
    for _ in range(_DRAWS):
        place = free_space(cell).sample(rng)
        if not any(covers(wall, place, cell.part.radius) for wall in world.walls_below(cell.part.height)):
            return place
    raise InputError("the walls leave no room for a random start: give the world a `start`")
