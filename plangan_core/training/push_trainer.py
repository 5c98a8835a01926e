"""The push search's outer loop: push at random, learn the one-step model, and then learn the value."""

from collections.abc import Sequence
from functools import cached_property

import gymnasium
import numpy as np
import torch

from plangan_core.data.episodes import Episode
from plangan_core.evaluation import Scores, evaluate
from plangan_core.push_search.graph import PushGraph
from plangan_core.push_search.learner import PushLearner
from plangan_core.push_search.table import PushTable
from plangan_core.runtime.random_pushes import Layout, RandomPushes
from plangan_core.tasks.pose_task import PoseTask
from plangan_core.training.goal_chains import RESET_SEEDS
from plangan_core.training.settings import PushSettings
from plangan_core.training.trainer import Trainer, Work

_FIRST_EPISODE_STEPS, _EPISODE_STEPS = 50, 200  # the first is short, as the tool's lag is not known in it


class PushTrainer(Trainer):
    task: PoseTask
    settings: PushSettings
    learner: PushLearner

    def __init__(self, task: PoseTask, settings: PushSettings) -> None:
        super().__init__(task, settings)
        self.learner = PushLearner(task, settings.model, settings.value)
        self._value_updates = settings.value.rounds * settings.value.updates
        self._table: PushTable | None = None

    @property
    def report_is_due(self) -> bool:
        return self.finished

    @property
    def work(self) -> Work:
        total = self.settings.model.updates + self._value_updates
        done = total - int(self.progress.updates_owed) if self.progress.planning else 0
        return Work(done, total, "update")

    def graph(self, device: torch.device | None = None) -> PushGraph:
        return PushGraph(self.task, self.learner)

    @cached_property
    def _env(self) -> gymnasium.Env:
        """Built at first use: learning from data alone needs no simulator."""
        return self.task.make_env()

    def close(self) -> None:
        if env := vars(self).pop("_env", None):
            env.close()

    def _begin_on_data(self, data: Sequence[Episode]) -> None:
        self._take_in()

    def _collect(self) -> None:
        most = _EPISODE_STEPS if self.episodes else _FIRST_EPISODE_STEPS
        self.episodes.append(self._push_at_random(min(most, self.settings.env_steps - self.progress.env_steps)))
        self.progress.env_steps += len(self.episodes[-1])
        self._take_in()

    def _take_in(self) -> None:
        """Learning begins once every step has been taken."""
        progress = self.progress
        self.learner.fit_lag(self.episodes)
        progress.planning = progress.env_steps >= self.settings.env_steps
        if progress.planning:
            self.learner.examples(self.episodes)  # so that data that teaches nothing is refused at once
            progress.updates_owed = self.work.total

    def _learn(self) -> None:
        progress, learner, settings = self.progress, self.learner, self.settings
        if progress.updates_owed > self._value_updates:
            progress.losses["model_loss"] = learner.learn_models(learner.examples(self.episodes))
            self._table, updates = None, settings.model.updates
        else:
            self._table, updates = self._table or learner.table(), settings.value.updates
            round_number = settings.value.rounds - round(progress.updates_owed / updates)
            progress.losses["value_loss"] = learner.learn_value(self._table, round_number)
        progress.updates += updates
        progress.updates_owed -= updates

    @torch.no_grad()
    def _push_at_random(self, steps: int) -> Episode:
        task, (part_room, tool_room) = self.task, self.task.rooms
        start, _ = self._env.reset(seed=int(self.rng.integers(*RESET_SEEDS)))
        observations, actions = [torch.tensor(start["observation"]).float()], []
        layouts = [self._layout(observations[0])]
        home = complex(part_room.centroid.x, part_room.centroid.y)
        moves = RandomPushes(task.pusher, self.rng).moves(lambda: layouts[-1], home, tool_room)
        last_move = last_command = torch.zeros(2)
        for _, move in zip(range(steps), moves, strict=False):
            now = observations[-1]
            actions.append(task.action(now, self.learner.lag(torch.tensor(move).float(), last_move, last_command)))
            step, _, terminated, truncated, _ = self._env.step(actions[-1].numpy())
            observations.append(torch.tensor(step["observation"]).float())
            layouts.append(self._layout(observations[-1]))
            moved = layouts[-1].tool - layouts[-2].tool
            last_move, last_command = torch.tensor([moved.real, moved.imag]), task.command(now, actions[-1])
            if terminated or truncated:
                break
        return Episode(torch.stack(observations).numpy(), torch.stack(actions).numpy())

    def _layout(self, observation: torch.Tensor) -> Layout:
        pose, tool, unseen, _ = self.task.scene(observation)
        x, y, yaw = pose.tolist()
        return Layout(complex(*(tool + unseen).tolist()), complex(x, y), yaw)

    def _score(self, seeds: range) -> Scores:
        graph, spec = self.graph(), self.task.spec
        assert spec.turning is not None
        tolerances = torch.tensor([[spec.tolerance_m, spec.turning.tolerance_rad]])
        memory = torch.zeros(graph.further_inputs["memory"])

        @torch.no_grad()
        def act(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
            observation, goal = (torch.tensor(rows).float() for rows in (observations, goals))
            action, *_, memory[:] = graph(observation, goal, tolerances, memory)
            return np.asarray(action.numpy())

        return evaluate(act, [self._env], spec, seeds, before_episode=memory.zero_)
