"""One Q-function under searches of each depth, beside the planner of the run that it was learned from."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.controllers import compare
from benchmarks.harness import run_all
from plangan_core.gats.command import UPDATES
from plangan_core.gats.controller import SearchGraph
from plangan_core.gats.value import learn_value
from plangan_core.tasks import get_task
from plangan_core.training.export import export_model
from plangan_core.training.run import MODEL_FILE, open_run

DEPTHS = {True: (0, 1, 2, 3), False: (0, 1)}  # with generated steps, and without


def build(job: tuple[Path, bool, Path]) -> dict[str, str]:
    run_folder, generated, folder = job
    run = open_run(run_folder, get_task)
    q, models = learn_value(run, UPDATES, seed=0, generated=generated), {}
    for depth in DEPTHS[generated]:
        path = folder / f"{generated}{depth}.onnx"
        export_model(SearchGraph(run, q, depth), {}, path)
        models[f"depth {depth}" + ("" if generated else ", `--real-only`")] = str(path)
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN_DIR")
    parser.add_argument("--episodes", type=int, default=500)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        built = run_all(build, [(args.run, generated, Path(folder)) for generated in DEPTHS])
        models = {name: file for each in built.values() for name, file in each.items()}
        compare(models | {"the PlanGAN planner": str(args.run / MODEL_FILE)}, args.episodes)


if __name__ == "__main__":
    main()
