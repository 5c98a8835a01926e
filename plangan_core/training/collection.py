"""Gathers experience: at random to begin with, then with the planner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import gymnasium
import numpy as np
import torch
from pydantic import Field

from plangan_core.data.episodes import Episode
from plangan_core.schema import Count, Number, Schema
from plangan_core.tasks.representation import Representation
from plangan_core.tasks.task import Task

Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]  # batches of observations and goals -> actions

# Evaluation seeds are small numbers, so training never meets their episodes.
RESET_SEEDS = (2**40, 2**62)


class CollectionSettings(Schema):
    envs: Count = Field(default=4, ge=1, le=256, description="environments planned as one batch")
    round_steps: Count | None = Field(
        default=None, ge=2, le=10_000, description="steps of each environment in a round; null is one episode"
    )
    random_episodes: Count = Field(default=8, ge=1, description="that must move the object before planning starts")
    moved: Number = Field(
        default=0.4, ge=0, description="tolerances from its start at which the object counts as moved"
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


@dataclass
class _Attempt:
    """One environment's episode in progress."""

    goal: np.ndarray
    observations: list[np.ndarray]
    actions: list[np.ndarray] = field(default_factory=list)
    steps: int = 0  # toward this goal
    steps_at_goal: int = 0


class Collector:
    def __init__(
        self,
        task: Task,
        envs: Sequence[gymnasium.Env],
        representation: Representation,
        settings: CollectionSettings,
        rng: np.random.Generator,
    ) -> None:
        self._task, self._spec, self._envs = task, task.spec, envs
        self._representation, self._settings, self._rng = representation, settings, rng

    def collect(self, policy: Policy | None, max_steps: int) -> list[Episode]:
        """Run one round from fresh resets, at random if there is no policy. Every step taken is returned."""
        envs = self._envs[:max_steps]
        attempts = [self._reset(env) for env in envs]
        finished = []
        wander = self._wander(len(envs))
        for _ in range(min(self._settings.round_steps or self._spec.episode_steps, max_steps // len(envs))):
            observations = np.array([attempt.observations[-1] for attempt in attempts])
            actions = self._explore(policy, observations, np.array([attempt.goal for attempt in attempts]), wander)
            for index, (env, attempt, action) in enumerate(zip(envs, attempts, actions, strict=True)):
                step, _, terminated, truncated, _ = env.step(action)
                attempt.observations.append(step["observation"])
                attempt.actions.append(action)
                ended = terminated or truncated
                if successor := self._reset(env) if ended else self._next_attempt(env, attempt, policy):
                    finished.append(attempt)
                    attempts[index] = successor
        return [
            Episode(np.array(attempt.observations, np.float32), np.array(attempt.actions))
            for attempt in finished + attempts
            if attempt.actions
        ]

    def _explore(
        self, policy: Policy | None, observations: np.ndarray, goals: np.ndarray, wander: Iterator[np.ndarray]
    ) -> np.ndarray:
        shape = (len(observations), self._representation.control_dim)
        if policy is None:
            controls = self._rng.uniform(-1, 1, shape)
        else:
            controls = self._representation.control(torch.from_numpy(policy(observations, goals))).numpy()
            controls = controls + self._rng.normal(0, self._settings.action_noise, shape)
        controls = np.clip(controls + next(wander), -1, 1)
        return self._representation.action(torch.tensor(observations).float(), torch.tensor(controls).float()).numpy()

    def _wander(self, envs: int) -> Iterator[np.ndarray]:
        """Noise that persists. Some environments get much and some hardly any, so a round explores and practises."""
        boldness = self._rng.random((envs, 1)) * (self._settings.wander or 0)
        shape = envs, self._representation.control_dim

        def drifting(drift: np.ndarray) -> Iterator[np.ndarray]:
            while True:
                drift = np.where(self._rng.random(shape) < 0.2, self._rng.normal(size=shape), drift)
                yield boldness * drift

        return drifting(self._rng.normal(size=shape))

    def _next_attempt(self, env: gymnasium.Env, attempt: _Attempt, policy: Policy | None) -> _Attempt | None:
        """What follows this attempt, or None while it goes on."""
        spec, observation = self._spec, attempt.observations[-1]
        achieved = spec.achieved(observation)
        attempt.steps += 1
        timed_out = attempt.steps >= spec.episode_steps
        if not (policy and self._settings.chain_goals):
            return self._reset(env) if timed_out else None
        if not spec.workspace.contains(achieved, margin=spec.tolerance_m):
            return self._reset(env)
        attempt.steps_at_goal += bool(np.linalg.norm(achieved - attempt.goal) < 0.7 * spec.tolerance_m)
        if timed_out or attempt.steps_at_goal > self._settings.linger_steps:
            goal = self._task.sample_goal(self._rng)
            if timed_out or not self._settings.join_goals:  # or being stuck would be a way to whatever came next
                return _Attempt(goal, [observation])
            attempt.goal, attempt.steps, attempt.steps_at_goal = goal, 0, 0
        return None

    def _reset(self, env: gymnasium.Env) -> _Attempt:
        start, _ = env.reset(seed=int(self._rng.integers(*RESET_SEEDS)))
        return _Attempt(start["desired_goal"], [start["observation"]])
