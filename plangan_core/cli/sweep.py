"""Train several seeds of several settings on Ray, and compare them. Run it again to go on after a stop."""

import argparse
import itertools
import math
from pathlib import Path
from typing import Any
from urllib.parse import quote

from plangan_core.arguments import add_training_arguments, whole_number
from plangan_core.errors import InputError
from plangan_core.tasks import get_task

MAX_RUNS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    parser.add_argument(
        "--seeds", type=whole_number(1, MAX_RUNS), default=3, metavar="N", help="counting up from --seed; default: 3"
    )
    parser.add_argument(
        "--vary", action="append", default=[], metavar="KEY=A,B", help="values to try; several give every combination"
    )
    parser.add_argument("--address", metavar="HOST:PORT", help="of a Ray cluster; default: this computer")


def run(args: argparse.Namespace) -> dict[str, Any]:
    task = get_task(args.task)

    from plangan_core.training.comparison import read_history, write_comparison
    from plangan_core.training.settings import preset, resolve_settings
    from plangan_core.training.sweep import run_sweep

    choices = [_assignments(text) for text in args.vary]
    if (count := args.seeds * math.prod(map(len, choices))) > MAX_RUNS:
        raise InputError(f"that is {count:,} runs, and the limit is {MAX_RUNS:,}")
    variants: dict[str, list[Path]] = {}
    runs = {}
    for combination in itertools.product(*choices):
        settings = resolve_settings(preset(args.preset, task), args.config, [*args.set, *combination])
        name = ",".join(combination) or "default"
        for seed in range(settings.seed, settings.seed + args.seeds):
            path = args.out / quote(name, safe="=,") / f"seed{seed}"
            variants.setdefault(name, []).append(path)
            runs[path] = settings.model_copy(update={"seed": seed})

    run_sweep(task.spec.cell or args.task, runs, args.out, args.address)
    curves = {name: [read_history(path) for path in paths] for name, paths in variants.items()}
    return {"plot": str(args.out / "curves.png"), "table": write_comparison(curves, task.name, args.out)}


def _assignments(text: str) -> list[str]:
    key, _, values = text.partition("=")
    if key.strip() == "seed":
        raise InputError("choose seeds with --seed and --seeds, not with --vary")
    return list(dict.fromkeys(f"{key.strip()}={value.strip()}" for value in values.split(",")))
