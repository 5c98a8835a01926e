"""A trained run's planner as a `SamplingPlanner`.

A state is an observation joined to its goal. Actions are scaled to run from -1 to 1, whatever the task's limits.
"""

import numpy as np
import torch
from torch import Tensor

from plangan_core.plato.teacher import BLENDS, SamplingPlanner
from plangan_core.training.plangan_trainer import PlanGanTrainer

# A student has no input for the tolerance, so it is taught to aim well within the task's: near enough for a waypoint.
AIM = 0.5


class PlanganTeacher(SamplingPlanner):
    """It draws with torch's global generator."""

    def __init__(self, run: PlanGanTrainer) -> None:
        self._representation, self._planner = run.representation, run.graph()
        self._judge = run.graph(planning=run.settings.planning.model_copy(update={"proposals": BLENDS}))
        self._limits = run.task.spec.actions
        self._tolerance = torch.full((1, 1), AIM * run.task.spec.tolerance_m)

    @torch.inference_mode()
    def plan(self, states: np.ndarray) -> np.ndarray:
        noise = torch.randn(len(states), *self._planner.noise_shape)
        actions, *_ = self._planner(*self._split(states), self._tolerance, noise)
        return self._scaled(actions[:, 0])

    @torch.inference_mode()
    def within_limits(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        controls = self._representation.control(self._unscaled(actions)).clamp(-1, 1)
        return self._scaled(self._representation.action(self._split(states)[0][:, 0], controls))

    @torch.inference_mode()
    def costs(self, states: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        horizon, rows, width = self._judge.noise_shape
        # Every candidate meets the same luck, so that only their own differences show.
        noise = torch.randn(len(states), horizon, rows, width).repeat_interleave(BLENDS, -2)[..., :rows, :]
        costs = self._judge.judge(*self._split(states), self._tolerance, self._unscaled(candidates), noise)
        return np.asarray(costs[:, 0])

    def _scaled(self, actions: Tensor) -> np.ndarray:
        return np.asarray((actions.numpy() - self._limits.centre) / self._limits.half_extent, np.float32)

    def _unscaled(self, actions: np.ndarray) -> Tensor:
        return torch.tensor(self._limits.centre + actions * self._limits.half_extent).float()

    def _split(self, states: np.ndarray) -> tuple[Tensor, Tensor]:
        rows, width = torch.tensor(states).float()[:, None], self._representation.spec.observation_dim
        return rows[..., :width], rows[..., width:]
