"""A task's environments as `Robots`: goals follow one another, as they will in use, and the sensors are noisy."""

import numpy as np
import torch

from plangan_core.plato.learner import SupervisedLearner
from plangan_core.plato.loop import Robots
from plangan_core.plato.plangan_teacher import AIM
from plangan_core.plato.student import Student
from plangan_core.training.goal_chains import ChainRules, Event, GoalChains, make_envs
from plangan_core.training.plangan_trainer import PlanGanTrainer

_LINGER_STEPS = 6  # at a goal, on average, to practise staying
_RESET_CHANCE = 0.35  # after a goal
_LIFT_CHANCE = 0.2  # before one, where a pushing gripper may have been left high by a recovery
_LIFT_STEPS = 4


class Practice(Robots):
    def __init__(
        self,
        run: PlanGanTrainer,
        student: Student,
        dynamics: SupervisedLearner,
        robots: int,
        noise_m: float,
        rng: np.random.Generator,
    ) -> None:
        """Every step taken becomes an example for `dynamics`. Goals are chained only if the run's own were."""
        self._task, self._student, self._dynamics, self._noise_m, self._rng = run.task, student, dynamics, noise_m, rng
        reset_chance = _RESET_CHANCE if run.settings.collection.chain_goals else 1.0
        rules = ChainRules(
            must_reset=run.task.is_unsafe,
            arrives_within=AIM,
            linger_steps=lambda: int(rng.geometric(1 / _LINGER_STEPS)) - 1,
            resets_after_goal=lambda: rng.random() < reset_chance,
        )
        self._chains = GoalChains(run.task, make_envs(run.task, robots), rules, rng)
        self._memories = np.zeros((robots, student.further_inputs["memory"][1]))
        self._lifts = np.zeros(robots, int)  # steps still to take
        # In a cell, the goal loop holds the tool's height.
        self._lift_chance = _LIFT_CHANCE if run.task.spec.pushing and not run.task.spec.cell else 0.0

    def sense(self) -> tuple[np.ndarray, np.ndarray]:
        observations, goals = self._chains.observations, self._chains.goals
        noisy = self._task.with_noise(observations, self._noise_m, self._rng)
        self._views = torch.tensor(np.hstack([noisy, goals, self._memories])).float()
        self._features = self._student.features(self._views).numpy()
        return np.hstack([observations, goals]), self._features

    def step(self, actions: np.ndarray) -> int:
        student, before = self._student, self._chains.observations
        actions = student.limited(self._views, torch.tensor(actions).float()).numpy()
        for index in np.flatnonzero(self._lifts).tolist():
            actions[index] = self._lift(index)
        after, events = self._chains.step(actions)
        moves = (after - before)[:, student.positions] / student.move_scale.numpy()
        self._dynamics.add(np.hstack([self._features, actions]), moves)
        self._memories = student.remember(self._views).numpy()
        for index, event in enumerate(events):
            if event is not Event.GOING_ON:
                lifted = event is Event.REACHED and self._rng.random() < self._lift_chance
                self._memories[index], self._lifts[index] = 0, _LIFT_STEPS * lifted
        return sum(map(self._task.is_unsafe, after))

    def _lift(self, index: int) -> np.ndarray:
        """Straight up, and then anywhere over the object."""
        self._lifts[index] -= 1
        action = np.zeros(self._task.spec.action_dim)
        action[:3] = [0, 0, 1] if self._lifts[index] >= _LIFT_STEPS / 2 else self._rng.uniform([-1, -1, 0], 1)
        return action
