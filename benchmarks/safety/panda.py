"""A Franka Panda on Fetch's table, with joint servos and differential inverse kinematics, as a second kind of hardware.

Its dimensions and limits are the maker's. The meshes of its hand come with Gymnasium-Robotics.
"""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import mujoco
import numpy as np

from benchmarks.safety.parts import resting_pose, shape
from plangan_core.sim.world import World
from plangan_core.tasks.fetch import layout
from plangan_core.tasks.fetch.physics import add_world, cube_mass
from plangan_core.tasks.fetch.servo import FetchSensors

MAX_WIDTH_M = 0.08

_BASE = (0.85, 0.75, layout.TABLE_HEIGHT)
_MESHES = files("gymnasium_robotics") / "envs/assets/kitchen_franka/franka_assets/meshes/collision"
# Modified Denavit-Hartenberg a, d and alpha (in quarter turns), mass, stiffness, torque limit, and the angle at rest.
_JOINTS = np.array(
    [
        (0.0, 0.333, 0, 5.0, 4500, 87, 0.0),
        (0.0, 0.0, -1, 0.65, 4500, 87, 0.2),
        (0.0, 0.316, 1, 3.2, 3500, 87, 0.0),
        (0.0825, 0.0, 1, 3.6, 3500, 87, -2.3),
        (-0.0825, 0.384, -1, 1.2, 2000, 12, 0.0),
        (0.0, 0.0, 1, 1.7, 2000, 12, 2.5),
        (0.088, 0.0, 1, 0.75, 2000, 12, np.pi / 4),
    ]
)
_REST = _JOINTS[:, -1]
_DAMPING_S = 0.1  # over stiffness: the lag of a joint with no feed-forward
_MAX_JOINT_SPEED = 2.175
_MAX_ACCELERATION = 6.5
_FINGER_SPEED, _FINGER_SQUEEZE_M = 0.05, 0.009
_SUBSTEP_S = 0.005
_DOWN = np.diag([1.0, -1.0, -1.0])


@dataclass(frozen=True, kw_only=True)
class PandaSettings:
    friction: float = 0.5  # of the table and the part
    lag_s: float = 0.02  # of its joints


class Panda(FetchSensors):
    """A `Servo` with fingers."""

    def __init__(self, settings: PandaSettings, world: World, part: str, home: np.ndarray) -> None:
        self._settings, self._part, self._home = settings, part, home
        self.model = _scene(settings, world, part).compile()
        self.data, self._plan = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self.place(np.array(world.start or (1.2, 0.6)), 0.0)

    def place(self, position: np.ndarray, yaw: float) -> None:
        """Start again, with the arm at home."""
        mujoco.mj_resetData(self.model, self.data)
        self._plan.qpos[:7], self.setpoint = _REST, self._home.copy()
        for _ in range(200):
            self._follow_setpoint()
        self.data.qpos[:7], self.data.qpos[9:] = self._plan.qpos[:7], resting_pose(self._part, position, yaw)
        self._velocity, self._half_width_m = np.zeros(3), 0.0
        mujoco.mj_forward(self.model, self.data)

    def restart(self) -> None:
        pass

    def drive(self, velocity: np.ndarray, width_m: float, seconds: float, turn_rate: float = 0.0) -> None:
        for _ in range(round(seconds / _SUBSTEP_S)):
            change = velocity - self._velocity
            self._velocity += change / max(1, np.linalg.norm(change) / (_MAX_ACCELERATION * _SUBSTEP_S))
            self.setpoint += self._velocity * _SUBSTEP_S
            rates = self._follow_setpoint()
            closing = np.clip(width_m / 2 - self._half_width_m, -_FINGER_SPEED * _SUBSTEP_S, _FINGER_SPEED * _SUBSTEP_S)
            self._half_width_m = max(self._half_width_m + closing, self.data.qpos[7] - _FINGER_SQUEEZE_M)
            self.data.ctrl[:7] = self._plan.qpos[:7] + (_DAMPING_S - self._settings.lag_s) * rates
            self.data.ctrl[7:] = self._half_width_m
            mujoco.mj_step(self.model, self.data, 2)

    def _follow_setpoint(self) -> np.ndarray:
        """One damped least-squares step of the planned joints. It gives their rates."""
        model, plan, jacobian = self.model, self._plan, np.zeros((6, self.model.nv))
        mujoco.mj_kinematics(model, plan)
        mujoco.mj_comPos(model, plan)
        mujoco.mj_jacSite(model, plan, jacobian[:3], jacobian[3:], 0)
        jacobian, turn = jacobian[:, :7], _DOWN @ plan.site_xmat[0].reshape(3, 3).T
        error = np.append(self.setpoint - plan.site_xpos[0], (turn - turn.T)[[2, 0, 1], [1, 2, 0]] / 2)
        homing = 0.002 * (_REST - plan.qpos[:7])
        step = homing + jacobian.T @ np.linalg.solve(
            jacobian @ jacobian.T + 1e-4 * np.eye(6), error - jacobian @ homing
        )
        step /= max(1, np.abs(step).max() / (_MAX_JOINT_SPEED * _SUBSTEP_S))
        plan.qpos[:7] += step
        return np.asarray(step / _SUBSTEP_S)


