"""The seam between the learner and an environment."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.box import Box
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.knowledge import Knowledge

if TYPE_CHECKING:
    import gymnasium

    from plangan_core.sim.simulator import Simulator
    from plangan_core.tasks.inspection import Resets
    from plangan_core.tasks.representation import Representation

_FIRST_RESET_SEED = 2**39  # above those of any evaluation, so that training never practises its goals
_ANYWHERE = 1e30


class Task(Knowledge):
    """A Gymnasium goal environment, and whatever is known about it. Only `env_id` is needed.

    Describing a task imports neither its simulator nor torch; the methods do.
    """

    env_id: str
    tolerance: float | None = None  # None finds it from the environment's reward
    length_scale: float | None = None  # the unit of costs, features and hindsight; None is the tolerance
    workspace: Box | None = None  # where goals may lie; None takes the box round the environment's own
    episode_steps: int | None = None  # None takes the registered limit
    structure: ClassVar[Mapping[str, Any]] = {}  # fields of `Structure`, which discovery then leaves as given
    positions: Sequence[int] | None = None  # the observation's entries that a student is shown; None is all
    settings: ClassVar[Mapping[str, Any]] = {}  # changes to the `compact` preset
    practice_options: ClassVar[Mapping[str, Any]] = {}  # for `reset` in training, and not in any evaluation
    camera: Mapping[str, Any] = {}  # fields of MuJoCo's free camera, for videos and the viewer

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

    @property
    def discovers(self) -> bool:
        """Whether the `compact` preset has discovery, and the settings that go with it."""
        return type(self).make_representation is Task.make_representation

    @cached_property
    def spec(self) -> TaskSpec:
        from plangan_core.tasks.inspection import inspect_env

        with closing(self.make_env()) as env:
            return inspect_env(env, self)

    @cached_property
    def resets(self) -> "Resets":
        from plangan_core.tasks.inspection import sample_resets

        with closing(self.make_env()) as env:
            return sample_resets(env, _FIRST_RESET_SEED)

    @cached_property
    def bounds(self) -> Box:
        """Where the object belongs: where goals lie, and where it starts."""
        workspace = self.spec.workspace
        if not self.discovers:
            return workspace
        margin = self.spec.tolerance_m
        places = np.vstack([self.resets.starts - margin, self.resets.starts + margin, workspace.low, workspace.high])
        counted = np.array(self.spec.goal_weights or 1) > 0
        low, high = np.where(counted, places.min(0), -_ANYWHERE), np.where(counted, places.max(0), _ANYWHERE)
        return Box(tuple(low.tolist()), tuple(high.tolist()))

    def declared_structure(self) -> dict[str, Any]:
        """The fields of `structure`, checked."""
        from plangan_core.tasks.structured.structure import declared_fields

        return declared_fields(self.structure, self.spec)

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
        if self.discovers and self.workspace is None:  # a box would have places that are no goals, as in a wall
            return np.asarray(rng.choice(self.resets.goals))
        return self.spec.goals.sample(rng)

    def has_strayed(self, observation: np.ndarray) -> bool:
        """Whether the object is so far from where goals lie that a chain of them must end."""
        return not self.bounds.contains(self.spec.goals.achieved(observation), self.spec.length_scale_m)

    def make_simulator(self, world: str, seed: int | None) -> "Simulator":
        """The environment as a robot that keeps running, for `sim_bridge`."""
        raise InputError(f"{self.name} does not say how to hold still, so sim_bridge cannot run it")


def physics_of(env_id: str) -> str:
    """An environment is the same whichever module registers it, and whichever reward it gives."""
    return env_id.rpartition(":")[2].replace("Dense", "")
