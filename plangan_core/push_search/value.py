"""The steps that are left to a goal, learned by fitted value iteration on the table, with no step in the world."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from plangan_core.networks import mlp
from plangan_core.push_search.table import PushTable
from plangan_core.runtime.pusher import Pusher
from plangan_core.runtime.spec import TaskSpec

ANY_YAW = math.pi  # as a tolerance

_FEATURES = 7
_OUTPUT_STEPS = 20.0
_LEVERS = (0.25, 3.0)  # sizes: the range of the length that counts as much as a radian
_STEPS_PER_PUSH = 8.0  # to get to its node
_SCATTER, _LANDINGS = 0.1, 8  # of a push, as a share of the motion that it makes
_FARTHEST = 5.0  # sizes
_POINT_SHARE, _ANYWHERE_SHARE = 0.15, 0.3  # of the goals in training
_GOALS_AT_ONCE = 16  # few enough to stay in the cache


class Offset(NamedTuple):
    """A goal in the part's frame. They are kept apart since sums over a last dimension of 2 are slow."""

    x: Tensor
    y: Tensor
    yaw: Tensor

    def after(self, push: "Offset") -> "Offset":
        x, y, cos, sin = self.x - push.x, self.y - push.y, push.yaw.cos(), push.yaw.sin()
        return Offset(x * cos + y * sin, y * cos - x * sin, self.yaw - push.yaw)


class PoseValue(nn.Module):
    def __init__(self, spec: TaskSpec, pusher: Pusher, hidden: int) -> None:
        super().__init__()
        assert spec.turning is not None
        self._size, self._symmetry, self._push_step = pusher.size, spec.turning.symmetry, pusher.push_step
        self._tolerances = spec.tolerance_m, spec.turning.tolerance_rad
        least, most = (pusher.size * each for each in _LEVERS)
        self.lever = min(max(spec.tolerance_m / spec.turning.tolerance_rad, least), most)
        self.net = mlp(_FEATURES, hidden, hidden, 1)

    def forward(self, goal: Offset, tolerance: Tensor, angle_tolerance: Tensor) -> Tensor:
        """It fades to nothing within the tolerances, which need not be those that it was trained for."""
        return self.unfaded(goal, angle_tolerance) * self.error(goal, tolerance, angle_tolerance).clamp(max=1)

    def error(self, goal: Offset, tolerance: Tensor, angle_tolerance: Tensor) -> Tensor:
        """Below 1 is within both tolerances."""
        _, bend = self._turn(goal, angle_tolerance)
        return (
            _distance_squared(goal) / (tolerance * tolerance) + bend * (2 / (angle_tolerance * angle_tolerance))
        ).sqrt()

    def unfaded(self, goal: Offset, angle_tolerance: Tensor) -> Tensor:
        """The steps to go, if there is to be at least one more push."""
        features = self.features(goal, angle_tolerance)
        return self.from_features(features.flatten(1).T).reshape(features.shape[1:])

    def features(self, goal: Offset, angle_tolerance: Tensor) -> Tensor:
        """(features, ...)."""
        sine, bend = self._turn(goal, angle_tolerance)
        distance = (_distance_squared(goal) + bend * (2 * self.lever**2)).sqrt().clamp(min=1e-3 * self._size)
        sizes, inverse = distance / self._size, 2 / distance
        turns = (angle_tolerance < ANY_YAW).float().expand_as(sizes)
        way = [goal.x * inverse, goal.y * inverse, sine * self.lever * inverse]
        return torch.stack([*way, bend * self._symmetry**2, (5 * sizes + 0.05).log(), sizes, turns])

    def from_features(self, rows: Tensor) -> Tensor:
        return (_OUTPUT_STEPS * self.net(rows)[:, 0]).relu()

    @torch.no_grad()
    def examples(self, table: PushTable, goals: int, pushes: int, *, first: bool) -> Tensor:
        """(goals, features + 1): one backup at each of some random goals. The `first` are only a guess."""
        goal, (tolerance, angle_tolerance) = self.draw_goals(goals), self._tolerances
        angle_tolerances = torch.where(torch.rand(goals, 1) < _POINT_SHARE, ANY_YAW, angle_tolerance)
        features = self.features(goal, angle_tolerances)[..., 0].T
        if first:
            distance = features[:, -2] * self._size
            steps = _STEPS_PER_PUSH * (1 + torch.log1p(distance / tolerance)) + distance / self._push_step
        else:
            blocks = zip(*(each.split(_GOALS_AT_ONCE) for each in (*goal, angle_tolerances)), strict=True)
            best = torch.cat([self._best_pushes(table, Offset(*block), angles, pushes) for *block, angles in blocks])
            steps = self._backup(goal, angle_tolerances, best)
        return torch.cat([features, steps[:, None]], 1)

    def loss(self, examples: Tensor) -> Tensor:
        return functional.huber_loss(self.net(examples[:, :-1]), examples[:, -1:] / _OUTPUT_STEPS, delta=0.2)

    def _best_pushes(self, table: PushTable, goal: Offset, angle_tolerance: Tensor, count: int) -> Tensor:
        """(goals, 4): the change and the length of the best of so many random pushes."""
        chosen = torch.randperm(len(table.from_nodes.nodes))[:count]
        changes, lengths = table.from_nodes.changes[:, chosen], table.from_nodes.lengths[chosen]
        best = (
            lengths + self(goal.after(Offset(*changes)), torch.tensor(self._tolerances[0]), angle_tolerance)
        ).argmin(1)
        return torch.cat([changes.T[best], lengths[best, None]], 1)

    def _backup(self, goal: Offset, angle_tolerance: Tensor, pushes: Tensor) -> Tensor:
        """Averaged over scattered landings, or the value would count on one long push that ends exactly right."""
        change, units = pushes[:, :3], torch.tensor([1.0, 1.0, 1 / self.lever])
        scatter = _SCATTER / math.sqrt(3) * (change / units).norm(dim=1)[:, None, None] * units
        landings = change[:, None] + scatter * torch.randn(len(change), _LANDINGS, 3)
        later = self(goal.after(Offset(*landings.unbind(-1))), torch.tensor(self._tolerances[0]), angle_tolerance)
        return _STEPS_PER_PUSH + pushes[:, 3] + later.mean(1)

    def draw_goals(self, count: int) -> Offset:
        """Each part is (count, 1). Most lie at a log-uniform distance, since the last millimetres take as long."""
        nearest, farthest = 0.2 * self._tolerances[0], _FARTHEST * self._size
        distances = nearest * (farthest / nearest) ** torch.rand(count, 1)
        near = functional.normalize(torch.randn(count, 3)) * distances * torch.tensor([1.0, 1.0, 1 / self.lever])
        sides = torch.rand(count, 1) * farthest
        anywhere = (2 * torch.rand(count, 3) - 1) * torch.cat([sides, sides, torch.full_like(sides, math.pi)], 1)
        return Offset(*torch.where(torch.rand(count, 1) < _ANYWHERE_SHARE, anywhere, near).split(1, 1))

    def _turn(self, goal: Offset, angle_tolerance: Tensor) -> tuple[Tensor, Tensor]:
        """Smooth forms of the turn to the nearest equal pose, and of half its square. With any yaw they are 0."""
        order = max(self._symmetry, 1)
        angle = goal.yaw * ((angle_tolerance < ANY_YAW).float() * self._symmetry)
        return angle.sin() / order, (angle / 2).sin().square() * (2 / order**2)


def _distance_squared(goal: Offset) -> Tensor:
    return goal.x * goal.x + goal.y * goal.y
