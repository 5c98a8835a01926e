"""Environments in which one goal follows another with no reset, as goals do in use."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from plangan_core.tasks.inspection import is_success
from plangan_core.tasks.task import Task

# Evaluation seeds are small numbers, so training never meets their episodes.
RESET_SEEDS = (2**40, 2**62)


class Event(Enum):
    """What a step led to."""

    GOING_ON = auto()
    REACHED = auto()  # and so there is a new goal
    GAVE_UP = auto()  # likewise
    RESET = auto()


@dataclass(frozen=True, kw_only=True)
class ChainRules:
    must_reset: Callable[[np.ndarray], bool] = lambda observation: False
    arrives_within: float = 0.0  # of the tolerance. With 0, only the step limit ends a goal.
    linger_steps: Callable[[], int] = lambda: 0  # at a goal, to practise staying
    resets_after_goal: Callable[[], bool] = lambda: False
    resets_on_timeout: bool = True


def make_envs(task: Task, count: int) -> SyncVectorEnv:
    return SyncVectorEnv([task.make_env] * count, autoreset_mode=AutoresetMode.DISABLED)


class GoalChains:
    """`observations` and `goals` have a row for each environment.

    `succeeded` and `failed` say of each whether it ended its own episode at the last step, at its goal or elsewhere.
    """

    def __init__(self, task: Task, envs: SyncVectorEnv, rules: ChainRules, rng: np.random.Generator) -> None:
        self._task, self._envs, self._rules, self._rng = task, envs, rules, rng
        seeds = [self._draw_seed() for _ in range(envs.num_envs)]
        start, _ = envs.reset(seed=[*seeds], options=dict(task.practice_options) or None)
        self.observations: np.ndarray = task.spec.vector(start)
        self.goals: np.ndarray = start["desired_goal"]
        self.failed = self.succeeded = [False] * envs.num_envs
        self._steps = np.zeros(envs.num_envs, int)  # toward the present goal
        self._linger_left = np.array([rules.linger_steps() for _ in range(envs.num_envs)])

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, list[Event]]:
        """It gives the observations that the actions led to. After a reset, `observations` differ from those."""
        step, _, terminated, truncated, infos = self._envs.step(actions)
        self.succeeded = [bool(ended) and self._is_success(step, infos, row) for row, ended in enumerate(terminated)]
        self.failed = [bool(ended) and not won for ended, won in zip(terminated, self.succeeded, strict=True)]
        observations = self._task.spec.vector(step)
        self.observations, self.goals = observations.copy(), self.goals.copy()
        events, seeds = [], {}
        for index, ended in enumerate(terminated | truncated):
            events.append(event := Event.RESET if ended else self._judge(index))
            if event is Event.RESET:
                seeds[index] = self._draw_seed()
            elif event is not Event.GOING_ON:
                self.goals[index] = self._task.sample_goal(self._rng)
            if event is not Event.GOING_ON:
                self._steps[index], self._linger_left[index] = 0, self._rules.linger_steps()
        if seeds:
            mask = np.array([event is Event.RESET for event in events])
            options = {**self._task.practice_options, "reset_mask": mask}
            start, _ = self._envs.reset(seed=[*map(seeds.get, range(len(mask)))], options=options)
            self.observations[mask], self.goals[mask] = self._task.spec.vector(start)[mask], start["desired_goal"][mask]
        return observations, events

    def _is_success(self, step: dict[str, np.ndarray], infos: dict[str, Any], index: int) -> bool:
        """At the environment's own goal, which is the one that can end its episode."""
        flags = {key: values[index] for key, values in infos.items() if isinstance(values, np.ndarray)}
        return is_success(self._task.spec, {key: rows[index] for key, rows in step.items()}, flags)

    def _judge(self, index: int) -> Event:
        spec, rules, observation = self._task.spec, self._rules, self.observations[index]
        if rules.must_reset(observation):
            return Event.RESET
        self._steps[index] += 1
        self._linger_left[index] -= spec.goals.reached(
            spec.goals.achieved(observation), self.goals[index], rules.arrives_within
        )
        if self._steps[index] >= spec.episode_steps:
            return Event.RESET if rules.resets_on_timeout else Event.GAVE_UP
        if self._linger_left[index] < 0:
            return Event.RESET if rules.resets_after_goal() else Event.REACHED
        return Event.GOING_ON

    def _draw_seed(self) -> int:
        return int(self._rng.integers(*RESET_SEEDS))
