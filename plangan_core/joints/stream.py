"""Turns the tool's velocity into short joint trajectories, each of which goes on from the last and ends at rest.

`joint_trajectory_controller` starts a new trajectory from the measured state, which makes a stream stop and start. But
it does so only until the first point is due. So each trajectory here begins a moment ago, on the one before.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from plangan_core.cell.description import Chain, Tool
from plangan_core.cell.kinematics import Kinematics
from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.joints.trajectory import Trajectory
from plangan_core.robot.adapter import TWIST_PERIOD_S
from plangan_core.runtime.protocol import StallCause
from plangan_core.safety.layer import SafetyLayer

_SMOOTHING_S = 0.06  # the time constant with which the tool follows its commanded place
_PAST_S = 0.02  # so that the first point is due even by a clock that is a little behind
_CRUISE_S = 0.04  # after a tick, for which the speed is kept in case the next trajectory is late
_BRAKING_S = 0.09  # at most, which sets a joint's top speed. With the tick and the cruise, that is 0.15 s to rest.
_SPEED_SHARE = 0.9  # of the joint speed that can be reached within the smoothing time
_LEAST_SPEED_M_S = 0.01  # so that the tool can creep away from a singularity
_MOST_AHEAD_M = 0.04  # of the commanded place over the trajectory's
_MOVED_BY_OTHERS, _ASTRAY = 0.01, 0.3  # radians: at rest, and from the trajectory at any time
_SETTLED_S = 0.5
_STILL = 1e-4  # radians a second
_HELD_SPEED = 3.0  # radians a second, of a held joint that is given a new position
_NO_TOOL = Tool(diameter=0.0, length=0.0)


@dataclass(frozen=True, kw_only=True)
class JointSettings:
    max_acceleration: float = 8.0  # radians a second squared
    held_joints: tuple[str, ...] = ()  # the controller's other joints
    hold_spin: bool = False


class JointStream:
    """Vectors and poses are in the arm's base frame, and times are seconds on the arm's clock."""

    def __init__(
        self, chain: Chain, flange: Pose, tip: np.ndarray, layer: SafetyLayer, settings: JointSettings
    ) -> None:
        """`flange` is the tool's frame with every joint at zero, and `tip` is in that frame."""
        self._chain = replace(chain, flange=tuple((flange.position + flange.rotation @ tip).tolist()))
        self._layer, self._settings, self._count = layer, settings, len(chain.joints)
        self.names = (*(joint.name for joint in chain.joints), *settings.held_joints)
        if len(set(self.names)) < len(self.names):
            raise InputError(f"held_joints must not repeat, nor lead to tool_frame as {self.names[: self._count]} do")
        self._low, self._high = np.array([joint.limits or (-math.inf, math.inf) for joint in chain.joints]).T
        self._measuring = Kinematics(self._chain, _NO_TOOL, np.zeros(self._count))
        self._flange_in_tip = self._measuring.tip_pose.inverse() @ flange
        self._top_speeds = np.minimum(self._measuring.max_speeds, settings.max_acceleration * _BRAKING_S)
        self._cruise_speeds = np.minimum(self._top_speeds, settings.max_acceleration * _SMOOTHING_S) * _SPEED_SHARE
        self._measured: dict[str, float] = {}
        self._held_targets: dict[str, float] = {}
        self._latest: Trajectory | None = None
        self._sag, self._moving_at = np.zeros(self._count), -math.inf  # from the commanded joints to the measured
        self._setpoint, self._velocity, self._commanded_at, self._active = np.zeros(3), np.zeros(3), 0.0, False
        self._turn_rate = 0.0
        self.safe_turn_rate = float(self._cruise_speeds[-1]) / 2  # the wrist must also undo the arm's swing

    def see(self, positions: Mapping[str, float]) -> Pose | None:
        """Take any joints' measured positions. If all of the arm's are among them, it gives the tool's frame."""
        ours = {name: positions[name] for name in self.names if name in positions}
        if not all(map(math.isfinite, ours.values())):
            raise InputError("a joint's position is not finite")
        self._measured |= ours
        if not ours.keys() >= set(self.names[: self._count]):
            return None
        self._measuring.joints = np.array([ours[name] for name in self.names[: self._count]])
        return self._measuring.tip_pose @ self._flange_in_tip

    def refusal(self) -> str | None:
        """Why no trajectory can begin, if none can."""
        if missing := [name for name in self.names if name not in self._measured]:
            return f"joint_states has not given {', '.join(missing)}"
        for joint, position in zip(self._chain.joints, self._measuring.joints, strict=True):
            if joint.limits and not joint.limits[0] <= position <= joint.limits[1]:
                return f"{joint.name} is at {position:.3f}, outside its limits in robot_description: move it back"
        return None

    def hold_at(self, name: str, position: float) -> None:
        """Move one of the held joints."""
        self._held_targets[name] = position

    def restart(self, now: float) -> None:
        """Begin from the measured joints, at rest."""
        self._kinematics = Kinematics(self._chain, _NO_TOOL, self._measuring.joints, hold_spin=self._settings.hold_spin)
        self._held_targets, self._stall = {}, self._layer.stall
        self._start_from(now, np.array([self._measured[name] for name in self.names]))
        self._moving_at = now

    def follow(self, now: float, velocity: np.ndarray, turn_rate: float = 0.0) -> Trajectory:
        """Call this at every tick. Until the next, the commanded pose moves at `velocity` and turns at `turn_rate`."""
        assert self._latest is not None
        seconds = min(now - self._commanded_at, _CRUISE_S + TWIST_PERIOD_S)
        self._setpoint = self._setpoint + self._velocity * seconds
        if self._turn_rate:
            self._kinematics.turn(self._turn_rate * seconds)
        self._velocity, self._turn_rate, self._commanded_at = velocity, turn_rate, now
        self._active |= bool(velocity.any() or turn_rate)
        self._stay_with_arm(now)
        kinematics, positions = self._kinematics, self._latest.at(now)[0][: self._count]
        kinematics.joints = positions
        self._layer.arm_speed_m_s = max(_LEAST_SPEED_M_S, kinematics.tool_speed(self._cruise_speeds))
        self._setpoint = kinematics.tip + (self._setpoint - kinematics.tip).clip(-_MOST_AHEAD_M, _MOST_AHEAD_M)
        # A tool that starts a little tilted is stood upright only once it is told to move.
        speeds = kinematics.step(self._setpoint + velocity * TWIST_PERIOD_S, _SMOOTHING_S) * self._active
        room = np.array([positions - self._low, self._high - positions]).clip(min=1e-9)
        down, up = np.minimum(self._top_speeds, room / (TWIST_PERIOD_S + _CRUISE_S + _BRAKING_S))
        # All are slowed alike, to keep the tool's direction. Only a joint that nears its limit may brake by itself.
        wanted = speeds / max(1.0, (speeds / up).max(), (speeds / -down).max())
        before, most = self._latest.at(now)[1][: self._count], self._settings.max_acceleration * TWIST_PERIOD_S
        speeds = before + (wanted - before) / max(1.0, np.abs(wanted - before).max() / most)
        speeds = speeds.clip(-down, up).clip(before - most, before + most)
        return self._emit(now, [TWIST_PERIOD_S, _CRUISE_S, self._braking_s(speeds)], [speeds, speeds, 0 * speeds])

    def brake(self, now: float) -> Trajectory:
        """As soon as the joints can."""
        assert self._latest is not None
        speeds = self._latest.at(now)[1][: self._count]
        return self._emit(now, [self._braking_s(speeds)], [0 * speeds])

    def _braking_s(self, speeds: np.ndarray) -> float:
        return max(TWIST_PERIOD_S, float(np.abs(speeds).max()) / self._settings.max_acceleration)

    def _emit(self, now: float, durations: list[float], speeds: list[np.ndarray]) -> Trajectory:
        """From the present state, with an even acceleration to each of these speeds in turn."""
        assert self._latest is not None
        points = [self._latest.at(now - _PAST_S), self._latest.at(now)]
        held = zip(self._settings.held_joints, points[1][0][self._count :], strict=True)
        to_go = np.array([self._held_targets.get(name, position) - position for name, position in held])
        held_speeds = (to_go / sum(durations)).clip(-_HELD_SPEED, _HELD_SPEED)
        for index, (duration, arm_speeds) in enumerate(zip(durations, speeds, strict=True), 1):
            (positions, before), after = points[-1], np.append(arm_speeds, held_speeds * (index < len(durations)))
            points.append((positions + (before + after) / 2 * duration, after))
        times = now + np.cumsum([-_PAST_S, _PAST_S, *durations])
        self._latest = Trajectory(self.names, times, *map(np.array, zip(*points, strict=True)))
        return self._latest

    def _start_from(self, now: float, positions: np.ndarray) -> None:
        self._latest = Trajectory(self.names, np.array([now]), positions[None], np.zeros((1, len(positions))))
        self._kinematics.joints = positions[: self._count]
        self._setpoint, self._velocity, self._commanded_at, self._active = self._kinematics.tip, np.zeros(3), now, False
        self._turn_rate = 0.0

    def _stay_with_arm(self, now: float) -> None:
        """One that has not followed, or has been moved by hand, would jump when its controller came back."""
        assert self._latest is not None
        (positions, speeds), stall, count = self._latest.at(now), self._layer.stall, self._count
        ours, held, measured = positions[:count], positions[count:], self._measuring.joints
        measured = measured + math.tau * np.round((ours - measured) / math.tau) * np.isinf(self._high)  # it may wrap
        if self._velocity.any() or np.abs(speeds[:count]).max() > _STILL:
            self._moving_at = now
        if now - self._moving_at < _SETTLED_S:
            self._sag = measured - ours
        disobeyed = stall is not None and stall is not self._stall and stall.cause is StallCause.NO_RESPONSE
        self._stall = stall
        if disobeyed or np.abs(measured - ours).max() > _ASTRAY:
            self._moving_at, self._sag = now, np.zeros(count)
        elif np.abs(measured - self._sag - ours).max() < _MOVED_BY_OTHERS:
            return
        # Less its sag, or an arm that hangs a little below its command would sink, step by step.
        self._start_from(now, np.append(measured - self._sag, held))
        self._layer.restart()
