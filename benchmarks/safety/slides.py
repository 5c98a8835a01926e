"""The safety layer at its hardest: a tool that slides or rubs on a surface, and an arm that barely follows."""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.safety.audit import Audit
from benchmarks.safety.panda import PandaSettings
from benchmarks.safety.robots import NOISY, PANDA_NOISE, SLUGGISH, Hardware, Setup
from benchmarks.safety.spring import NOTHING, Plane, SpringArm
from plangan_core.robot.adapter import RobotSettings
from plangan_core.runtime.box import Box
from plangan_core.safety.limits import MAX_LEAD_M
from plangan_core.sim.world import World
from plangan_core.tasks.fetch import layout
from plangan_core.vectors import LEVEL, unit

_ARMS = (replace(NOISY, noise_m=0.0, latency_s=0.0, dropped=0.0), NOISY, SLUGGISH, replace(NOISY, force_sensor=True))
_UP, _SLOPE, _WALL = np.array([(0, 0, 1), (0.6, 0, -0.8), (0.8, 0.6, 0)])
_FREE_START_S = 1.3


def slide(seed: int) -> float:
    """How deep a spring is pressed, as it darts about on a surface for 30 s and now and then dives at it."""
    rng = np.random.default_rng(seed)
    inward = -_UP if rng.random() < 0.6 else _SLOPE if rng.random() < 0.5 else _WALL
    friction, sinking = rng.choice([0, 0.3, 1, 2]), 10 ** rng.uniform(-2, 0)
    period_s, speed_m_s = rng.uniform(0.1, 1.5), rng.choice([0.02, 0.08, 0.25])
    ways = np.array([unit(way - (way @ inward) * inward) for way in rng.standard_normal((500, 3))])
    first = 0.08 * ways[0]
    ways += np.outer(sinking * rng.uniform(-0.3, 2, len(ways)), inward)
    ways[rng.random(len(ways)) < 0.1] = inward
    ways[rng.random(len(ways)) < 0.15] = 0
    arm = SpringArm(_ARMS[seed % len(_ARMS)], Plane(inward, 0.001, friction), seed)
    arm.run(lambda now: first if now < _FREE_START_S else speed_m_s * ways[int(now / period_s)], 30)
    return arm.deepest_m


def rub(seed: int) -> float:
    """How far past the contact a Panda is commanded, whose first move is down to the table and then round on it."""
    limits = Box((*layout.GRIPPER_LIMITS.low[:2], 0.3), layout.GRIPPER_LIMITS.high)
    world, settings = World(start=(1.15, 0.5)), RobotSettings(limits=limits)
    robot = Hardware(Setup(panda=PandaSettings(), world=world, settings=settings, seed=seed), PANDA_NOISE)
    robot.place(np.array(world.start))
    audit, answered = Audit(robot), None
    while robot.now < 8:
        robot.tick()
        if (step := robot.latest) is not None and step is not answered:
            offset = (robot.gripper - (1.35, 0.8, 0)) * LEVEL
            round_circle = unit(np.cross(_UP, unit(offset)) + 10 * (0.08 * unit(offset) - offset))
            way = 0.5 * round_circle - 0.0025 * _UP if audit.touched else -0.03 * _UP
            robot.adapter.offer(robot.now, step.episode, step.step, np.append(way, 0))
            answered = step
    return audit.past_m


def weak_arm(seed: int) -> SpringArm:
    """A noisy spring with a gain of 0.25 or 0.35, after 10 s in free space."""
    gain, lag_s = ((0.25, 0.05), (0.35, 0.1))[seed % 2]
    arm = SpringArm(replace(NOISY, gain=gain, lag_s=lag_s), NOTHING, seed)
    arm.run(lambda _: np.array([0.1, 0, 0]), 10)
    return arm


def stalls_falsely(seed: int) -> bool:
    return weak_arm(seed).layer.stall is not None


def main() -> None:
    _, seeds = parse_with_seeds(argparse.ArgumentParser(description=__doc__), 240)
    rows = []
    for name, work, some in (("slides", slide, seeds), ("rubs", rub, seeds[: len(seeds) // 4])):
        past_mm = 1e3 * np.array(list(run_all(work, some).values()))
        over = (past_mm > 1e3 * MAX_LEAD_M).sum(), (past_mm > 15).sum()
        rows.append([name, len(some), f"{np.median(past_mm):.1f}", f"{past_mm.max():.1f}", *over])
    print_table(["", "runs", "past, median", "most", "beyond the lead", "beyond 15 mm"], rows)
    print(f"{sum(run_all(stalls_falsely, seeds).values())} of {len(seeds)} weak arms stalled falsely")


if __name__ == "__main__":
    main()
