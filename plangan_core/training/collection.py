"""Gathers experience: at random to begin with, then with the planner."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from gymnasium.vector import SyncVectorEnv
from pydantic import Field

from plangan_core.data.episodes import Episode
from plangan_core.schema import Count, Number, Schema
from plangan_core.tasks.representation import Representation
from plangan_core.tasks.task import Task
from plangan_core.training.correlated_noise import correlated_noise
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
    reset_chance: Number = Field(default=0.0, ge=0, le=1, description="of a reset in place of the next chained goal")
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
        count, settings, representation = self._envs.num_envs, self._settings, self._representation
        chains = GoalChains(
            self._task, self._envs, self._rules(chained=bool(policy and settings.chain_goals)), self._rng
        )
        # Some environments get much of the noise and some hardly any, so a round both explores and practises.
        scale = self._rng.random((count, 1)) * (settings.wander or representation.wander)
        noise = correlated_noise(self._rng, (count, representation.control_dim))
        steps = settings.round_steps * representation.stride if settings.round_steps else self._spec.episode_steps
        explore = partial(self._explore, policy, (scale * each for each in noise))
        return self._run(chains, explore, min(steps, max_steps // count))

    def follow(self, policy: Policy, steps: int) -> list[Episode]:
        """A round of so many steps in each environment, with the policy's actions as they are."""
        return self._run(GoalChains(self._task, self._envs, ChainRules(), self._rng), policy, steps)

    def _run(self, chains: GoalChains, policy: Policy, steps: int) -> list[Episode]:
        # After a goal that was given up, being stuck would look like a way to whatever came next.
        joined = (Event.GOING_ON, Event.REACHED) if self._settings.join_goals else (Event.GOING_ON,)
        running: list[tuple[list[np.ndarray], list[np.ndarray]]] = [([start], []) for start in chains.observations]
        finished = []
        for step in range(steps):
            if step % self._representation.stride == 0:
                actions = policy(chains.observations, chains.goals)
            observations, events = chains.step(actions)
            for index, (seen, done) in enumerate(running):
                seen.append(observations[index])
                done.append(actions[index])
                if events[index] not in joined:
                    ending = chains.failed[index], chains.succeeded[index]
                    finished.append(Episode(np.array(seen, np.float32), np.array(done), *ending))
                    running[index] = [chains.observations[index]], []
        return finished + [Episode(np.array(seen, np.float32), np.array(done)) for seen, done in running if done]

    def _rules(self, *, chained: bool) -> ChainRules:
        if not chained:
            return ChainRules()
        return ChainRules(
            must_reset=self._task.has_strayed,
            arrives_within=0.7,
            linger_steps=lambda: self._settings.linger_steps * self._representation.stride,
            resets_after_goal=lambda: bool(chance := self._settings.reset_chance) and self._rng.random() < chance,
            resets_on_timeout=False,
        )

    def _explore(
        self, policy: Policy | None, noise: Iterator[np.ndarray], observations: np.ndarray, goals: np.ndarray
    ) -> np.ndarray:
        shape = (len(observations), self._representation.control_dim)
        if policy is None:
            controls = self._rng.uniform(-1, 1, shape)
        else:
            controls = self._representation.control(torch.from_numpy(policy(observations, goals))).numpy()
            controls = controls + self._rng.normal(0, self._settings.action_noise, shape)
        controls = np.clip(controls + next(noise), -1, 1)
        return self._representation.action(torch.tensor(observations).float(), torch.tensor(controls).float()).numpy()
