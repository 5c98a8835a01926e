"""Runs a model file in ONNX Runtime."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from plangan_core.errors import InputError, StoredFileError
from plangan_core.extras import explain_missing_extras
from plangan_core.runtime.metadata import BATCH_KEY, ModelMetadata
from plangan_core.runtime.session import Session
from plangan_core.runtime.spec import TaskSpec
from plangan_core.shipped import locate
from plangan_core.vectors import unit

SHIPPED_MODELS = Path(__file__).parents[1] / "models"
_STUDENT_STOPS_WITHIN = 0.5  # of the tolerance
_FEWEST_IN_A_BLOCK = 8  # rows. Fewer are planned sooner one by one.
_FLOAT32_MAX = float(np.finfo(np.float32).max)  # anything larger is infinite to the graph

Tolerance = float | tuple[float, float]  # of a point, or of a pose's place and its yaw
PlannerT = TypeVar("PlannerT", bound="Planner")


class Plan(NamedTuple):
    """The graph's outputs, by name, for one observation."""

    action: np.ndarray  # (action_dim,)
    next_observation: np.ndarray  # (observation_dim,), predicted; what the model leaves out is unchanged
    path: np.ndarray  # (steps, goal_dim), the achieved goal as far ahead as the controller looks


class Planner:
    """A trained controller: an observation and a goal go in, the next action comes out. Give each thread its own."""

    def __init__(self, session: Session, metadata: ModelMetadata, seed: int | None) -> None:
        self.metadata = metadata
        self.task = metadata.task
        self.provider = session.provider
        self._session = session
        inputs, outputs = session.inputs, session.outputs
        self._observation, self._goal, self._action = inputs["observation"][0], inputs["goal"][0], outputs["action"][0]
        self._tolerance, self._noise, self._memory = (inputs.get(name) for name in ("tolerance", "noise", "memory"))
        self._takes_angle = self._tolerance is not None and self._tolerance.size > 1  # as a second tolerance
        self._seeds = np.random.SeedSequence(seed)
        self.reset()

    @classmethod
    def load(
        cls: type[PlannerT],
        model: str | Path,
        seed: int | None = None,
        device: str = "cpu",
        cell: str | Path | None = None,
    ) -> PlannerT:
        """Load a shipped model by its name, or a model file by its path. A seed makes the actions repeatable.

        `device` is "cpu" or "cuda". A GPU that cannot be used is an error. `cell` is the file of another cell than
        the model's own, with another arm or table for it to work on. Reading one needs the `sim` extra.
        """
        path = _locate(model)
        session = Session(path, device)
        metadata = ModelMetadata.from_properties(session.properties, path)
        _require_tensors(session, metadata.task, path)
        planner = cls(session, metadata, seed)
        if cell is not None:
            planner.task = _moved(metadata.task, cell)
        if "part_map" in session.inputs and planner.task.cell:
            from plangan_core.runtime.keep_out import cell_keep_out  # other models do without shapely

            for name, values in cell_keep_out(planner.task.cell)._asdict().items():
                session.inputs[name][...] = values
        return planner

    @property
    def takes_tolerance(self) -> bool:
        """A student does not: it was taught to stop at half the task's."""
        return self._tolerance is not None

    def reset(self) -> None:
        """Begin an episode, with an empty memory. Its noise depends on the seed and its number alone."""
        self._row_memories: dict[tuple[int, ...], np.ndarray] = {}
        if self._memory is not None:
            self._memory.fill(0)
        self.rng = np.random.default_rng(self._seeds.spawn(1)[0])

    def act(self, observation: ArrayLike | Mapping[str, np.ndarray], goal: ArrayLike) -> np.ndarray:
        """Choose the next action. A controller with a memory follows each row of a batch from call to call.

        Args:
            observation: Shape (..., observation_dim), or a goal environment's whole dictionary.
            goal: Shape (..., goal_dim), metres, world frame; a pose has its yaw last. One may serve a whole batch.

        Returns:
            Actions within the task's limits, shape (..., action_dim).
        """
        if isinstance(observation, Mapping):
            try:
                observation = self.task.vector(observation)
            except KeyError as error:
                raise InputError(f"observation is a dictionary that lacks {error}") from error
        observations = _checked("observation", observation, self.task.observation_dim)
        goals = _checked("goal", goal, self.task.goal_dim)
        turning = self.task.turning if self._takes_angle else None
        tolerance = (self.task.tolerance_m, turning.tolerance_rad) if turning else self.task.tolerance_m
        if observations.ndim == goals.ndim == 1:
            self._run(observations, goals, tolerance)
            return self._action.copy()
        batch = observations.shape[:-1]
        if goals.shape[:-1] not in ((), batch):
            raise InputError(f"goal has shape {goals.shape}, which does not match observation's {observations.shape}")
        goals = np.broadcast_to(goals, (*batch, self.task.goal_dim))
        actions = np.empty((*batch, self.task.action_dim), np.float32)
        done = self._act_in_blocks(
            *(each.reshape(math.prod(batch), each.shape[-1]) for each in (observations, goals, actions))
        )
        for row in islice(np.ndindex(batch), done, None):
            with self._remembering(batch + row):
                self._run(observations[row], goals[row], tolerance)
            actions[row] = self._action
        return actions

    def plan(
        self, observation: np.ndarray, goal: np.ndarray, tolerance_m: float, angle_tolerance: float = math.pi
    ) -> Plan:
        """Plan for one finite observation and goal, and say what the model expects to happen.

        `angle_tolerance` is for a pose, in radians. With half a turn, any yaw will do.
        """
        if not self.takes_tolerance:  # so show it a goal that much farther on
            beyond_m = _STUDENT_STOPS_WITHIN * max(0.0, self.metadata.task.tolerance_m - tolerance_m)
            goal = goal + beyond_m * unit(goal - self.task.goals.achieved(observation))
        self._run(observation, goal, (tolerance_m, angle_tolerance) if self._takes_angle else tolerance_m)
        return Plan(*[self._session.outputs[name][0].copy() for name in Plan._fields])

    def _run(self, observation: np.ndarray, goal: np.ndarray, tolerance: Tolerance) -> None:
        self._observation[...], self._goal[...] = observation, goal
        if self._tolerance is not None:
            self._tolerance[...] = tolerance
        if self._noise is not None:
            self.rng.standard_normal(dtype=np.float32, out=self._noise)
        self._session.run()
        if self._memory is not None:
            self._memory[...] = self._session.outputs["next_memory"]

    @cached_property
    def _batch_session(self) -> Session | None:
        return self._session.inner(BATCH_KEY)

    def _act_in_blocks(self, observations: np.ndarray, goals: np.ndarray, actions: np.ndarray) -> int:
        """Fill in the first rows of `actions`, all but too few to repay a block, and say how many."""
        if len(actions) < _FEWEST_IN_A_BLOCK or (session := self._batch_session) is None:
            return 0
        inputs, done = session.inputs, 0
        inputs["tolerance"][...] = self.task.tolerance_m
        while (rows := min(len(actions) - done, len(inputs["goal"]))) >= _FEWEST_IN_A_BLOCK:
            block, done = slice(done, done + rows), done + rows
            inputs["observation"][:rows, 0], inputs["goal"][:rows, 0] = observations[block], goals[block]
            self.rng.standard_normal(dtype=np.float32, out=inputs["noise"][:rows])
            session.run()
            actions[block] = session.outputs["action"][:rows, 0]
        return done

    @contextmanager
    def _remembering(self, row: tuple[int, ...]) -> Iterator[None]:
        """Lend the graph one row's memory."""
        if self._memory is None:
            yield
            return
        own, self._memory[...] = self._memory.copy(), self._row_memories.get(row, 0)
        yield
        self._row_memories[row], self._memory[...] = self._memory.copy(), own


