"""Gathers experience: at random to begin with, then with the planner."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from gymnasium.vector import SyncVectorEnv
from pydantic import Field

from plangan_core.data.episodes import Episode
from plangan_core.schema import Count, Number, Schema
from plangan_core.tasks.representation import Representation
from plangan_core.tasks.task import Task
from plangan_core.training.goal_chains import ChainRules, Event, GoalChains

Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]  # batches of observations and goals -> actions


class CollectionSettings(Schema):
    envs: Count = Field(default=4, ge=1, le=256, description="environments planned as one batch")
    round_steps: Count | None = Field(
        default=None, ge=2, le=10_000, description="steps of each environment in a round; null is one episode"
    )
    random_episodes: Count = Field(default=8, ge=1, description="that must move the object before planning starts")
    moved: Number = Field(
        default=0.4, ge=0, description="length scales from its start at which the object counts as moved"
    )
    keep_unmoved: bool = Field(default=True, description="also learn from episodes that did not move it")
    action_noise: Number = Field(default=0.2, ge=0, description="standard deviation added to the planner's actions")
    chain_goals: bool = Field(
        default=False, description="set a new goal, with no reset, when one is reached or given up"
    )
    join_goals: bool = Field(default=False, description="keep chained goals in one episode, for hindsight across them")
    linger_steps: Count = Field(default=0, ge=0, description="at a goal before the next is set, to practise staying")
    wander: tuple[Number, ...] = Field(
        default=(), description="for each control, the size of a second noise that holds for about five steps"
    )


class Collector:
    def __init__(
        self,
        task: Task,
        envs: SyncVectorEnv,
        representation: Representation,
        settings: CollectionSettings,
        rng: np.random.Generator,
    ) -> None:
        self._task, self._spec, self._envs = task, task.spec, envs
        self._representation, self._settings, self._rng = representation, settings, rng

    def collect(self, policy: Policy | None, max_steps: int) -> list[Episode]:
        """Run one round from fresh resets, at random if there is no policy. Every step taken is returned."""
        count, settings = self._envs.num_envs, self._settings
        chains = GoalChains(
            self._task, self._envs, self._rules(chained=bool(policy and settings.chain_goals)), self._rng
        )
        noise = self._correlated_noise(count)
        # After a goal that was given up, being stuck would look like a way to whatever came next.
        joined = (Event.GOING_ON, Event.REACHED) if settings.join_goals else (Event.GOING_ON,)
        running: list[tuple[list[np.ndarray], list[np.ndarray]]] = [([start], []) for start in chains.observations]
        finished = []
        for _ in range(min(settings.round_steps or self._spec.episode_steps, max_steps // count)):
            actions = self._explore(policy, chains.observations, chains.goals, noise)
            observations, events = chains.step(actions)
            for index, (seen, done) in enumerate(running):
                seen.append(observations[index])
                done.append(actions[index])
                if events[index] not in joined:
                    finished.append((seen, done))
                    running[index] = [chains.observations[index]], []
        return [Episode(np.array(seen, np.float32), np.array(done)) for seen, done in finished + running if done]

    def _rules(self, *, chained: bool) -> ChainRules:
        if not chained:
            return ChainRules()
        return ChainRules(
            must_reset=self._task.has_strayed,
            arrives_within=0.7,
            linger_steps=lambda: self._settings.linger_steps,
            resets_on_timeout=False,
        )

    def _explore(
        self, policy: Policy | None, observations: np.ndarray, goals: np.ndarray, noise: Iterator[np.ndarray]
    ) -> np.ndarray:
        shape = (len(observations), self._representation.control_dim)
        if policy is None:
            controls = self._rng.uniform(-1, 1, shape)
        else:
            controls = self._representation.control(torch.from_numpy(policy(observations, goals))).numpy()
            controls = controls + self._rng.normal(0, self._settings.action_noise, shape)
        controls = np.clip(controls + next(noise), -1, 1)
        return self._representation.action(torch.tensor(observations).float(), torch.tensor(controls).float()).numpy()

    def _correlated_noise(self, envs: int) -> Iterator[np.ndarray]:
        """Noise that persists. Some environments get much and some hardly any, so a round explores and practises."""
        scale = self._rng.random((envs, 1)) * (self._settings.wander or 0)
        shape = envs, self._representation.control_dim

        def drifting(drift: np.ndarray) -> Iterator[np.ndarray]:
            while True:
                drift = np.where(self._rng.random(shape) < 0.2, self._rng.normal(size=shape), drift)
                yield scale * drift

        return drifting(self._rng.normal(size=shape))
