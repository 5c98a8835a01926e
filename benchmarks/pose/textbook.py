"""The textbook model of pushing: an ellipsoidal limit surface about the centroid, and Coulomb friction at the tool."""

import numpy as np
import shapely
import torch
from torch import Tensor, nn

from plangan_core.planar import turned, turned_back
from plangan_core.push_search.contacts import dot
from plangan_core.push_search.graph import PushGraph
from plangan_core.push_search.learner import PushLearner
from plangan_core.push_search.model import Stroke
from plangan_core.runtime.pusher import Pusher
from plangan_core.training.push_trainer import PushTrainer

FRICTION = 0.3


class LimitSurface(nn.Module):
    """It is told what the learner is told, and takes the pressure under the part for even."""

    def __init__(self, pusher: Pusher) -> None:
        super().__init__()
        places = np.stack(np.meshgrid(*[np.linspace(-pusher.size, pusher.size, 200)] * 2), -1).reshape(-1, 2)
        under = places[shapely.contains_xy(shapely.Polygon(pusher.outline), places)]
        self._tool_radius, self._mean_radius = pusher.tool_radius, float(np.linalg.norm(under, axis=1).mean())

    def forward(self, stroke: Stroke) -> Tensor:
        # In the contact's frame, a force f turns the part by moment · f, and moves the contact by f + that turn.
        x, y = turned_back(stroke.place + stroke.normal * self._tool_radius, stroke.normal).split(1, -1)
        moment, way = torch.cat([-y, x], -1) / self._mean_radius, turned_back(stroke.direction, stroke.normal)
        pressing, rubbing = (way - moment * dot(moment, way) / (1 + dot(moment, moment))).split(1, -1)  # if it sticks
        slope = (rubbing / pressing.clamp(min=1e-6)).clamp(-FRICTION, FRICTION)
        force = torch.cat([torch.ones_like(slope), slope], -1)
        force = force * stroke.depth / (1 + moment[..., :1] * dot(moment, force))
        return torch.cat([turned(force, stroke.normal), dot(moment, force) / self._mean_radius], -1)


def textbook_graph(run: PushTrainer) -> PushGraph:
    """The run's planner, with its value learned afresh on the textbook model. Only the tool's lag is kept."""
    learner = PushLearner(run.task, run.settings.model, run.settings.value)
    learner.lag = run.learner.lag
    learner.register_module("models", LimitSurface(run.task.pusher))
    table = learner.table()
    for round_number in range(run.settings.value.rounds):
        learner.learn_value(table, round_number)
    return PushGraph(run.task, learner)
