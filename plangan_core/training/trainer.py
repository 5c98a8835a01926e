"""PlanGAN's outer loop, one round at a time: collect with the planner, then learn."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np
import torch

from plangan_core.data.episodes import Episode
from plangan_core.data.hindsight import HindsightSampler
from plangan_core.evaluation import Scores, evaluate
from plangan_core.gan.learner import Learner
from plangan_core.gan.networks import Generators, OneStepModels
from plangan_core.gan.planning import PlanningGraph
from plangan_core.tasks.standardised import Standardised
from plangan_core.tasks.task import Task
from plangan_core.training.collection import Collector
from plangan_core.training.settings import Settings

_FIRST_EVALUATION_SEED = 2**32  # above any seed that `plangan evaluate` accepts


@dataclass
class Progress:
    env_steps: int = 0
    updates: int = 0
    updates_owed: float = 0.0
    planning: bool = False  # whether the random phase is over
    seconds: float = 0.0
    losses: dict[str, float] = field(default_factory=dict)  # means over the latest updates
    history: list[dict[str, float]] = field(default_factory=list)  # one row for each evaluation


class Trainer:
    """All the state of a run. Between calls to `advance`, a checkpoint captures it exactly."""

    _UPDATES_PER_ADVANCE = 100

    def __init__(self, task: Task, settings: Settings) -> None:
        torch.manual_seed(settings.seed)
        torch.set_num_threads(settings.threads)
        self.task, self.settings = task, settings
        self.rng = np.random.default_rng(settings.seed)
        self.episodes: list[Episode] = []
        self.progress = Progress()
        self._representation = task.make_representation() if settings.task_knowledge else Standardised(task.spec)
        self.learner = Learner(self._representation, settings.networks, settings.learner)
        self.graph = PlanningGraph(
            self._representation,
            cast(Generators, self.learner.averaged_generators.module),
            cast(OneStepModels, self.learner.averaged_models.module),
            settings.planning,
        ).eval()
        self._envs = [task.make_env() for _ in range(settings.collection.envs)]
        self._collector = Collector(task, self._envs, self._representation, settings.collection, self.rng)

    @property
    def caught_up(self) -> bool:
        """Whether every step so far has had its updates."""
        return self.progress.updates_owed < 1

    @property
    def finished(self) -> bool:
        return self.caught_up and self.progress.env_steps >= self.settings.env_steps

    def advance(self) -> None:
        """Do the next piece of work: updates if any are owed, or else a round of collection."""
        if self.caught_up:
            self._collect()
        else:
            self._learn(min(int(self.progress.updates_owed), self._UPDATES_PER_ADVANCE))

    def evaluate(self) -> Scores:
        """Measure the planner on fixed episodes. Measuring does not change what is learned."""
        seeds = range(_FIRST_EVALUATION_SEED, _FIRST_EVALUATION_SEED + self.settings.evaluation_episodes)
        with torch.random.fork_rng(devices=[]):
            return evaluate(self._act, self._envs, self.task.spec, seeds)

    def _collect(self) -> None:
        settings, progress, collector = self.settings, self.progress, self._collector
        episodes = collector.collect(self._act if progress.planning else None, settings.env_steps - progress.env_steps)
        progress.env_steps += sum(map(len, episodes))
        kept = [episode for episode in episodes if settings.collection.keep_unmoved or collector.moved(episode)]
        self.episodes += kept
        if progress.planning:
            progress.updates_owed += settings.updates_per_step * sum(map(len, kept))
        elif sum(map(collector.moved, self.episodes)) >= settings.collection.random_episodes:
            self._representation.fit(*self._sampler().all_transitions())
            progress.planning = True
            progress.updates_owed = settings.initial_updates

    def _learn(self, updates: int) -> None:
        self.progress.losses = self.learner.update(self._sampler(), updates)
        self.progress.updates += updates
        self.progress.updates_owed -= updates

    def _sampler(self) -> HindsightSampler:
        return HindsightSampler(self.episodes, self._representation, self.settings.hindsight)

    @torch.no_grad()
    def _act(self, observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
        batch = len(observations)
        tolerance = torch.full((batch, 1), self.task.spec.tolerance_m)
        noise = torch.randn(self.graph.noise_shape(batch))
        action, *_ = self.graph(torch.tensor(observations).float(), torch.tensor(goals).float(), tolerance, noise)
        return cast(np.ndarray, action.numpy())