def _scene(settings: PandaSettings, world: World, part: str) -> Any:
    """The arm's bodies, joints and site are named as Fetch's are, so that one piece of code can read both."""
    links, motors = "", ""
    for index, (a, d, quarters, mass, stiffness, torque, _) in enumerate(_JOINTS):
        alpha = quarters * np.pi / 2
        place = f"{a} {-d * np.sin(alpha)} {d * np.cos(alpha)}"
        links += f"""
            <body name="robot0:link{index}" pos="{place}" euler="{alpha} 0 0" gravcomp="1">
              <joint name="joint{index}" armature="0.1" damping="1"/><geom size="0.07" mass="{mass}" contype="0"/>"""
        gains = f'kp="{stiffness}" kv="{stiffness * _DAMPING_S}"'
        motors += f'<position joint="joint{index}" {gains} forcerange="-{torque} {torque}"/>'
    fingers = ""
    for side, yaw in (("r", 0), ("l", np.pi)):
        name = f"robot0:{side}_gripper_finger"
        fingers += f"""
            <body name="{name}_link" pos="0 0 0.0584" euler="0 0 {yaw}" gravcomp="1">
              <joint name="{name}_joint" type="slide" axis="0 1 0" range="0 0.04" armature="1" damping="5"/>
              <geom type="mesh" mesh="finger" mass="0.015"/>
              <geom type="box" pos="0 0.0038 0.0445" size="0.0085 0.004 0.0085"
                    mass="0.001" condim="4" friction="1 0.02"/>
            </body>"""
        motors += f'<position joint="{name}_joint" kp="4000" kv="60" forcerange="-35 35"/>'
    scene = mujoco.MjSpec.from_string(f"""
        <mujoco>
          <compiler angle="radian"/>
          <option timestep="{_SUBSTEP_S / 2}" integrator="implicitfast" cone="elliptic" impratio="10"/>
          <default><geom solref="0.008 1"/><default class="arm"><geom conaffinity="0"/></default></default>
          <asset><mesh file="{_MESHES}/hand.stl"/><mesh file="{_MESHES}/finger.stl"/></asset>
          <worldbody>
            <geom type="plane" size="3 3 1"/>
            <body name="table0" pos="1.3 0.75 0.2">
              <geom type="box" size="0.25 0.35 0.2" friction="{settings.friction}"/>
            </body>
            <body pos="{" ".join(map(str, _BASE))}" childclass="arm">{links}
              <body name="robot0:gripper_link" pos="0 0 0.107" euler="0 0 {-np.pi / 4}" gravcomp="1">
                <geom type="mesh" mesh="hand" mass="0.73"/><site name="robot0:grip" pos="0 0 0.0922"/>{fingers}
              </body>{"</body>" * len(_JOINTS)}
            </body>
            <body name="object0">
              <freejoint name="object0:joint"/><geom name="object0" size="1" friction="{settings.friction}"/>
            </body>
          </worldbody>
          <equality><joint joint1="robot0:r_gripper_finger_joint" joint2="robot0:l_gripper_finger_joint"/></equality>
          <actuator>{motors}</actuator>
        </mujoco>""")
    add_world(scene, world)
    shape(scene, part, cube_mass(world))
    return scene
