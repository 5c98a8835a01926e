"""The router's seam, and the CMAX family behind it."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from plangan_core.cmax import Search, Strategy, exponential, prefers_cmax, search
from plangan_core.errors import InputError
from plangan_core.repetition.lattice import START, TARGET, Lattice, PricedLattice, modelled_steps
from plangan_core.repetition.memory import Bump, Memory, Trial
from plangan_core.runtime.frames import unit
from plangan_core.runtime.goal import Approach, Goal, Outcome, Result
from plangan_core.runtime.spec import TaskSpec

STRATEGIES = ("adaptive", "cmaxpp", "cmax", "none")

WAYPOINT_TOLERANCE_M = 0.02
_PENALTY_STEPS = 1e4
_ALPHA = exponential(beta=1.0, rate=0.5)
_APPROACH_STEPS = {Approach.PLANNED: 12, Approach.FROM_ABOVE: 12, Approach.DRAG: 60}
_SHARP_TURN = math.radians(60)
_CROWDED = 0.3  # nearness, on the circle that the gripper walks round the object
_INTO_WALL_M = 0.008  # a contact is on a wall's face, and a bump stands for its middle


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


def make_router(strategy: str, task: TaskSpec, memory: Memory) -> Router:
    if strategy not in STRATEGIES:
        raise InputError(f"unknown strategy '{strategy}': the strategies are {', '.join(STRATEGIES)}")
    return DirectRouter() if strategy == "none" else CmaxRouter(Strategy(strategy), task, memory)


class DirectRouter(Router):
    """The controller alone: straight for the target, again and again."""

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        return Goal(target)

    def observe(self, move: Goal, result: Result) -> None:
        pass


class CmaxRouter(Router):
    def __init__(self, strategy: Strategy, task: TaskSpec, memory: Memory) -> None:
        if task.pushing is None:
            raise InputError(
                f"the {strategy.value} strategy routes an object that is pushed, which {task.name} has not"
            )
        self._strategy, self._task, self._pushing, self._memory = strategy, task, task.pushing, memory
        self._last_heading: np.ndarray | None = None  # the gripper is behind the object, as seen along this
        self._latest: tuple[Lattice, list[int]] | None = None  # and the route through it
        self._failed = False
        self._stuck = 0  # failures in a row that left the object where it was

    def next_move(self, position: np.ndarray, target: np.ndarray) -> Goal:
        if self._task.distance(position, target) < self._task.tolerance_m and not self._failed:
            return Goal(target)
        lattice = Lattice(self._task.workspace, self._pushing, self._memory, position[:2], target[:2])
        route = [int(edge.successor) for edge in self._search(lattice).route]
        self._latest, waypoint = (lattice, route), route[0]
        end = np.append(lattice.points[waypoint], target[2])
        approach = self._approach(lattice, waypoint)
        budget = step_budget(position, end, approach)
        if waypoint == TARGET:
            return Goal(end, max_steps=budget, approach=approach)
        return Goal(end, WAYPOINT_TOLERANCE_M, budget, pass_through=True, approach=approach)

    def observe(self, move: Goal, result: Result) -> None:
        memory, start, end = self._memory, result.path[0], move.target
        self._failed = result.outcome is not Outcome.REACHED
        unmoved = np.linalg.norm(result.position - start) < WAYPOINT_TOLERANCE_M
        self._stuck = self._stuck + 1 if self._failed and unmoved else 0
        self._last_heading = unit((end - start)[:2])

        if contact := result.contact:
            toward = unit((contact.point - result.position)[:2])
            heading = math.atan2(toward[1], toward[0]) if contact.by_object else None
            x, y = (contact.point[:2] + contact.by_object * _INTO_WALL_M * toward).tolist()
            memory.add_bump(Bump(x, y, heading))
        memory.add_trail(result.path[:, :2])
        # A success within the skill's usual scatter wastes nothing, or every untried move would look better.
        wasted = result.steps - (0 if self._failed else _expected_steps(start, end, move.approach))
        memory.add_trial(Trial._make([*start[:2].tolist(), *end[:2].tolist(), max(0, wasted), not self._failed]))
        if not self._failed and not move.pass_through:
            memory.repetitions += 1

    def sketch(self) -> Sketch:
        if self._latest is None:
            return Sketch()
        (lattice, route), height = self._latest, self._task.workspace.low[2]
        return Sketch(*(np.insert(xy, 2, height, -1) for xy in (lattice.points[route], lattice.distrusted_edges())))

    def _search(self, lattice: Lattice) -> Search:
        if self._strategy is Strategy.CMAXPP:
            return _cheapest(lattice, lattice.learned)
        cautious = _cheapest(lattice, lattice.careful + _PENALTY_STEPS * lattice.distrusted)
        if self._strategy is Strategy.CMAX:
            return cautious
        learned = _cheapest(lattice, lattice.learned)
        alpha = _ALPHA(self._memory.repetitions + 1)
        return cautious if prefers_cmax(cautious.cost, learned.cost, alpha, _PENALTY_STEPS) else learned

    def _approach(self, lattice: Lattice, waypoint: int) -> Approach:
        if lattice.no_room[START, waypoint] > 0.5 or self._stuck % 3 == 2:
            return Approach.DRAG
        position = lattice.points[START]
        heading = unit(lattice.points[waypoint] - position)
        turning = turns_sharply(self._last_heading, heading)
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        circle = position + self._pushing.standoff_m * np.stack([np.cos(angles), np.sin(angles)], -1)
        crowded = lattice.suspicion.nearness(circle[(circle - position) @ heading < 0.02]).max() > _CROWDED
        return Approach.FROM_ABOVE if self._failed or (turning and crowded) else Approach.PLANNED


def _cheapest(lattice: Lattice, prices: np.ndarray) -> Search:
    # A move shorter than a waypoint's tolerance would be over before it began.
    too_short = np.linalg.norm(lattice.points - lattice.points[START], axis=-1) < 1.5 * WAYPOINT_TOLERANCE_M
    too_short[TARGET] = False
    model = PricedLattice(lattice, np.where(too_short, np.inf, prices))
    return search(model, START, lambda states: [model.heuristic(state) for state in states])


def turns_sharply(last_heading: np.ndarray | None, heading: np.ndarray) -> bool:
    """Whether the gripper must go round the object, or may have to. Both are unit vectors."""
    return last_heading is None or bool(heading @ last_heading < math.cos(_SHARP_TURN))


def step_budget(start: np.ndarray, end: np.ndarray, approach: Approach) -> int:
    """For a push. One that takes longer has stalled, and does better to begin again."""
    return round(2 * _expected_steps(start, end, approach))


def _expected_steps(start: np.ndarray, end: np.ndarray, approach: Approach) -> float:
    return float(modelled_steps(float(np.linalg.norm(end - start)))) + _APPROACH_STEPS[approach]
