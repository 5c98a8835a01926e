"""Train PlanGAN on a task, and write DIR/model.onnx."""

import argparse
import sys
from pathlib import Path
from typing import Any

from plangan_core.tasks import TASKS, get_task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help=f"{', '.join(TASKS)}, a Gymnasium id, or module:Class")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder, new or empty")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--env-steps", type=int, metavar="N", help="environment steps to learn from")
    parser.add_argument("--preset", choices=("compact", "paper"), help="default: compact")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in YAML, such as a run's settings.yaml")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, such as planning.horizon=12"
    )
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint in DIR")


def run(args: argparse.Namespace) -> dict[str, Any]:
    task = get_task(args.task)

    from plangan_core.training.checkpoint import Checkpoint
    from plangan_core.training.run import CHECKPOINT_FILE, MODEL_FILE, train
    from plangan_core.training.settings import preset, resolve_settings

    folder = args.out.expanduser()
    if args.resume and args.preset is None:
        base = Checkpoint.read(folder / CHECKPOINT_FILE).header["settings"]
    else:
        base = preset(args.preset or "compact", task)
    flags = [f"{name}={value}" for name in ("seed", "env_steps") if (value := getattr(args, name)) is not None]
    settings = resolve_settings(base, args.config, args.set + flags)
    try:
        progress = train(task, settings, folder, resume=args.resume)
    except KeyboardInterrupt:
        if (folder / CHECKPOINT_FILE).exists():
            print(f"To go on: plangan train {args.task} --out {folder} --resume", file=sys.stderr)
        raise
    return {
        "model": str(folder / MODEL_FILE),
        "env_steps": progress.env_steps,
        "seconds": progress.seconds,
        "success_final": progress.history[-1]["success_final"],
    }
