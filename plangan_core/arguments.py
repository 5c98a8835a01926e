"""Arguments that several subcommands take."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from plangan_core.atomic import require_writable
from plangan_core.cell import SHIPPED_CELLS
from plangan_core.cell.description import Cell
from plangan_core.errors import InputError
from plangan_core.runtime.planner import Planner
from plangan_core.runtime.session import PROVIDERS
from plangan_core.tasks import TASKS, Task, get_task
from plangan_core.tasks.task import physics_of

PlannerT = TypeVar("PlannerT", bound=Planner)

_OUTPUT_FOLDERS = ("out", "record")
_OUTPUT_FILES = ("memory", "picture", "video")


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high}, got '{text}'")
        return int(text)

    return parse


def number(low: float, high: float) -> Callable[[str], float]:
    def decimal_number(text: str) -> float:  # argparse puts this name into its message for a ValueError
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"must be a number from {low:g} to {high:g}, got '{text}'")
        return float(text)

    return decimal_number


def file_ending(*suffixes: str) -> Callable[[str], Path]:
    def parse(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"must end in {' or '.join(suffixes)}, got '{text}'")
        return user_path(text)

    return parse


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def require_outputs(args: argparse.Namespace) -> None:
    """Check every path that the command will write, before it does any work."""
    options: dict[Path, str] = {}
    for option in (*_OUTPUT_FOLDERS, *_OUTPUT_FILES):
        if path := getattr(args, option, None):
            require_writable(path, folder=option in _OUTPUT_FOLDERS)
            if (other := options.setdefault(path.resolve(), option)) != option:
                raise InputError(f"--{other} and --{option} are both {path}. Give each a path of its own.")


def simulated_planner(args: argparse.Namespace, kind: type[PlannerT]) -> PlannerT:
    """The model of `add_simulation_arguments`."""
    import mujoco

    planner = kind.load(args.model, args.seed, args.device, args.cell)
    theirs, ours = planner.metadata.libraries.get("mujoco"), mujoco.__version__
    if theirs and theirs != ours:
        print(
            f"plangan: warning: the model was made with MuJoCo {theirs}, and this is {ours}: its results may differ",
            file=sys.stderr,
        )
    return planner


def stored_task(name: str | Cell, reference: str | None) -> Task:
    """The task that a file names, or the one given with --task. Only the command line may name a module to import."""
    if isinstance(name, Cell):
        if reference is not None:
            raise InputError("this model carries its own cell, so it takes no --task: --cell puts it in another")
        return get_task(name)
    if reference is None and ":" in name:
        raise InputError(f"this model's environment is in a module: if you trust it, add --task {name}")
    task = get_task(reference or name)
    its_env_id = TASKS[name].env_id if name in TASKS else name
    if task.name != name and physics_of(task.env_id) != physics_of(its_env_id):
        raise InputError(f"this model is for {name}, but --task {reference} runs {task.env_id}")
    return task


def add_task_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", metavar="TASK", help="as for `plangan train`; needed if it is in a module of yours")


def add_picture_argument(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--picture", type=file_ending(".png", ".svg", ".pdf"), metavar="FILE", help=meaning)


def add_seed_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole_number(0, 2**31 - 1), default=0, metavar="N", help="default: 0")


def add_out_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=user_path, required=True, metavar="DIR", help="the folder to write")


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """For the commands that build another controller from a trained run."""
    parser.add_argument("run", type=user_path, metavar="RUN_DIR", help="a folder that `plangan train` wrote")
    add_out_argument(parser)
    add_seed_argument(parser)
    add_task_argument(parser)


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "task",
        metavar="TASK",
        help=f"a cell file, {', '.join([*TASKS, *SHIPPED_CELLS])}, a Gymnasium id, or module:Class",
    )
    add_out_argument(parser)
    parser.add_argument("--preset", choices=("compact", "paper"), help="default: compact")
    parser.add_argument(
        "--config", type=user_path, metavar="FILE", help="settings in YAML, such as a run's settings.yaml"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, such as planning.horizon=12"
    )
    for name, meaning in (("seed", "default: 0"), ("env_steps", "environment steps to learn from")):
        flag, assignment = "--" + name.replace("_", "-"), f"{name}={{}}".format
        parser.add_argument(flag, dest="set", action="append", type=assignment, metavar="N", help=meaning)
    parser.add_argument(
        "--device", dest="set", action="append", type="device={}".format, metavar="cpu|cuda", help="default: cpu"
    )


def add_simulation_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a shipped model's name, a model file, or a run's folder")
    add_seed_argument(parser)
    parser.add_argument("--cell", type=user_path, metavar="FILE", help="put a cell's model in this other cell")
    parser.add_argument("--device", choices=PROVIDERS, default="cpu", help="where to plan; default: cpu")
    parser.add_argument("--video", type=_video_file, metavar="FILE", help="film the first 1,500 steps, as .mp4 or .gif")
    parser.add_argument("--record", type=user_path, metavar="PATH", help="keep the episodes in a new rosbag2 folder")


def _video_file(text: str) -> Path:
    # MuJoCo reads this when it is first imported. EGL needs no screen.
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")
    return file_ending(".mp4", ".gif")(text)
