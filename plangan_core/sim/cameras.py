"""Shows a MuJoCo environment and its goal, in a window or as frames, without disturbing the simulation.

A *view* holds fields of MuJoCo's free camera.
"""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec

_GOAL_RGBA = np.array([0.1, 0.8, 0.3, 0.35], np.float32)


class Camera:
    def __init__(self, env: Any, task: TaskSpec, view: Mapping[str, Any]) -> None:
        if not isinstance(getattr(env, "model", None), mujoco.MjModel):
            raise InputError(f"only MuJoCo environments can be filmed, and {task.name} is not one")
        self._data, self._radius = env.data, task.tolerance_m
        self._renderer = mujoco.Renderer(env.model, height=320, width=480)
        self._camera, self._options = mujoco.MjvCamera(), mujoco.MjvOption()
        _frame(env.model, view, self._camera, self._options)

    def capture(self, goal: np.ndarray) -> np.ndarray:
        """(height, width, 3) bytes."""
        self._renderer.update_scene(self._data, self._camera, self._options)
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = False
        _mark_goal(self._renderer.scene, goal, self._radius)
        return np.asarray(self._renderer.render())

    def close(self) -> None:
        self._renderer.close()


class Window:
    def __init__(self, env: Any, task: TaskSpec, view: Mapping[str, Any]) -> None:
        from mujoco.viewer import launch_passive  # it loads GLFW, which a computer with no screen may lack

        self._radius = task.tolerance_m
        self._viewer = launch_passive(env.model, env.data, show_left_ui=False, show_right_ui=False)
        _frame(env.model, view, self._viewer.cam, self._viewer.opt)

    def show(self, goal: np.ndarray | None) -> None:
        if self._viewer.is_running():
            self._viewer.user_scn.ngeom = 0
            if goal is not None:
                _mark_goal(self._viewer.user_scn, goal, self._radius)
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


def _mark_goal(scene: Any, goal: np.ndarray, radius: float) -> None:
    centre, shape = np.append(goal, np.zeros(3))[:3], mujoco.mjtGeom.mjGEOM_SPHERE
    mujoco.mjv_initGeom(scene.geoms[scene.ngeom], shape, np.full(3, radius), centre, np.eye(3).ravel(), _GOAL_RGBA)
    scene.ngeom += 1
