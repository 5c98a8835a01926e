"""PlanGAN's loop for a task that brings no representation: scout, find the structure, learn, and look again."""

import sys
from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from plangan_core.data.episodes import Episode
from plangan_core.data.hindsight import HindsightSampler
from plangan_core.discovery.survey import Survey, tabulate
from plangan_core.tasks.knowledge import Knowledge
from plangan_core.tasks.structured.representation import Structured
from plangan_core.tasks.structured.structure import Structure
from plangan_core.tasks.task import Task
from plangan_core.training.collection import Collector
from plangan_core.training.plangan_trainer import PlanGanTrainer
from plangan_core.training.scouting import SCOUTING_STEPS, scouting_policy
from plangan_core.training.settings import Settings

_LIFTS = 4  # episodes in which the object is carried, if it may be, before learning starts
_PATIENCE = 5  # times `random_episodes`, after which it starts with no effector or no lifts
_GROWTH = 2.5  # of the data between two looks at the structure


class DiscoveringTrainer(PlanGanTrainer):
    representation: Structured

    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__(task, settings)
        declared = task.declared_structure() if settings.task_knowledge else {}
        self._survey = Survey(task.resets, self.representation.knowledge, declared)
        self._settled = False  # whether the representation's effector, or the lack of one, is more than a guess

    def _make_representation(self) -> Structured:
        return Structured(self.task.spec, self.task if self.settings.task_knowledge else Knowledge())

    def restored(self) -> None:
        if self.progress.structure:
            self._adopt(Structure(**self.progress.structure), self.progress.structure_episodes)
        elif self.episodes:
            self._scout()

    def _begin_on_data(self, data: Sequence[Episode]) -> None:
        self._scout()
        self._discover()
        super()._begin_on_data(data)

    def _round(self, collector: Collector, steps_left: int) -> list[Episode]:
        if self.progress.planning:
            return super()._round(collector, steps_left)
        envs = min(steps_left, self.settings.collection.envs)
        # A guess gets most of one round. If that has not borne it out, chance finds the object sooner.
        first_try = self.progress.env_steps <= envs * SCOUTING_STEPS
        steered = self._settled | ((np.arange(1, envs + 1) % 4 > 0) == first_try)
        steps = min(SCOUTING_STEPS * self.representation.stride, steps_left // envs)
        return collector.follow(scouting_policy(self.representation, steered, self.rng), steps)

    def _take_stock(self) -> None:
        progress, settings = self.progress, self.settings
        if not progress.planning:
            self._scout()
            moved, wanted = self._moved_episodes(), settings.collection.random_episodes
            running_out = moved and progress.env_steps >= settings.env_steps / 2
            if running_out or moved >= wanted * (1 if self._has_seen_enough() else _PATIENCE):
                self._discover()
                self._begin_learning(settings.initial_updates)
        elif progress.env_steps + progress.data_steps >= _GROWTH * progress.surveyed_steps and self._discover():
            progress.updates_owed += settings.initial_updates / 2  # the networks' inputs have changed

    def _ends_at_goal(self) -> bool:
        """An object is still brought to rest there, or it would be thrown at its goal."""
        return not self.representation.steering and any(episode.succeeded for episode in self.episodes)

    def _has_seen_enough(self) -> bool:
        steering = self.representation.steering
        if not (self._settled and steering and steering.can_lift):
            return self._settled
        return (
            sum(bool(steering.is_lifted(torch.tensor(each.observations)).sum() > 1) for each in self.episodes) >= _LIFTS
        )

    def _scout(self) -> None:
        steps = tabulate(self.task.spec, self.episodes)
        structure, self._settled = self._survey.scout(steps)
        self.representation.adopt(structure, steps)

    def _discover(self) -> bool:
        """Whether the structure has changed."""
        progress, known = self.progress, self.representation.structure
        if not (self._settled or progress.planning):
            known = Structure(stride=known.stride)
        structure = self._survey.discover(tabulate(self.task.spec, self.episodes), known)
        progress.surveyed_steps = progress.env_steps + progress.data_steps
        if progress.planning and structure == known:
            return False
        self._adopt(structure, len(self.episodes))
        tqdm.write(
            f"The structure of {self.task.name}, from {progress.surveyed_steps:,} steps:\n{structure}", sys.stderr
        )
        return True

    def _adopt(self, structure: Structure, episodes: int) -> None:
        self.progress.structure, self.progress.structure_episodes = structure.model_dump(mode="json"), episodes
        self.representation.adopt(structure, tabulate(self.task.spec, self.episodes[:episodes]))
        self._hindsight = HindsightSampler(self.representation, self.settings.hindsight)
