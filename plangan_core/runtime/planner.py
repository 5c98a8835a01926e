"""Runs a model file in ONNX Runtime."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from plangan_core.errors import InputError, StoredFileError
from plangan_core.runtime.metadata import ModelMetadata
from plangan_core.runtime.session import Session
from plangan_core.runtime.spec import TaskSpec

SHIPPED_MODELS = Path(__file__).parents[1] / "models"


class Plan(NamedTuple):
    """The graph's outputs, by name, for one observation."""

    action: np.ndarray  # (action_dim,)
    next_observation: np.ndarray  # (observation_dim,), predicted; what the model leaves out is unchanged
    path: np.ndarray  # (horizon, goal_dim), the achieved goal along the best imagined rollout


class Planner:
    """A trained controller: an observation and a goal go in, the next action comes out. Give each thread its own."""

    def __init__(self, session: Session, metadata: ModelMetadata, seed: int | None) -> None:
        self.metadata = metadata
        self.task = metadata.task
        self.provider = session.provider
        self._session = session
        self._seeds = np.random.SeedSequence(seed)
        self.reset()

    @classmethod
    def load(cls, model: str | Path, seed: int | None = None, device: str = "cpu") -> "Planner":
        """Load a shipped model by its name, or a model file by its path. A seed makes the actions repeatable.

        `device` is "cpu" or "cuda". A GPU that cannot be used is an error.
        """
        path = _locate(model)
        session = Session(path, device)
        metadata = ModelMetadata.from_properties(session.properties, path)
        _require_tensors(session, metadata.task, path)
        return cls(session, metadata, seed)

    def reset(self) -> None:
        """Begin an episode. Its noise depends on the seed and its number, not on how earlier ones went."""
        self.rng = np.random.default_rng(self._seeds.spawn(1)[0])

    def act(self, observation: ArrayLike, goal: ArrayLike) -> np.ndarray:
        """Choose the next action.

        Args:
            observation: Shape (..., observation_dim), as the environment gives it.
            goal: Shape (..., goal_dim), metres, world frame. One goal may serve a whole batch.

        Returns:
            Actions within the task's limits, shape (..., action_dim).
        """
        observations = _checked("observation", observation, self.task.observation_dim)
        goals = _checked("goal", goal, self.task.goal_dim)
        batch = observations.shape[:-1]
        if goals.shape[:-1] not in ((), batch):
            raise InputError(f"goal has shape {goals.shape}, which does not match observation's {observations.shape}")
        if not batch:
            return self.plan(observations, goals, self.task.tolerance_m).action
        goals = np.broadcast_to(goals, (*batch, self.task.goal_dim))
        actions = np.empty((*batch, self.task.action_dim), np.float32)
        for index in np.ndindex(batch):
            actions[index] = self.plan(observations[index], goals[index], self.task.tolerance_m).action
        return actions

    def plan(self, observation: np.ndarray, goal: np.ndarray, tolerance_m: float) -> Plan:
        """Plan for one finite observation and goal, and say what the model expects to happen."""
        inputs, outputs = self._session.inputs, self._session.outputs
        inputs["observation"][0], inputs["goal"][0], inputs["tolerance"][0] = observation, goal, tolerance_m
        self.rng.standard_normal(dtype=np.float32, out=inputs["noise"])
        self._session.run()
        return Plan(*[outputs[name][0].copy() for name in Plan._fields])


def _locate(model: str | Path) -> Path:
    shipped = {path.stem: path for path in SHIPPED_MODELS.glob("*.onnx")}
    path = shipped.get(str(model)) or Path(model).expanduser()
    if path.is_dir():
        path /= "model.onnx"
    if not path.is_file():
        raise StoredFileError(f"'{path}' is neither a file nor a shipped model ({', '.join(sorted(shipped))})")
    return path


def _require_tensors(session: Session, task: TaskSpec, path: Path) -> None:
    """Or a graph that is not the one described would fail in the middle of a goal."""
    last_sizes = {
        "observation": task.observation_dim,
        "goal": task.goal_dim,
        "tolerance": 1,
        "action": task.action_dim,
        "next_observation": task.observation_dim,
        "path": task.goal_dim,
    }
    arrays = session.inputs | session.outputs
    for name, size in last_sizes.items():
        if name not in arrays or arrays[name].shape[-1:] != (size,):
            raise StoredFileError(f"{path} is not the model that its metadata describes: it has no '{name}' of {size}")


def _checked(name: str, values: ArrayLike, width: int) -> np.ndarray:
    try:
        array = np.asarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers, got {type(values).__name__}") from error
    if array.shape[-1:] != (width,):
        raise InputError(f"{name} must have {width} values in its last dimension, got shape {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} is not finite at index {np.argwhere(~np.isfinite(array))[0].tolist()}")
    return array
