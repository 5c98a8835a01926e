"""A training run and its folder: starting, resuming, checkpoints, reports and the final model."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout
from ruamel.yaml import YAML
from tqdm import tqdm

from plangan_core.atomic import replacing
from plangan_core.errors import InputError
from plangan_core.tasks.task import Task
from plangan_core.training.checkpoint import Checkpoint, save_checkpoint
from plangan_core.training.export import export_model
from plangan_core.training.report import write_reports
from plangan_core.training.settings import Settings
from plangan_core.training.trainer import Progress, Trainer

CHECKPOINT_FILE = "checkpoint.safetensors"
MODEL_FILE = "model.onnx"

_LOCK_FILE = ".lock"
_CHECKPOINT_PERIOD_S = 10.0
_MAY_CHANGE_ON_RESUME = ("env_steps", "evaluate_every", "evaluation_episodes", "threads")


def train(task: Task, settings: Settings, folder: Path, *, resume: bool = False) -> Progress:
    """Train to `settings.env_steps` and write `folder/model.onnx`."""
    began = time.monotonic()
    if not resume:
        _require_unused(folder)
    with _locked(folder):
        trainer = Trainer(task, settings)
        if resume:
            checkpoint = Checkpoint.read(folder / CHECKPOINT_FILE)
            _require_same_run(checkpoint, task, settings, folder)
            checkpoint.restore(trainer)
        else:
            _require_unused(folder)  # again, now that no other run can start here
        save_checkpoint(trainer, folder / CHECKPOINT_FILE)
        with replacing(folder / "settings.yaml") as scratch:
            YAML().dump(settings.model_dump(), scratch)

        progress = trainer.progress
        began -= progress.seconds
        _run(trainer, folder, began)
        if not progress.updates:
            raise InputError(
                f"nothing was learned: all {progress.env_steps:,} steps went on random episodes. "
                "Go on with --resume and a larger --env-steps."
            )
        training = {"env_steps": progress.env_steps, "updates": progress.updates, "settings": settings.model_dump()}
        export_model(trainer.graph, training, folder / MODEL_FILE)
        progress.seconds = time.monotonic() - began
        return progress


def _run(trainer: Trainer, folder: Path, began: float) -> None:
    progress, settings = trainer.progress, trainer.settings
    saved_at = time.monotonic()
    with tqdm(total=settings.env_steps, initial=progress.env_steps, unit="step", mininterval=1, miniters=0) as bar:
        while not trainer.finished:
            trainer.advance()
            if _evaluation_is_due(trainer):
                scores = asdict(trainer.evaluate())
                counts = {"env_steps": progress.env_steps, "updates": progress.updates}
                progress.history.append(counts | {"seconds": time.monotonic() - began} | scores | progress.losses)
                write_reports(progress.history, f"{trainer.task.spec.name}, seed {settings.seed}", folder)
            if progress.history:
                bar.set_postfix_str(f"success {progress.history[-1]['success_final']:.0%}", refresh=False)
            bar.update(progress.env_steps - bar.n)
            if trainer.finished or time.monotonic() - saved_at > _CHECKPOINT_PERIOD_S:
                saved_at = time.monotonic()
                progress.seconds = saved_at - began
                save_checkpoint(trainer, folder / CHECKPOINT_FILE)


def _evaluation_is_due(trainer: Trainer) -> bool:
    progress, period = trainer.progress, trainer.settings.evaluate_every
    last = progress.history[-1]["env_steps"] if progress.history else 0
    due = trainer.finished or progress.env_steps // period > last // period
    return due and progress.planning and trainer.caught_up


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK_FILE, timeout=0):
            yield
    except Timeout as error:
        raise InputError(f"another process is training in {folder}") from error


def _require_unused(folder: Path) -> None:
    if (folder / CHECKPOINT_FILE).exists():
        raise InputError(f"{folder} already holds a run. Go on with --resume, or choose another --out.")
    if any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"{folder} is not empty. Choose another --out.")


def _require_same_run(checkpoint: Checkpoint, task: Task, settings: Settings, folder: Path) -> None:
    if checkpoint.header["task"] != task.spec.name:
        raise InputError(f"{folder} holds a run of {checkpoint.header['task']}, not of {task.spec.name}")
    stored = Settings.model_validate(checkpoint.header["settings"])
    changed = [name for name, value in settings if value != getattr(stored, name) and name not in _MAY_CHANGE_ON_RESUME]
    if changed:
        raise InputError(
            f"the run in {folder} has other settings for {', '.join(changed)}. "
            f"On --resume only {', '.join(_MAY_CHANGE_ON_RESUME)} may change."
        )
