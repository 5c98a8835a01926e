"""Goal after goal on a clear table, where every `BLOCKED` is false, and a `REACHED` is judged by the true pose."""

import argparse
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.safety.panda import PandaSettings
from benchmarks.safety.parts import CUBE, PARTS
from benchmarks.safety.robots import NOISY, PANDA_NOISE, SLUGGISH, Robot, Setup, make_robot
from plangan_core.robot.adapter import RobotSettings
from plangan_core.runtime.box import Box
from plangan_core.runtime.goal import Goal, Outcome
from plangan_core.sim.world import World
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import STOCK_GOALS

PICK = "fetch_pick_and_place"
GOALS_A_SEED = 10

_PANDA = Setup(
    noise=PANDA_NOISE, panda=PandaSettings(), world=World(cube_mass=0.1), settings=RobotSettings(pose_noise_m=0.001)
)
SETUPS = {
    **{f"simulator, {part}": Setup(part=part, world=World(cube_mass=0.5)) for part in PARTS},
    **{f"noisy, {part}": Setup(noise=NOISY, part=part, world=World(cube_mass=0.5)) for part in PARTS},
    "noisy, `max_speed` 0.85": Setup(noise=NOISY, settings=RobotSettings(max_speed_m_s=0.85)),
    "noisy, force sensor": Setup(noise=replace(NOISY, force_sensor=True)),
    "noisy, student": Setup(noise=NOISY, model="fetch_push_plato"),
    "noisy, Pick and Place": Setup(noise=NOISY, model=PICK),
    "sluggish": Setup(noise=SLUGGISH),
    "Panda": _PANDA,
    "Panda, friction 1": replace(_PANDA, panda=PandaSettings(friction=1.0)),
    "Panda, lag 0.1 s": replace(_PANDA, panda=PandaSettings(lag_s=0.1)),
    "Panda, `max_speed` 0.85": replace(_PANDA, settings=replace(_PANDA.settings, max_speed_m_s=0.85)),
    "Panda, Pick and Place": replace(_PANDA, model=PICK),
}

_PICK_GOALS = Box((1.19, 0.6, layout.CUBE_REST_HEIGHT), (1.49, 0.9, 0.775))
_HOME = np.array([1.35, 0.75])


class Trial(NamedTuple):
    outcome: str
    steps: int
    seconds: float


def place_at_random(robot: Robot, rng: np.random.Generator) -> None:
    """Clear of the gripper. A cube stands square, as Pick and Place needs it, and any other part at any angle."""
    while np.linalg.norm((start := STOCK_GOALS.sample(rng)[:2]) - _HOME) < 0.11:
        pass
    robot.place(start, 0.0 if robot.setup.part == CUBE else rng.uniform(-np.pi, np.pi))


def draw_target(robot: Robot, rng: np.random.Generator) -> np.ndarray:
    """At least 8 cm from the object. Half of Pick and Place's are on the table."""
    while True:
        target = (STOCK_GOALS if robot.planner.task.pushing else _PICK_GOALS).sample(rng)
        if rng.random() < 0.5:
            target[2] = layout.CUBE_REST_HEIGHT
        if np.linalg.norm(target - robot.part) > 0.08:
            return target


def chain(setup: Setup, goals: int = GOALS_A_SEED, tolerance_m: float = 0.05) -> list[Trial]:
    """The scene is reset after a failure, and for each goal of Pick and Place, or that would grasp only once."""
    robot, rng, trials = make_robot(setup), np.random.default_rng(setup.seed), list[Trial]()
    pushing = robot.planner.task.pushing
    for _ in range(goals):
        if not (pushing and trials and trials[-1].outcome == Outcome.REACHED.name):
            place_at_random(robot, rng)
        target, began = draw_target(robot, rng), robot.now
        result = robot.reach(Goal(target, tolerance_m))
        error_m = np.linalg.norm((robot.part - target)[: 2 if pushing else 3])
        untrue = result.outcome is Outcome.REACHED and error_m >= tolerance_m
        trials.append(Trial("false REACHED" if untrue else result.outcome.name, result.steps, robot.now - began))
    return trials


def run(job: tuple[str, int]) -> list[Trial]:
    return chain(replace(SETUPS[job[0]], seed=job[1]))


def summarise(trials: list[Trial]) -> list[object]:
    """Goals, those reached, the other outcomes, and the mean steps and seconds of those reached."""
    reached = [trial for trial in trials if trial.outcome == Outcome.REACHED.name]
    others = Counter(trial.outcome for trial in trials if trial.outcome != Outcome.REACHED.name)
    means = [
        f"{np.mean([getattr(each, name) for each in reached]):.1f}" if reached else "-" for name in ("steps", "seconds")
    ]
    return [
        len(trials),
        len(reached),
        ", ".join(f"{count} `{name}`" for name, count in others.items()) or "none",
        *means,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the set-ups whose names hold this text")
    args, seeds = parse_with_seeds(parser, 10)
    names = [name for name in SETUPS if args.only in name]
    runs = run_all(run, [(name, seed) for name in names for seed in seeds])
    groups = {name: [trial for seed in seeds for trial in runs[name, seed]] for name in names}
    groups["all"] = [trial for trials in runs.values() for trial in trials]
    header = ["set-up", "goals", "reached", "failures", "steps", "seconds"]
    print_table(header, [[name, *summarise(trials)] for name, trials in groups.items()])
    for job, trials in runs.items():
        if any(trial.outcome in (Outcome.BLOCKED.name, "false REACHED") for trial in trials):
            print(job, [trial.outcome for trial in trials])


if __name__ == "__main__":
    main()
