"""What the learner is told about a cell with a gripper: where the part can be grasped, and what would harm it.

Everything is seen from the gripper, and heights from the part's place of rest, so a model serves any arm and table.
"""

import math

import torch
from torch import Tensor

from plangan_core.cell.grasps import PLAY_M, equal_grasps, holds
from plangan_core.planar import turned, turned_back, wrapped
from plangan_core.runtime import cell_spec
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.representation import Representation, View, length

# The state: two poses of x, y, z and yaw, the fingers' width, and the part's height at rest.
_TOOL, _TOOL_YAW, _PART, _PART_YAW = slice(0, 3), slice(3, 4), slice(4, 7), slice(7, 8)
_WIDTH, _REST = slice(8, 9), slice(9, 10)
# A control is an action whose level move is in the gripper's frame.
_LEVEL, _RISE, _FINGERS, _TURN = slice(0, 2), slice(2, 3), slice(3, 4), slice(4, 5)

_SCALES = (0.15, 1.0)  # of a step. The near one resolves arrival, and the far one the way to go.
_OVER_TOP_M = 0.006  # at which the fingertips wait until they are over the grasp
_SKEW = 0.12  # radians, within which they may come down
_SPARE_M = 0.002  # between an open finger and the part
_BESIDE_SHARE = 0.15  # of a step, that fingers may move or turn beside a part that they do not hold
_CLOSES_WITHIN_M = 0.003  # of the grasp's height


class GraspRepresentation(Representation):
    state_dim = _REST.stop
    control_dim = _TURN.stop
    feature_dim = 4 * len(_SCALES) + 5
    target_feature_dim = 4 * len(_SCALES) + 1

    def __init__(self, spec: TaskSpec) -> None:
        super().__init__(spec)
        cell, arm = spec.cell, spec.arm
        assert cell is not None
        assert arm is not None
        assert cell.grasp is not None
        assert cell.tool.fingers is not None
        self.cell, self.grasp, self.opening = cell, cell.grasp, cell.tool.fingers.opening
        self.grasps = torch.tensor(equal_grasps(cell)).float()
        self.step = torch.tensor([arm.metres_per_action] * 3 + [arm.radians_per_action])
        self.step_m, self.turn = arm.metres_per_action, arm.radians_per_action
        self.change_scale = torch.cat([self.step / 2, self.step / 2, torch.tensor([self.opening / 2])])
        # A yaw is a point on a circle, which equal poses share, and on which a step's turn is as long as a step.
        self.symmetry = spec.turning.symmetry if spec.turning else 0
        self._circle_m = self.step_m / self.turn / self.symmetry if self.symmetry else 0.0

    @property
    def change_dim(self) -> int:
        return len(self.change_scale)

    def view(self, state: Tensor) -> "_GripView":
        return _GripView(self, state)

    def state(self, observation: Tensor) -> Tensor:
        tool_yaw, part_yaw = (_angle(observation[..., each]) for each in (cell_spec.TOOL_HEADING, cell_spec.HEADING))
        rest = observation[..., [cell_spec.WIDTH, cell_spec.REST_HEIGHT]]
        return torch.cat(
            [observation[..., cell_spec.TOOL], tool_yaw, observation[..., cell_spec.PART], part_yaw, rest], -1
        )

    def target(self, goal: Tensor) -> Tensor:
        if not self.symmetry:
            return goal[..., :3]
        yaw = goal[..., 3:] if goal.shape[-1] > 3 else torch.zeros_like(goal[..., :1])  # a workspace's corner has none
        return torch.cat([goal[..., :3], self._circle_m * _heading(self.symmetry * yaw)], -1)

    def achieved(self, state: Tensor) -> Tensor:
        return self.target(state[..., _PART.start : _PART_YAW.stop])

    def goal(self, target: Tensor) -> Tensor:
        yaw = _angle(target[..., 3:]) / self.symmetry if self.symmetry else torch.zeros_like(target[..., :1])
        return torch.cat([target[..., :3], yaw], -1)[..., : self.spec.goal_dim]

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        view = self.view(self.state(observation))
        action = view.to_world(view.permitted(view.to_local(control))).clamp(-1, 1)
        return torch.cat([action[..., : _FINGERS.start], action[..., _FINGERS].sign(), action[..., _TURN]], -1)

    def permitted(self, state: Tensor, control: Tensor) -> Tensor:
        return self.view(state).permitted(control)

    def reach_distance(self, state: Tensor, target: Tensor) -> Tensor:
        """To the grasp, counting the turn and the fingers' own way."""
        view = self.view(state)
        closing_m = self.step_m * (state[..., _WIDTH] - self.grasp.width).abs() / (self.opening - self.grasp.width)
        level, height = length(view.to_grasp[..., [0, 1, 3]]), view.to_grasp[..., 2:3].abs()
        return torch.where(view.held, 0.0, (2 * level + height) * self.step_m + closing_m.clamp(max=self.step_m))

    def observation_after(self, observation: Tensor, state: Tensor, next_state: Tensor) -> Tensor:
        poses = [next_state[..., _TOOL], next_state[..., _PART]]
        headings = [_heading(next_state[..., yaw]) for yaw in (_PART_YAW, _TOOL_YAW)]
        return torch.cat([*poses, *headings, next_state[..., _WIDTH], observation[..., cell_spec.TILT :]], -1)

    def usable(self, observation: Tensor) -> Tensor:
        """The part is upright, and not below the table's top."""
        lift_m = observation[..., cell_spec.PART.stop - 1] - observation[..., cell_spec.REST_HEIGHT]
        return (observation[..., cell_spec.TILT] < _SKEW) & (lift_m > -_OVER_TOP_M)


