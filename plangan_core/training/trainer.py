"""PlanGAN's outer loop, one round at a time: collect with the planner, then learn."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np
import torch
from gymnasium.vector import SyncVectorEnv

from plangan_core.data.episodes import Episode
from plangan_core.data.hindsight import HindsightSampler
from plangan_core.errors import DeviceError, InputError
from plangan_core.evaluation import Scores, evaluate
from plangan_core.gan.learner import Learner
from plangan_core.gan.planning import PlanningGraph
from plangan_core.tasks.standardised import Standardised
from plangan_core.tasks.task import Task
from plangan_core.training.collection import Collector, Policy
from plangan_core.training.goal_chains import make_envs
from plangan_core.training.settings import Settings

_FIRST_EVALUATION_SEED = 2**32  # above any seed that `plangan evaluate` accepts


@dataclass
class Progress:
    env_steps: int = 0
    data_steps: int = 0  # given, not collected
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
        self.representation = task.make_representation() if settings.task_knowledge else Standardised(task.spec)
        controls = self.representation.control_dim
        if len(settings.collection.wander) not in (0, controls):
            raise InputError(f"collection.wander needs one number for each of the {controls} controls of {task.name}")
        self._hindsight = HindsightSampler(self.representation, settings.hindsight)
        self.learner = Learner(self.representation, settings.networks, settings.learner, _usable(settings.device))

    def graph(self, device: torch.device | None = None) -> PlanningGraph:
        """The planner as it is now."""
        generators, models = self.learner.averaged_generators, self.learner.averaged_models
        return PlanningGraph(self.representation, generators, models, self.settings.planning, device)

    def policy(self) -> Policy:
        """That planner, for batches of observations and goals. It draws with torch's global generator."""
        graph, tolerance = self.graph(), torch.full((1, 1), self.task.spec.tolerance_m)

        @torch.inference_mode()
        def act(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
            observation, goal = (torch.tensor(rows).float()[:, None] for rows in (observations, goals))
            action, *_ = graph(observation, goal, tolerance, torch.randn(len(goal), *graph.noise_shape))
            return cast(np.ndarray, action[:, 0].numpy())

        return act

    @cached_property
    def _envs(self) -> SyncVectorEnv:
        """Built at first use: learning from data alone needs no simulator."""
        return make_envs(self.task, self.settings.collection.envs)

    def start_from(self, data: Sequence[Episode]) -> None:
        """Learn from these episodes first, in place of random ones."""
        self.episodes += data
        self.progress.data_steps = sum(map(len, data))
        if self.sampler().segments(1000, steps=self.settings.learner.tau) is None:
            if any(map(self._moved, data)) and self._usable_steps() < self.progress.data_steps:
                raise InputError(f"the data teaches nothing: the object moves, but {self._why_steps_are_unusable()}")
            raise InputError("the data teaches nothing: the object hardly ever moves")
        self._begin_learning(self.settings.data_updates)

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
            return evaluate(self.policy(), self._envs.envs, self.task.spec, seeds)

    def _moved(self, episode: Episode) -> bool:
        spec = self.task.spec
        first, last = spec.goals.achieved(episode.observations[[0, -1]])
        return bool(np.linalg.norm(last - first) > self.settings.collection.moved * spec.length_scale_m)

    def _collect(self) -> None:
        settings, progress = self.settings, self.progress
        steps_left = settings.env_steps - progress.env_steps
        envs = self._envs if steps_left >= settings.collection.envs else make_envs(self.task, steps_left)
        collector = Collector(self.task, envs, self.representation, settings.collection, self.rng)
        policy = self.policy() if progress.planning else None
        episodes = collector.collect(policy, steps_left)
        progress.env_steps += sum(map(len, episodes))
        kept = [episode for episode in episodes if settings.collection.keep_unmoved or self._moved(episode)]
        self.episodes += kept
        if progress.planning:
            progress.updates_owed += settings.updates_per_step * sum(map(len, kept))
        elif sum(map(self._moved, self.episodes)) >= settings.collection.random_episodes:
            self._begin_learning(settings.initial_updates)

    def _usable_steps(self) -> int:
        return len(self.sampler().all_transitions()[0])

    def _why_steps_are_unusable(self) -> str:
        condition = (inspect.getdoc(self.representation.usable) or "").partition("\n")[0]
        return (
            f"{self.task.name} can use only {self._usable_steps():,} of {sum(map(len, self.episodes)):,} steps. "
            f"Its condition is: {condition}"
        )

    def _begin_learning(self, updates: int) -> None:
        if not self._usable_steps():
            raise InputError(f"there is nothing to learn from: {self._why_steps_are_unusable()}")
        self.representation.fit(*self.sampler().all_transitions())
        self.progress.planning, self.progress.updates_owed = True, updates

    def _learn(self, updates: int) -> None:
        self.progress.losses = self.learner.update(self.sampler(), updates)
        self.progress.updates += updates
        self.progress.updates_owed -= updates

    def sampler(self) -> HindsightSampler:
        """Of every episode so far."""
        if not self._hindsight.episodes:
            ends = np.cumsum([len(episode) for episode in self.episodes])
            given = int(np.count_nonzero(ends <= self.progress.data_steps))
            self._hindsight.extend(self.episodes[:given], undated=True)
        self._hindsight.extend(self.episodes[self._hindsight.episodes :])
        return self._hindsight


def _usable(device: str) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        cause = "finds no GPU and driver that it can use" if torch.version.cuda else "was built without CUDA"
        raise DeviceError(f"device is cuda, but torch {torch.__version__} {cause}. Use --device cpu.")
    return torch.device(device)
