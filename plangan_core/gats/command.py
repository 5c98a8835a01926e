"""Learn a Q-function from a run's episodes, put it at the leaves of a search (GATS), and write DIR/model.onnx."""

import argparse
import time
from typing import Any

from plangan_core.arguments import add_run_arguments, stored_task, whole_number

DEPTH, UPDATES = 1, 12_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    for flag, kind, default, meaning in (
        ("--depth", whole_number(0, 5), DEPTH, "steps searched ahead; with 0, Q chooses alone"),
        ("--updates", whole_number(1, 10**7), UPDATES, "of Q"),
    ):
        parser.add_argument(flag, type=kind, default=default, metavar="N", help=f"{meaning}; default: {default}")
    parser.add_argument("--real-only", action="store_true", help="learn from no generated steps")


def run(args: argparse.Namespace) -> dict[str, Any]:
    began = time.monotonic()
    from plangan_core.gats.controller import SearchGraph
    from plangan_core.gats.value import learn_value
    from plangan_core.training.export import export_model
    from plangan_core.training.run import MODEL_FILE, new_folder, open_run

    trained = open_run(args.run, lambda name: stored_task(name, args.task))
    settings = {name: getattr(args, name) for name in ("seed", "depth", "updates", "real_only")}
    with new_folder(args.out):
        q = learn_value(trained, args.updates, args.seed, generated=not args.real_only)
        training = {"env_steps": trained.progress.env_steps, "settings": settings}
        export_model(SearchGraph(trained, q, args.depth), training, args.out / MODEL_FILE)
    return {"model": str(args.out / MODEL_FILE), "seconds": time.monotonic() - began}
