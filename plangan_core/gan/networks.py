"""PlanGAN's three ensembles, and a critic. Tensors are (members, rows, width), in the terms of a `View`."""

import torch
from pydantic import Field
from torch import Tensor, nn

from plangan_core.gan.layers import EnsembleMlp
from plangan_core.schema import Count, Schema
from plangan_core.tasks.representation import Representation

VALUE_UNIT = 5.0  # of cost, in one of the critic's output


class NetworkSettings(Schema):
    members: Count = Field(default=3, ge=1, le=32, description="GANs in the ensemble, and one-step models")
    hidden: Count = Field(default=128, ge=4, le=2048, description="width of the two hidden layers")
    noise_dim: Count = Field(default=4, ge=1, le=512, description="random inputs of a generator")
    batch_norm: bool = Field(default=False, description="batch normalisation in the generators")
    spectral_norm: bool = Field(default=False, description="spectral normalisation in the discriminators")


class Generators(nn.Module):
    """Propose a control, and the change that follows it, on the way to a target."""

    def __init__(self, representation: Representation, settings: NetworkSettings) -> None:
        super().__init__()
        self.members, self.noise_dim = settings.members, settings.noise_dim
        self._output_widths = [representation.control_dim, representation.change_dim]
        self.net = EnsembleMlp(
            settings.members,
            representation.feature_dim + representation.target_feature_dim + settings.noise_dim,
            settings.hidden,
            sum(self._output_widths),
            norm="batch" if settings.batch_norm else None,
        )

    def forward(self, features: Tensor, target_features: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        control, change = self.net(torch.cat([features, target_features, noise], -1)).split(self._output_widths, -1)
        return torch.tanh(control), change


class Discriminators(nn.Module):
    """Score a step toward a target: high if it looks real."""

    def __init__(self, representation: Representation, settings: NetworkSettings) -> None:
        super().__init__()
        self.net = EnsembleMlp(
            settings.members,
            representation.feature_dim
            + representation.target_feature_dim
            + representation.control_dim
            + representation.change_dim,
            settings.hidden,
            1,
            norm="spectral" if settings.spectral_norm else None,
            leak=0.01,
        )

    def forward(self, steps: Tensor) -> Tensor:
        """`steps` joins features, target features, control and change."""
        return self.net(steps)


class OneStepModels(nn.Module):
    """Predict the change that a control causes."""

    def __init__(self, representation: Representation, settings: NetworkSettings) -> None:
        super().__init__()
        self.net = EnsembleMlp(
            settings.members,
            representation.feature_dim + representation.control_dim,
            settings.hidden,
            representation.change_dim,
        )

    def forward(self, features: Tensor, control: Tensor) -> Tensor:
        return self.net(torch.cat([features, control], -1))


class Critic(nn.Module):
    """Estimates the discounted cost of all the steps after this one, if the generators choose them."""

    def __init__(self, representation: Representation, settings: NetworkSettings) -> None:
        super().__init__()
        self.net = EnsembleMlp(1, representation.feature_dim + representation.target_feature_dim, settings.hidden, 1)

    def forward(self, features: Tensor, target_features: Tensor) -> Tensor:
        situations = torch.cat([features, target_features], -1)
        return VALUE_UNIT * self.net(situations.flatten(0, 1)[None]).view(*features.shape[:2], 1)
