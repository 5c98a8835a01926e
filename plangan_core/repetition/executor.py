"""Follows a router from target to target. Like `Drive`, it never waits: it trades goals for their results."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from plangan_core.cmax import NoRouteError
from plangan_core.errors import InputError
from plangan_core.repetition.moves import with_turn
from plangan_core.repetition.router import Router
from plangan_core.runtime.goal import Goal, Outcome, Result
from plangan_core.runtime.spec import TaskSpec

MAX_REPETITIONS = 100_000
MAX_FAILED_MOVES = 30  # in one repetition, as are the next two
MAX_MOVES = 100
MAX_STEPS = 2000

# Anything else says nothing about the world, so it ends the task and teaches nothing.
_INSTRUCTIVE = (Outcome.REACHED, Outcome.BLOCKED, Outcome.OUT_OF_STEPS, Outcome.OUT_OF_REACH, Outcome.JAMMED)
_ANYWHERE_M = 100.0


@dataclass
class Repetition:
    target: np.ndarray
    yaw: float | None = None
    moves: list[tuple[Goal, Result]] = field(default_factory=list)
    finished: bool = False

    @property
    def steps(self) -> int:
        return sum(result.steps for _, result in self.moves)

    @property
    def failed_moves(self) -> int:
        return sum(result.outcome is not Outcome.REACHED for _, result in self.moves)


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    message: str = ""


class Executor:
    """One task's progress. Building it raises InputError if the task is not valid."""

    def __init__(
        self,
        task: TaskSpec,
        router: Router,
        targets: Sequence[np.ndarray],
        repetitions: int,
        yaws: Sequence[float | None] = (),
        *,
        release: bool = False,
    ) -> None:
        """0 repetitions means once through the targets. With no `yaws`, or one of None, any will do."""
        if len(yaws) not in (0, len(targets)):
            raise InputError(f"yaws must be empty, or have one for each of the {len(targets)} targets, got {len(yaws)}")
        if not 1 <= len(targets) <= MAX_REPETITIONS:
            raise InputError(f"there must be from 1 to {MAX_REPETITIONS} targets, got {len(targets)}")
        if not 0 <= repetitions <= MAX_REPETITIONS:
            raise InputError(f"repetitions must be at most {MAX_REPETITIONS}, got {repetitions}")
        self._task, self.router, self._repetitions = task, router, repetitions or len(targets)
        self._goals = [
            Goal(target, yaw=yaw, release=release).resolved(task) for target, yaw in zip_longest(targets, yaws)
        ]
        self.steps: list[int] = []  # of each finished repetition
        self.current = Repetition(self._goals[0].target, self._goals[0].yaw)
        self._script = self._run()

    def advance(self, result: Result | None) -> Goal | Ending:
        """Take the last goal's result (None at first), and give the controller's next goal or the task's end."""
        try:
            return next(self._script) if result is None else self._script.send(result)
        except StopIteration as stop:
            ending: Ending = stop.value
            return ending

    def _run(self) -> Generator[Goal, Result, Ending]:
        # This goal is met wherever the object is, so it moves nothing and tells where that is.
        result = yield Goal(self._goals[0].target, _ANYWHERE_M, pass_through=True)
        for index in range(self._repetitions):
            goal = self._goals[index % len(self._goals)]
            self.current = repetition = Repetition(goal.target, goal.yaw)
            while not repetition.finished:
                if result.outcome not in _INSTRUCTIVE:
                    return Ending(result.outcome, result.message)
                if _exhausted(repetition):
                    x, y = repetition.target[:2]
                    effort = f"{repetition.failed_moves} failed moves and {repetition.steps} steps"
                    return Ending(Outcome.UNREACHABLE, f"found no way to ({x:g}, {y:g}) in {effort}")
                try:
                    move = self.router.next_move(result.position, repetition.target)
                except NoRouteError as error:
                    return Ending(Outcome.UNREACHABLE, str(error))
                if self._task.grasps:  # the wrist turns on the way
                    move = replace(move, yaw=goal.yaw, release=goal.release and not move.pass_through)
                elif goal.yaw is not None and not move.pass_through:
                    move = with_turn(self._task, move, result.position, goal.yaw)
                result = yield move
                repetition.moves.append((move, result))
                if result.outcome in _INSTRUCTIVE:
                    self.router.observe(move, result)
                repetition.finished = result.outcome is Outcome.REACHED and not move.pass_through
            self.steps.append(repetition.steps)
        return Ending(Outcome.REACHED)


def _exhausted(repetition: Repetition) -> bool:
    return (
        repetition.failed_moves >= MAX_FAILED_MOVES
        or len(repetition.moves) >= MAX_MOVES
        or repetition.steps >= MAX_STEPS
    )
