"""A cell with a gripper as a goal environment."""

import math
from typing import Any

import mujoco
import numpy as np

from plangan_core.cell.grasps import PLAY_M
from plangan_core.robot.state import State
from plangan_core.runtime.spec import FINGERS, WRIST
from plangan_core.sim import hand
from plangan_core.sim import scene as scenes
from plangan_core.tasks.cell.env import CellEnv

PRACTICE = "practice"  # an option of `reset`: the episode may begin at a later stage of the job

_WRIST = "wrist"
_WRIST_INERTIA, _WRIST_STIFFNESS, _WRIST_LAG_S = 0.02, 400.0, 0.01  # kg m^2, and N m a radian
_MOVING_SHARE = 0.7  # of a step, after which the tool settles
_FINGER_TICK_S = 0.025
_AT_REST_M = 2e-4  # of the fingers, in a tick


class PickEnv(CellEnv):
    """An action moves the tool along x, y and z, opens the fingers if its fourth value is above 0, and turns the wrist.

    The fingers move after the rest, and the step lasts until they have stopped. Half of the goals are in the air.
    """

    _lag_s = (0.008, 0.016)

    def _mount(self, scene: Any, tip: Any) -> None:
        tip.add_joint(name=_WRIST, axis=(0, 0, -1), armature=_WRIST_INERTIA)
        servo = scene.add_actuator(target=_WRIST, trntype=mujoco.mjtTrn.mjTRN_JOINT, actrange=(-1e4, 1e4))
        servo.set_to_intvelocity(kp=_WRIST_STIFFNESS, kv=_WRIST_STIFFNESS * _WRIST_LAG_S)
        super()._mount(scene, tip)

    @property
    def _pose(self) -> np.ndarray:
        """The tool's x, y, z and yaw."""
        first = self.model.joint("x").qposadr[0]
        return self.data.qpos[first : first + 4]

    def _begin(self, tool: np.ndarray, options: dict[str, Any]) -> State:
        """In practice, a quarter of the episodes each begin over the grasp, at it, and with the part held."""
        cell, rng, fingers = self.cell, self.np_random, self.cell.tool.fingers
        assert cell.grasp is not None
        assert fingers is not None
        mujoco.mj_kinematics(self.model, self.data)
        part, stage = scenes.part_pose(self.data), int(rng.integers(4)) if options.get(PRACTICE) else 0
        pose, width_m = np.append(tool, rng.uniform(-math.pi, math.pi)), fingers.opening * int(rng.integers(2))
        if stage:
            place = part.position + part.rotation @ [*cell.grasp.center, 0] + rng.uniform(-0.5, 0.5, 3) * PLAY_M
            height = cell.table.height + cell.part.height + PLAY_M if stage == 1 else cell.working_height
            pose, width_m = np.array([*place[:2], height, part.yaw + cell.grasp.yaw]), fingers.opening
        self._pose[:] = self.data.act[:] = pose
        hand.set_width(self.data, width_m)
        self._opened = bool(width_m)
        hand.grip(self.data, width_m)
        mujoco.mj_forward(self.model, self.data)
        self._work_fingers(opened=self._opened and stage < 3)
        return self._state()

    def _draw_target(self, rng: np.random.Generator) -> np.ndarray:
        lift_m = rng.integers(2) * rng.uniform(0, self.cell.highest_lift)
        return np.asarray(super()._draw_target(rng) + np.array([0, 0, lift_m]))

    def _move(self, action: np.ndarray) -> State:
        assert self.task.arm is not None
        model, data, steps = self.model, self.data, round(self.dt / scenes.TIMESTEP_S)
        full_scale, moving = (
            np.append([self._step_m] * 3, self.task.arm.radians_per_action),
            round(_MOVING_SHARE * steps),
        )
        data.act[:] = data.act.clip(self._pose - full_scale / 8, self._pose + full_scale / 8)
        data.ctrl[:4] = action[[0, 1, 2, WRIST]] * full_scale / (moving * scenes.TIMESTEP_S)
        mujoco.mj_step(model, data, moving)
        data.ctrl[:4] = 0
        mujoco.mj_step(model, data, steps - moving)
        self._work_fingers(opened=bool(action[FINGERS] > 0))
        return self._state()

    def _work_fingers(self, *, opened: bool) -> None:
        assert self.cell.tool.fingers is not None
        if opened == self._opened:
            return
        self._opened, before_m, opening = opened, math.inf, self.cell.tool.fingers.opening
        hand.grip(self.data, opening * opened)
        for _ in range(round(opening / hand.FINGER_SPEED_M_S / _FINGER_TICK_S)):
            if abs(before_m - (width_m := hand.width_m(self.data))) < _AT_REST_M:
                break
            before_m = width_m
            mujoco.mj_step(self.model, self.data, round(_FINGER_TICK_S / scenes.TIMESTEP_S))

    def _state(self) -> State:
        return State(
            self._tool.copy(),
            scenes.part_pose(self.data),
            width_m=hand.width_m(self.data),
            tool_yaw=float(self._pose[3]),
            rest_height=self.cell.rest_height,
        )
