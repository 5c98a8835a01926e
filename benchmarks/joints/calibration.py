"""Calibrates cells whose table is 2 cm from where it is said to be, with trackers whose stamps hide their latency."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.joints.cases import FILES, NOISE, joint_settings, planner_on
from plangan_core.errors import PlanganError
from plangan_core.robot.adapter import RobotSettings
from plangan_core.robot.calibration import Calibration, Findings, calibrating
from plangan_core.runtime.cell_spec import at_table_height
from plangan_core.sim.cell_simulator import bridged
from plangan_core.sim.hardware import Tracker
from plangan_core.sim.joint_servo import JointServo
from plangan_core.sim.starts import draw_start
from plangan_core.sim.world import World
from plangan_core.tasks import task_of
from plangan_core.tasks.arm_task import ArmTask


def calibrate(
    arm: str, seed: int, table_z_m: float, latency_s: float, *, twists: bool = False
) -> tuple[Findings, float]:
    """And the seconds that it took. The tool starts beside the part, 1 cm above the true table."""
    with tempfile.TemporaryDirectory() as folder:
        stated = planner_on(arm, Path(folder)).task
    skill, truth, rng = task_of(stated), at_table_height(stated, table_z_m).cell, np.random.default_rng(seed)
    assert isinstance(skill, ArmTask)
    assert truth is not None
    servo, noise = (
        JointServo(truth, World()),
        replace(NOISE, tracker=Tracker(latency_s=latency_s, stamps_on_arrival=True)),
    )
    while True:
        servo.place(*draw_start(truth, World(), rng))
        robot = bridged(
            skill, calibrating(RobotSettings(), skill), servo, noise, seed, None if twists else joint_settings(arm)
        )
        calibration, adapter = Calibration(stated, robot.adapter), robot.adapter
        if not (adapter.refusal(robot.now) or calibration.refusal(skill.observe(adapter.estimate(robot.now).state))):
            break
    robot.enable()
    while True:
        answer = (step := robot.due_step()) and calibration.step(robot.now, step)
        if isinstance(answer, Findings):
            return answer, robot.now
        robot.tick(commanded=step is not None and answer is not None and adapter.offer(robot.now, *step[:2], answer))


def run(job: tuple[str, int]) -> list[float] | None:
    """The errors in millimetres and milliseconds, and the seconds. None if the calibration gave up."""
    arm, seed = job
    table_z_m, latency_s = 0.02 * (-1) ** seed, np.random.default_rng(seed).integers(2, 21) / 100
    try:
        found, seconds = calibrate(arm, seed, table_z_m, latency_s)
    except PlanganError as error:
        print(f"{arm}, seed {seed}: {error}")
        return None
    errors = found.table_z_m - table_z_m, found.tracker_latency_s - latency_s, found.pose_noise_m - NOISE.noise_m
    return [*(1e3 * np.abs(errors)), seconds]


def main() -> None:
    _, seeds = parse_with_seeds(argparse.ArgumentParser(description=__doc__), 10)
    results, rows = run_all(run, [(arm, seed) for arm in FILES for seed in seeds]), []
    for arm in FILES:
        finished = [result for seed in seeds if (result := results[arm, seed])]
        rows.append([arm, f"{len(finished)} of {len(seeds)}", *(f"{each:.1f}" for each in np.max(finished, 0))])
    print_table(["arm", "finished", "height, mm", "latency, ms", "noise, mm", "seconds"], rows)


if __name__ == "__main__":
    main()
