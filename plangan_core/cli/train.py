"""Train PlanGAN on a task, and write DIR/model.onnx."""

import argparse
import shlex
import sys
from typing import Any

from plangan_core.arguments import add_training_arguments
from plangan_core.errors import InputError
from plangan_core.tasks import get_task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser)
    parser.add_argument(
        "--data",
        action="append",
        default=[],
        metavar="PATH",
        help="a rosbag2 recording or a Minari dataset to learn from: alone, or before --env-steps if that is given",
    )
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint in DIR")


def run(args: argparse.Namespace) -> dict[str, Any]:
    task = get_task(args.task)

    from plangan_core.data.sources import load_episodes
    from plangan_core.training.checkpoint import Checkpoint
    from plangan_core.training.run import CHECKPOINT_FILE, MODEL_FILE, train
    from plangan_core.training.settings import preset, resolve_settings

    if args.resume and args.preset is None:
        base = Checkpoint.read(args.out / CHECKPOINT_FILE).header["settings"]
    else:
        base = {**preset(args.preset, task), **({"env_steps": 0} if args.data else {})}
    settings = resolve_settings(base, args.config, args.set)
    if not (settings.env_steps or args.data or args.resume):
        raise InputError("with no environment steps there is nothing to learn from: add --data")
    data = [episode for source in args.data for episode in load_episodes(source, task)]
    try:
        progress = train(task, settings, args.out, data=data, resume=args.resume)
    except KeyboardInterrupt:
        if (args.out / CHECKPOINT_FILE).exists():
            command = ["plangan", "train", args.task, "--out", str(args.out), "--resume"]
            print(f"To go on: {shlex.join(command)}", file=sys.stderr)
        raise
    return {
        "model": str(args.out / MODEL_FILE),
        "env_steps": progress.env_steps,
        "data_steps": progress.data_steps,
        "seconds": progress.seconds,
        "validation_steps": progress.validation_steps,
        "shipped_env_steps": progress.shipped["env_steps"],
        "success_final": progress.shipped.get("success_final"),
    }
