"""Shows a MuJoCo environment and its goal, in a window or as frames, without disturbing the simulation.

A *view* holds fields of MuJoCo's free camera.
"""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.runtime.spec import TaskSpec
from plangan_core.sim.scene import PART

_GOAL_RGBA = np.array([0.1, 0.8, 0.3, 0.35], np.float32)
_GHOST_BELOW_M = 0.002


class Camera:
    def __init__(self, env: Any, task: TaskSpec, view: Mapping[str, Any]) -> None:
        if not isinstance(getattr(env, "model", None), mujoco.MjModel):
            raise InputError(f"{task.name} cannot be filmed: it is not in MuJoCo, and its render_mode is not rgb_array")
        self._model, self._data, self._task = env.model, env.data, task
        self._renderer = mujoco.Renderer(env.model, height=320, width=480)
        self._camera, self._options = mujoco.MjvCamera(), mujoco.MjvOption()
        _frame(env.model, view, self._camera, self._options)

    def capture(self, goal: np.ndarray) -> np.ndarray:
        """(height, width, 3) bytes."""
        self._renderer.update_scene(self._data, self._camera, self._options)
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = False
        _mark_goal(self._renderer.scene, self._model, self._task, goal)
        return np.asarray(self._renderer.render())

    def close(self) -> None:
        self._renderer.close()


class OwnCamera:
    """For an environment that is not MuJoCo's, and draws its goal itself."""

    def __init__(self, env: Any) -> None:
        self._env = env

    def capture(self, goal: np.ndarray) -> np.ndarray:
        return np.asarray(self._env.render())

    def close(self) -> None:
        pass


class Window:
    def __init__(self, env: Any, task: TaskSpec, view: Mapping[str, Any]) -> None:
        from mujoco.viewer import launch_passive  # it loads GLFW, which a computer with no screen may lack

        self._model, self._task = env.model, task
        self._viewer = launch_passive(env.model, env.data, show_left_ui=False, show_right_ui=False)
        _frame(env.model, view, self._viewer.cam, self._viewer.opt)

    def show(self, goal: np.ndarray | None) -> None:
        if self._viewer.is_running():
            self._viewer.user_scn.ngeom = 0
            if goal is not None:
                _mark_goal(self._viewer.user_scn, self._model, self._task, goal)
            self._viewer.sync()

    def close(self) -> None:
        self._viewer.close()


def _frame(model: Any, view: Mapping[str, Any], camera: Any, options: Any) -> None:
    mujoco.mjv_defaultFreeCamera(model, camera)
    for name, value in view.items():
        setattr(camera, name, value)
    # Hide the environment's own markers: of its goal, and of the commanded pose.
    options.sitegroup[:] = 0
    model.geom_rgba[model.body_mocapid[model.geom_bodyid] >= 0, 3] = 0


def _mark_goal(scene: Any, model: Any, task: TaskSpec, goal: np.ndarray) -> None:
    """A point is a ball as large as the tolerance, and a pose is the part's ghost."""
    centre = np.append(goal, np.zeros(3))[:3]
    if not (task.turning and len(goal) == task.goal_dim):
        _add(scene, mujoco.mjtGeom.mjGEOM_SPHERE, np.full(3, task.tolerance_m), Pose.level(centre.tolist()))
        return
    # A little lower than the part, or the two would flicker where they coincide.
    ghost, mesh = Pose.level((centre - [0, 0, _GHOST_BELOW_M]).tolist(), goal[-1]), mujoco.mjtGeom.mjGEOM_MESH
    for index in np.flatnonzero((model.geom_bodyid == model.body(PART).id) & (model.geom_type == int(mesh))):
        piece = Pose.from_quaternion(model.geom_pos[index], np.roll(model.geom_quat[index], -1).tolist())
        _add(scene, mesh, model.geom_size[index], ghost @ piece).dataid = 2 * model.geom_dataid[index]


def _add(scene: Any, shape: Any, size: np.ndarray, pose: Pose) -> Any:
    geom = scene.geoms[scene.ngeom]
    mujoco.mjv_initGeom(geom, shape, size, pose.position, pose.rotation.ravel(), _GOAL_RGBA)
    scene.ngeom += 1
    return geom
