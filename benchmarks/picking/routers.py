"""What the executor for carried parts is measured against."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import shapely

from plangan_core.cmax import Agent, Balls, Edge, Strategy
from plangan_core.repetition.carry_lattice import SPACING_M, WAYPOINT_TOLERANCE_M, CarryLattice, Place, point_of
from plangan_core.repetition.router import Router
from plangan_core.runtime.goal import Approach, Goal, Outcome, Result
from plangan_core.runtime.spec import TaskSpec
from plangan_core.sim.world import World

_CLEARANCE_M = 0.02


class OverTheWalls(Router):
    """Good fixed waypoints, chosen with the walls in view: one before those on the straight way, and one after."""

    def __init__(self, task: TaskSpec, world: World, radius_m: float) -> None:
        self._task, self._world, self._radius_m = task, world, radius_m
        self._ahead: list[np.ndarray] | None = None
        self._approach = Approach.PLANNED

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        if self._ahead is None:
            self._ahead = self._waypoints(position, target)
        move = Goal(self._ahead[0], WAYPOINT_TOLERANCE_M, pass_through=True) if self._ahead else Goal(target)
        return replace(move, approach=self._approach)

    def observe(self, move: Goal, result: Result) -> None:
        reached = result.outcome is Outcome.REACHED
        self._approach = Approach.PLANNED if reached else Approach.FROM_ABOVE
        self._ahead = self._ahead[1:] if reached and self._ahead else None

    def _waypoints(self, position: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
        line, along, heights = shapely.LineString([position[:2], target[:2]]), list[float](), []
        for wall in self._world.walls:
            half_size = np.divide(wall.size[:2], 2)
            grown = shapely.box(*(wall.center - half_size), *(wall.center + half_size)).buffer(self._radius_m)
            if line.intersects(grown):
                along += line.project(shapely.points(shapely.get_coordinates(line & grown))).tolist()
                heights.append(target[2] + wall.size[2] + _CLEARANCE_M)
        ends = shapely.get_coordinates(line.interpolate([min(along), max(along)])) if along else []
        return [self._task.goals.nearest(np.append(end, max(heights))) for end in ends]


class _ByDirection(CarryLattice):
    """An action is a direction, so that a ball can hold it for many states."""

    def edges(self, state: Place) -> Iterable[Edge]:
        return [
            edge._replace(action=tuple(np.sign(np.subtract(edge.successor, state)))) for edge in super().edges(state)
        ]


class AsPublished(Router):
    """One edge at a time, with a ball round each discrepancy for its action alone, and Q from the last outcome."""

    def __init__(self, task: TaskSpec) -> None:
        self._task = task
        self._agents: dict[bytes, tuple[Agent, CarryLattice]] = {}
        self._tried: tuple[Agent, CarryLattice, Place, Edge] | None = None

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        if target.tobytes() not in self._agents:
            lattice: CarryLattice = _ByDirection(self._task, target)
            balls = Balls(lambda one, other: math.dist(point_of(one), point_of(other)), radius=1.5 * SPACING_M)
            agent = Agent(lattice, Strategy.ADAPTIVE, expansions=math.inf, penalty=1e4, discrepancies=balls)
            self._agents[target.tobytes()] = agent, lattice
        agent, lattice = self._agents[target.tobytes()]
        if lattice.is_goal(state := lattice.nearest(position)):
            self._tried = None
            return Goal(target)
        self._tried = agent, lattice, state, (edge := agent.route(state)[0])
        return Goal(point_of(edge.successor), WAYPOINT_TOLERANCE_M, max_steps=50, pass_through=True)

    def observe(self, move: Goal, result: Result) -> None:
        if self._tried:
            agent, lattice, state, edge = self._tried
            actual = lattice.nearest(result.position)
            if result.outcome is not Outcome.REACHED and actual == edge.successor:
                actual = state
            agent.observe(state, edge.action, actual)
