"""Training against the clock: our time to 90% beside TQC+HER's success in that time, and an update's cost."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch

from benchmarks.harness import print_table
from plangan_core import Planner
from plangan_core.evaluation import evaluate
from plangan_core.tasks import Task, get_task
from plangan_core.training.checkpoint import Checkpoint
from plangan_core.training.comparison import read_history
from plangan_core.training.run import CHECKPOINT_FILE

TASKS = ("fetch_push", "fetch_pick_and_place")
EPISODES = 200


def train_ours(task: Task, folder: Path) -> tuple[float, float, int]:
    """Seconds of the whole command, and until its first evaluation of 90% or more, and the steps that it took."""
    command = [sys.executable, "-m", "plangan_core.cli", "train", task.name, "--out", str(folder), "--json"]
    start = time.monotonic()
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    whole = time.monotonic() - start
    reached = next((row["seconds"] for row in read_history(folder) if row["success_final"] >= 0.9), np.nan)
    return whole, reached + whole - result["seconds"], result["env_steps"]  # the imports count too


def train_tqc(task: Task, seconds: float) -> tuple[float, int]:
    """Success and steps after so long on every core, with the settings that made the RL Zoo's published Fetch logs."""
    from sb3_contrib import TQC
    from sb3_contrib.common.wrappers import TimeFeatureWrapper
    from stable_baselines3 import HerReplayBuffer

    def make_env() -> gymnasium.Env:
        return TimeFeatureWrapper(gymnasium.make(task.env_id))

    task.make_env().close()  # registers it
    torch.set_num_threads(os.cpu_count() or 1)
    model = TQC(
        "MultiInputPolicy",
        make_env(),
        learning_rate=1e-3,
        buffer_size=10**6,
        batch_size=512,
        gamma=0.98,
        tau=0.005,
        replay_buffer_class=HerReplayBuffer,
        replay_buffer_kwargs={"goal_selection_strategy": "future", "n_sampled_goal": 4},
        policy_kwargs={"net_arch": [512, 512, 512], "n_critics": 2},
        seed=0,
        device="cpu",
    )
    deadline = time.monotonic() + seconds
    model.learn(10**6, callback=lambda *_: time.monotonic() < deadline)

    def policy(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
        inputs = {
            "observation": observations,
            "achieved_goal": task.spec.goals.achieved(observations),
            "desired_goal": goals,
        }
        return np.asarray(model.predict(inputs, deterministic=True)[0])

    return evaluate(
        policy, [make_env() for _ in range(10)], task.spec, range(EPISODES)
    ).success_final, model.num_timesteps


def round_costs(task: Task, folder: Path) -> list[object]:
    """Milliseconds an update with a run's episodes, and with ten times as many. Taking in new ones is included."""
    trainers = [Checkpoint.read(folder / CHECKPOINT_FILE).trainer(task) for _ in range(2)]
    trainers[1].episodes *= 10
    costs: list[list[float]] = [[], []]
    for _ in range(9):  # in turns, so that both meet the same spells of a slow computer
        for trainer, seconds in zip(trainers, costs, strict=True):
            trainer.episodes += trainer.episodes[:8]
            trainer.progress.updates_owed = 100
            start = time.perf_counter()
            trainer.advance()
            seconds.append((time.perf_counter() - start) / 100)
    usual, tenfold = np.median(costs, 1)
    return [task.name, f"{1e3 * usual:.2f}", f"{1e3 * tenfold:.2f}", f"{tenfold / usual:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a new folder in which to keep our runs")
    args = parser.parse_args()
    races, costs = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for task in map(get_task, TASKS):
            folder = (args.out or Path(scratch)) / task.name
            whole, to_90, steps = train_ours(task, folder)
            ours = evaluate(Planner.load(folder, 0).act, [task.make_env()], task.spec, range(EPISODES))
            costs.append(round_costs(task, folder))
            theirs, their_steps = train_tqc(task, whole)
            shares = (f"{share:.1%}" for share in (ours.success_final, theirs, ours.solved_at_start))
            races.append([task.name, f"{to_90:.0f}", f"{whole:.0f}", *shares, f"{steps:,}", f"{their_steps:,}"])
    print_table(
        ["task", "s to 90%", "s in all", "our success", "TQC+HER's", "doing nothing", "our steps", "TQC+HER's"], races
    )
    print_table(["task", "ms an update", "with ten times the episodes", "ratio"], costs)


if __name__ == "__main__":
    main()
