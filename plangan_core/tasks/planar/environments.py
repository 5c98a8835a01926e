"""Four Rooms and the three-link Reacher, as Gymnasium goal environments on MuJoCo."""

from abc import abstractmethod
from typing import Any, ClassVar

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from plangan_core.tasks.planar.four_rooms import FourRooms
from plangan_core.tasks.planar.reacher import Reacher
from plangan_core.tasks.task import Task

Observation = dict[str, np.ndarray]

_STAGE = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="{timestep}" gravity="0 0 0" integrator="RK4"/>
  <visual><headlight ambient="0.5 0.5 0.5"/></visual>
  <worldbody>
    <geom type="plane" pos="0 0 -{floor}" size="0 0 1" rgba="0.8 0.8 0.8 1" contype="0" conaffinity="0"/>
    {bodies}
  </worldbody>
  <actuator>{motors}</actuator>
</mujoco>
"""


class _PlanarEnv(gymnasium.Env):
    """The reward is 0 within tolerance of the goal, and -1 elsewhere. Episodes end only by their time limit."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": []}  # type: ignore[misc]

    def __init__(self, task: Task, scene: str) -> None:
        self._task, spec = task, task.spec
        self.model = mujoco.MjModel.from_xml_string(scene)
        self.data = mujoco.MjData(self.model)
        self.dt = spec.control_period_s
        self.goal = np.zeros(spec.goal_dim)
        self.action_space = spaces.Box(-1, 1, (spec.action_dim,))
        widths = {"observation": spec.observation_dim, "achieved_goal": spec.goal_dim, "desired_goal": spec.goal_dim}
        self.observation_space = spaces.Dict(
            {key: spaces.Box(-1e3, 1e3, (n,), np.float64) for key, n in widths.items()}
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self._start()
        self.goal = self._task.sample_goal(self.np_random)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict]:
        self.data.ctrl[:] = np.clip(action, -1, 1)
        mujoco.mj_step(self.model, self.data, round(self.dt / self.model.opt.timestep))
        observation = self._observe()
        reward = float(self.compute_reward(observation["achieved_goal"], self.goal, {}))
        return observation, reward, False, False, {"is_success": reward == 0}

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any) -> np.ndarray:
        return np.where(np.linalg.norm(achieved_goal - desired_goal, axis=-1) < self._task.spec.tolerance_m, 0.0, -1.0)

    def _observe(self) -> Observation:
        mujoco.mj_kinematics(self.model, self.data)
        vector = self._vector()
        achieved = self._task.spec.goals.achieved(vector).copy()
        return {"observation": vector, "achieved_goal": achieved, "desired_goal": self.goal.copy()}

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _vector(self) -> np.ndarray: ...


class FourRoomsEnv(_PlanarEnv):
    """A ball of 0.42 kg with no drag, pushed by up to 1 N along x and y. It observes x, y and their rates."""

    def __init__(self) -> None:
        # Centres and half-lengths along a wall. The inner walls have a door at 2 m to either side.
        walls = [(0, 4, 4.5), (0, -4, 4.5), (0, 0, 1.5), (3, 0, 0.5), (-3, 0, 0.5)]
        boxes = [box for x, y, half in walls for box in ((x, y, half, 0.5), (y, x, 0.5, half))]
        bodies = "".join(
            f'<geom type="box" pos="{x} {y} 0" size="{a} {b} 0.25" rgba="0.6 0.35 0.2 1"/>' for x, y, a, b in boxes
        )
        bodies += """
            <body>
              <joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>
              <geom size="0.1" density="100" rgba="0.1 0.3 0.8 1"/>
            </body>"""
        motors = '<motor joint="x"/><motor joint="y"/>'
        super().__init__(FourRooms(), _STAGE.format(timestep=0.02, floor=0.1, bodies=bodies, motors=motors))

    def _start(self) -> None:
        self.data.qpos[:] = -2  # the middle of a room

    def _vector(self) -> np.ndarray:
        return np.concatenate([self.data.qpos, self.data.qvel])


class ReacherEnv(_PlanarEnv):
    """Three links of 10 cm, driven by torques. It observes their headings' cosines and sines, joint rates and tip."""

    def __init__(self) -> None:
        bodies = '<body name="tip" pos="0.11 0 0"><geom size="0.01" rgba="0.9 0.2 0.2 1" contype="0"/></body>'
        for link in (2, 1, 0):
            limits = 'range="-3 3"' if link else ""
            bodies = f"""
                <body pos="{0.1 if link else 0} 0 0">
                  <joint name="joint{link}" axis="0 0 1" armature="1" damping="1" {limits}/>
                  <geom type="capsule" fromto="0 0 0 0.1 0 0" size="0.01" rgba="0.1 0.3 0.8 1" contype="0"/>
                  {bodies}
                </body>"""
        motors = "".join(f'<motor joint="joint{link}" gear="200"/>' for link in range(3))
        super().__init__(Reacher(), _STAGE.format(timestep=0.01, floor=0.02, bodies=bodies, motors=motors))

    def _start(self) -> None:
        self.data.qpos[:] = self.np_random.uniform(-0.1, 0.1, 3)
        self.data.qvel[:] = self.np_random.uniform(-0.005, 0.005, 3)

    def _vector(self) -> np.ndarray:
        headings = np.cumsum(self.data.qpos)
        return np.concatenate([np.cos(headings), np.sin(headings), self.data.qvel, self.data.body("tip").xpos[:2]])
