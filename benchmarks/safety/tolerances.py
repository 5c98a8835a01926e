"""Whether `REACHED` is true under pose noise, from the finest tolerance that is accepted upward."""

import argparse
from dataclasses import replace

from benchmarks.harness import parse_with_seeds, print_table, run_all
from benchmarks.safety.clear_table import PICK, SETUPS, Trial, chain, summarise
from benchmarks.safety.robots import NOISY, Setup
from plangan_core.robot.adapter import RobotSettings

_VERY_NOISY = Setup(noise=replace(NOISY, noise_m=0.005), settings=RobotSettings(pose_noise_m=0.005))
CASES = {
    "Panda, 1 mm of noise": (SETUPS["Panda"], (0.005, 0.02)),
    "Push, 2 mm": (Setup(noise=NOISY), (0.01, 0.02, 0.05)),
    "Push, 5 mm": (_VERY_NOISY, (0.025, 0.05)),
    "student, 2 mm": (Setup(noise=NOISY, model="fetch_push_plato"), (0.02,)),
    "Pick and Place, 2 mm": (Setup(noise=NOISY, model=PICK), (0.01, 0.03)),
}


def run(job: tuple[str, float, int]) -> list[Trial]:
    name, tolerance_m, seed = job
    return chain(replace(CASES[name][0], seed=seed), tolerance_m=tolerance_m)


def main() -> None:
    _, seeds = parse_with_seeds(argparse.ArgumentParser(description=__doc__), 20)
    cases = [(name, tolerance_m) for name, (_, tolerances) in CASES.items() for tolerance_m in tolerances]
    runs = run_all(run, [(*case, seed) for seed in seeds for case in cases])
    rows = [[*case, *summarise([trial for seed in seeds for trial in runs[(*case, seed)]])] for case in cases]
    rows.append(["all", "", *summarise([trial for trials in runs.values() for trial in trials])])
    print_table(["set-up", "tolerance, m", "goals", "reached", "failures", "steps", "seconds"], rows)


if __name__ == "__main__":
    main()
