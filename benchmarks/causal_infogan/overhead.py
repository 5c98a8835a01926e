"""Small grey frames of the cube and a wall from above, with the arm out of sight."""

import mujoco
import numpy as np

from plangan_core.sim.world import World
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.tasks.fetch.simulator import FetchSimulator

PIXELS = 24
_OVERSAMPLING = 4
_VIEW_M, _CAMERA_HEIGHT_M = 0.36, 3.0
_GRID, _CELL_M = 41, 0.0075  # of the cube's places
_STEP_CELLS = 1.5  # the standard deviation of a walk's step


class Overhead:
    """MuJoCo's frame for each place on a grid round the world's one wall. Places are rows of `places`."""

    def __init__(self, world: World) -> None:
        cells = np.stack(np.divmod(np.arange(_GRID**2), _GRID), 1)
        self.places = world.walls[0].center + (cells - _GRID // 2) * _CELL_M
        self.free = np.array([world.why_part_cannot_stand(layout.CELL, place) is None for place in self.places])
        self.frames = _render(world, self.places)
        self._empty = np.median(self.frames, 0)

    def walks(self, rng: np.random.Generator, count: int = 400, steps: int = 50) -> np.ndarray:
        """(count, steps + 1) places. The cube is set down at each: no arm pushes it."""
        walks = [rng.choice(np.flatnonzero(self.free), count)]
        for _ in range(steps):
            x, y = np.divmod(walks[-1], _GRID) + np.rint(rng.normal(0, _STEP_CELLS, (2, count)).clip(-4, 4)).astype(int)
            moved = x.clip(0, _GRID - 1) * _GRID + y.clip(0, _GRID - 1)
            walks.append(np.where(self.free[moved], moved, walks[-1]))
        return np.stack(walks, 1)

    def find_cube(self, frame: np.ndarray) -> np.ndarray | None:
        """The place of the most alike true frame, if that explains half of what this one adds to the empty table."""
        errors = ((self.frames - frame) ** 2).sum((1, 2))
        return self.places[errors.argmin()] if errors.min() < ((self._empty - frame) ** 2).sum() / 2 else None


def _render(world: World, places: np.ndarray) -> np.ndarray:
    env = FetchSimulator(FetchPush(), world, seed=0).env
    model, data, camera, options = env.model, env.data, mujoco.MjvCamera(), mujoco.MjvOption()
    for geom in range(model.ngeom):
        model.geom_group[geom] = 5 if model.body(model.geom_bodyid[geom]).name.startswith("robot0") else 0
    options.sitegroup[:] = 0
    model.vis.global_.fovy = np.degrees(_VIEW_M / _CAMERA_HEIGHT_M)
    camera.lookat[:] = *world.walls[0].center, layout.CUBE_REST_HEIGHT
    camera.distance, camera.azimuth, camera.elevation = _CAMERA_HEIGHT_M, 90, -90
    frames = []
    with mujoco.Renderer(model, PIXELS * _OVERSAMPLING, PIXELS * _OVERSAMPLING) as renderer:
        for place in places:
            data.joint("object0:joint").qpos[:2] = place
            mujoco.mj_kinematics(model, data)
            renderer.update_scene(data, camera, options)
            renderer.scene.flags[:] = 0  # no shadows or reflections
            frames.append(renderer.render().reshape(PIXELS, _OVERSAMPLING, PIXELS, -1).mean((1, 3)) / 255)
    return np.array(frames, np.float32)
