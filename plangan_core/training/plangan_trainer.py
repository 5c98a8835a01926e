"""PlanGAN's outer loop, one round at a time: collect with the planner, then learn."""

import inspect
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from typing import cast

import numpy as np
import torch
from gymnasium.vector import SyncVectorEnv

from plangan_core.data.episodes import Episode
from plangan_core.data.hindsight import HindsightSampler
from plangan_core.errors import DeviceError, InputError
from plangan_core.evaluation import Scores, evaluate
from plangan_core.gan.imagination import Imagination
from plangan_core.gan.learner import Learner
from plangan_core.gan.planning import PlanningGraph, PlanningSettings
from plangan_core.ram import require_memory
from plangan_core.tasks.representation import Representation
from plangan_core.tasks.standardised import Standardised
from plangan_core.tasks.task import Task
from plangan_core.training.collection import Collector, Policy
from plangan_core.training.goal_chains import make_envs
from plangan_core.training.settings import Settings
from plangan_core.training.trainer import Trainer, Work


class PlanGanTrainer(Trainer):
    _UPDATES_PER_ADVANCE = 100
    settings: Settings
    learner: Learner

    def __init__(self, task: Task, settings: Settings) -> None:
        require_memory(_least_bytes(settings), "training these networks")
        super().__init__(task, settings)
        self.representation = self._make_representation()
        controls = self.representation.control_dim
        if len(settings.collection.wander) not in (0, controls):
            raise InputError(f"collection.wander needs one number for each of the {controls} controls of {task.name}")
        self._hindsight = HindsightSampler(self.representation, settings.hindsight)
        imagination = (
            Imagination(task, self.representation, critic, settings.planning) if (critic := settings.critic) else None
        )
        device = _usable(settings.device)
        self._imagination = imagination
        self.learner = Learner(self.representation, settings.networks, settings.learner, device, imagination)

    def _make_representation(self) -> Representation:
        return self.task.make_representation() if self.settings.task_knowledge else Standardised(self.task.spec)

    def graph(self, device: torch.device | None = None, planning: PlanningSettings | None = None) -> PlanningGraph:
        """The planner as it is now."""
        learner = self.learner
        return PlanningGraph(
            self.representation,
            learner.averaged_generators,
            learner.averaged_models,
            planning or self.settings.planning,
            device,
            critic=learner.averaged_critic,
            bounds=self.task.bounds if self.settings.discovery else None,
            ends_at_goal=self._ends_at_goal(),
        )

    def _ends_at_goal(self) -> bool:
        """Whether a plan need only get there, and not stay."""
        return False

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

    def close(self) -> None:
        if envs := vars(self).pop("_envs", None):
            envs.close()

    def _begin_on_data(self, data: Sequence[Episode]) -> None:
        if self.sampler().segments(1000, steps=self.settings.learner.tau) is None:
            if any(map(self._moved, data)) and self._usable_steps() < self.progress.data_steps:
                raise InputError(f"the data teaches nothing: the object moves, but {self._why_steps_are_unusable()}")
            raise InputError("the data teaches nothing: the object hardly ever moves")
        self._begin_learning(self.settings.data_updates)

    @property
    def report_is_due(self) -> bool:
        progress, period = self.progress, self.settings.evaluate_every
        counter = "env_steps" if self.settings.env_steps else "updates"
        last = progress.history[-1][counter] if progress.history else 0
        due = self.finished or getattr(progress, counter) // period > last // period
        return due and progress.planning and (self.caught_up or counter == "updates")

    @property
    def work(self) -> Work:
        if self.settings.env_steps:
            return Work(self.progress.env_steps, self.settings.env_steps, "step")
        return Work(self.progress.updates, self.settings.data_updates, "update")

    def _score(self, seeds: range) -> Scores:
        progress, policy = self.progress, self.policy()

        def counted(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
            progress.validation_steps += len(observations)
            return policy(observations, goals)

        scores = evaluate(counted, self._envs.envs, self.task.spec, seeds)
        if progress.best is None or scores.success_final >= progress.best["success_final"]:
            marks = {name: getattr(progress, name) for name in ("updates", "structure", "structure_episodes")}
            progress.best = marks | {"success_final": scores.success_final}
            weights = self.learner.state_dict().items()
            self.best_weights = {name: tensor.clone() for name, tensor in weights if name.startswith("averaged_")}
        return scores

    def _moved(self, episode: Episode) -> bool:
        spec = self.task.spec
        first, last = spec.goals.achieved(episode.observations[[0, -1]])
        return bool(
            np.linalg.norm((last - first) * (spec.goal_weights or 1))
            > self.settings.collection.moved * spec.length_scale_m
        )

    def _collect(self) -> None:
        settings, progress = self.settings, self.progress
        steps_left = settings.env_steps - progress.env_steps
        with ExitStack() as stack:
            if steps_left >= settings.collection.envs:
                envs = self._envs
            else:
                envs = stack.enter_context(closing(make_envs(self.task, steps_left)))
            collector = Collector(self.task, envs, self.representation, settings.collection, self.rng)
            episodes = self._round(collector, steps_left)
        progress.env_steps += sum(map(len, episodes))
        kept = [episode for episode in episodes if settings.collection.keep_unmoved or self._moved(episode)]
        self.episodes += kept
        if progress.planning:
            progress.updates_owed += settings.updates_per_step * sum(map(len, kept))
        self._take_stock()

    def _round(self, collector: Collector, steps_left: int) -> list[Episode]:
        return collector.collect(self.policy() if self.progress.planning else None, steps_left)

    def _take_stock(self) -> None:
        """After each round."""
        if not self.progress.planning and self._moved_episodes() >= self.settings.collection.random_episodes:
            self._begin_learning(self.settings.initial_updates)

    def _moved_episodes(self) -> int:
        return sum(map(self._moved, self.episodes))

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

    def _learn(self) -> None:
        updates = min(int(self.progress.updates_owed), self._UPDATES_PER_ADVANCE)
        if self._imagination:
            self._imagination.ends_at_goal = self._ends_at_goal()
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


def _least_bytes(settings: Settings) -> int:
    """Counts only the square layer of each network, in float32."""
    weights, averages = 3, 2  # generators, discriminators and one-step models; the first and the last are averaged
    stored = 3 * weights + averages  # with Adam's two moments
    live = stored + weights if settings.device == "cpu" else 0  # with the gradients
    return (live + stored) * settings.networks.members * settings.networks.hidden**2 * 4  # a checkpoint is a copy


def _usable(device: str) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        cause = "finds no GPU and driver that it can use" if torch.version.cuda else "was built without CUDA"
        raise DeviceError(f"device is cuda, but torch {torch.__version__} {cause}. Use --device cpu.")
    return torch.device(device)
