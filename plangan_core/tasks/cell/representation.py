"""What the learner is told about a cell: the part's outline, and that a push is alike in every place and direction.

It is told nothing of the table or the arm, so a model serves any.
"""

import torch
from torch import Tensor

from plangan_core.planar import turned, turned_back
from plangan_core.runtime import cell_spec
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.cell.shape_field import FEATURES, NORMAL, ShapeField
from plangan_core.tasks.cell.state import can_push
from plangan_core.tasks.representation import Representation, View, length

# The state is four plane vectors: the places of the tool and of the part, the part's heading and the tool's last move.
_TOOL, _PART, _HEADING, _TOOL_MOVE = (slice(start, start + 2) for start in range(0, 8, 2))

_PUSH_SPEED = 0.6  # of full scale
_PART_MOVE_STEPS = 0.3  # typical of one step, as is the next
_TURN_STEPS = 0.4  # as the arc at one length scale from the part's centre
_TARGET_SCALES = (0.08, 1.5)  # in length scales. The near one resolves arrival, and the far one the way to go.


class CellRepresentation(Representation):
    state_dim = _TOOL_MOVE.stop
    control_dim = 2
    feature_dim = FEATURES.stop - FEATURES.start + 2
    target_feature_dim = 2 * len(_TARGET_SCALES)

    def __init__(self, spec: TaskSpec) -> None:
        super().__init__(spec)
        assert spec.cell is not None
        assert spec.arm is not None
        self._cell, self.step_m = spec.cell, spec.arm.metres_per_action
        self.field = ShapeField(spec.cell, spec.length_scale_m, self.step_m)
        turn = _TURN_STEPS * self.step_m / spec.length_scale_m
        self.change_scale = torch.tensor([0.6 * self.step_m] * 2 + [_PART_MOVE_STEPS * self.step_m] * 2 + [turn])

    @property
    def change_dim(self) -> int:
        """The tool's move, the part's, and the sine of the part's turn."""
        return len(self.change_scale)

    def view(self, state: Tensor) -> "_ContactView":
        return _ContactView(self, state)

    def state(self, observation: Tensor) -> Tensor:
        parts = (cell_spec.TOOL, cell_spec.PART, cell_spec.HEADING, cell_spec.TOOL_MOVE)
        return torch.cat([observation[..., part.start : part.start + 2] for part in parts], -1)

    def control(self, action: Tensor) -> Tensor:
        return action[..., :2]

    def target(self, goal: Tensor) -> Tensor:
        return goal[..., :2]

    def achieved(self, state: Tensor) -> Tensor:
        return state[..., _PART]

    def goal(self, target: Tensor) -> Tensor:
        return torch.cat([target, torch.full_like(target[..., :1], self._cell.rest_height)], -1)

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        """Level, with the same top speed in every direction, and slower against the part."""
        view = self.view(self.state(observation))
        control = control / length(control).clamp(min=1)
        allowed = _PUSH_SPEED + self.field.gap_m(view.channels) / self.step_m
        control = control - view.frame * torch.relu((control * view.frame).sum(-1, keepdim=True) - allowed)
        return torch.cat([control, torch.zeros_like(control[..., :1])], -1).clamp(-1, 1)

    def reach_distance(self, state: Tensor, target: Tensor) -> Tensor:
        """Up to the part, and round it to the side that faces away from the target."""
        scale_m, part = self.spec.length_scale_m, state[..., _PART]
        to_part, ahead = part - state[..., _TOOL], target - part
        distance = length(to_part) + 1e-6
        return scale_m * length(to_part / distance - ahead / (length(ahead) + 1e-3)) + torch.relu(distance - scale_m)

    def observation_after(self, observation: Tensor, state: Tensor, next_state: Tensor) -> Tensor:
        tool_z, part_z = (observation[..., part.stop - 1 : part.stop] for part in (cell_spec.TOOL, cell_spec.PART))
        return torch.cat(
            [next_state[..., _TOOL], tool_z, next_state[..., _PART], part_z, next_state[..., _PART.stop :]], -1
        )

    def usable(self, observation: Tensor) -> Tensor:
        """The part lies flat on the cell's table, and the tool is low enough to push it."""
        return can_push(self._cell, observation)


class _ContactView(View):
    """Its x axis runs from the tool to the nearest of the part's outline."""

    def __init__(self, representation: CellRepresentation, state: Tensor) -> None:
        self._representation, self._state = representation, state
        heading = state[..., _HEADING]
        self.channels = representation.field.at(turned_back(state[..., _TOOL] - state[..., _PART], heading))
        frame = turned(self.channels[..., NORMAL], heading)
        self.frame = frame / (length(frame) + 1e-6)
        last_move = self.to_local(state[..., _TOOL_MOVE]) / representation.step_m
        self.features = torch.cat([self.channels[..., FEATURES], last_move], -1)

    def target_features(self, target: Tensor) -> Tensor:
        offset = self.to_local(target - self._state[..., _PART]) / self._representation.spec.length_scale_m
        distance = length(offset)
        return torch.cat([2 * offset / (distance + scale) for scale in _TARGET_SCALES], -1)

    def change_to(self, next_state: Tensor) -> Tensor:
        moved = next_state - self._state
        turn = turned_back(next_state[..., _HEADING], self._state[..., _HEADING])[..., 1:]
        change = torch.cat([self.to_local(moved[..., _TOOL]), self.to_local(moved[..., _PART]), turn], -1)
        return change / self._representation.change_scale

    def after(self, change: Tensor) -> Tensor:
        tool_move, part_move, sine = (change * self._representation.change_scale).split([2, 2, 1], -1)
        tool_move, state = self.to_world(tool_move), self._state
        heading = turned(state[..., _HEADING], torch.cat([1 - sine * sine / 2, sine], -1))
        return torch.cat(
            [state[..., _TOOL] + tool_move, state[..., _PART] + self.to_world(part_move), heading, tool_move], -1
        )

    def to_local(self, control: Tensor) -> Tensor:
        return turned_back(control, self.frame)

    def to_world(self, control: Tensor) -> Tensor:
        return turned(control, self.frame)
