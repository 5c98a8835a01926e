"""What the controllers that look ahead with PlanGAN's networks share: all but the choice itself."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from plangan_core.gan.frozen import FrozenMlp
from plangan_core.gan.networks import OneStepModels
from plangan_core.tasks.representation import Representation, View, length


class LookaheadGraph(nn.Module, ABC):
    """It works with a copy of the networks as they were when it was built.

    It holds no randomness: the noise is an input, so that torch and ONNX Runtime can be compared.
    """

    controller: str
    noise_shape: tuple[int, ...]

    def __init__(
        self,
        representation: Representation,
        models: OneStepModels,
        stop_within: float | None,
        device: torch.device | None = None,
    ) -> None:
        super().__init__()
        self.representation, self.spec, self._stop_within = representation, representation.spec, stop_within
        self.models = FrozenMlp(models.net, None, device)
        self._everyone = range(len(self.models.members))

    @property
    def further_inputs(self) -> dict[str, tuple[int, ...]]:
        return {"tolerance": (1, 1), "noise": self.noise_shape}

    def forward(self, observation: Tensor, goal: Tensor, tolerance: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        """Plan one step. Every shape, here and in the subclasses, may have batch dimensions in front.

        Args:
            observation: (1, observation_dim).
            goal: (1, goal_dim), metres.
            tolerance: (1, 1), metres.
            noise: `noise_shape`, standard normal.

        Returns:
            The fields of `runtime.planner.Plan`, each with a leading 1.
        """
        representation = self.representation
        state, target, radius = representation.state(observation), representation.target(goal), self._radius(tolerance)
        view, to_go = representation.view(state), target - representation.achieved(state)
        local_control, path = self._decide(state, view, target, to_go, radius, noise)
        control = view.to_world(local_control)
        if self._stop_within is not None:
            control = torch.where(length(to_go) < radius, representation.stopped(control), control)
        else:
            control = representation.calmed(state, control, length(to_go) / tolerance)

        action = representation.action(observation, control)
        applied = torch.cat([view.features, view.to_local(representation.control(action))], -1)
        change = self.models(spread(applied, len(self._everyone)), self._everyone).mean(-2, keepdim=True)
        next_state = view.after(change)
        path = representation.achieved(next_state)[..., None, :] if path is None else path
        return action, representation.observation_after(observation, state, next_state), representation.goal(path)

    @abstractmethod
    def _decide(
        self, state: Tensor, view: View, target: Tensor, to_go: Tensor, radius: Tensor, noise: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """A control in the view's frame, and the path expected, (1, steps, target_dim), if it is more than a step."""

    def _radius(self, tolerance: Tensor) -> Tensor:
        """Within this of the target, the goal counts as reached."""
        return tolerance * (self._stop_within or 1.0)


def spread(row: Tensor, rows: int) -> Tensor:
    """(1, width) -> (rows, width)."""
    return row.expand(*row.shape[:-2], rows, -1)


def cheapest(rows: Tensor, costs: Tensor) -> Tensor:
    """(1, width): the one of `rows` whose entry in `costs`, (1, rows), is least."""
    return rows.gather(-2, costs.argmin(-1, keepdim=True).expand(*rows.shape[:-2], 1, rows.shape[-1]))
