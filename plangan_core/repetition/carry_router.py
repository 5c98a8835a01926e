"""The CMAX family for a part that is carried: over, round or under what the model does not know."""

import math
from functools import lru_cache

import numpy as np

from plangan_core.cmax import Agent, Strategy, exponential
from plangan_core.repetition.carry_lattice import WAYPOINT_TOLERANCE_M, CarryLattice, place_of, point_of
from plangan_core.repetition.memory import Memory, Stop
from plangan_core.repetition.router import Router, Sketch
from plangan_core.repetition.stops import Plates, stop_of
from plangan_core.runtime.goal import Approach, Goal, Outcome, Result
from plangan_core.runtime.spec import TaskSpec

_PENALTY_STEPS = 1e4
_ALPHA = exponential(beta=4, rate=0.5)  # as for the paper's arm
_SEARCHES = 12
_GRASP_STEPS = 40  # in a move's budget, beside the carrying
_HARD_GRASP_STEPS = 120  # after a failure the part may lie by a wall, where several grasps must be tried
_BUDGET = 3.0  # times the modelled steps
_ON_TABLE_M = 0.004
_TARGETS_KEPT = 16


class CarryRouter(Router):
    def __init__(self, strategy: Strategy, task: TaskSpec, memory: Memory) -> None:
        self._strategy, self._task, self._memory = strategy, task, memory
        self._lattices = lru_cache(_TARGETS_KEPT)(lambda target: CarryLattice(task, np.array(target)))
        self._agents = lru_cache(_TARGETS_KEPT)(self._make_agent)  # values hold while the stops stay the same
        self._lattice: CarryLattice | None = None  # of the latest move
        self._ahead = np.empty((0, 3))
        self._steps: int | None = None  # of this repetition, once it has begun
        self._retrying = self._failed = False
        self._approach = Approach.PLANNED

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        if self._steps is None:
            self._steps, self._retrying = 0, self._memory.retries.due
        if self._task.goals.reached(position, target) and not self._failed:
            return Goal(target)
        self._lattice = lattice = self._lattices(tuple(target))
        agent, plates = self._agents(lattice, () if self._retrying else tuple(self._memory.stops))
        agent.repetition, start = self._memory.repetitions + 1, place_of(position)
        route = [] if lattice.is_goal(start) else agent.route(start, _SEARCHES)
        self._ahead = point_of(np.reshape([edge.successor for edge in route], (-1, 3)))
        # The model has nothing in the way of a straight line either, and a waypoint costs part of a step.
        in_sight = [index for index, point in enumerate(self._ahead) if not plates.block(position, point)]
        last = max(in_sight, default=0)
        if last + 1 < len(route) and math.dist(position, self._ahead[last]) <= WAYPOINT_TOLERANCE_M:
            last += 1  # or the move would be over before it began
        budget = (_HARD_GRASP_STEPS if self._failed else _GRASP_STEPS) + round(
            _BUDGET * sum(edge.cost for edge in route[: last + 1])
        )
        if not route or self._ends_with(lattice, self._ahead[last], position):
            return Goal(target, max_steps=budget + _GRASP_STEPS, approach=self._approach)
        return Goal(self._ahead[last], WAYPOINT_TOLERANCE_M, budget, pass_through=True, approach=self._approach)

    def observe(self, move: Goal, result: Result) -> None:
        memory, self._failed = self._memory, result.outcome is not Outcome.REACHED
        self._steps = (self._steps or 0) + result.steps
        if self._retrying and not self._failed and self._lattice:  # what the part has passed through is gone
            crossed = Plates(self._lattice, memory.stops).holding(result.path).sum(0)
            memory.stops = [stop for stop, gone in zip(memory.stops, crossed, strict=True) if not gone]
        if stop := self._failed and stop_of(move, result):
            memory.add_stop(stop)
        if self._failed and self._retrying:
            self._retrying = False
            memory.retries.fail()
        # An empty gripper that has met something goes over it, unless that is how it met it.
        by_gripper = result.contact is not None and not result.contact.by_object
        over = by_gripper and move.approach == Approach.PLANNED
        self._approach = Approach.FROM_ABOVE if over else Approach.PLANNED
        if not (self._failed or move.pass_through):
            memory.repetitions += 1
            memory.retries.finish(self._steps)
            self._steps = None

    def sketch(self) -> Sketch:
        stops = np.reshape(np.array(self._memory.stops, float), (-1, 2, 3))
        return Sketch(self._ahead, np.stack([stops[:, 0], stops[:, 0] + 2 * WAYPOINT_TOLERANCE_M * stops[:, 1]], 1))

    def _ends_with(self, lattice: CarryLattice, waypoint: np.ndarray, position: np.ndarray) -> bool:
        """The last goal lifts the part on its way. So one that must slide is first brought all the way there."""
        slides = waypoint[2] < self._task.workspace.low[2] + _ON_TABLE_M
        there = math.dist(position[:2], lattice.target[:2]) < 1.2 * WAYPOINT_TOLERANCE_M
        return lattice.is_goal(place_of(waypoint)) and (there or not slides)

    def _make_agent(self, lattice: CarryLattice, stops: tuple[Stop, ...]) -> tuple[Agent, Plates]:
        plates = Plates(lattice, stops)
        agent = Agent(
            lattice,
            self._strategy,
            expansions=math.inf,
            penalty=_PENALTY_STEPS,
            schedule=_ALPHA,
            discrepancies=plates,
            recall=plates.recall,
        )
        return agent, plates
