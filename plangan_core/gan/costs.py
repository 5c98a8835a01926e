"""What an imagined step costs, to the planner and to the critic alike."""

import torch
from pydantic import Field
from torch import Tensor

from plangan_core.runtime.box import Box
from plangan_core.schema import Number, Schema
from plangan_core.tasks.representation import Representation, length

_HARM_COST = 4.0  # per length scale


class CostSettings(Schema):
    """A step away from the goal costs 1, and these are added for each of the task's length scales."""

    distance_cost: Number = Field(default=0.25, ge=0, description="of a step, per length scale from the goal")
    distance_limit: Number | None = Field(
        default=None, gt=0, description="length scales beyond which being nearer earns nothing, as behind a wall"
    )
    log_distance: bool = Field(default=False, description="price log(1 + distance), and no lead-in at the goal")
    detour_cost: Number = Field(default=0.0, ge=0, description="per length scale from the straight line to it")
    lead_in_cost: Number = Field(default=0.0, ge=0, description="per length scale from the robot to its place of work")
    outside_cost: Number = Field(default=0.0, ge=0, description="per length scale outside the workspace")


class StepCosts:
    """States are (..., state_dim), and every result is (..., 1)."""

    def __init__(self, representation: Representation, settings: CostSettings, bounds: Box) -> None:
        self._representation, self._settings = representation, settings
        self._scale_m = representation.spec.length_scale_m
        self._low, self._high = (
            corner.clone() for corner in representation.target(torch.tensor([bounds.low, bounds.high]))
        )

    def toward(self, states: Tensor, target: Tensor, radius: Tensor | float) -> tuple[Tensor, Tensor]:
        """1 at the goal and else 0, and the costs of distances that depend on nothing else."""
        settings, scale_m = self._settings, self._scale_m
        distance = length(self._representation.achieved(states) - target)
        at_goal = (distance < radius).float()
        if settings.distance_limit is not None:
            distance = distance.clamp(max=settings.distance_limit * scale_m)
        extra = self._priced(distance, settings.distance_cost)
        if settings.lead_in_cost:
            lead_in = self._priced(self._representation.reach_distance(states, target), settings.lead_in_cost)
            extra = extra + (lead_in * (1 - at_goal) if settings.log_distance else lead_in)
        if (harm := self._representation.harm(states)) is not None:
            extra = extra + harm * (_HARM_COST / scale_m)
        return at_goal, extra

    def _priced(self, distance: Tensor, cost: float) -> Tensor:
        if self._settings.log_distance:
            return torch.log(1 + distance / self._scale_m) * cost
        return distance * (cost / self._scale_m)

    def astray(self, states: Tensor, target: Tensor, to_go: Tensor) -> Tensor | float:
        """The costs of leaving the bounds, and the line that runs along `to_go` to the target."""
        settings, paths = self._settings, self._representation.achieved(states)
        extra: Tensor | float = 0.0
        if settings.detour_cost:
            offset, line = paths - target, to_go / length(to_go).clamp(min=1e-6)
            extra = length(offset - offset @ (line.transpose(-2, -1) * line)) * (settings.detour_cost / self._scale_m)
        if settings.outside_cost:
            outside = (paths - paths.clamp(self._low, self._high)).abs().sum(-1, keepdim=True)
            extra = extra + outside * (settings.outside_cost / self._scale_m)
        return extra
