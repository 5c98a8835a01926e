"""The search as a controller, in one module that is exported whole."""

from itertools import accumulate
from operator import mul

import torch
from torch import Tensor

from plangan_core.gan.controller import LookaheadGraph, cheapest
from plangan_core.gan.frozen import FrozenMlp
from plangan_core.gats.goal_model import DISCOUNT, GoalModel, GoalQ
from plangan_core.gats.search import search
from plangan_core.tasks.representation import View
from plangan_core.training.plangan_trainer import PlanGanTrainer

_LATER_BRANCHES = 3


class SearchGraph(LookaheadGraph):
    """It has as many first branches as the run's planner has proposals. It takes no batch."""

    controller = "gats"

    def __init__(self, run: PlanGanTrainer, q: GoalQ, depth: int) -> None:
        learner, planning = run.learner, run.settings.planning
        super().__init__(run.representation, learner.averaged_models, planning.stop_within)
        self.q, self.generators = q, FrozenMlp(learner.averaged_generators.net, run.representation.control_dim)
        self._widths = [planning.proposals, *[_LATER_BRANCHES] * depth]
        self._rows = list(accumulate(self._widths, mul))
        self.noise_shape = sum(self._rows), learner.generators.noise_dim

    def _decide(
        self, state: Tensor, view: View, target: Tensor, to_go: Tensor, radius: Tensor, noise: Tensor
    ) -> tuple[Tensor, None]:
        by_level, stops_within = noise.split(self._rows), None if self._stop_within is None else radius[0]
        model = GoalModel(
            self.representation,
            self.generators,
            self.models,
            self._widths,
            lambda level, _: by_level[level],
            stops_within,
        )
        controls, values = search(model, self.q, torch.cat([state, target], -1), len(self._widths) - 1, DISCOUNT)
        return cheapest(controls[0], -values), None
