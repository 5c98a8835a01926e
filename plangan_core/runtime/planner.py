"""Runs a model file in ONNX Runtime."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from plangan_core.errors import InputError, StoredFileError
from plangan_core.extras import explain_missing_extras
from plangan_core.runtime.metadata import ModelMetadata

SHIPPED_MODELS = Path(__file__).parents[1] / "models"


class Plan(NamedTuple):
    """The graph's outputs, by name, for one observation."""

    action: np.ndarray  # (action_dim,)
    next_observation: np.ndarray  # (observation_dim,), predicted; what the model leaves out is unchanged
    path: np.ndarray  # (horizon, goal_dim), the achieved goal along the best imagined rollout


class Planner:
    """A trained controller: an observation and a goal go in, the next action comes out."""

    def __init__(self, session: Any, metadata: ModelMetadata, seed: int | None) -> None:
        self.metadata = metadata
        self.task = metadata.task
        self._session = session
        self._noise_shape = next(entry.shape for entry in session.get_inputs() if entry.name == "noise")
        self._seeds = np.random.SeedSequence(seed)
        self.reset()

    @classmethod
    def load(cls, model: str | Path, seed: int | None = None) -> "Planner":
        """Load a shipped model by its name, or a model file by its path. A seed makes the actions repeatable."""
        path = _locate(model)
        session = _open_session(path)
        metadata = ModelMetadata.from_properties(session.get_modelmeta().custom_metadata_map, path)
        return cls(session, metadata, seed)

    def reset(self) -> None:
        """Begin an episode. Its noise depends on the seed and its number, not on how earlier ones went."""
        self._rng = np.random.default_rng(self._seeds.spawn(1)[0])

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
        goals = np.broadcast_to(goals, (*batch, self.task.goal_dim))
        actions = np.empty((*batch, self.task.action_dim), np.float32)
        for index in np.ndindex(batch):
            actions[index] = self.plan(observations[index], goals[index], self.task.tolerance_m).action
        return actions

    def plan(self, observation: np.ndarray, goal: np.ndarray, tolerance_m: float) -> Plan:
        """Plan for one finite observation and goal, and say what the model expects to happen."""
        inputs = {
            "observation": np.asarray(observation, np.float32)[None],
            "goal": np.asarray(goal, np.float32)[None],
            "tolerance": np.full((1, 1), tolerance_m, np.float32),
            "noise": self._rng.standard_normal(self._noise_shape, np.float32),
        }
        return Plan(*(output[0] for output in self._session.run(Plan._fields, inputs)))


def _locate(model: str | Path) -> Path:
    shipped = {path.stem: path for path in SHIPPED_MODELS.glob("*.onnx")}
    path = shipped.get(str(model)) or Path(model).expanduser()
    if path.is_dir():
        path /= "model.onnx"
    if not path.is_file():
        raise StoredFileError(f"'{path}' is neither a file nor a shipped model ({', '.join(sorted(shipped))})")
    return path


def _open_session(path: Path) -> Any:
    with explain_missing_extras():
        import onnxruntime

    options = onnxruntime.SessionOptions()
    # The products are too small to share out, and a pool's spinning threads would starve the simulator.
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise StoredFileError(f"{path} cannot be loaded as an ONNX model: {' '.join(str(error).split())}") from error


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
