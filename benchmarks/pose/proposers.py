"""PlanGAN's generators in place of the table: for each goal they propose a few pushes, which are priced as before."""

from typing import Any, cast

import torch
from torch import Tensor

from plangan_core.data.hindsight import Segments
from plangan_core.gan.learner import Learner, LearnerSettings
from plangan_core.gan.networks import NetworkSettings
from plangan_core.planar import composed
from plangan_core.push_search.graph import PushGraph
from plangan_core.push_search.table import ANGLES, LENGTHS, Pushes
from plangan_core.push_search.value import Offset
from plangan_core.runtime.pusher import NODES
from plangan_core.tasks.representation import Representation, View
from plangan_core.training.push_trainer import PushTrainer

PROPOSALS = 96
_NETWORKS = NetworkSettings(members=3, hidden=64)
_EXAMPLES, _UPDATES = 16_384, 6000  # of each kind; in all
_TEMPERATURE = 1.0  # steps: an imagined push is drawn from among the good ones

_AROUND = torch.arange(NODES) * 2 * torch.pi / NODES
_RING = 0.9 * torch.stack([_AROUND.cos(), _AROUND.sin()], -1)
_LAST = torch.tensor([len(ANGLES) - 1.0, len(LENGTHS) - 1.0])


class ProposingGraph(PushGraph):
    def __init__(self, run: PushTrainer) -> None:
        super().__init__(run.task, run.learner)
        learner = Learner(_WholePushes(self), _NETWORKS, LearnerSettings(), torch.device("cpu"))
        examples = _Examples(self)
        for _ in range(_UPDATES // 100):
            learner.update(cast(Any, examples), 100)
        self.generators = learner.averaged_generators
        self._noise = torch.randn(_NETWORKS.members, PROPOSALS // _NETWORKS.members, _NETWORKS.noise_dim)

    def candidates(self, goal: Offset, angle_tolerance: Tensor) -> Pushes:
        rows = self._noise.shape[:2]
        shown = self.value.features(goal, angle_tolerance).T.expand(*rows, -1)
        ring, rest = self.generators(torch.ones(*rows, 1), shown, self._noise)[0].flatten(0, 1).split(2, -1)
        angles, lengths = ((rest / 0.9 + 1) / 2 * _LAST).round().clamp(torch.zeros(2), _LAST).long().unbind(-1)
        return self.table.pushes((ring @ _RING.T).argmax(-1), angles, lengths)


class _WholePushes(Representation):
    """A step is a whole push, from the pose (0, 0, 0). A control is its node on a circle, its angle and its length."""

    state_dim, control_dim, feature_dim, target_feature_dim = 3, 4, 1, 7

    def __init__(self, graph: PushGraph) -> None:
        super().__init__(graph.spec)
        self.value, self.units = graph.value, torch.tensor([1.0, 1.0, graph.value.lever]) / graph.spec.length_scale_m

    def view(self, state: Tensor) -> View:
        return _FromOrigin(self, state)


class _FromOrigin(View):
    def __init__(self, representation: _WholePushes, state: Tensor) -> None:
        self._representation, self.features = representation, torch.ones_like(state[..., :1])

    def target_features(self, target: Tensor) -> Tensor:
        return self._representation.value.features(Offset(*target.unbind(-1)), torch.zeros(1)).movedim(0, -1)

    def change_to(self, next_state: Tensor) -> Tensor:
        return next_state * self._representation.units

    def after(self, change: Tensor) -> Tensor:
        return change / self._representation.units


class _Examples:
    """Half are hindsight, where one or two pushes led. Half are imagined: good pushes to random goals."""

    @torch.no_grad()
    def __init__(self, graph: PushGraph) -> None:
        table, value, turning = graph.table, graph.value, graph.spec.turning
        assert turning is not None
        choices = torch.cartesian_prod(torch.arange(NODES), torch.arange(2, 7), torch.arange(len(LENGTHS)))
        pushes, tolerances = table.pushes(*choices.T), torch.tensor([graph.spec.tolerance_m, turning.tolerance_rad])
        changes = pushes.changes.T
        first, second = torch.randint(len(choices), (2, _EXAMPLES))
        reached = composed(changes[first], changes[second] * (torch.rand(_EXAMPLES, 1) < 0.5))
        wanted = torch.cat(list(value.draw_goals(_EXAMPLES)), 1)
        costs = (
            pushes.lengths + 1.5 * value(Offset(*goals.split(1, 1)).after(Offset(*pushes.changes)), *tolerances)
            for goals in wanted.split(8)
        )
        good = torch.cat([torch.multinomial((-each / _TEMPERATURE).softmax(1), 1)[:, 0] for each in costs])
        chosen = torch.cat([first, good])
        self._targets, self._changes = torch.cat([reached, wanted]), changes[chosen]
        self._controls = torch.cat([_RING[choices[chosen, 0]], 0.9 * (2 * choices[chosen, 1:] / _LAST - 1)], 1)

    def segments(self, *shape: int, steps: int = 1) -> Segments:
        rows = torch.randint(len(self._targets), (*shape, 1))
        states = torch.cat([torch.zeros(*shape, 1, 3), self._changes[rows]], -2)
        return Segments(states, self._controls[rows], self._targets[rows])

    transitions = segments