class _GripView(View):
    """Its x axis is the one along which the fingers close. `to_grasp` leads to the nearest grasp, in steps."""

    def __init__(self, representation: GraspRepresentation, state: Tensor) -> None:
        self._representation, self._state = representation, state
        cell, step_m = representation.cell, representation.step_m
        self._frame, offset = _heading(state[..., _TOOL_YAW]), state[..., _PART] - state[..., _TOOL]
        self.held = holds(cell, offset, state[..., _WIDTH.start])[..., None]
        self._lift_m = state[..., _PART][..., 2:] - state[..., _REST]
        self._over_top_m = -offset[..., 2:] - cell.part.height / 2  # of the fingertips

        level, turn = self._nearest_grasp(turned_back(offset[..., :2], self._frame))
        rise = offset[..., 2:] - cell.part.height / 2 + representation.grasp.height
        self.to_grasp = torch.cat([level, rise, turn], -1) / representation.step
        loose = self.to_grasp * ~self.held  # how a part lies in the fingers says nothing of how it moves with them
        self.features = torch.cat(
            [
                _saturated(loose),
                2.0 * self.held - 1,
                2 * state[..., _WIDTH] / representation.opening - 1,
                torch.tanh(torch.cat([self._lift_m, self._over_top_m, length(level)], -1) / step_m),
            ],
            -1,
        )

    def permitted(self, control: Tensor) -> Tensor:
        """The fingers come down and close only at a grasp, never let go, and press nothing into the table."""
        representation, held, width_m = self._representation, self.held, self._state[..., _WIDTH]
        step_m, grasp = representation.step_m, representation.grasp
        along, across, rise, turn = (self.to_grasp * representation.step).split(1, -1)
        room_m = (width_m - grasp.width) / 2 - _SPARE_M
        lined_up = (along.abs() < room_m.clamp(max=2 * PLAY_M)) & (across.abs() < PLAY_M) & (turn.abs() < _SKEW)
        above = self._over_top_m > _OVER_TOP_M / 3
        lowest_m = torch.where(lined_up, rise, (_OVER_TOP_M - self._over_top_m).clamp(max=step_m))
        lowest_m = torch.where(held, -self._lift_m.clamp(min=0), lowest_m)
        rising = torch.maximum(control[..., _RISE], lowest_m / step_m)

        comes_beside = ~held & (~above | (self._over_top_m + rising * step_m < _OVER_TOP_M / 3))
        most = torch.where(comes_beside, _BESIDE_SHARE, 1.0)
        level = control[..., _LEVEL] * (most / torch.maximum(length(control[..., _LEVEL]), most))
        arrives = lined_up & ((rising * step_m - rise).abs() < _CLOSES_WITHIN_M)
        fingers = torch.where(held, -1.0, torch.where(arrives, control[..., _FINGERS], 1.0))
        return torch.cat([level, rising, fingers, torch.maximum(torch.minimum(control[..., _TURN], most), -most)], -1)

    def target_features(self, target: Tensor) -> Tensor:
        """Only the distance until the part is held, since a grasp is the same wherever the part is to go."""
        representation, state = self._representation, self._state
        offset, turn = target[..., :3] - state[..., _PART], torch.zeros_like(self._lift_m)
        if symmetry := representation.symmetry:
            turn = wrapped(_angle(target[..., 3:]) - symmetry * state[..., _PART_YAW]) / symmetry
        to_go = torch.cat([turned_back(offset[..., :2], self._frame), offset[..., 2:], turn], -1)
        steps = to_go / representation.step
        return torch.cat([_saturated(steps) * self.held, torch.log(1 + length(steps)) - 1], -1)

    def change_to(self, next_state: Tensor) -> Tensor:
        moved = next_state - self._state
        changes = [
            torch.cat([self.to_local(moved[..., place]), wrapped(moved[..., yaw])], -1)
            for place, yaw in ((_TOOL, _TOOL_YAW), (_PART, _PART_YAW))
        ]
        return torch.cat([*changes, moved[..., _WIDTH]], -1) / self._representation.change_scale

    def after(self, change: Tensor) -> Tensor:
        tool, part, width = (change * self._representation.change_scale).split([4, 4, 1], -1)
        # A part that is not held stays put. Without this the planner steers by the drift in the models' predictions.
        moves = [self.to_world(tool), self.to_world(part) * self.held, width, torch.zeros_like(width)]
        return self._state + torch.cat(moves, -1)

    def to_local(self, control: Tensor) -> Tensor:
        return torch.cat([turned_back(control[..., _LEVEL], self._frame), control[..., _LEVEL.stop :]], -1)

    def to_world(self, control: Tensor) -> Tensor:
        return torch.cat([turned(control[..., _LEVEL], self._frame), control[..., _LEVEL.stop :]], -1)

    def _nearest_grasp(self, to_part: Tensor) -> tuple[Tensor, Tensor]:
        """The level way there and the turn. The nearest is the one with the least turn, and then the shortest way."""
        grasps, state = self._representation.grasps, self._state
        if not self._representation.cell.part.symmetry:
            return to_part, torch.zeros_like(self._lift_m)
        yaw = (state[..., _PART_YAW] - state[..., _TOOL_YAW])[..., None, :]
        ways = to_part[..., None, :] + turned(grasps[:, :2], _heading(yaw))
        options = torch.cat([ways, wrapped(2 * (yaw + grasps[:, 2:])) / 2], -1)  # the two fingers are alike
        best = (options[..., 2:].abs() + length(ways)).argmin(-2, keepdim=True)
        nearest = options.gather(-2, best.expand(*best.shape[:-1], 3))[..., 0, :]
        return nearest[..., :2], nearest[..., 2:]


def _saturated(steps: Tensor) -> Tensor:
    """x, y, z and a turn, at each of the scales, so that all far places look alike."""
    size = torch.cat([length(steps[..., :2])] * 2 + [steps[..., 2:].abs()], -1)
    return torch.cat([2 * steps / (size + scale) for scale in _SCALES], -1)


def _heading(yaw: Tensor) -> Tensor:
    return (yaw + torch.tensor([math.pi / 2, 0.0])).sin()


def _angle(heading: Tensor) -> Tensor:
    return torch.atan2(heading[..., 1:], heading[..., :1] + 1e-12)  # ONNX's divides the one by the other
