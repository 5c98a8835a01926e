"""The training loop that PLATO and its baselines share."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from plangan_core.plato.learner import SupervisedLearner
from plangan_core.plato.methods import Method
from plangan_core.plato.teacher import SamplingPlanner, adapt


class Robots(Protocol):
    """Several, that step together. Each array has a row for each."""

    def sense(self) -> tuple[np.ndarray, np.ndarray]:
        """The true states, for the teacher, and what the learner is shown."""

    def step(self, actions: np.ndarray) -> int:
        """Say how many crashed, and start those again."""


class Iterations(NamedTuple):
    iterations: int
    steps: int  # of each robot, in an iteration
    updates: int  # after it


def teach(
    robots: Robots,
    planner: SamplingPlanner,
    learner: SupervisedLearner,
    method: Method,
    kl_weight: float,
    schedule: Iterations,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Collect and refit in turn, and yield each iteration's crashes. The first is the plain planner's in any method."""
    for iteration in range(schedule.iterations):
        crashes = 0
        for _ in range(schedule.steps):
            states, observations = robots.sense()
            planned, wished = planner.plan(states), learner.predict(observations)
            adapted = adapt(planner, states, planned, wished, kl_weight) if iteration and method.adapts else planned
            learner.add(observations, adapted if method.labels_adapted else planned)
            teacher_acts = rng.random((len(states), 1)) < method.teacher_decay**iteration
            crashes += robots.step(np.where(teacher_acts, adapted if method.acts_adapted else planned, wished))
        learner.fit(schedule.updates)
        yield crashes
