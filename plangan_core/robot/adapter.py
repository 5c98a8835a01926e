"""A real arm behind the control protocol. It never waits: it is fed measurements, commands and the time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plangan_core.cell.grasps import holds
from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.estimator import Estimate, StateEstimator
from plangan_core.robot.grasp_estimator import GraspEstimator
from plangan_core.robot.pose_estimator import PoseEstimator
from plangan_core.robot.scene import misplaced_object, misplaced_tool, tool_axis
from plangan_core.robot.state import ArmSkill
from plangan_core.robot.tracker import FreezeWatch, OutlierGate
from plangan_core.runtime.box import Box
from plangan_core.runtime.protocol import CommandGate, Step
from plangan_core.runtime.spec import FINGERS, WRIST
from plangan_core.safety.layer import SafetyLayer, SafetySettings
from plangan_core.safety.response import FIRST_GUESS_S
from plangan_core.safety.wrist import WristLimiter
from plangan_core.vectors import AXES

TWIST_PERIOD_S = 0.02
TRAJECTORY_LAG_S = 0.07  # a first guess at that of an arm behind `joints.stream`, which smooths its motion

_STALE_PERIODS = 2.5  # the age at which a measurement stops the arm
_OVERTIME_PERIODS = 0.5  # for which a command outlasts its step, while the next is on its way
_LONGEST_STEP_S = 0.5  # well within the server's patience
_WIDTH_LEEWAY_M = 0.01
_TARE_S = 0.2
_CLOSING_S = 0.1


@dataclass(frozen=True, kw_only=True)
class RobotSettings:
    max_speed_m_s: float = 0.25
    metres_per_action: float | None = None  # that the arm is told to cover in a step at full scale; None is the task's
    limits: Box | None = None  # of the grip point, in the model's frame; None is the task's
    pose_noise_m: float = 0.002
    max_width_m: float = 0.1
    max_force_n: float = 140.0
    tool_axis: str = "z"  # of the gripper's pose, along the fingers
    finger_axis: str = "x"  # of that pose, along which a cell's fingers close
    table_z_m: float | None = None  # in the robot's frame; None is as in the model's
    table_leeway_m: float | None = None  # by which the object's height may be off at the start; None is the usual
    lag_s: float = FIRST_GUESS_S  # a first guess at the arm's
    tracker_latency_s: float = 0.0  # the least age of the object's pose on arrival, whatever its stamp says

    def __post_init__(self) -> None:
        if self.limits and not all(np.less(self.limits.low, self.limits.high)):
            raise InputError(f"each lower limit must be below its upper one, got {self.limits}")
        tool_axis(self.tool_axis)


class ArmCommand(NamedTuple):
    velocity: np.ndarray  # (3,), metres a second, in the model's frame
    width_m: float | None  # None until a goal has moved the fingers
    turn_rate: float = 0.0  # radians a second about the z axis, of a cell's gripper


class RobotAdapter:
    """Call `step` at `step_due_at`. Call `motion` every `TWIST_PERIOD_S` and after each command, and send its answer.

    Poses are in the model's frame, and times are seconds on one steady clock.
    """

    def __init__(self, skill: ArmSkill, settings: RobotSettings) -> None:
        task = skill.spec
        self._skill, self._task, self._settings = skill, task, settings
        self._step_m, self._limits = settings.metres_per_action or skill.step_m, settings.limits or skill.tool_limits
        self.has_fingers = task.action_dim > FINGERS
        self._radians_per_action = task.arm.radians_per_action if task.arm else 0.0
        # A speed limit stretches time and leaves the steps their size, so that the model's predictions still hold.
        self.period_s = max(task.control_period_s, self._step_m / settings.max_speed_m_s)
        self.layer = SafetyLayer(
            SafetySettings(
                limits=self._limits,
                max_speed_m_s=settings.max_speed_m_s,
                tick_s=TWIST_PERIOD_S,
                max_force_n=settings.max_force_n,
                noise_m=settings.pose_noise_m,
                lag_s=settings.lag_s,
            )
        )
        self.wrist: WristLimiter | None = None
        self._estimator: StateEstimator
        if (cell := task.cell) and cell.grasp:
            self.wrist = WristLimiter(cell.carried_radius + math.hypot(*cell.grasp.center), TWIST_PERIOD_S)
            self._estimator = GraspEstimator(settings.pose_noise_m, cell, self.layer.monitor, self.wrist)
        elif task.turning:
            self._estimator = PoseEstimator(settings.pose_noise_m, skill.cell, self.layer.monitor)
        else:
            self._estimator = StateEstimator(self.period_s, settings.pose_noise_m)
        self._freeze = FreezeWatch(skill.cell.part)
        self._gripper_gate, self._object_gate = OutlierGate(), OutlierGate()
        self._gate = CommandGate(task.actions, max_age_steps=1)
        self._gripper = Pose.level((0, 0, 0))
        self._tare: tuple[float, np.ndarray] | None = None  # when it was last taken, and the force then
        self._moved_at = self._stepped_at = self.step_due_at = -math.inf
        # Each is told a time and a place: when the tool was measured, and when the object's pose arrived.
        self.on_tool: Callable[[float, np.ndarray], object] = lambda time, position: None
        self.on_object: Callable[[float, np.ndarray], object] = self.on_tool
        self.outside_fault = ""  # a reason to hold that only the caller can see
        self.enable(False)

    def enable(self, enabled: bool) -> None:
        """Either way a new episode begins, so that no goal from before sets the arm moving again."""
        self.enabled = enabled
        self._gate.begin_episode()
        self.layer.restart()
        if self.wrist:
            self.wrist.restart()
        self._fingers, self._velocity, self._turn_rate = np.zeros(int(self.has_fingers)), np.zeros(3), 0.0
        self._command_ends, self._first_step = -math.inf, True
        self._width_m: float | None = None
        self._next_width_m, self._grip_at = 0.0, math.inf
        self._before: Estimate | None = None  # at the last step

    def see_gripper(self, time: float, pose: Pose) -> None:
        monitor = self.layer.monitor
        if self._gripper_gate.admits(time, pose.position, monitor.noise_m, self._fastest_m_s):
            self._gripper = pose
            self.on_tool(time, pose.position)
            self.layer.see_tool(time, pose.position)
            if self.wrist:
                x, y, _ = pose.rotation @ AXES[self._settings.finger_axis]
                self.wrist.see(time, math.atan2(y, x))
            self._estimator.see_tool(time, pose.position, jumped=self._gripper_gate.jumped)
            if self._gripper_gate.jumped:
                self.layer.restart()

    def see_object(self, time: float, pose: Pose, arrived_at: float = math.inf) -> None:
        estimator, time = self._estimator, min(time, arrived_at - self._settings.tracker_latency_s)
        if self._object_gate.admits(time, pose.position, estimator.noise_m, self._fastest_m_s):
            closed = estimator.width_m < 0.7 * self._settings.max_width_m
            self._freeze.see(time, pose, self.layer.monitor.position(time) if closed else None)
            estimator.see_object(time, pose, jumped=self._object_gate.jumped)
            self.on_object(arrived_at, pose.position)

    def see_fingers(self, time: float, width_m: float) -> None:
        self._estimator.see_fingers(time, width_m)

    def see_force(self, time: float, force: np.ndarray) -> None:
        """(3,), newtons, in any frame that stays put. What the sensor reads until the arm is enabled counts as none."""
        tared_at, tare = self._tare or (time, force)
        if not self.enabled or self._tare is None:
            self._tare = time, force + (tare - force) * math.exp(-abs(time - tared_at) / _TARE_S)
        self.layer.see_force(time, math.dist(force, tare))

    def ages(self, now: float) -> dict[str, float]:
        ages = {"end effector": now - self.layer.monitor.seen_at, "object": now - self._estimator.object_seen_at}
        return ages | ({"finger joints": now - self._estimator.fingers_seen_at} if self.has_fingers else {})

    def silence(self, now: float) -> str | None:
        """Which measurement is missing or old, if any is."""
        for name, age in self.ages(now).items():
            if age == math.inf:
                return f"nothing has come from the {name}"
            if age > max(_STALE_PERIODS * self.period_s, self._estimator.longest_gap_s if name == "object" else 0.0):
                return f"the last measurement of the {name} is {age:.2f} s old"
        return None

    def fault(self) -> str:
        """Why the arm may not move although its measurements are fresh, if it may not."""
        width_m, max_width_m = self._estimator.width_m, self._settings.max_width_m
        if self._freeze.frozen:
            return "the object's tracker is frozen: object_pose has fresh stamps, but repeats one pose exactly"
        if not -_WIDTH_LEEWAY_M <= width_m <= max_width_m + _WIDTH_LEEWAY_M:
            return (
                f"the fingers read as {width_m:.3f} m apart, but max_width is {max_width_m:g}: set finger_closed and "
                "finger_open to what finger_joints add up to at each end, as 0.79 and 0 for a Robotiq 2F-85"
            )
        return self.outside_fault

    def refusal(self, now: float) -> str | None:
        """Why the arm should not be enabled, if it should not."""
        settings = self._settings
        return (
            self.silence(now)
            or self.fault()
            or misplaced_object(self._skill, self.estimate(now).state, settings.table_z_m, settings.table_leeway_m)
            or misplaced_tool(self._gripper, settings.tool_axis, self._limits)
        )

    def estimate(self, now: float) -> Estimate:
        return self._estimator.estimate(now, self.layer.monitor.position(now), self._before)

    def offer(self, now: float, episode: int, step: int, action: np.ndarray) -> bool:
        """Take a command, if it is fit to obey. The step then lasts until its way can be covered at a safe speed."""
        if not (self.enabled and self._gate.offer(episode, step, action)):
            return False
        layer, action = self.layer, self._gate.clipped(action)
        way = action[:3] * self._step_m
        # A step must show in the object's track before the next is planned. A hold must show that all is at rest.
        shown_s = layer.blind_s + max(0.0, self._estimator.usual_age_s - layer.age_s) + self._estimator.window_s / 2
        needed_s = shown_s + min(0.0, self._moved_at - self._stepped_at) if not action.size else 0.0
        safe_s = math.hypot(*way) / layer.safe_speed_m_s
        turn = action[WRIST] * self._radians_per_action if self.wrist and action.size else 0.0
        if self.wrist and turn:
            safe_s = max(safe_s, abs(turn) / self.wrist.safe_rate(layer.blind_s))
        if action.size and not layer.probing:
            needed_s = max(shown_s, safe_s)
        duration_s = max(self.period_s, min(needed_s, _LONGEST_STEP_S))
        self.step_due_at, self._command_ends = self._stepped_at + duration_s, -math.inf
        if action.size:
            seconds, self._fingers = max(duration_s, needed_s, safe_s), action[FINGERS:WRIST]
            self._velocity, self._turn_rate = way / seconds, turn / seconds
            self._command_ends = self.step_due_at + _OVERTIME_PERIODS * self.period_s
        if action.size and self.has_fingers:
            opening = self._settings.max_width_m * (action[FINGERS] > 0)  # the simulated fingers are this abrupt
            self._next_width_m = 0.0 if self._task.pushing else opening
            # Fingers that closed at the start of a stretched step would do so before they had got there.
            self._grip_at = now if opening or self._task.pushing or self.wrist else self.step_due_at - _CLOSING_S
        return True

    def step(self, now: float) -> Step | None:
        """The next observation. There is none while the arm is disabled or its measurements are stale."""
        if not self._first_step:
            self._gate.advance()
        began, self._stepped_at, self.step_due_at, self._first_step = self._stepped_at, now, now + self.period_s, False
        if not self.enabled or self.silence(now):
            self._before = None
            return None
        response, applied = self.layer.monitor.response, np.empty(0)
        if self._gate.step:
            way = response.travel(now) - response.travel(began)
            applied = np.append((way / self._step_m).clip(-1, 1), self._fingers)
            if self.wrist:
                turn = self.wrist.turned(now) - self.wrist.turned(began)
                applied = np.append(applied, np.clip(turn / self._radians_per_action, -1, 1))
        self._before = _, state, uncertainty_m = self.estimate(now)
        if self.wrist:
            offset = state.part.position - state.tool
            held = holds(self._skill.cell, offset, state.width_m)
            self.layer.set_floor(state.rest_height - offset[2] if held else -math.inf)
        observation = self._skill.observe(state)
        safety = self.layer.report()._replace(fault=self.fault())
        return Step(
            self._gate.episode, self._gate.step, observation, applied, uncertainty_m, self._estimator.noise_m, safety
        )

    def motion(self, now: float) -> ArmCommand:
        if not self.enabled or self.silence(now) or self.fault():
            if self.wrist:
                self.wrist.limit(now, 0.0)
            return ArmCommand(self.layer.stop(now), self._width_m)
        self._estimator.note_age(now)
        if self._grip_at <= now < self._command_ends:
            self._width_m = self._next_width_m
        stall = self.layer.stall
        velocity = self.layer.limit(now, self._velocity if now < self._command_ends else None)
        turn_rate = self._turn(now, self.wrist) if self.wrist else 0.0
        if self.layer.stall is not stall:
            self._command_ends = -math.inf  # the rest of the command would lead back into the obstacle
        if velocity.any() or turn_rate:
            self._moved_at = now
        return ArmCommand(velocity, self._width_m, turn_rate)

    def _turn(self, now: float, wrist: WristLimiter) -> float:
        """The wrist waits out a probe."""
        layer, stalls = self.layer, wrist.stalls
        rate = wrist.limit(now, self._turn_rate if now < self._command_ends and not layer.probing else 0.0)
        if wrist.stalls > stalls:
            layer.report_wrist_stall()
        return rate

    @property
    def _fastest_m_s(self) -> float:
        """That the gripper, or an object that it pushes, should be seen to move."""
        return 2 * self.layer.safe_speed_m_s
