"""Distil a run's planner into a tiny policy on noisy positions, with PLATO, and write DIR/model.onnx."""

import argparse
import time
from dataclasses import asdict
from typing import Any

from plangan_core.arguments import add_run_arguments, number, stored_task, whole_number
from plangan_core.plato.methods import METHODS, DistillSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    defaults = DistillSettings()
    parser.add_argument("--method", choices=METHODS, default=defaults.method, help="default: %(default)s")
    for flag, kind, default, metavar, meaning in (
        ("--env-steps", whole_number(100, 10**6), defaults.env_steps, "N", "environment steps to learn from"),
        ("--kl-weight", number(0, 1e6), defaults.kl_weight, "X", "how far the teacher leans toward the student"),
        ("--position-noise", number(0, 1), defaults.position_noise_m, "METRES", "on what the student is shown"),
    ):
        parser.add_argument(flag, type=kind, default=default, metavar=metavar, help=f"{meaning}; default: {default}")


def run(args: argparse.Namespace) -> dict[str, Any]:
    began = time.monotonic()
    from plangan_core.plato.distillation import distill
    from plangan_core.training.export import export_model
    from plangan_core.training.run import MODEL_FILE, new_folder, open_run

    settings = DistillSettings(
        seed=args.seed,
        method=args.method,
        env_steps=args.env_steps,
        kl_weight=args.kl_weight,
        position_noise_m=args.position_noise,
    )
    teacher = open_run(args.run, lambda name: stored_task(name, args.task))
    with new_folder(args.out):
        result = distill(teacher, settings)
        counts = {
            "env_steps": result.env_steps,
            "teacher_env_steps": teacher.progress.env_steps,
            "unsafe_events": sum(result.unsafe_events),
        }
        export_model(result.student, counts | {"settings": asdict(settings)}, args.out / MODEL_FILE)
    return {"model": str(args.out / MODEL_FILE), **counts, "seconds": time.monotonic() - began}
