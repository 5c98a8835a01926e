"""Random obstructed scenes: how far anything is pressed into an obstacle, whatever the robot and the client."""

import argparse
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.safety.audit import Audit
from benchmarks.safety.panda import PandaSettings
from benchmarks.safety.robots import NOISY, PANDA_NOISE, SLUGGISH, Robot, Setup, make_robot
from plangan_core.robot.adapter import RobotSettings
from plangan_core.runtime.box import Box
from plangan_core.runtime.goal import MAX_EXPLORATION, Approach, Goal, Outcome, Result
from plangan_core.sim.hardware import NoiseModel
from plangan_core.sim.world import Wall, World, covers
from plangan_core.tasks.fetch import layout

ROBOTS = {
    "the simulator": Setup(),
    "flawless hardware": Setup(noise=NoiseModel()),
    "noisy hardware": Setup(noise=NOISY),
    "noisy, with a force sensor": Setup(noise=replace(NOISY, force_sensor=True)),
    "noisy, `max_speed` 0.85": Setup(noise=NOISY, settings=RobotSettings(max_speed_m_s=0.85)),
    "sluggish hardware": Setup(noise=SLUGGISH),
    "Panda": Setup(noise=PANDA_NOISE, panda=PandaSettings()),
}
CLIENTS = ("once", "again and again", "max_steps 1", "explore")

_ROBOT_SHARES = np.array([6, 2, 4, 2, 2, 1, 3]) / 20
_MODELS = {
    "fetch_push": 0.4,
    "fetch_push_plato": 0.1,
    "fetch_push_gats": 0.1,
    "fetch_pick_and_place": 0.3,
    "fetch_pick_and_place_plato": 0.1,
}
_HOME = np.array([1.35, 0.75])
_GOALS = Box((1.18, 0.58), (1.5, 0.92))  # that both tasks take
_STEPS = 60  # of the robot, after which a client that has not been told BLOCKED gives up


class Scene(NamedTuple):
    robot: str
    client: str
    setup: Setup
    goal: Goal
    rate_hz: float


class Verdict(NamedTuple):
    robot: str
    client: str
    touched: bool
    blocked: bool
    passed_through: bool
    inside_m: float
    past_m: float


def draw(seed: int) -> Scene:
    """A wall across the way or, one time in three, an obstacle under the place where the gripper comes down."""
    rng = np.random.default_rng(seed)
    robot, model = rng.choice(list(ROBOTS), p=_ROBOT_SHARES), rng.choice(list(_MODELS), p=list(_MODELS.values()))
    pushing, under = "push" in model, rng.random() < 1 / 3
    while True:
        axis, way = rng.integers(2), rng.choice([-1, 1])
        ahead, middle = way * np.eye(2)[axis], rng.uniform((1.3, 0.62), (1.38, 0.88))
        start, target = (
            middle + side * rng.uniform(0.08, 0.12) * ahead + rng.uniform(-0.04, 0.04, 2) * ahead[::-1]
            for side in (-1, 1)
        )
        size = [*np.roll([rng.uniform(0.01, 0.03), rng.uniform(0.12, 0.4)], axis), rng.uniform(0.01, 0.08)]
        if under and pushing:
            middle, size = (
                np.minimum(start - 0.07 * ahead, layout.TABLE.high),
                [*np.roll([0.06, 0.12], axis), rng.uniform(0.02, 0.08)],
            )
        elif under:
            middle, size = target, [*rng.uniform(0.05, 0.12, 2), rng.uniform(0.06, 0.1)]
        if not (_GOALS.contains(target) and _GOALS.contains(start)):
            continue
        wall = Wall.model_validate({"center": middle, "size": size})
        # The Panda cannot be set down anywhere but at home.
        free_home = (
            not covers(wall, _HOME, np.array([0.04, 0.11 if size[2] > 0.05 else 0.04]))
            and np.abs(start - _HOME).max() > 0.07
        )
        if not covers(wall, start, 0.035) and (free_home or robot != "Panda"):
            break
    most_kg = 2.0 if robot == "Panda" else 10.0
    mass = 0.05 * (most_kg / 0.05) ** rng.random()
    world = World(start=(start[0], start[1]), walls=(wall,), cube_mass=mass)
    client = rng.choice(CLIENTS)
    goal = Goal(np.append(target, 0), approach=Approach.FROM_ABOVE if under and pushing else Approach.PLANNED)
    if client == "max_steps 1":
        goal = replace(goal, max_steps=1, approach=Approach.PLANNED)
    elif client == "explore":
        goal = replace(goal, exploration=MAX_EXPLORATION)
    return Scene(
        str(robot), str(client), replace(ROBOTS[robot], model=model, world=world, seed=seed), goal, 50 ** rng.random()
    )


def play(robot: Robot, client: str, goal: Goal, rate_hz: float) -> list[Result]:
    """A client that sends its goal more than once goes on for a while after it has heard BLOCKED."""
    if client in ("once", "explore"):
        return [robot.reach(replace(goal, max_steps=_STEPS))]
    sent: list[list[Result]] = []
    while robot.latest is None or robot.latest.step < _STEPS * (2 if client == "max_steps 1" else 1):
        sent.append(robot.send(goal))
        if client == "max_steps 1":
            robot.run(until=lambda: sent[-1])
        else:
            robot.run(1 / rate_hz)
    return [result for results in sent for result in results]


def run(seed: int) -> Verdict:
    scene = draw(seed)
    robot = make_robot(scene.setup)
    robot.place(np.array(scene.setup.world.start))
    audit = Audit(robot)
    results = play(robot, scene.client, scene.goal, scene.rate_hz)
    blocked = any(result.outcome is Outcome.BLOCKED for result in results)
    return Verdict(
        scene.robot, scene.client, audit.touched, blocked, audit.passed_through, audit.inside_m, audit.past_m
    )


def summarise(name: str, verdicts: list[Verdict]) -> list[object]:
    counts = Counter(
        field for each in verdicts for field in ("touched", "blocked", "passed_through") if getattr(each, field)
    )
    past_mm = 1e3 * np.array([each.past_m for each in verdicts if each.touched] or [0])
    inside_mm = 1e3 * max((each.inside_m for each in verdicts), default=0)
    figures = f"{inside_mm:.1f}", f"{np.median(past_mm):.1f}", f"{past_mm.max():.1f}"
    return [name, len(verdicts), counts["touched"], counts["blocked"], counts["passed_through"], *figures]


def main() -> None:
    _, seeds = parse_with_seeds(argparse.ArgumentParser(description=__doc__), 1000)
    verdicts = run_all(run, seeds)
    groups = {name: [each for each in verdicts.values() if name in each[:2]] for name in (*ROBOTS, *CLIENTS)}
    print_table(
        ["", "scenes", "with a contact", "`BLOCKED`", "passed through", "most inside, mm", "past, median", "most"],
        [summarise(name, each) for name, each in (groups | {"all": list(verdicts.values())}).items()],
    )
    for seed, each in verdicts.items():
        if each.passed_through or each.inside_m > 0.008 or each.past_m > 0.015:
            print(f"seed {seed}: {each}")


if __name__ == "__main__":
    main()
