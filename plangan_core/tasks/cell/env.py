"""A cell as a goal environment. Its tool floats, so that what is learned knows nothing of joints."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from plangan_core.cell.description import Cell
from plangan_core.cell.kinematics import TIP
from plangan_core.cell.viewpoint import cell_view
from plangan_core.robot.state import State
from plangan_core.runtime.cell_spec import cell_spec, tool_limits
from plangan_core.sim import scene as scenes
from plangan_core.sim.cameras import Camera
from plangan_core.sim.starts import draw_start
from plangan_core.sim.world import World
from plangan_core.tasks.cell.state import observe

# Each episode draws these anew.
LAG_S = (0.015, 0.06)  # of the tool behind its command
LATENCY_S = (0.0, 0.04)  # of the part's pose
FRICTION_SHARE = (0.6, 1.4)  # of the cell's
MASS_SHARE = (0.5, 2.0)

_TOOL_MASS_SHARE = 2.0  # of the part's
_STIFFNESS_S2 = 2e4  # over the tool's mass
_FALLEN_M = 0.02
_PART_QPOS = 7


class CellEnv(gymnasium.Env):
    """An action moves the tool along x, y and z. The reward is 0 within the tolerance of the goal, and -1 elsewhere."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012  # Gymnasium reads it from the class
    _lag_s = LAG_S

    def __init__(self, cell: Cell, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self._camera: Camera | None = None
        self.cell = cell
        self.task = cell_spec(self.cell)
        assert self.task.arm is not None
        self.dt, self._step_m, self._limits = (
            self.task.control_period_s,
            self.task.arm.metres_per_action,
            tool_limits(self.cell),
        )
        self.metadata = {**self.metadata, "render_fps": round(1 / self.dt)}
        self.model = self._scene().compile()
        self.data = mujoco.MjData(self.model)
        self._part = self.model.body(scenes.PART)
        self._inertia = self._part.inertia.copy()

        def vector(size: int) -> spaces.Box:
            return spaces.Box(-np.inf, np.inf, (size,), np.float64)

        self.action_space = spaces.Box(-1.0, 1.0, (self.task.action_dim,), np.float32)
        self.observation_space = spaces.Dict(
            observation=vector(self.task.observation_dim),
            achieved_goal=vector(self.task.goal_dim),
            desired_goal=vector(self.task.goal_dim),
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        rng, model, data = self.np_random, self.model, self.data
        self._randomise(rng)
        mujoco.mj_resetData(model, data)
        tool, part, yaw = draw_start(self.cell, World(), rng)
        scenes.place_part(data, self.cell, part, yaw)
        state = self._begin(tool, options or {})
        self.goal = self._draw_target(rng)
        if self.task.turning:
            self.goal = np.append(self.goal, rng.uniform(-np.pi, np.pi))
        return self._report(state)

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        state = self._move(np.clip(action, -1, 1))
        observation, info = self._report(state)
        fallen = bool(self.compute_terminated(state.part.position, self.goal, info))
        return observation, info["is_success"] - 1.0, fallen, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._camera = self._camera or Camera(self, self.task, cell_view(self.cell))
        return self._camera.capture(self.goal)

    def close(self) -> None:
        if self._camera:
            self._camera.close()
        self._camera = None

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any) -> np.ndarray:
        """The goals may be batches."""
        reached = np.linalg.norm((achieved_goal - desired_goal)[..., :3], axis=-1) < self.task.tolerance_m
        if turning := self.task.turning:
            reached &= turning.error(achieved_goal[..., 3], desired_goal[..., 3]) < turning.tolerance_rad
        return reached - 1.0

    def compute_terminated(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any) -> np.ndarray:
        """The part has fallen off the table."""
        return np.asarray(achieved_goal[..., 2] < self.cell.rest_height - _FALLEN_M)

    def compute_truncated(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any) -> np.ndarray:
        return np.zeros(achieved_goal.shape[:-1], bool)

    @property
    def _tool(self) -> np.ndarray:
        """Its joints along x, y and z, which come after the part's."""
        return self.data.qpos[_PART_QPOS : _PART_QPOS + 3]

    def _begin(self, tool: np.ndarray, options: dict[str, Any]) -> State:
        self._tool[:] = self.data.act[:] = tool
        mujoco.mj_forward(self.model, self.data)
        return State(self._tool.copy(), scenes.part_pose(self.data), tool_then=self._tool.copy())

    def _draw_target(self, rng: np.random.Generator) -> np.ndarray:
        return self.task.goals.sample(rng)

    def _move(self, action: np.ndarray) -> State:
        model, data, before = self.model, self.data, self._tool.copy()
        # The setpoint is kept near the tool, or it would wind up against an obstacle.
        data.act[:] = data.act.clip(before - self._step_m / 2, before + self._step_m / 2)
        data.ctrl[:] = action * self._step_m / self.dt
        mujoco.mj_step(model, data, round(self.dt / scenes.TIMESTEP_S) - self._late_steps)
        part, tool_then = scenes.part_pose(data), self._tool.copy()
        mujoco.mj_step(model, data, self._late_steps)
        return State(self._tool.copy(), part, self._tool - before, tool_then=tool_then, unseen=data.act - tool_then)

    def _report(self, state: State) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        achieved = np.append(state.part.position, state.part.yaw)[: self.task.goal_dim]
        observation = {
            "observation": observe(state, self.task),
            "achieved_goal": achieved,
            "desired_goal": self.goal.copy(),
        }
        return observation, {"is_success": bool(self.compute_reward(achieved, self.goal, {}) == 0)}

    def _scene(self) -> Any:
        scene, mass = scenes.cell_scene(self.cell, World()), _TOOL_MASS_SHARE * self.cell.part.mass
        carriage = scene.worldbody.add_body(
            gravcomp=1, explicitinertial=True, mass=mass, inertia=(1e-3,) * 3, ipos=(0, 0, 0)
        )
        for name, axis, low, high in zip("xyz", np.eye(3), self._limits.low, self._limits.high, strict=True):
            carriage.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
            servo = scene.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, actrange=(low, high))
            servo.set_to_intvelocity(kp=_STIFFNESS_S2 * mass)
        self._mount(scene, carriage.add_body(name=TIP, quat=(0, 1, 0, 0), gravcomp=1))
        return scene

    def _mount(self, scene: Any, tip: Any) -> None:
        scenes.add_tool(scene, tip, self.cell.tool)

    def _randomise(self, rng: np.random.Generator) -> None:
        model, part = self.model, self.cell.part
        ranges: Sequence[tuple[float, float]] = self._lag_s, LATENCY_S, FRICTION_SHARE, MASS_SHARE
        lag_s, latency_s, friction_share, mass_share = (rng.uniform(*each) for each in ranges)
        model.actuator_biasprm[:3, 2] = -lag_s * model.actuator_gainprm[:3, 0]
        self._late_steps = round(latency_s / scenes.TIMESTEP_S)
        scenes.set_part_friction(model, friction_share * part.friction)
        self._part.mass[:], self._part.inertia[:] = mass_share * part.mass, mass_share * self._inertia
        mujoco.mj_setConst(model, self.data)
