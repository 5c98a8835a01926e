"""Runs goals on a simulator, with no ROS: the same steps that the nodes take in lockstep."""

from collections.abc import Callable

from plangan_core.repetition.executor import Ending, Executor, Repetition
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Goal, Result
from plangan_core.runtime.planner import Planner
from plangan_core.sim.simulator import Simulator


def reach(
    planner: Planner, simulator: Simulator, goal: Goal, after_step: Callable[[], object] = lambda: None
) -> Result:
    drive = Drive(planner, goal)
    while not isinstance(answer := drive.step(simulator.report()), Result):
        simulator.step(answer)
        after_step()
    return answer


def repeat(
    planner: Planner, simulator: Simulator, executor: Executor, after_step: Callable[[], object] = lambda: None
) -> tuple[list[Repetition], Ending]:
    """Run a whole task. The repetitions include the one that failed, if any did."""
    repetitions: list[Repetition] = []
    move = executor.advance(None)
    while isinstance(move, Goal):
        move = executor.advance(reach(planner, simulator, move, after_step))
        if not repetitions or executor.current is not repetitions[-1]:
            repetitions.append(executor.current)
    return repetitions, move
