"""The control protocol: what a robot reports, and which command it obeys."""

import uuid
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from plangan_core.runtime.box import Box

HOLD = np.empty(0)  # the command to hold still for one step


class StallCause(IntEnum):
    """The values are those of the ROS message."""

    OBSTACLE = 0
    END_OF_REACH = 1  # a force sensor felt nothing
    NO_RESPONSE = 2  # the tool was not seen to back off either


class Stall(NamedTuple):
    """A stop that a probe has confirmed. Vectors have shape (3,), in the model's frame."""

    number: int  # counts from 1, so that a reader who misses steps misses no stall
    cause: StallCause
    position: np.ndarray  # of the tool, metres
    direction: np.ndarray  # in which it could not go on


class SafetyReport(NamedTuple):
    """What the safety layer has done."""

    probing: bool = False  # it has the arm, and takes a command only as leave to go on
    limited: bool = False  # the workspace limits held the tool back in this step
    stall: Stall | None = None  # the latest
    fault: str = ""  # why the robot holds whatever it is told, if it does


class Step(NamedTuple):
    """What a bridge reports."""

    episode: int
    step: int
    observation: np.ndarray
    applied_action: np.ndarray  # empty at the start
    uncertainty_m: float = 0.0  # the standard error of each coordinate of the object's place
    noise_m: float = 0.0  # the standard deviation of one measurement of it
    safety: SafetyReport = SafetyReport()


class Command(NamedTuple):
    """The answer to a step."""

    episode: int
    step: int
    action: np.ndarray


class CommandGate:
    """Numbers the steps, and lets through only a fresh command of the current episode."""

    def __init__(self, actions: Box, max_age_steps: int) -> None:
        self._actions, self._max_age_steps = actions, max_age_steps
        self.begin_episode()

    def begin_episode(self) -> None:
        self.episode = uuid.uuid4().int & (2**62 - 1)  # random, so that it does not repeat after a restart
        self.step = 0
        self._answered = -1
        self._waiting: np.ndarray | None = None

    def offer(self, episode: int, step: int, action: np.ndarray) -> bool:
        """Keep a command for the next step, within the task's limits, if it is fit to obey."""
        oldest = self.step - self._max_age_steps
        if action.size:  # a hold may take the place of a command
            oldest = max(oldest, self._answered + 1)
        fresh = episode == self.episode and oldest <= step <= self.step
        if not (fresh and action.shape in (HOLD.shape, (len(self._actions.low),)) and np.isfinite(action).all()):
            return False
        self._answered, self._waiting = max(step, self._answered), self.clipped(action)
        return True

    def clipped(self, action: np.ndarray) -> np.ndarray:
        return action.clip(self._actions.low, self._actions.high) if action.size else HOLD

    def advance(self) -> np.ndarray | None:
        """Move to the next step, and give the command that leads there. Each is given once."""
        action, self._waiting = self._waiting, None
        self.step += 1
        return action
