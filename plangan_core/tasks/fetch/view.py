"""Shows the table and the goal, in a window or as frames."""

from typing import Any

import mujoco
import numpy as np

from plangan_core.tasks.fetch import layout

_GOAL_RGBA = np.array([0.1, 0.7, 0.3, 0.6], np.float32)


class Camera:
    def __init__(self, env: Any) -> None:
        self._data = env.data
        self._renderer = mujoco.Renderer(env.model, height=320, width=480)
        self._camera, self._options = mujoco.MjvCamera(), mujoco.MjvOption()
        _frame_table(env.model, self._camera, self._options)

    def capture(self, goal: np.ndarray, tolerance_m: float) -> np.ndarray:
        """(height, width, 3) bytes."""
        self._renderer.update_scene(self._data, self._camera, self._options)
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = False
        _mark_goal(self._renderer.scene, goal, tolerance_m)
        return np.asarray(self._renderer.render())

    def close(self) -> None:
        self._renderer.close()


class Window:
    def __init__(self, env: Any) -> None:
        from mujoco.viewer import launch_passive  # it loads GLFW, which a computer with no screen may lack

        self._viewer = launch_passive(env.model, env.data, show_left_ui=False, show_right_ui=False)
        _frame_table(env.model, self._viewer.cam, self._viewer.opt)

    def show(self, goal: np.ndarray | None, tolerance_m: float) -> None:
        if self._viewer.is_running():
            self._viewer.user_scn.ngeom = 0
            if goal is not None:
                _mark_goal(self._viewer.user_scn, goal, tolerance_m)
            self._viewer.sync()

    def close(self) -> None:
        self._viewer.close()


def _frame_table(model: Any, camera: Any, options: Any) -> None:
    camera.lookat[:] = (1.33, 0.75, 0.44)
    camera.distance, camera.azimuth, camera.elevation = 0.85, 125.0, -35.0
    options.sitegroup[:] = 0  # the stock goal's marker
    model.geom_rgba[model.geom_bodyid == model.body("robot0:mocap").id, 3] = 0  # the commanded pose's axes


def _mark_goal(scene: Any, goal: np.ndarray, radius_m: float) -> None:
    """Draw a disc on the table."""
    centre, size = np.array([goal[0], goal[1], layout.TABLE_HEIGHT]), np.array([radius_m, 0.001, 0.0])
    shape = mujoco.mjtGeom.mjGEOM_CYLINDER
    mujoco.mjv_initGeom(scene.geoms[scene.ngeom], shape, size, centre, np.eye(3).ravel(), _GOAL_RGBA)
    scene.ngeom += 1
