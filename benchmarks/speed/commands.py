"""Time and peak memory of every command, on small and large inputs, beside those of another checkout."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from csv import DictReader
from itertools import chain, cycle, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import print_table, run_all

ROOT = Path(__file__).parents[2]
CORNERS, RECORDED_STEPS = (4, 400), (1000, 100_000, 1_000_000)
# Within a group, each may use what an earlier one wrote.
GROUPS = {
    "fetch": [
        "train fetch_push --out push",
        "train fetch_pick_and_place --out pick",
        "distill push --out student",
        "learn-value push --out search",
        "repeat fetch_push --world long_wall --record log",
        "learn-routes log --out routes",
        "walkthrough routes --start 1.22 0.75 --target 1.46 0.75",
    ],
    "sizes": [
        *(f"evaluate fetch_push --episodes {count}" for count in (10, 100)),
        *(f"repeat fetch_push --world wall --repetitions {count}" for count in (10, 1000)),
        *(f"show {count}_corners.yaml" for count in CORNERS),
        *(f"train {count}_corners.yaml --out {count}_corners" for count in CORNERS),
        *(f"evaluate {count}_corners --episodes 20" for count in CORNERS),
        *(f"train fetch_push --data {count}_steps --env-steps 0 --out from_{count}" for count in RECORDED_STEPS),
    ],
}
# What a command has made is measured afterwards, so that no speed is bought with success.
JUDGED = {"push": "", "pick": "", "student": "--position-noise 0.002", "search": ""}
EPISODES = 200


class Job(NamedTuple):
    checkout: Path
    commands: tuple[str, ...]
    folder: Path


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    answer: dict[str, float]


def plangan(job: Job, command: str) -> Cost:
    words = [sys.executable, "-m", "plangan_core.cli", *shlex.split(command), "--json"]
    environment, began = os.environ | {"PYTHONPATH": str(job.checkout), "TQDM_DISABLE": "1"}, time.monotonic()
    with subprocess.Popen(words, cwd=job.folder, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        answer = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)  # which, unlike `wait`, gives this child's own peak
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.monotonic() - began, usage.ru_maxrss / 1e3, json.loads(answer))


def first_90(run: Path, cost: Cost) -> str:
    """Seconds until a run's first validation of 90% or more. Its imports count too."""
    rows = DictReader((run / "metrics.csv").read_text().splitlines())
    reached = next((float(row["seconds"]) for row in rows if float(row["success_final"]) >= 0.9), None)
    return "never" if reached is None else f"{reached + cost.seconds - cost.answer['seconds']:.0f}"


def run(job: Job) -> list[list[str]]:
    rows = []
    for command in job.commands:
        cost, out = plangan(job, command), command.rpartition("--out ")[2]
        rows.append([f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}", ""])
        if out in JUDGED:
            scores = plangan(job, f"evaluate {out} --episodes {EPISODES} --seed 1000 {JUDGED[out]}").answer
            rows[-1][-1] = f"{scores['success_final']:.1%}"
            if command.startswith("train"):
                rows[-1][-1] += f"; 90% at {first_90(job.folder / out, cost)} s"
    return rows


def write_inputs(folder: Path) -> None:
    """Oval parts, and recordings that repeat 20 of the shipped planner's episodes."""
    import numpy as np

    from plangan_core.data.rosbag import EpisodeWriter
    from plangan_core.data.sources import load_episodes
    from plangan_core.tasks import get_task

    for count in CORNERS:
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        outline = np.stack([0.05 * np.cos(angles), 0.03 * np.sin(angles)], 1).round(6).tolist()
        (folder / f"{count}_corners.yaml").write_text(json.dumps({"part": {"outline": outline, "height": 0.03}}))
    plangan(Job(ROOT, (), folder), "evaluate fetch_push --episodes 20 --record sample")
    task = get_task("fetch_push")
    episodes = load_episodes(str(folder / "sample"), task)
    for steps in RECORDED_STEPS:
        writer = EpisodeWriter(task.spec, folder / f"{steps}_steps")
        for episode in islice(cycle(episodes), steps // task.spec.episode_steps):
            writer.begin_episode(episode.observations[0])
            for observation, action in zip(episode.observations[1:], episode.actions, strict=True):
                writer.add_step(observation, action)
        writer.bag.save()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("--against", type=Path, help="another checkout, which runs at the same time on another core")
    args = parser.parse_args()
    commands, checkouts = tuple(GROUPS[args.group]), [ROOT, *([args.against.resolve()] if args.against else [])]
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [Job(checkout, commands, Path(tempfile.mkdtemp(dir=scratch))) for checkout in checkouts]
        if args.group == "sizes":
            run_all(
                write_inputs, [job.folder for job in jobs]
            )  # elsewhere, since a child's peak starts at its parent's
        results = run_all(run, jobs).values()
    header = ["s", "MB", "success"]
    rows = ([f"`{command}`", *chain(*cells)] for command, *cells in zip(commands, *results, strict=True))
    print_table(["command", *header, *(["the other's s", *header[1:]] if args.against else [])], rows)


if __name__ == "__main__":
    main()
