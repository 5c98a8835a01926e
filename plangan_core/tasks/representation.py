"""How the networks see a task. Everything here but the last three methods ends up inside the model file."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from plangan_core.runtime.spec import TaskSpec


class View(ABC):
    """States as the networks see them, each in a frame of its own. Every value is of about unit scale."""

    features: Tensor

    @abstractmethod
    def target_features(self, target: Tensor) -> Tensor: ...

    @abstractmethod
    def change_to(self, next_state: Tensor) -> Tensor:
        """What the networks should predict for a step to `next_state`."""

    @abstractmethod
    def after(self, change: Tensor) -> Tensor:
        """The inverse of `change_to`."""

    def to_local(self, control: Tensor) -> Tensor:
        return control

    def to_world(self, control: Tensor) -> Tensor:
        return control


class Representation(nn.Module, ABC):
    """Maps between an environment's values and the learner's. Methods act on the last dimension.

    The learner works on a *state* (from the observation), a *control* (from the action, in [-1, 1])
    and a *target* (from the goal, in metres). By default each is its source unchanged.
    """

    state_dim: int
    control_dim: int
    feature_dim: int
    target_feature_dim: int
    stride = 1  # environment steps in one of the learner's
    wander: np.ndarray | float = 0.0  # the correlated exploration noise of each control, unless the settings give one
    gripper_box: Tensor | None = None  # (2, 3), the corners of where `action` keeps an arm's gripper

    def __init__(self, spec: TaskSpec) -> None:
        super().__init__()
        self.spec = spec

    @property
    def change_dim(self) -> int:
        """The width of a `View`'s change."""
        return self.state_dim

    @abstractmethod
    def view(self, state: Tensor) -> View: ...

    def fit(self, state: Tensor, next_state: Tensor) -> None:
        """Set whatever scales depend on data, once, from the first transitions."""

    def state(self, observation: Tensor) -> Tensor:
        return observation

    def control(self, action: Tensor) -> Tensor:
        return action

    def target(self, goal: Tensor) -> Tensor:
        return goal

    def achieved(self, state: Tensor) -> Tensor:
        """The target that a state has reached."""
        return state[..., self.spec.achieved_index : self.spec.achieved_index + self.spec.goal_dim]

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        """The action that carries out a control, within the robot's limits."""
        return control

    def safeguarded(self, observation: Tensor, action: Tensor) -> Tensor:
        """An action within those of the limits that bind a student too. They may read only the task's positions."""
        return action

    def permitted(self, state: Tensor, control: Tensor) -> Tensor:
        """What becomes of a control, in its view's frame, in an imagined step."""
        return control

    def reach_distance(self, state: Tensor, target: Tensor) -> Tensor:
        """(..., 1): how far the robot is from where it can move the object toward the target, in metres."""
        return torch.zeros_like(state[..., :1])

    def harm(self, state: Tensor) -> Tensor | None:
        """(..., 1): how far the object is pressed into its support, in metres, if that can be told."""
        return None

    def stopped(self, control: Tensor) -> Tensor:
        """What a control becomes once the goal is reached."""
        return torch.zeros_like(control)

    def calmed(self, state: Tensor, control: Tensor, tolerances_off: Tensor) -> Tensor:
        """What a control becomes this near to the goal, where the settings have no stop."""
        return control

    def goal(self, target: Tensor) -> Tensor:
        """The inverse of `target`."""
        return target

    def observation_after(self, observation: Tensor, state: Tensor, next_state: Tensor) -> Tensor:
        """The observation that goes with `next_state`, given the one that went with `state`."""
        return next_state

    def usable(self, observation: Tensor) -> Tensor:
        """Whether the learner should learn from, and imitate, a moment with this observation."""
        return torch.ones(observation.shape[:-1], dtype=torch.bool)

    def merit(self, observation: Tensor) -> Tensor:
        """The weight of a moment with this observation as a hindsight goal."""
        return torch.ones(observation.shape[:-1])

    def augment(self, states: Tensor, controls: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Apply a random symmetry of the task to each row. Each tensor is (rows, steps, width)."""
        return states, controls, targets


def length(vector: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vector, dim=-1, keepdim=True)
