"""The seam between the learner and an environment."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.spec import Box, TaskSpec

if TYPE_CHECKING:
    import gymnasium
    from torch import Tensor

    from plangan_core.tasks.representation import Representation
    from plangan_core.tasks.simulator import Simulator

# Maps batches of (observation, action, goal) to an equally likely batch, and leaves its arguments as they are.
Symmetry = Callable[["Tensor", "Tensor", "Tensor"], tuple["Tensor", "Tensor", "Tensor"]]


class Task:
    """A Gymnasium goal environment, and whatever is known about it. Only `env_id` is needed.

    Describing a task imports neither its simulator nor torch; the methods do.
    """

    env_id: str
    tolerance: float | None = None  # None finds it from the environment's sparse reward
    workspace: Box | None = None  # where goals may lie; None takes the box round the environment's own
    positions: Sequence[int] | None = None  # the observation's entries that a student is shown; None is all
    symmetries: Sequence[Symmetry] = ()
    settings: ClassVar[Mapping[str, Any]] = {}  # changes to the `compact` preset
    camera: ClassVar[Mapping[str, Any]] = {}  # fields of MuJoCo's free camera, for videos and the viewer

    def features(self, observation: "Tensor") -> list["Tensor"]:
        """More inputs for the networks, each (..., width), of any scale. They are exported with the model."""
        return []

    def goal_features(self, observation: "Tensor", goal: "Tensor") -> list["Tensor"]:
        """More inputs for the generators, of about unit scale."""
        return []

    def merit(self, observation: "Tensor") -> "Tensor":
        """(...,): how good an example of reaching a goal it is to arrive like this. It must be positive."""
        return observation.new_ones(observation.shape[:-1])

    def is_unsafe(self, observation: np.ndarray) -> bool:
        """Whether something has happened that training on a real robot must avoid."""
        return False

    def with_noise(self, observation: np.ndarray, noise_m: float, rng: np.random.Generator) -> np.ndarray:
        """A copy, (..., observation_dim), with normal noise of this standard deviation on each of its `positions`."""
        noisy, entries = observation.copy(), list(self.positions or range(observation.shape[-1]))
        noisy[..., entries] += rng.normal(0, noise_m, noisy[..., entries].shape)
        return noisy

    @property
    def name(self) -> str:
        return self.env_id

    @cached_property
    def spec(self) -> TaskSpec:
        from plangan_core.tasks.inspection import inspect_env

        with closing(self.make_env()) as env:
            return inspect_env(env, self)

    def make_env(self) -> "gymnasium.Env":
        """The stock environment, with no time limit."""
        from plangan_core.tasks.registry import make_env

        return make_env(self.env_id)

    def make_representation(self) -> "Representation":
        """How the networks see the task. Override this where features and symmetries are not enough."""
        from plangan_core.tasks.standardised import Standardised

        return Standardised(self.spec, knowledge=self)

    def sample_goal(self, rng: np.random.Generator) -> np.ndarray:
        """A goal to follow one that was reached, if the settings chain goals."""
        return self.spec.workspace.sample(rng)

    def make_simulator(self, world: str, seed: int | None) -> "Simulator":
        """The environment as a robot that keeps running, for `sim_bridge`."""
        raise InputError(f"{self.name} does not say how to hold still, so sim_bridge cannot run it")
