"""Fetch in a world of the user's, behind the safety layer."""

import math
from collections.abc import Callable

import mujoco
import numpy as np

from plangan_core.errors import InputError
from plangan_core.safety.layer import SafetyLayer, SafetySettings
from plangan_core.sim.simulator import Simulator
from plangan_core.sim.world import World, covers
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.layout import ARM
from plangan_core.tasks.fetch.physics import (
    GRIP_SITE,
    GRIPPER_BODY,
    RESPONSE,
    SPEED_PER_METRE,
    contact_force,
    install,
    scene_of,
)
from plangan_core.tasks.fetch.servo import FetchServo
from plangan_core.tasks.task import Task

TICK_S = 0.004  # of the safety layer: a whole control step would carry the gripper 3 cm into a wall

_SAFETY = SafetySettings(
    limits=layout.GRIPPER_LIMITS,
    max_speed_m_s=math.inf,
    tick_s=TICK_S,
    max_force_n=6000.0,
    touch_force_n=50.0,
    known_response=RESPONSE,
)
_FINGER_CLEARANCE_M = 0.03
_PALM_CLEARANCE_M = np.array([0.045, 0.07])
_PALM_ABOVE_TABLE_M = 0.065  # at home
_BESIDE_CUBE_M = (0.07, 0.1, 0.15, 0.2)
_MAX_START_DRAWS = 200


class FetchSimulator(Simulator):
    def __init__(self, task: Task, world: World | None = None, seed: int | None = None) -> None:
        super().__init__(task.spec, task.make_env().unwrapped)
        self._world = world or World()
        if world is not None:
            install(self.env, scene_of(self.env, world))
        self.on_tick: Callable[[np.ndarray], object] = lambda velocity: None  # told what the arm was commanded
        self._table = self.env.model.geom(self.env.model.body("table0").geomadr[0])
        self.reset(seed)

    def reset(self, seed: int | None = None, position: np.ndarray | None = None) -> None:
        """Start again with the cube at `position` (x, y), or else the world's start, or else a stock one."""
        cube = position if position is not None or self._world.start is None else np.array(self._world.start[:2])
        if cube is not None and (fault := self._world.why_part_cannot_stand(layout.CELL, cube)):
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
        self._setpoint: np.ndarray | None = None  # of the gripper's body, while it holds or probes
        self._time, self.layer = TICK_S, SafetyLayer(_SAFETY)  # a new one, so that a seed replays exactly
        self._sense()
        self.safety = self.layer.report()

    def step(self, command: np.ndarray | None) -> None:
        """The stock environment's step, unless the safety layer slows the gripper or takes it over."""
        data, layer, stall = self.env.data, self.layer, self.layer.stall
        body, start = data.body(GRIPPER_BODY).xpos, data.site(GRIP_SITE).xpos.copy()
        holding = command is None or not command.size
        # A zero action is no hold: under it the arm sinks, and the fingers let go.
        action = np.append(np.zeros(3), self.applied_action[3:] if self.applied_action.size else 0.0)
        if command is not None and command.size:
            action = command.astype(float)
        self.begin_motion(action, holding=command is None)
        target, overruled = None if holding else data.mocap_pos[0].copy(), holding
        for _ in range(round(self.spec.control_period_s / TICK_S)):
            if layer.stall is not stall:
                target = None  # the rest of the command would lead back into the obstacle
            was_probing = layer.probing
            velocity = layer.limit(self._time, None if target is None else (target - body) * SPEED_PER_METRE)
            overruled |= layer.probing
            if layer.probing and not was_probing:
                self._setpoint = body + layer.monitor.unseen(self._time) + layer.monitor.shortfall
            elif self._setpoint is None or (target is not None and not layer.probing):
                self._setpoint = body + layer.monitor.unseen(self._time) if target is None else None
            if self._setpoint is not None:  # a position servo, which does not sag at rest or at a probe's low speed
                self._setpoint += velocity * TICK_S
            data.mocap_pos[0] = (body if self._setpoint is None else self._setpoint) + velocity / SPEED_PER_METRE
            self.advance(TICK_S)
            self._time += TICK_S
            self._sense()
            self.on_tick(velocity)
        self.end_motion()
        self.applied_action, self.safety = action, layer.report()
        if overruled or self.safety.limited:
            action[:3] = ((self.observation[layout.GRIPPER] - start) / layout.METRES_PER_STEP).clip(-1, 1)

    def servo(self) -> FetchServo:
        return FetchServo(self)

    def begin_motion(self, action: np.ndarray, *, holding: bool) -> None:
        """Aim the gripper and the fingers as the stock environment does."""
        self._lay_friction()
        if self.spec.pushing is None:
            # MuJoCo's soft friction lets a gripped cube creep 0.6 mm a second, which a long hold must not.
            self.env.model.opt.noslip_iterations = 5 if holding else 0
        self.env._set_action(action.clip(-1, 1))

    def advance(self, seconds: float) -> None:
        if self._world.patches:
            self._world.carry(self.env.data.joint("object0:joint").qpos[:3], layout.CELL, seconds)
        mujoco.mj_step(self.env.model, self.env.data, round(seconds / self.env.model.opt.timestep))

    def end_motion(self) -> None:
        self.env._step_callback()
        self.observation = self.env._get_obs()["observation"]

    def _sense(self) -> None:
        model, data = self.env.model, self.env.data
        self.layer.see_force(self._time, math.hypot(*contact_force(model, data)))
        # MuJoCo's places are from before its last step.
        self.layer.see_tool(self._time - model.opt.timestep, data.site(GRIP_SITE).xpos.copy())

    def _lay_friction(self) -> None:
        """Give the table the friction of the patch under the cube's centre. Patches as geoms would trip it."""
        cube = self.env.data.body("object0").xpos[:2]
        friction = self._world.friction_under(cube)
        # Between equal priorities, MuJoCo takes the larger friction.
        self._table.priority[0], self._table.friction[0] = (0, 1.0) if friction is None else (1, friction)

    def _stock_start(self) -> np.ndarray:
        for _ in range(_MAX_START_DRAWS):
            cube = self.observation[layout.CUBE][:2]
            if self._world.why_part_cannot_stand(layout.CELL, cube) is None:
                return cube
            self.observation = self.env.reset()[0]["observation"]
        raise InputError("the walls leave no room for a random start: give the world a `start`")

    def _gripper_start(self, cube: np.ndarray) -> np.ndarray | None:
        """None if the gripper can stay as it is; otherwise its home, or a free place beside the cube."""
        home = self.env.initial_gripper_xpos
        if self._gripper_fits(home[:2], cube):
            return None if layout.GRIPPER_LIMITS.contains(home) else home[:2]  # Push's is pressed onto the table
        for reach in _BESIDE_CUBE_M:
            places = cube + reach * np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])
            if free := [place for place in places if self._gripper_fits(place, cube)]:
                return np.asarray(free[0])
        raise InputError(f"the walls leave no room for the gripper beside a cube at ({cube[0]:g}, {cube[1]:g})")

    def _gripper_fits(self, place: np.ndarray, cube: np.ndarray) -> bool:
        in_wall = any(
            covers(wall, place, _PALM_CLEARANCE_M if wall.size[2] > _PALM_ABOVE_TABLE_M else _FINGER_CLEARANCE_M)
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
