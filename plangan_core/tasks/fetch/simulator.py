"""Fetch in a world of the user's."""

from typing import Any

import mujoco
import numpy as np

from plangan_core.errors import InputError
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.task import ARM, FetchTask
from plangan_core.tasks.fetch.world import World
from plangan_core.tasks.simulator import Simulator

_WALL_RGBA = (0.75, 0.35, 0.2, 1.0)
_PATCH_RGBA = (0.55, 0.8, 1.0, 1.0)
_FINGER_CLEARANCE_M = 0.03
_PALM_CLEARANCE_M = np.array([0.045, 0.07])
_PALM_ABOVE_TABLE_M = 0.065  # at home
_BESIDE_CUBE_M = (0.07, 0.1, 0.15, 0.2)
_CREEP = 0.005  # of a full-scale move
_MAX_START_DRAWS = 200


class FetchSimulator(Simulator):
    def __init__(self, task: FetchTask, world: World | None = None, seed: int | None = None) -> None:
        super().__init__(task, ARM.hold)
        self._world = world or World()
        if world is not None:
            _rebuild(self.env, world)
        self._table = self.env.model.geom(self.env.model.body("table0").geomadr[0])
        self.reset(seed)

    def reset(self, seed: int | None = None, position: np.ndarray | None = None) -> None:
        """Start again with the cube at `position` (x, y), or else the world's start, or else a stock one."""
        cube = position if position is not None or self._world.start is None else np.array(self._world.start)
        if cube is not None and (fault := self._world.why_cube_cannot_stand(cube)):
            raise InputError(fault)
        gripper = None if cube is None else self._gripper_start(cube)  # refuses before anything has changed
        self.observation = self.env.reset(seed=seed)[0]["observation"]
        if cube is None:
            cube = self._stock_start()
            gripper = self._gripper_start(cube)
        if gripper is not None:
            self._teleport_gripper(gripper)
        self.env.data.joint("object0:joint").qpos[:2] = cube
        mujoco.mj_forward(self.env.model, self.env.data)
        self._begin(self.env._get_obs()["observation"])

    def step(self, command: np.ndarray | None) -> None:
        self._lay_friction()
        if self.spec.pushing is None:
            # MuJoCo's soft friction lets a gripped cube creep 0.6 mm a second, which a long hold must not.
            self.env.model.opt.noslip_iterations = 5 if command is None else 0
        super().step(command)

    def servo(self, move: np.ndarray, fingers: float, seconds: float) -> None:
        """Advance by a part of a control period. With no move to speak of the arm holds, but the fingers still obey."""
        substeps, self.env.n_substeps = self.env.n_substeps, round(seconds / self.env.model.opt.timestep)
        self._holder.last_action[3] = fingers
        self.step(np.append(move, fingers).clip(-1, 1) if np.linalg.norm(move) > _CREEP else None)
        self.env.n_substeps = substeps

    def _lay_friction(self) -> None:
        """Give the table the friction of the patch under the cube's centre. Patches as geoms would trip it."""
        cube = self.observation[layout.CUBE][:2]
        patch = next((patch for patch in reversed(self._world.patches) if patch.covers(cube)), None)
        # Between equal priorities, MuJoCo takes the larger friction.
        self._table.priority[0], self._table.friction[0] = (1, patch.friction) if patch else (0, 1.0)

    def _stock_start(self) -> np.ndarray:
        for _ in range(_MAX_START_DRAWS):
            cube = self.observation[layout.CUBE][:2]
            if self._world.why_cube_cannot_stand(cube) is None:
                return cube
            self.observation = self.env.reset()[0]["observation"]
        raise InputError("the walls leave no room for a random start: give the world a `start`")

    def _gripper_start(self, cube: np.ndarray) -> np.ndarray | None:
        """None if the gripper is free at home; otherwise a free place beside the cube."""
        home = self.env.initial_gripper_xpos
        if self._gripper_fits(home[:2], cube):
            return None
        for reach in _BESIDE_CUBE_M:
            places = cube + reach * np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])
            if free := [place for place in places if self._gripper_fits(place, cube)]:
                return np.asarray(free[0])
        raise InputError(f"the walls leave no room for the gripper beside a cube at ({cube[0]:g}, {cube[1]:g})")

    def _gripper_fits(self, place: np.ndarray, cube: np.ndarray) -> bool:
        in_wall = any(
            wall.covers(place, _PALM_CLEARANCE_M if wall.size[2] > _PALM_ABOVE_TABLE_M else _FINGER_CLEARANCE_M)
            for wall in self._world.walls
        )
        in_cube = np.abs(place - cube).max() < layout.CUBE_SIZE / 2 + _FINGER_CLEARANCE_M
        return not in_wall and not in_cube

    def _teleport_gripper(self, place: np.ndarray) -> None:
        """Let the arm's own servo find the joint angles, with nothing in its way."""
        model, data = self.env.model, self.env.data
        cube = data.joint("object0:joint")
        cube_pose = cube.qpos.copy()
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        target = np.append(place, layout.CUBE_REST_HEIGHT)
        for _ in range(25):
            action = ARM.toward(target, self.observation, np.zeros(self.spec.action_dim))
            self.observation = self.env.step(action)[0]["observation"]
        model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        cube.qpos[:], data.qvel[:] = cube_pose, 0


def _rebuild(env: Any, world: World) -> None:
    """Swap the environment's scene for one with the world's parts, keeping the stock start pose."""
    scene = mujoco.MjSpec.from_file(env.fullpath)
    scene.geom("object0").mass = world.cube_mass
    box = mujoco.mjtGeom.mjGEOM_BOX
    for wall in world.walls:
        centre = (*wall.center, layout.TABLE_HEIGHT + wall.size[2] / 2)
        scene.worldbody.add_geom(type=box, pos=centre, size=np.divide(wall.size, 2), rgba=_WALL_RGBA)
    for patch in world.patches:  # to be seen, not touched
        centre, half_size = (*patch.center, layout.TABLE_HEIGHT), (*np.divide(patch.size, 2), 0.0005)
        scene.worldbody.add_geom(type=box, pos=centre, size=half_size, rgba=_PATCH_RGBA, contype=0, conaffinity=0)
    model = scene.compile()
    model.eq_data[:] = env.model.eq_data  # the weld to the commanded pose, as the environment set it up
    env.model, env.data = model, mujoco.MjData(model)
