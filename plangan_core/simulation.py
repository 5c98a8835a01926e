"""Runs goals on a simulator, with no ROS: the same steps that the nodes take in lockstep."""

from collections.abc import Callable

from plangan_core.repetition.executor import Ending, Executor, Repetition
from plangan_core.robot.adapter import RobotAdapter
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Goal, Result
from plangan_core.runtime.planner import Planner
from plangan_core.runtime.protocol import HOLD, Step
from plangan_core.tasks.fetch.servo_arm import PERIOD_S, ServoArm
from plangan_core.tasks.simulator import Simulator


def reach(
    planner: Planner, simulator: Simulator, goal: Goal, after_step: Callable[[], object] = lambda: None
) -> Result:
    drive = Drive(planner, goal)
    while not isinstance(answer := drive.step(simulator.observation, simulator.applied_action), Result):
        simulator.step(answer)
        after_step()
    return answer


class SimulatedRobot:
    """`robot_bridge` and the arm that `sim_bridge` plays for it, in simulated time."""

    def __init__(self, adapter: RobotAdapter, arm: ServoArm) -> None:
        self.adapter, self._arm = adapter, arm
        self.now = self._next_step_at = 0.0
        adapter.enable(True)

    def step(self) -> Step:
        """Run until the next observation."""
        adapter, estimator = self.adapter, self.adapter.estimator
        while True:
            velocity, width_m = adapter.motion(self.now)
            self._arm.move(self.now, velocity)
            if width_m is not None:
                self._arm.grip(width_m)
            self.now += PERIOD_S
            for time, gripper, cube, seen_width_m in self._arm.step(self.now):
                if gripper is not None:
                    estimator.see_gripper(time, gripper)
                if cube is not None:
                    estimator.see_object(time, cube)
                if seen_width_m is not None:
                    estimator.see_fingers(time, seen_width_m)
            if self.now > self._next_step_at - PERIOD_S / 2:
                self._next_step_at += adapter.period_s
                if step := adapter.step(self.now):
                    return step

    def reach(self, planner: Planner, goal: Goal, on_step: Callable[[Step], object] = lambda _: None) -> Result:
        drive = Drive(planner, goal)
        while True:
            on_step(step := self.step())
            answer = drive.step(step.observation, step.applied_action, uncertainty_m=step.uncertainty_m)
            self.adapter.offer(step.episode, step.step, HOLD if isinstance(answer, Result) else answer)
            if isinstance(answer, Result):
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
