"""Drives an arm to a goal with no ROS, behind the same safety layer and goal loop as the nodes.

The arm here is simulated. For yours, replace `arm.step`, `arm.move` and `arm.grip`, and read `now` from a steady clock.
"""

import numpy as np

from plangan_core import Planner
from plangan_core.robot.adapter import RobotAdapter, RobotSettings
from plangan_core.runtime.drive import Drive
from plangan_core.runtime.goal import Goal, Result
from plangan_core.sim.hardware import PERIOD_S, NoiseModel, SimulatedHardware
from plangan_core.tasks import cell_task


def main() -> Result:
    planner = Planner.load("panda_pick", seed=0)
    assert planner.task.cell is not None
    task = cell_task(planner.task.cell)
    arm = SimulatedHardware(task.make_simulator("", seed=0).servo(), NoiseModel(noise_m=0.001), seed=0)

    adapter = RobotAdapter(task, RobotSettings(pose_noise_m=0.001, max_width_m=0.08, finger_axis="x"))
    drive = Drive(planner, Goal(np.array([0.5, 0.1, 0.0]), yaw=1.0, release=True))
    now = 0.0
    while True:
        now += PERIOD_S
        for seen in arm.step(now):  # poses are in the arm's base frame, and the gripper's is that of its tip
            if seen.gripper is None or seen.object is None or seen.width_m is None:
                continue
            adapter.see_gripper(seen.time, seen.gripper)
            adapter.see_object(seen.time, seen.object, now)
            adapter.see_fingers(seen.time, seen.width_m)
            if not adapter.enabled:
                if refusal := adapter.refusal(now):
                    raise SystemExit(refusal)
                adapter.enable(True)
            if now >= adapter.step_due_at and (step := adapter.step(now)):
                if isinstance(answer := drive.step(step), Result):
                    arm.move(now, np.zeros(3))
                    return answer
                adapter.offer(now, step.episode, step.step, answer)
            velocity, width_m, turn_rate = adapter.motion(now)  # at 50 Hz, as the measurements come
            arm.move(now, velocity, turn_rate)
            if width_m is not None:
                arm.grip(width_m)


if __name__ == "__main__":
    result = main()
    print(result.outcome.name, f"after {result.steps} steps", result.message)
