"""A task's environments as `Robots`: goals follow one another, as they will in use, and the sensors are noisy."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import torch

from plangan_core.plato.learner import Learner
from plangan_core.plato.loop import Robots
from plangan_core.plato.plangan_teacher import AIM
from plangan_core.plato.student import Student
from plangan_core.training.collection import RESET_SEEDS
from plangan_core.training.trainer import Trainer

_LINGER_STEPS = 6  # at a goal, on average, to practise staying
_RESET_CHANCE = 0.35  # after a goal
_LIFT_CHANCE = 0.2  # before one, where a pushing gripper may have been left high by a recovery
_LIFT_STEPS = 4


@dataclass
class _Attempt:
    observation: np.ndarray
    goal: np.ndarray
    memory: np.ndarray
    steps: int = 0
    lifts: int = 0  # steps still to take


class Practice(Robots):
    def __init__(
        self, run: Trainer, student: Student, dynamics: Learner, robots: int, noise_m: float, rng: np.random.Generator
    ) -> None:
        """Every step taken becomes an example for `dynamics`. Goals are chained only if the run's own were."""
        self._task, self._student, self._dynamics, self._noise_m, self._rng = run.task, student, dynamics, noise_m, rng
        self._reset_chance = _RESET_CHANCE if run.settings.collection.chain_goals else 1.0
        self._envs = [run.task.make_env() for _ in range(robots)]
        self._attempts = [self._reset(env) for env in self._envs]

    def sense(self) -> tuple[np.ndarray, np.ndarray]:
        observations, goals, memories = (
            np.array([getattr(attempt, part) for attempt in self._attempts])
            for part in ("observation", "goal", "memory")
        )
        noisy = self._task.with_noise(observations, self._noise_m, self._rng)
        self._views = torch.tensor(np.hstack([noisy, goals, memories])).float()
        self._features = self._student.features(self._views).numpy()
        return np.hstack([observations, goals]), self._features

    def step(self, actions: np.ndarray) -> int:
        student, unsafe_events = self._student, 0
        actions = student.limited(self._views, torch.tensor(actions).float()).numpy()
        for index, (env, attempt) in enumerate(zip(self._envs, self._attempts, strict=True)):
            if attempt.lifts:
                actions[index] = self._lift(attempt)
            step, _, terminated, truncated, _ = env.step(actions[index])
            move = (step["observation"] - attempt.observation)[student.positions] / student.move_scale.numpy()
            self._dynamics.add(np.append(self._features[index], actions[index])[None], move[None])
            attempt.observation, attempt.memory = step["observation"], student.remember(self._views[index]).numpy()
            unsafe = self._task.is_unsafe(attempt.observation)
            unsafe_events += unsafe
            self._attempts[index] = self._reset(env) if unsafe or terminated or truncated else self._next(env, attempt)
        return unsafe_events

    def _lift(self, attempt: _Attempt) -> np.ndarray:
        """Straight up, and then anywhere over the object."""
        attempt.lifts -= 1
        action = np.zeros(self._task.spec.action_dim)
        action[:3] = [0, 0, 1] if attempt.lifts >= _LIFT_STEPS / 2 else self._rng.uniform([-1, -1, 0], 1)
        return action

    def _next(self, env: gymnasium.Env, attempt: _Attempt) -> _Attempt:
        spec, rng = self._task.spec, self._rng
        attempt.steps += 1
        arrived = np.linalg.norm(spec.achieved(attempt.observation) - attempt.goal) < AIM * spec.tolerance_m
        if attempt.steps < spec.episode_steps and not (arrived and rng.random() < 1 / _LINGER_STEPS):
            return attempt
        if not arrived or rng.random() < self._reset_chance:
            return self._reset(env)
        successor = self._begin(attempt.observation, self._task.sample_goal(rng))
        successor.lifts = _LIFT_STEPS if spec.pushing and rng.random() < _LIFT_CHANCE else 0
        return successor

    def _reset(self, env: gymnasium.Env) -> _Attempt:
        start, _ = env.reset(seed=int(self._rng.integers(*RESET_SEEDS)))
        return self._begin(start["observation"], start["desired_goal"])

    def _begin(self, observation: np.ndarray, goal: np.ndarray) -> _Attempt:
        return _Attempt(observation, goal, np.zeros(self._student.further_inputs["memory"][1]))
