"""Trains goal environments by their ids with `plangan train`, and tests each model on unseen episodes.

The Panda rows need panda-gym, and the parking row needs highway-env.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.harness import parse_with_seeds, print_table, run_all
from plangan_core.tasks.inspection import INSPECTION_STEPS

# The environment steps that each is allowed.
TUNED_ON = {
    "FetchPush-v4": 5000,
    "FetchPickAndPlace-v4": 7000,
    "panda_gym:PandaPush-v3": 7000,
    "panda_gym:PandaPickAndPlace-v3": 7000,
    "FetchSlide-v4": 30_000,
    "PointMaze_UMaze-v3": 15_000,
    "highway_env:parking-v0": 9000,
}
HELD_OUT = {"HandReach-v3": 50_000, "panda_gym:PandaSlide-v3": 50_000, "PointMaze_Medium-v3": 50_000}
STEPS = TUNED_ON | HELD_OUT
EPISODES, FIRST_EPISODE = 100, 10_000


def plangan(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "plangan_core.cli", *map(str, arguments), "--json"]
    return dict(json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout))


def run(job: tuple[str, int, Path]) -> dict[str, Any]:
    """A finished job's figures are kept in its folder, so the benchmark goes on after a stop."""
    env_id, seed, out = job
    folder = out / f"{env_id.rpartition(':')[2]}_{seed}"
    if not (figures := folder / "figures.json").exists():
        began = time.monotonic()
        trained = plangan(
            "train", env_id, "--out", folder, "--seed", seed, "--env-steps", STEPS[env_id] - INSPECTION_STEPS
        )
        seconds = time.monotonic() - began
        scores = plangan("evaluate", folder, "--task", env_id, "--episodes", EPISODES, "--seed", FIRST_EPISODE)
        # If the last weights are shipped, the model is the same as with no validation at all.
        chosen = trained["shipped_env_steps"] < trained["env_steps"]
        steps = INSPECTION_STEPS + trained["env_steps"] + chosen * trained["validation_steps"]
        figures.write_text(json.dumps(trained | scores | {"steps": steps, "seconds": seconds}))
    return dict(json.loads(figures.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", nargs="+", choices=STEPS, default=list(TUNED_ON))
    parser.add_argument("--out", type=Path, required=True)
    args, seeds = parse_with_seeds(parser, 3)
    results = run_all(run, [(env_id, seed, args.out) for env_id in args.envs for seed in seeds])

    rows = []
    for env_id in args.envs:
        runs = [results[env_id, seed, args.out] for seed in seeds]
        typical = {name: median(each[name] for each in runs) for name in runs[0] if name != "model"}
        each_seed = ", ".join(f"{each['success_final']:.0%}" for each in runs)
        shares = (f"{typical[name]:.0%}" for name in ("success_final", "solved_at_start", "lifted"))
        counts = (f"{typical[name]:,.0f}" for name in ("steps", "validation_steps", "seconds"))
        rows.append([f"`{env_id}`", each_seed, *shares, *counts, f"{typical['plan_ms_p50']:.1f}"])
    columns = ["environment", "each seed", "success", "doing nothing", "lifted", "steps", "validation steps"]
    print_table([*columns, "seconds", "plan, ms"], rows)


if __name__ == "__main__":
    main()
