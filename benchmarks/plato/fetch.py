"""Unsafe events while each method distils a run's planner, and how its student then does."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import controllers
from benchmarks.harness import print_table, run_all
from plangan_core.plato.distillation import distill
from plangan_core.plato.methods import METHODS, DistillSettings
from plangan_core.tasks import get_task
from plangan_core.training.export import export_model
from plangan_core.training.run import MODEL_FILE, open_run

EPISODES = 40


def run(job: tuple[Path, DistillSettings]) -> tuple[list[int], controllers.Outcome]:
    run_folder, settings = job
    result = distill(open_run(run_folder, get_task), settings)
    with tempfile.TemporaryDirectory() as folder:
        export_model(result.student, {}, Path(folder, MODEL_FILE))
        return result.unsafe_events, controllers.measure(controllers.Job(folder, EPISODES, settings.position_noise_m))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN_DIR")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--env-steps", type=int, default=6000)
    args = parser.parse_args()

    jobs = {
        method: [
            (args.run, DistillSettings(seed=seed, method=method, env_steps=args.env_steps))
            for seed in range(args.seeds)
        ]
        for method in METHODS
    }
    runs, rows = run_all(run, [job for each in jobs.values() for job in each]), []
    for method, its_jobs in jobs.items():
        events, outcomes = (np.array(part) for part in zip(*(runs[job] for job in its_jobs), strict=True))
        rows.append(
            [method, f"{events.mean():.2f}", events.sum(), f"{outcomes[:, 0].mean():.1%}", f"{outcomes[:, 1].sum():g}"]
        )
    print_table(["method", "unsafe events an iteration", "in all", "student's success", "its unsafe episodes"], rows)


if __name__ == "__main__":
    main()
