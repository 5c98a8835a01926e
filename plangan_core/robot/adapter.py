"""A real arm behind the control protocol. It never waits: it is fed measurements, commands and the time."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plangan_core.errors import InputError
from plangan_core.robot.estimator import Estimator
from plangan_core.runtime.protocol import CommandGate, Step
from plangan_core.runtime.spec import Box, TaskSpec

_STALE_PERIODS = 2.5  # the age at which a measurement stops the arm
_COMMAND_PERIODS = 1.5  # from an observation until the command that answers it runs out
_BRAKING_S = 0.05  # the arm is slowed so that it would take this long to reach a limit
_UNSEEN_SHARE = 0.15  # of the way that the arm can go while a measurement travels, which the estimate gets wrong
_ASTRAY_SHARE = 0.3  # of the way by which a command that lands late in its step leads the arm off the model's path
_LEAST_UNCERTAINTY_M = 0.002  # no arm moves quite as the model's did


@dataclass(frozen=True, kw_only=True)
class RobotSettings:
    max_speed_m_s: float
    metres_per_action: float  # that the arm is told to cover in a step, at full scale
    limits: Box  # of the grip point, in the model's frame
    pose_noise_m: float
    max_width_m: float


class Motion(NamedTuple):
    velocity: np.ndarray  # (3,), metres a second, in the model's frame
    width_m: float | None  # None until a goal has moved the fingers


class RobotAdapter:
    """Call `step` once a period. Call `motion` often, and after each command, and send the robot what it gives."""

    def __init__(self, task: TaskSpec, settings: RobotSettings) -> None:
        if task.arm is None:
            raise InputError(f"a robot arm needs a model for a Fetch task, but this one is for {task.name}")
        if not all(np.less(settings.limits.low, settings.limits.high)):
            raise InputError(f"each lower limit must be below its upper one, got {settings.limits}")
        self._task, self._settings = task, settings
        # A speed limit stretches time and leaves the steps their size, so that the model's predictions still hold.
        self.period_s = max(task.control_period_s, settings.metres_per_action / settings.max_speed_m_s)
        self.estimator = Estimator(self.period_s, settings.pose_noise_m, task.pushing)
        self._gate = CommandGate(task.action_dim, max_age_steps=1)
        self.enable(False)

    def enable(self, enabled: bool) -> None:
        """Either way a new episode begins, so that no goal from before sets the arm moving again."""
        self.enabled = enabled
        self._gate.begin_episode()
        self._command: np.ndarray = np.zeros(self._task.action_dim)
        self._command_ends = -math.inf
        self._applied: np.ndarray = np.empty(0)
        self._width_m: float | None = None
        self._stepped_at = -math.inf
        self._observed: np.ndarray | None = None  # at that step

    def fault(self, now: float) -> str | None:
        """Why the arm may not move, if it may not."""
        for name, age in self.estimator.ages(now).items():
            if age == math.inf:
                return f"nothing has come from the {name}"
            if age > _STALE_PERIODS * self.period_s:
                return f"the last measurement of the {name} is {age:.2f} s old"
        return None

    def offer(self, episode: int, step: int, action: np.ndarray) -> bool:
        if not (self.enabled and self._gate.offer(episode, step, action)):
            return False
        self._command_ends = self._stepped_at + _COMMAND_PERIODS * self.period_s if action.size else -math.inf
        if action.size:
            self._command = action.clip(-1, 1)
            opening = self._settings.max_width_m * (self._command[3] > 0)  # the simulated fingers are this abrupt
            self._width_m = 0.0 if self._task.pushing else opening
        return True

    def step(self, now: float) -> Step | None:
        """The next observation. There is none while the arm is disabled or its measurements are stale."""
        before, self._observed = self._observed, None
        if self._stepped_at > -math.inf:
            self._gate.advance()
        began, self._stepped_at = self._stepped_at, now
        if not self.enabled or self.fault(now):
            return None
        observation = self._observed = self.estimator.observe(now, before)
        return Step(self._gate.episode, self._gate.step, observation, self._applied, self._uncertainty_m(began, now))

    def motion(self, now: float) -> Motion:
        moving = self.enabled and now < self._command_ends and not self.fault(now)
        velocity = self._limited(self._command[:3] * self._full_speed, now) if moving else np.zeros(3)
        self.estimator.commanded(now, velocity)
        if (
            self._observed is not None and now < self._stepped_at + self.period_s / 2
        ):  # what holds at mid-step stands for it
            self._applied = np.append(velocity / self._full_speed, self._command[3:])
        return Motion(velocity, self._width_m)

    @property
    def _full_speed(self) -> float:
        return self._settings.metres_per_action / self.period_s

    def _uncertainty_m(self, began: float, now: float) -> float:
        """At the end of a step."""
        ages, astray_m = self.estimator.ages(now), 0.0
        unseen_m = max(ages["end effector"], ages["object"]) * self._full_speed
        if self._applied.size:
            travel = self.estimator.commanded_by(now) - self.estimator.commanded_by(began)
            astray_m = math.dist(travel, self._applied[:3] * self._settings.metres_per_action)
        noise_m = max(self._settings.pose_noise_m, _LEAST_UNCERTAINTY_M)
        return noise_m + _UNSEEN_SHARE * unseen_m + _ASTRAY_SHARE * astray_m

    def _limited(self, velocity: np.ndarray, now: float) -> np.ndarray:
        """From outside its limits the gripper may go back, and is not made to."""
        position, limits = self.estimator.gripper(now), self._settings.limits
        low, high = np.minimum(limits.low - position, 0), np.maximum(limits.high - position, 0)
        velocity = velocity.clip(low / _BRAKING_S, high / _BRAKING_S)
        return velocity / max(1.0, float(np.linalg.norm(velocity)) / self._settings.max_speed_m_s)
