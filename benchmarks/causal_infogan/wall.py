"""The first repetition around a wall on Fetch: with routes from earlier runs' cube positions, and without."""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.executor import crosses
from benchmarks.harness import print_table, run_all
from plangan_core import Planner
from plangan_core.causal_infogan.learn_command import UPDATES
from plangan_core.causal_infogan.route_learning import learn_routes
from plangan_core.causal_infogan.routes import Routes
from plangan_core.repetition.assembly import make_router
from plangan_core.repetition.executor import Executor, Repetition
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.waypoints import WaypointRouter
from plangan_core.sim.world import World, load_world, world_targets
from plangan_core.simulation import repeat
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator

LOGGED_REPETITIONS, TRIALS_PER_LOG = 10, 10
START_SCATTER_M = 0.015
METHODS = {  # the strategy, and whether it has routes
    "routes, `--strategy none`": ("none", True),
    "routes, `adaptive`": ("adaptive", True),
    "`adaptive`, no prior knowledge": ("adaptive", False),
    "the planner alone": ("none", False),
}


class Trial(NamedTuple):
    got_around: bool  # a cube that went through the wall did not
    steps: int
    failed_moves: int


def drive(world: World, strategy: str, routes: Routes | None, count: int, seed: int) -> tuple[Repetition, np.ndarray]:
    """The first repetition of `count`, and the cube's position at every step of them all."""
    planner, simulator = Planner.load("fetch_push", seed), FetchSimulator(FetchPush(), world, seed)
    router = make_router(strategy, planner.task, Memory())
    router = WaypointRouter(routes.plan, router, planner.task) if routes else router
    executor = Executor(planner.task, router, world_targets(world, layout.CELL), count)
    track = [planner.task.goals.achieved(simulator.observation)]
    repetitions, _ = repeat(
        planner, simulator, executor, lambda: track.append(planner.task.goals.achieved(simulator.observation))
    )
    return repetitions[0], np.array(track)


def run(job: tuple[str, int]) -> dict[str, list[Trial]]:
    """One log, one model, and its trials."""
    name, seed = job
    world, rng, spec = load_world(name, layout.CELL), np.random.default_rng(seed), FetchPush.spec
    _, track = drive(world, "adaptive", None, LOGGED_REPETITIONS, int(rng.integers(2**31)))
    with tempfile.TemporaryDirectory() as folder:
        learn_routes([track], spec, seed, UPDATES, Path(folder, "routes.onnx"))
        routes = Routes.load(folder, spec)

    trials: dict[str, list[Trial]] = {method: [] for method in METHODS}
    for trial_seed in rng.integers(2**31, size=TRIALS_PER_LOG).tolist():
        start = np.array(world.start) + rng.uniform(-START_SCATTER_M, START_SCATTER_M, 2)
        scattered = world.model_copy(update={"start": tuple(start.tolist())})
        for method, (strategy, routed) in METHODS.items():
            first, track = drive(scattered, strategy, routes if routed else None, 1, trial_seed)
            trials[method].append(
                Trial(first.finished and not crosses(list(track), world), first.steps, first.failed_moves)
            )
    return trials


def summarise(trials: list[Trial]) -> list[str]:
    steps = [trial.steps for trial in trials if trial.got_around]
    untouched = sum(trial.got_around and not trial.failed_moves for trial in trials)
    return [f"{len(steps)} of {len(trials)}", str(untouched), f"{np.mean(steps):.0f}" if steps else "-"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", nargs="+", default=["wall", "long_wall", "corner"])
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--logs", type=int, default=5, help=f"each gives a model, and {TRIALS_PER_LOG} trials")
    args = parser.parse_args()

    seeds = range(args.first_seed, args.first_seed + args.logs)
    runs = run_all(run, [(world, seed) for world in args.worlds for seed in seeds])
    print_table(
        ["world", "method", "got around", "with no failed move", "steps"],
        [
            [world, method, *summarise([trial for seed in seeds for trial in runs[world, seed][method]])]
            for world in args.worlds
            for method in METHODS
        ],
    )


if __name__ == "__main__":
    main()
