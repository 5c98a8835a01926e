"""Every setting of a run: a preset, changed by a YAML file, changed by the command line."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from plangan_core.data.hindsight import HindsightSettings
from plangan_core.errors import InputError
from plangan_core.gan.imagination import CriticSettings
from plangan_core.gan.learner import LearnerSettings
from plangan_core.gan.networks import NetworkSettings
from plangan_core.gan.planning import PlanningSettings
from plangan_core.push_search.learner import PushModelSettings, PushValueSettings
from plangan_core.schema import Count, Number, Schema, parse_yaml, read_yaml, validate
from plangan_core.tasks.pose_task import PoseTask
from plangan_core.tasks.task import Task
from plangan_core.training.collection import CollectionSettings


class RunSettings(Schema):
    """Those of any method."""

    seed: Count = Field(default=0, ge=0, lt=2**32, description="of the weights, the batches and the episodes")
    env_steps: Count = Field(
        default=20_000, ge=0, le=10**8, description="environment steps to learn from, discarded ones too"
    )
    evaluation_episodes: Count = Field(
        default=40, ge=1, le=10_000, description="episodes in each measurement of success, which chooses the weights"
    )
    threads: Count = Field(default=1, ge=1, le=1024, description="torch's threads")
    device: Literal["cpu", "cuda"] = Field(default="cpu", description="where the networks run")


class PushSettings(RunSettings):
    """The push search's, for a task whose goals are poses."""

    method: Literal["push_search"] = Field(default="push_search", description="marks these settings as this method's")
    device: Literal["cpu"] = Field(default="cpu", description="its networks are too small to gain from a GPU")
    model: PushModelSettings = PushModelSettings()
    value: PushValueSettings = PushValueSettings()


class Settings(RunSettings):
    """PlanGAN's. The defaults are the `compact` preset for a task that changes none."""

    task_knowledge: bool = Field(default=True, description="use the task's features, symmetries and limits")
    discovery: bool = Field(default=False, description="find the task's structure from its steps, and see it by that")
    initial_updates: Count = Field(default=1000, ge=0, description="updates on the random episodes")
    data_updates: Count = Field(default=12_000, ge=1, description="updates on the episodes given with --data")
    updates_per_step: Number = Field(default=1.0, ge=0, le=1000, description="updates for each step kept after those")
    evaluate_every: Count = Field(default=2000, ge=1, description="environment steps between measurements of success")
    collection: CollectionSettings = CollectionSettings()
    hindsight: HindsightSettings = HindsightSettings()
    networks: NetworkSettings = NetworkSettings()
    learner: LearnerSettings = LearnerSettings()
    planning: PlanningSettings = PlanningSettings()
    critic: CriticSettings | None = Field(default=None, description="null is PlanGAN as published, with none")


# For a task that has no representation of its own.
_DISCOVERING: dict[str, Any] = {
    "discovery": True,
    "evaluate_every": 4000,
    "evaluation_episodes": 32,
    "initial_updates": 700,
    "updates_per_step": 0.45,
    "collection": {
        "envs": 8,
        "round_steps": 50,
        "action_noise": 0.2,
        "chain_goals": True,
        "linger_steps": 3,
        "reset_chance": 0.5,
        "random_episodes": 12,
    },
    "hindsight": {"min_displacement": 0.3, "on_arrival": True, "rarity": 0.4, "mean_steps_ahead": 10, "recency": 2},
    "networks": {"hidden": 128},
    "learner": {"regulariser": 0, "model_steps": 2},
    "planning": {
        "horizon": 4,
        "proposals": 18,
        "discount": 0.96,
        "distance_cost": 0.4,
        "log_distance": True,
        "lead_in_cost": 0.35,
        "outside_cost": 2,
    },
    "critic": {},
}


# The values of the paper's appendix for Fetch Push.
_PAPER: dict[str, Any] = {
    "env_steps": 300_000,
    "task_knowledge": False,
    "initial_updates": 100_000,
    "updates_per_step": 5,
    "evaluate_every": 25_000,
    "evaluation_episodes": 200,
    "collection": {
        "envs": 1,
        "random_episodes": 250,
        "moved": 1,
        "keep_unmoved": False,
    },
    "hindsight": {"mean_steps_ahead": None, "min_displacement": 0.2, "recency": 1},
    "networks": {"hidden": 512, "noise_dim": 64, "batch_norm": True, "spectral_norm": True},
    "learner": {
        "tau": 5,
        "gan_loss": "wasserstein",
        "regression_loss": "squared",
        "regulariser": 30,
        "instance_noise": 0,
        "gan_batch": 128,
        "model_batch": 256,
        "generator_lr": 1e-4,
        "discriminator_lr": 1e-4,
        "model_lr": 1e-3,
        "gan_beta2": 0.999,
        "l2": 1e-4,
        "averaging": 0,
    },
    "planning": {
        "proposals": 25,
        "copies": 100,
        "horizon": 50,
        "dynamics_by_generators": True,
        "members": "rotating",
        "sharpness": None,
        "distance_cost": 0,
    },
}


def preset(name: str | None, task: Task) -> Mapping[str, Any]:
    """`compact` is the defaults, with the task's own changes."""
    if name == "paper" and isinstance(task, PoseTask):
        raise InputError(f"the paper preset is PlanGAN's, and the goals of {task.name} are poses: leave out --preset")
    if name == "paper":
        return _PAPER
    return _merged(_DISCOVERING, dict(task.settings)) if task.discovers else task.settings


def resolve_settings(base: Mapping[str, Any], file: Path | None = None, assignments: Sequence[str] = ()) -> Any:
    """Change `base` by a YAML file, then by assignments such as `planning.horizon=12`.

    They are `PushSettings` if `base` says so, and else `Settings`.
    """
    kind: type[RunSettings] = PushSettings if "method" in base else Settings
    settings = validate(kind, dict(base), "settings")
    changes = [(str(file), read_yaml(file))] if file else []
    for source, change in changes + [(text, _parse_assignment(text)) for text in assignments]:
        settings = validate(kind, _merged(settings.model_dump(), change), source)
    return settings


def _parse_assignment(text: str) -> dict[str, Any]:
    path, equals, value = text.partition("=")
    if not equals or not value.strip():
        raise InputError(f"'{text}' must have the form KEY=VALUE, such as planning.horizon=12")
    change = parse_yaml(value, text)
    for key in reversed(path.strip().split(".")):
        change = {key: change}
    return dict(change)


def _merged(base: Any, change: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(change, dict):
        return change
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}
