"""A run's whole state in one safetensors file: tensors, and JSON for the rest. No pickle."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from plangan_core.atomic import replacing
from plangan_core.cell.description import Cell
from plangan_core.data.episodes import pack, unpack
from plangan_core.errors import StoredFileError
from plangan_core.tasks.task import Task
from plangan_core.training.methods import make_trainer
from plangan_core.training.settings import resolve_settings
from plangan_core.training.trainer import Progress, Trainer
from plangan_core.versions import require_readable

FORMAT_VERSION = 2
_KEY = "plangan_checkpoint"
_HEADER_KEYS = {"task", "settings", "progress", "numpy_random"}


def save_checkpoint(trainer: Trainer, path: Path) -> None:
    groups: dict[str, dict[str, Tensor]] = {
        "learner": trainer.learner.state_dict(),
        "best": trainer.best_weights,
        "random": {"torch": torch.get_rng_state()},
    }
    if trainer.episodes:
        groups["episodes"] = {name: torch.from_numpy(array) for name, array in pack(trainer.episodes).items()}
    for name, optimiser in trainer.learner.optimisers.items():
        for index, moments in optimiser.state_dict()["state"].items():
            groups[f"optimiser.{name}.{index}"] = moments
    header = {
        "format_version": FORMAT_VERSION,
        "task": trainer.task.spec.name,
        "cell": trainer.task.spec.cell and asdict(trainer.task.spec.cell),
        "settings": trainer.settings.model_dump(),
        "progress": asdict(trainer.progress),
        "numpy_random": trainer.rng.bit_generator.state,
    }
    tensors = {
        f"{group}/{key}": value.contiguous() for group, values in groups.items() for key, value in values.items()
    }
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {_KEY: json.dumps(header)}))


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    header: dict[str, Any]
    groups: dict[str, dict[str, Tensor]]

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(path, "pt") as file:
                header = json.loads(file.metadata()[_KEY])
                require_readable(path, header["format_version"], FORMAT_VERSION)
                if missing := _HEADER_KEYS - header.keys():
                    raise ValueError(f"it has no {min(missing)}")
                for name in file.offset_keys():
                    group, key = name.split("/")
                    groups.setdefault(group, {})[key] = file.get_tensor(name).clone()
        except FileNotFoundError as error:
            raise StoredFileError(f"there is no run to resume: {path} does not exist") from error
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise StoredFileError(f"{path} is damaged, or is not a plangan checkpoint: {error}") from error
        return cls(path, header, groups)

    @property
    def cell(self) -> Cell | None:
        """Version 1 had no cells."""
        try:
            return Cell.from_dict(self.header["cell"]) if self.header.get("cell") else None
        except (KeyError, TypeError) as error:
            raise StoredFileError(f"{self.path} is damaged: its cell cannot be read") from error

    def trainer(self, task: Task) -> Trainer:
        """The run as it was saved, on the CPU."""
        trainer = make_trainer(task, resolve_settings({**self.header["settings"], "device": "cpu"}))
        self.restore(trainer)
        return trainer

    def restore(self, trainer: Trainer) -> None:
        """Put a new trainer into the state of the one that was saved."""
        try:
            self._restore(trainer)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            cause = " ".join(str(error).split())[:200]
            raise StoredFileError(f"{self.path} does not fit this task's networks, or is damaged: {cause}") from error

    def _restore(self, trainer: Trainer) -> None:
        trainer.learner.load_state_dict(self.groups["learner"])
        for name, optimiser in trainer.learner.optimisers.items():
            state = optimiser.state_dict()
            for index in state["param_groups"][0]["params"]:
                if moments := self.groups.get(f"optimiser.{name}.{index}"):
                    state["state"][index] = moments
            optimiser.load_state_dict(state)
        if episodes := self.groups.get("episodes"):
            trainer.episodes = unpack({name: tensor.numpy() for name, tensor in episodes.items()})
        trainer.best_weights = self.groups.get("best", {})
        trainer.progress = Progress(**self.header["progress"])
        trainer.rng.bit_generator.state = self.header["numpy_random"]
        torch.set_rng_state(self.groups["random"]["torch"])
        trainer.restored()
