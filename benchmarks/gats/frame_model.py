"""The paper's learned model, in small: an adversarial predictor of the next frame, and a classifier of the reward."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from benchmarks.gats.pond import CELLS, FRAMES, MOVES, REWARDS, SIDE

_COLOURS, _WIDTH = FRAMES.shape[1], 16
_PIXEL_WEIGHT = 20.0
_DARK = -4.0  # the logit that a pixel starts from
_MEAN_FRAME = FRAMES.mean(0)


class FrameModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.generator = nn.Sequential(
            nn.Conv2d(_COLOURS * MOVES + 1, _WIDTH, 3, padding=1), nn.ReLU(), nn.Conv2d(_WIDTH, _COLOURS, 1)
        )
        self.events = nn.Sequential(nn.Flatten(), nn.Linear(FRAMES[0].numel(), len(REWARDS)))
        self.critic = nn.Sequential(
            spectral_norm(nn.Linear(2 * FRAMES[0].numel() + MOVES, 32)), nn.LeakyReLU(0.2), nn.Linear(32, 1)
        )
        self._predictors = torch.optim.Adam(self.generator.parameters(), 3e-2, (0.5, 0.999), fused=True)
        self._predictors.add_param_group({"params": self.events.parameters(), "lr": 0.1})
        self._critic = torch.optim.Adam(self.critic.parameters(), 1e-3, (0.5, 0.999), fused=True)

    def learn(self, frames: Tensor, actions: Tensor, next_frames: Tensor, events: Tensor) -> None:
        logits = self._predict(frames, actions)
        situation = torch.cat([frames.flatten(1), functional.one_hot(actions, MOVES)], 1)
        real, fake = (torch.cat([situation, each.flatten(1)], 1) for each in (next_frames, logits.sigmoid()))
        real_scores, fake_scores = self.critic(torch.cat([real, fake.detach()])).chunk(2)
        self._critic.zero_grad()
        (torch.relu(1 - real_scores) + torch.relu(1 + fake_scores)).mean().backward()
        self._critic.step()

        pixels = functional.binary_cross_entropy_with_logits(logits, next_frames, reduction="sum") / len(frames)
        reward = functional.cross_entropy(self.events(next_frames - _MEAN_FRAME), events)
        self._predictors.zero_grad()
        (_PIXEL_WEIGHT * pixels - self.critic(fake).mean() + reward).backward()
        self._predictors.step()

    @torch.no_grad()
    def tables(self) -> tuple[Tensor, Tensor]:
        """Its prediction for every frame and action, worked out once for all the searches until it next learns.

        The fish is where the predicted frame is brightest in its colour.
        """
        logits = self._predict(FRAMES.repeat_interleave(MOVES, 0), torch.arange(MOVES).repeat(len(CELLS)))
        next_cells = logits[:, 0].flatten(1).argmax(1).view(-1, MOVES)
        return next_cells, self.events(FRAMES - _MEAN_FRAME).argmax(1)[next_cells]

    def _predict(self, frames: Tensor, actions: Tensor) -> Tensor:
        """The frame goes into the action's own channels. A plane of ones lets the convolution find the edges."""
        gated = functional.one_hot(actions, MOVES)[:, :, None, None, None] * frames[:, None]
        return self.generator(torch.cat([gated.flatten(1, 2), torch.ones(len(frames), 1, SIDE, SIDE)], 1)) + _DARK