def _moved(task: TaskSpec, cell_file: str | Path) -> TaskSpec:
    if task.cell is None:
        raise InputError(f"only a cell's model can work in another cell, and this one is for {task.name}")
    with explain_missing_extras():
        from plangan_core.cell.file import read_cell
        from plangan_core.runtime.cell_spec import cell_spec

    cell = read_cell(cell_file)
    if cell.angle_tolerance and not task.turning:
        raise InputError(
            f"{cell_file} has a tolerance.angle, but this model's goals are points: train one on that file"
        )
    cell = replace(cell, angle_tolerance=cell.angle_tolerance or task.cell.angle_tolerance)
    if cell.skill_name != task.cell.skill_name:
        raise InputError(f"{cell_file} has another skill, part or tool than this model's: train one on that file")
    if (task.turning or task.grasps) and cell.part.symmetry != task.cell.part.symmetry:
        raise InputError(f"{cell_file} has another part.symmetry than this model's: train one on that file")
    return cell_spec(cell, trained=task)


def _locate(model: str | Path) -> Path:
    shipped = {path.stem: path for path in SHIPPED_MODELS.glob("*.onnx")}
    path = locate(model, shipped, "model", lambda path: path / "model.onnx" if path.is_dir() else path)
    if not path.is_file():
        raise StoredFileError(f"'{path}' is neither a file nor a shipped model ({', '.join(sorted(shipped))})")
    return path


def _require_tensors(session: Session, task: TaskSpec, path: Path) -> None:
    """Or a graph that is not the one described would fail in the middle of a goal."""
    last_sizes = {
        "observation": task.observation_dim,
        "goal": task.goal_dim,
        "action": task.action_dim,
        "next_observation": task.observation_dim,
        "path": task.goal_dim,
    }
    arrays = session.inputs | session.outputs
    if "memory" in session.inputs:
        last_sizes["next_memory"] = session.inputs["memory"].shape[-1]
    for name, size in last_sizes.items():
        if name not in arrays or arrays[name].shape[-1:] != (size,):
            raise StoredFileError(f"{path} is not the model that its metadata describes: it has no '{name}' of {size}")


def _checked(name: str, values: ArrayLike, width: int) -> np.ndarray:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers, got {type(values).__name__}") from error
    if array.shape[-1:] != (width,):
        raise InputError(f"{name} must have {width} values in its last dimension, got shape {array.shape}")
    if array.ndim == 1 and math.hypot(*array.tolist()) < _FLOAT32_MAX:
        return array  # numpy's test would add a tenth to a small controller's time
    if len(unfit := np.argwhere(~(np.abs(array) <= _FLOAT32_MAX))):
        raise InputError(f"{name} is not finite at index {unfit[0].tolist()}")
    return array
