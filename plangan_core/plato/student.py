"""A reactive policy on a short history of positions.

At this size an operator's cost is that of calling it, so all the linear work is folded into a few matrices. They act
on a *view*: the observation, the goal and the memory, side by side. No matrix reads an entry that is not a position.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from plangan_core.networks import mlp
from plangan_core.runtime import cell_spec
from plangan_core.tasks.representation import Representation

HISTORY = 2  # earlier steps remembered
_SCALES = (0.6, 3.0)  # length scales. The near one resolves contact and arrival, and the far one gives the way to go.


class Student(nn.Module):
    controller = "plato"

    def __init__(
        self,
        representation: Representation,
        positions: Sequence[int],
        examples: Sequence[np.ndarray],
        hidden: int,
    ) -> None:
        """`examples` are episodes' observations, which give the positions' scales."""
        super().__init__()
        spec, gripper_box = representation.spec, representation.gripper_box
        self.spec, self.positions, self._safeguarded = spec, list(positions), representation.safeguarded
        self.further_inputs = {"memory": (1, HISTORY * len(positions))}
        widths = [spec.observation_dim, spec.goal_dim, HISTORY * len(positions)]
        observation, goal, memory = torch.eye(sum(widths)).split(widths, 1)
        achieved = observation.narrow(1, spec.achieved_index, spec.goal_dim)
        gripper = observation.narrow(1, spec.arm.position_index, 3) if spec.arm else None
        history = [observation[:, self.positions], *memory.chunk(HISTORY, 1)]
        self._remember = torch.cat(history[:-1], 1)

        seen = torch.tensor(np.concatenate(examples))[:, self.positions]
        moves = torch.tensor(np.concatenate([np.diff(each, axis=0) for each in examples]))[:, self.positions]
        spread, self.move_scale = 2 * seen.std(0) + spec.length_scale_m, 2 * moves.std(0) + spec.length_scale_m / 5
        if spec.cell:  # its model serves any table, so it is shown no absolute place
            spread[: cell_spec.PART.stop] = math.inf
        scales_m = sorted({_SCALES[0] * spec.tolerance_m, *(scale * spec.length_scale_m for scale in _SCALES)})
        offsets = [goal - achieved, *([] if gripper is None else [achieved - gripper])]
        if spec.cell:  # nor a height, which the goal loop holds
            offsets = [offset[:, :2] for offset in offsets]
        # An empty memory saturates the moves, which is how the student knows a first step.
        columns = [
            history[0] / spread,
            *((later - earlier) / self.move_scale for later, earlier in pairwise(history)),
            *(offset / scale_m for offset in offsets for scale_m in scales_m),
        ]
        self._features = torch.cat(columns, 1)
        self._feature_shift = torch.zeros(self._features.shape[1])
        self._feature_shift[: len(positions)] = -seen.mean(0) / spread

        unbiased = partial(nn.Linear, bias=False)
        self.policy = mlp(len(self._feature_shift), hidden, hidden, hidden, spec.action_dim, output=unbiased)
        self.dynamics = mlp(len(self._feature_shift) + spec.action_dim, hidden, len(positions), output=unbiased)
        self._to_observation = torch.eye(spec.observation_dim)[self.positions] * self.move_scale[:, None]
        self._to_path = achieved[None, : spec.observation_dim].clone()
        self._limits = torch.tensor([spec.actions.low, spec.actions.high])
        unit = not spec.actions.centre.any() and (spec.actions.half_extent == 1).all()
        self._scale = None if unit else torch.tensor(np.array([spec.actions.centre, spec.actions.half_extent])).float()
        self._box = None
        if spec.arm and gripper is not None and gripper_box is not None:  # an action takes it at most to the box's side
            fingers = self._limits[:, 3:]
            slope = functional.pad(-gripper / spec.arm.metres_per_action, (0, fingers.shape[1]))
            self._box = slope, *torch.cat([gripper_box / spec.arm.metres_per_action, fingers], 1)

    def features(self, view: Tensor) -> Tensor:
        return torch.addmm(self._feature_shift, view, self._features).tanh()

    def limited(self, view: Tensor, action: Tensor) -> Tensor:
        """From the policy's scale to the task's, within the limits that must hold whatever was learned."""
        if self._scale is not None:
            action = self._scale[0] + action * self._scale[1]
        action = self._safeguarded(view[..., : self.spec.observation_dim], action)
        if self._box is not None:
            slope, low, high = self._box
            action = action.maximum(torch.addmm(low, view, slope)).minimum(torch.addmm(high, view, slope))
        return action.clamp(*self._limits)

    def remember(self, view: Tensor) -> Tensor:
        return view @ self._remember

    def forward(self, observation: Tensor, goal: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        """The fields of `runtime.planner.Plan`, and the next memory. Each argument is (1, width)."""
        view = torch.cat([observation, goal, memory], -1)
        features = self.features(view)
        action = self.limited(view, self.policy(features))
        *_, last_weights = self.dynamics.parameters()
        hidden = self.dynamics[:-1](torch.cat([features, action], -1))
        next_observation = torch.addmm(observation, hidden, last_weights.T @ self._to_observation)
        return action, next_observation, next_observation @ self._to_path, self.remember(view)
