"""An observation as its `Structure` says that it should be seen."""

import numpy as np
import torch
from torch import Tensor

from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.general import GeneralRepresentation
from plangan_core.tasks.knowledge import Knowledge
from plangan_core.tasks.representation import View, length
from plangan_core.tasks.structured.mirrors import mirror
from plangan_core.tasks.structured.scales import OFFSET_SCALES, change_scales, input_scales
from plangan_core.tasks.structured.steering import Steering
from plangan_core.tasks.structured.steps import Steps, as_tensor
from plangan_core.tasks.structured.structure import Structure
from plangan_core.tasks.structured.unmixing import unmixing

_TARGET_SCALES = (0.5, 2.0, 8.0)  # in length scales
_OFF_LEVEL, _FALLEN = 0.2, 1.0  # in contact distances
_LEFT_ALONE = 0.6  # of the tolerance
_SHOVED_MERIT = 0.03
_WANDER = 0.3
_FINGERS_WANDER = 1.5  # a grasp is found only by trying the fingers both wide open and shut


class Structured(GeneralRepresentation):
    """It has no view until it adopts a structure.

    Its widths are the same under every structure, so the networks carry on when it adopts a better one.
    """

    def __init__(self, spec: TaskSpec, knowledge: Knowledge) -> None:
        super().__init__(spec, knowledge)
        axes, state, goal = spec.goal_dim, torch.zeros(1, self.state_dim), torch.zeros(1, spec.goal_dim)
        self.feature_dim = self.state_dim + len(OFFSET_SCALES) * axes + _width(knowledge.features(state))
        self.target_feature_dim = (1 + len(_TARGET_SCALES)) * axes + _width(knowledge.goal_features(state, goal))
        self.structure = Structure()
        self.steering: Steering | None = None
        self._weights = torch.tensor(spec.goal_weights or (1.0,) * axes)
        self.target_centre = self.target(as_tensor(spec.workspace.centre))

    def adopt(self, structure: Structure, steps: Steps) -> "Structured":
        """Take this structure, and every scale from these steps."""
        spec, basis = self.spec, unmixing(structure, steps)
        self.structure, self.stride = structure, structure.stride
        self.steering = steering = Steering(structure, steps) if structure.effector else None
        self.inputs = input_scales(structure, steering, steps, basis)
        self.changes = change_scales(structure, steering, steps, basis)
        added = self.knowledge.features(as_tensor(steps.observations))
        self.added_scales = [(each.mean(0), each.std(0).clamp(min=1e-6)) for each in added]
        self.target_gain = 1 / (self.target(as_tensor(spec.workspace.half_extent)) + spec.length_scale_m)
        self.symmetries, self.wander = list(self.knowledge.symmetries), _WANDER
        if steering:
            self.target_gain.zero_()
            self.symmetries += [mirror(axis, structure, steering, spec) for axis in structure.mirrors]
            self.wander = np.where(steering.moving_controls, _WANDER, _FINGERS_WANDER)
        return self

    def view(self, state: Tensor) -> View:
        return _StructuredView(self, state)

    def target(self, goal: Tensor) -> Tensor:
        """Weighted, so that success is a plain distance between targets."""
        return goal * self._weights if self.spec.goal_weights else goal

    def goal(self, target: Tensor) -> Tensor:
        return target / self._weights.clamp(min=1e-9) if self.spec.goal_weights else target

    def achieved(self, state: Tensor) -> Tensor:
        return self.target(super().achieved(state))

    def control(self, action: Tensor) -> Tensor:
        control = super().control(action)
        return self.steering.chosen(control) if self.steering else control

    def action(self, observation: Tensor, control: Tensor) -> Tensor:
        return super().action(observation, self.steering.applied(observation, control) if self.steering else control)

    def permitted(self, state: Tensor, control: Tensor) -> Tensor:
        return self.steering.permitted(state, control) if self.steering else control

    def calmed(self, state: Tensor, control: Tensor, tolerances_off: Tensor) -> Tensor:
        """The effector leaves an object alone once it is well within the tolerance. Fingers go on as planned."""
        if not self.steering:
            return control
        return torch.where(tolerances_off < _LEFT_ALONE, self.steering.held_still(state, control), control)

    def reach_distance(self, state: Tensor, target: Tensor) -> Tensor:
        return length(self.steering.offset(state)) if self.steering else super().reach_distance(state, target)

    def observation_after(self, observation: Tensor, state: Tensor, next_state: Tensor) -> Tensor:
        return next_state if self.stride == 1 else state + (next_state - state) / self.stride

    def usable(self, observation: Tensor) -> Tensor:
        """The object has not left its level on a flat axis, nor fallen below where it rests on a fixed one."""
        if not self.steering:
            return super().usable(observation)
        steering, contact_m = self.steering, self.steering.contact_m
        level = steering.off_level_m(observation) < _OFF_LEVEL * contact_m
        return (level & (steering.sunk_m(observation) < _FALLEN * contact_m))[..., 0]

    def harm(self, state: Tensor) -> Tensor | None:
        return self.steering.sunk_m(state) if self.steering and self.steering.can_lift else None

    def merit(self, observation: Tensor) -> Tensor:
        """An object that can be lifted is a far better example when it arrives held than when it was thrown."""
        merit = super().merit(observation)
        if not self.steering or not self.steering.can_lift:
            return merit
        return merit * torch.where(self.steering.is_held(observation), 1.0, _SHOVED_MERIT)


class _StructuredView(View):
    def __init__(self, owner: Structured, state: Tensor) -> None:
        self._owner, self._state = owner, state
        added = zip(owner.knowledge.features(state), owner.added_scales, strict=True)
        own = 1.5 * torch.tanh(state @ owner.inputs.map + owner.inputs.shift)
        self.features = torch.cat([own, *((each - mean) / spread for each, (mean, spread) in added)], -1)

    def target_features(self, target: Tensor) -> Tensor:
        """Where the target is, unless only relative places matter, and how it lies from here at three scales."""
        owner = self._owner
        offset = (target - owner.achieved(self._state)) / owner.spec.length_scale_m
        target, distance = target.expand_as(offset), length(offset)
        where = (target - owner.target_centre) * owner.target_gain
        ways = [2 * offset / (distance + scale) for scale in _TARGET_SCALES]
        return torch.cat([where, *ways, *owner.knowledge.goal_features(self._state, owner.goal(target))], -1)

    def change_to(self, next_state: Tensor) -> Tensor:
        changes = self._owner.changes
        return (next_state - self._state @ changes.carried) @ changes.to_change

    def after(self, change: Tensor) -> Tensor:
        changes = self._owner.changes
        if self._owner.steering:
            change = torch.where(change.abs() < changes.dead_band, 0.0, change)
        return self._state @ changes.carried + change @ changes.from_change


def _width(parts: list[Tensor]) -> int:
    return sum(part.shape[-1] for part in parts)
