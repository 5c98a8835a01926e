"""The robot's side of the control protocol: which command to obey, and how to hold still without one."""

import uuid
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

HOLD = np.empty(0)  # the command to hold still for one step

# The observation when the hold began, the present one, and the last command -> the action that holds.
HoldingLaw = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Step(NamedTuple):
    """What a bridge reports."""

    episode: int
    step: int
    observation: np.ndarray
    applied_action: np.ndarray  # empty at the start
    uncertainty_m: float = 0.0


class CommandGate:
    """Numbers the steps, and lets through only a fresh command of the current episode."""

    def __init__(self, action_dim: int, max_age_steps: int) -> None:
        self._action_dim, self._max_age_steps = action_dim, max_age_steps
        self.begin_episode()

    def begin_episode(self) -> None:
        self.episode = uuid.uuid4().int & (2**62 - 1)  # random, so that it does not repeat after a restart
        self.step = 0
        self._answered = -1
        self._waiting: np.ndarray | None = None

    def offer(self, episode: int, step: int, action: np.ndarray) -> bool:
        """Keep a command for the next step, if it is fit to obey."""
        oldest = self.step - self._max_age_steps
        if action.size:  # a hold may take the place of a command
            oldest = max(oldest, self._answered + 1)
        fresh = episode == self.episode and oldest <= step <= self.step
        if not (fresh and action.shape in (HOLD.shape, (self._action_dim,)) and np.isfinite(action).all()):
            return False
        self._answered, self._waiting = max(step, self._answered), action.clip(-1, 1)
        return True

    def advance(self) -> np.ndarray | None:
        """Move to the next step, and give the command that leads there. Each is given once."""
        action, self._waiting = self._waiting, None
        self.step += 1
        return action


class Holder:
    """Stands in for absent commands: it latches the pose at which they ceased."""

    def __init__(self, law: HoldingLaw, action_dim: int) -> None:
        self._law = law
        self.last_action = np.zeros(action_dim)
        self._latched: np.ndarray | None = None

    def action(self, command: np.ndarray | None, observation: np.ndarray) -> np.ndarray:
        if command is not None and command.size:
            self.last_action, self._latched = command.copy(), None
            return command
        if self._latched is None:
            self._latched = observation
        return self._law(self._latched, observation, self.last_action)
