"""A training run and its folder: starting, resuming, checkpoints, reports and the final model."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import torch
from ruamel.yaml import YAML
from tqdm import tqdm

from plangan_core.atomic import replacing
from plangan_core.cell.description import Cell
from plangan_core.data.episodes import Episode
from plangan_core.errors import InputError
from plangan_core.locking import lock
from plangan_core.schema import validate
from plangan_core.tasks.task import Task
from plangan_core.training.checkpoint import Checkpoint, save_checkpoint
from plangan_core.training.export import export_model
from plangan_core.training.methods import make_trainer
from plangan_core.training.plangan_trainer import PlanGanTrainer
from plangan_core.training.report import write_reports
from plangan_core.training.settings import RunSettings
from plangan_core.training.trainer import Progress, Trainer

CHECKPOINT_FILE = "checkpoint.safetensors"
MODEL_FILE = "model.onnx"
STRUCTURE_FILE = "structure.yaml"

_LOCK_FILE = ".lock"
_CHECKPOINT_PERIOD_S = 10.0
_MAY_CHANGE_ON_RESUME = ("env_steps", "evaluate_every", "evaluation_episodes", "threads", "device")


def train(
    task: Task,
    settings: RunSettings,
    folder: Path,
    *,
    data: Sequence[Episode] = (),
    resume: bool = False,
    pause_after_s: float = math.inf,
) -> Progress:
    """Train on `data` and then to `settings.env_steps`, and write `folder/model.onnx`.

    A run that pauses writes a checkpoint and no model.
    """
    called = time.monotonic()
    if not resume:
        require_unused(folder)
    trainer = make_trainer(task, settings)
    with locked(folder), closing(trainer):
        if resume:
            checkpoint = Checkpoint.read(folder / CHECKPOINT_FILE)
            require_same_run(checkpoint, task, settings, folder)
            checkpoint.restore(trainer)
            if data and sum(map(len, data)) != trainer.progress.data_steps:
                raise InputError(f"the run in {folder} began with other data, and none can be added on --resume")
        else:
            require_unused(folder)  # again, now that no other run can start here
            if data:
                trainer.start_from(data)
        save_checkpoint(trainer, folder / CHECKPOINT_FILE)
        with replacing(folder / "settings.yaml") as scratch:
            YAML().dump(settings.model_dump(), scratch)

        progress = trainer.progress
        began = called - progress.seconds
        _run(trainer, folder, began, called + pause_after_s)
        if trainer.finished:
            _export(trainer, folder)
        progress.seconds = time.monotonic() - began
        return progress


def _run(trainer: Trainer, folder: Path, began: float, pause_at: float) -> None:
    progress, settings = trainer.progress, trainer.settings
    saved_at, paused, (done, total, unit) = time.monotonic(), False, trainer.work
    with tqdm(total=total, initial=done, unit=unit, mininterval=1, miniters=0) as bar:
        while not trainer.finished and not paused:
            trainer.advance()
            if trainer.report_is_due:
                scores = asdict(trainer.evaluate()) if settings.env_steps else {}
                counts = {"env_steps": progress.env_steps, "updates": progress.updates}
                progress.history.append(counts | {"seconds": time.monotonic() - began} | scores | progress.losses)
                write_reports(progress.history, f"{trainer.task.name}, seed {settings.seed}", folder)
            if progress.history and "success_final" in progress.history[-1]:
                bar.set_postfix_str(f"success {progress.history[-1]['success_final']:.0%}", refresh=False)
            bar.update(trainer.work.done - bar.n)
            paused = time.monotonic() > pause_at
            if trainer.finished or paused or time.monotonic() - saved_at > _CHECKPOINT_PERIOD_S:
                saved_at = time.monotonic()
                progress.seconds = saved_at - began
                save_checkpoint(trainer, folder / CHECKPOINT_FILE)


def _export(trainer: Trainer, folder: Path) -> None:
    progress = trainer.progress
    if not progress.updates:
        raise InputError(
            f"nothing was learned: all {progress.env_steps:,} steps went on random episodes. "
            "Go on with --resume and a larger --env-steps."
        )
    progress.shipped = trainer.return_to_best() or progress.history[-1]
    training = {name: getattr(progress, name) for name in ("env_steps", "data_steps", "validation_steps", "updates")}
    training |= {"shipped_updates": progress.shipped["updates"], "settings": trainer.settings.model_dump()}
    if progress.structure:
        training["structure"] = progress.structure
        with replacing(folder / STRUCTURE_FILE) as scratch:
            YAML().dump(progress.structure, scratch)
    export_model(trainer.graph(torch.device("cpu")), training, folder / MODEL_FILE)


def locked(folder: Path) -> AbstractContextManager[object]:
    return lock(folder / _LOCK_FILE, f"another process is training in {folder}")


def open_run(folder: Path, task_for: Callable[[str | Cell], Task]) -> PlanGanTrainer:
    """A run with the weights that it shipped or last saved, for another method to build on.

    `task_for` finds its task by a name or a cell.
    """
    if not (folder / CHECKPOINT_FILE).is_file():
        raise InputError(f"{folder} is not a run's folder: it has no {CHECKPOINT_FILE}. `plangan train` makes one.")
    checkpoint = Checkpoint.read(folder / CHECKPOINT_FILE)
    trainer = checkpoint.trainer(task_for(checkpoint.cell or checkpoint.header["task"]))
    if not isinstance(trainer, PlanGanTrainer):
        raise InputError(
            f"this builds on PlanGAN's generators, and the run in {folder} has none: its goals are poses, and its "
            "model searches with a learned value already"
        )
    if not trainer.progress.updates:
        raise InputError(f"the run in {folder} has learned nothing yet. Go on with `plangan train --resume`.")
    if trainer.finished:
        trainer.return_to_best()
    return trainer


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Hold an empty folder, so that nothing of the user's is overwritten."""
    _require_empty(folder)
    with locked(folder):
        _require_empty(folder)
        yield


def require_unused(folder: Path) -> None:
    if (folder / CHECKPOINT_FILE).exists():
        raise InputError(f"{folder} already holds a run. Go on with --resume, or choose another --out.")
    _require_empty(folder)


def _require_empty(folder: Path) -> None:
    if any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"{folder} is not empty. Choose another --out.")


def require_same_run(checkpoint: Checkpoint, task: Task, settings: RunSettings, folder: Path) -> None:
    # The reach is worked out, and its last digits may differ between computers.
    was, now = (cell and replace(cell, reach=None) for cell in (checkpoint.cell, task.spec.cell))
    if was and now and was != now:
        raise InputError(f"the run in {folder} began with another cell. Change the file back, or choose another --out.")
    if checkpoint.header["task"] != task.spec.name:
        raise InputError(f"{folder} holds a run of {checkpoint.header['task']}, not of {task.spec.name}")
    stored = validate(type(settings), checkpoint.header["settings"], str(checkpoint.path))
    changed = [name for name, value in settings if value != getattr(stored, name) and name not in _MAY_CHANGE_ON_RESUME]
    if changed:
        raise InputError(
            f"the run in {folder} has other settings for {', '.join(changed)}. "
            f"On --resume only {', '.join(_MAY_CHANGE_ON_RESUME)} may change."
        )
