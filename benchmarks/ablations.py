"""The PlanGAN paper's ablations, through `plangan sweep`. Run it again to go on after a stop."""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table
from plangan_core.training.comparison import read_history

STEPS = {"fetch_push": 4000, "fetch_pick_and_place": 6000}
SEEDS = 3
# Each applies to collection as well as to evaluation. With no scores, rollouts would only cost time.
VARIANTS = {
    "default, 3 GANs": [],
    "no planner": ["planning.proposals=1", "planning.horizon=1"],
    "averaged proposals": ["planning.sharpness=0", "planning.horizon=1"],
    "1 GAN": ["networks.members=1"],
    "5 GANs": ["networks.members=5"],
    "no regulariser": ["learner.regulariser=0"],
}


def sweep(task: str, changes: list[str], folder: Path) -> list[str]:
    """Success at half of the steps and at the end: the mean over seeds, and its range."""
    settings = [f"env_steps={STEPS[task]}", f"evaluate_every={STEPS[task] // 2}", "evaluation_episodes=100", *changes]
    command = [sys.executable, "-m", "plangan_core.cli", "sweep", task, "--out", str(folder), "--seeds", str(SEEDS)]
    subprocess.run([*command, *(f"--set={each}" for each in settings)], check=True, stdout=sys.stderr)
    curves = [[row["success_final"] for row in read_history(run)] for run in sorted(folder.glob("default/seed*"))]
    return [
        f"{seeds.mean():.0f}% ({seeds.min():.0f} to {seeds.max():.0f})"
        for seeds in 100 * np.array([[curve[0], curve[-1]] for curve in curves]).T
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    rows = [
        [name, *(cell for task in STEPS for cell in sweep(task, changes, args.out / task / str(number)))]
        for number, (name, changes) in enumerate(VARIANTS.items())
    ]
    print_table(
        ["variant", *(f"{task}, {steps // share:,}" for task, steps in STEPS.items() for share in (2, 1))], rows
    )


if __name__ == "__main__":
    main()
