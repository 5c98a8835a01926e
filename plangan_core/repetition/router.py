"""The router's seam, and the CMAX family behind it."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from plangan_core.cmax import Search, Strategy, exponential, prefers_cmax, search
from plangan_core.errors import InputError
from plangan_core.repetition.contacts import bump_of
from plangan_core.repetition.cost_map import CostMap
from plangan_core.repetition.lattice import START, TARGET, Lattice, PricedLattice
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.moves import Escalation, push_to, trial_of, waypoint_tolerance_m
from plangan_core.runtime.goal import Approach, Goal, Result
from plangan_core.runtime.spec import TaskSpec
from plangan_core.vectors import unit

_PENALTY_STEPS = 1e4
_ALPHA = exponential(beta=1.0, rate=0.5)
_CROWDED = 0.3  # nearness, on the circle that the gripper walks round the object
_HEAD_ON_AFTER = 2  # stuck moves in a row, after which a contact is taken to be where it was reported
_WORTH_A_RETRY = 0.9  # of the usual route's modelled steps
_CLEARED = 2.0  # length scales to either side of a retry that has come through


class Sketch(NamedTuple):
    """What a router has in mind, for people to see. Metres."""

    waypoints: np.ndarray = np.empty((0, 3))  # (points, 3), that are still to come
    distrusted: np.ndarray = np.empty((0, 2, 3))  # (edges, 2, 3)


class Router(Protocol):
    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        """The controller's next goal. One that is not `pass_through` ends the repetition if it is reached.

        It raises `NoRouteError` if it knows no way, which ends the task.
        """

    def observe(self, move: Goal, result: Result) -> None:
        """Learn from a move that was reached, was blocked or ran out of steps."""

    def sketch(self) -> Sketch:
        """As of the latest move."""
        return Sketch()


class DirectRouter(Router):
    """The controller alone: straight for the target, again and again."""

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        return Goal(target)

    def observe(self, move: Goal, result: Result) -> None:
        pass


class _Plan(NamedTuple):
    lattice: Lattice
    route: list[int]  # the points that follow the start

    @property
    def modelled_steps(self) -> float:
        return float(self.lattice.modelled[[START, *self.route[:-1]], self.route].sum())


class CmaxRouter(Router):
    def __init__(self, strategy: Strategy, task: TaskSpec, memory: Memory) -> None:
        if task.pushing is None:
            raise InputError(
                f"the {strategy.value} strategy routes an object that is pushed, which {task.name} has not"
            )
        self._strategy, self._task, self._pushing, self._memory = strategy, task, task.pushing, memory
        self._latest: _Plan | None = None
        self._escalation = Escalation()
        self._results: list[Result] = []  # of this repetition's moves
        self._retrying = False

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        if self._task.goals.reached(position, target) and not self._escalation.failed:
            return Goal(target)
        memory = self._memory
        if not self._results:
            self._retrying = memory.retries.due and self._prepare_retry(position, target)
        plan = self._plan(memory.hopeful(memory.fresh_bumps) if self._retrying else memory, position, target)
        self._latest, waypoint = plan, plan.route[0]
        end = np.append(plan.lattice.points[waypoint], target[2])
        return push_to(self._task, position, end, self._approach(plan.lattice, waypoint), waypoint=waypoint != TARGET)

    def observe(self, move: Goal, result: Result) -> None:
        memory, trial = self._memory, trial_of(self._task, move, result)
        failed = not trial.succeeded
        unmoved = math.dist(result.position, result.path[0]) < waypoint_tolerance_m(self._task)
        self._escalation.observe(move, result, failed=failed, stuck=failed and unmoved)

        if contact := result.contact:
            may_glance = self._escalation.stuck < _HEAD_ON_AFTER
            suspected = CostMap(memory, self._task.workspace, self._pushing) if may_glance else None
            memory.add_bump(bump_of(contact, result.position, suspected))
        memory.add_trail(result.path[:, :2])
        memory.add_trial(trial)
        self._results.append(result)
        if self._retrying and not trial.as_modelled:
            self._retrying = False
            memory.retries.fail()
        if not failed and not move.pass_through:
            self._finish_repetition()

    def sketch(self) -> Sketch:
        if self._latest is None:
            return Sketch()
        (lattice, route), height = self._latest, self._task.workspace.low[2]
        return Sketch(*(np.insert(xy, 2, height, -1) for xy in (lattice.points[route], lattice.distrusted_edges())))

    def _prepare_retry(self, position: np.ndarray, target: np.ndarray) -> bool:
        """Whether doubting the older bumps opens a shorter route.

        Each retry believes the bumps of those before it, and so tries another place: a wall may have moved or shrunk.
        When they leave nothing to gain, a new round begins, with none.
        """
        memory, usual = self._memory, self._plan(self._memory, position, target)
        if usual.route == [TARGET]:
            return False

        def gains(bumps: int) -> bool:
            hopeful = self._plan(memory.hopeful(bumps), position, target)
            return hopeful.modelled_steps < _WORTH_A_RETRY * usual.modelled_steps

        if memory.fresh_bumps and gains(memory.fresh_bumps):
            return True
        if worthwhile := gains(0):
            memory.begin_retry_round()
        return worthwhile

    def _finish_repetition(self) -> None:
        memory, results = self._memory, self._results
        if self._retrying:
            path = np.concatenate([result.path[:, :2] for result in results])
            memory.clear_along(path, _CLEARED * self._task.length_scale_m)
        memory.repetitions += 1
        memory.retries.finish(sum(result.steps for result in results))
        self._results, self._retrying = [], False

    def _plan(self, memory: Memory, position: np.ndarray, target: np.ndarray) -> _Plan:
        lattice = Lattice(self._task, self._pushing, memory, position[:2], target[:2])
        return _Plan(lattice, [int(edge.successor) for edge in self._search(lattice).route])

    def _search(self, lattice: Lattice) -> Search:
        if self._strategy is Strategy.CMAXPP:
            return self._cheapest(lattice, lattice.learned)
        cautious = self._cheapest(lattice, lattice.careful + _PENALTY_STEPS * lattice.distrusted)
        if self._strategy is Strategy.CMAX:
            return cautious
        learned = self._cheapest(lattice, lattice.learned)
        alpha = _ALPHA(self._memory.repetitions + 1)
        return cautious if prefers_cmax(cautious.cost, learned.cost, alpha, _PENALTY_STEPS) else learned

    def _approach(self, lattice: Lattice, waypoint: int) -> Approach:
        position = lattice.points[START]
        heading = unit(lattice.points[waypoint] - position)
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        circle = position + self._pushing.standoff_m * np.stack([np.cos(angles), np.sin(angles)], -1)
        behind = circle[(circle - position) @ heading < self._pushing.standoff_m / 3]
        crowded = lattice.cost_map.nearness(behind).max() > _CROWDED
        return self._escalation.approach(heading, crowded=crowded, no_room=lattice.no_room[START, waypoint] > 0.5)

    def _cheapest(self, lattice: Lattice, prices: np.ndarray) -> Search:
        # A move shorter than a waypoint's tolerance would be over before it began.
        distances = np.linalg.norm(lattice.points - lattice.points[START], axis=-1)
        too_short = distances < 1.5 * waypoint_tolerance_m(self._task)
        too_short[TARGET] = False
        model = PricedLattice(lattice, np.where(too_short, np.inf, prices))
        return search(model, START, lambda states: [model.heuristic(state) for state in states])
