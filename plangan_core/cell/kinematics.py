"""An arm in MuJoCo, built from its chain, and inverse kinematics that keep its tool upright."""

import math
from itertools import pairwise
from typing import Any

import mink
import mujoco
import numpy as np

from plangan_core.cell.description import Chain, Tool
from plangan_core.frames import Pose

# The name of a site at the tool's tip, and of its body. Its z axis runs down the tool, and fingers close along its x.
TIP = "tip"

_DOWN = np.array([0.0, 0.0, -1.0])
_LINK_RGBA = ((0.92, 0.92, 0.94, 1.0), (0.35, 0.38, 0.43, 1.0))
_LINK_DENSITY = 1000.0  # kg/m^3
_TILT_COST = 0.02  # metres of error that weigh as much as a radian of tilt, so that at its limit an arm leans
_POSTURE_COST = 1e-4
_SPEED_SHARE = 0.9  # of a joint's limit, which leaves its servo room to catch up
_MOST_AHEAD = 0.4  # radians
_MARGIN = 0.02  # from a joint's limits, in radians


def link_radius(chain: Chain) -> float:
    return chain.length / 30


def add_arm(scene: Any, chain: Chain, tool: Tool) -> Any:
    """Add the joints, with a capsule for each link that collides with nothing. It gives the tip's body."""
    body, origin = scene.worldbody, np.zeros(3)
    points = np.array([origin, *(joint.anchor for joint in chain.joints), chain.flange])
    for index, (start, end) in enumerate(pairwise(points)):
        radius = link_radius(chain) * (1.2 - 0.6 * index / len(chain.joints))
        if index:
            joint = chain.joints[index - 1]
            body, origin = body.add_body(pos=start - origin, gravcomp=1), start
            kind = mujoco.mjtJoint.mjJNT_SLIDE if joint.prismatic else mujoco.mjtJoint.mjJNT_HINGE
            body.add_joint(name=joint.name, type=kind, axis=joint.axis, range=joint.limits or (0, 0))
        link = body.add_geom(type=mujoco.mjtGeom.mjGEOM_CAPSULE, size=(radius, 0, 0), contype=0, conaffinity=0)
        link.fromto = (0, 0, 0, *(end - start + 1e-6))  # two joints may be in one place
        link.density, link.rgba = _LINK_DENSITY, _LINK_RGBA[index % 2]
    tip = body.add_body(name=TIP, pos=points[-1] + tool.length * np.array(chain.tool_axis) - origin, gravcomp=1)
    if chain.finger_axis:
        axes = np.array([chain.finger_axis, np.cross(chain.tool_axis, chain.finger_axis), chain.tool_axis])
        mujoco.mju_mat2Quat(tip.quat, axes.T.ravel())
    else:
        mujoco.mju_quatZ2Vec(tip.quat, chain.tool_axis)
    tip.add_site(name=TIP, rgba=(0, 0, 0, 0))
    return tip


def new_scene() -> Any:
    scene = mujoco.MjSpec()
    scene.compiler.degree = False
    return scene


class Kinematics:
    """Differential inverse kinematics for the tip's place and the tool's direction, which five joints can meet."""

    def __init__(self, chain: Chain, tool: Tool, posture: np.ndarray, *, hold_spin: bool = False) -> None:
        """Spare joints are drawn toward `posture`, which is also where it starts.

        With `hold_spin`, the tool also keeps the turn about its own axis that it starts with, as a gripper must.
        """
        scene = new_scene()
        add_arm(scene, chain, tool)
        self.model = scene.compile()
        self._configuration = mink.Configuration(self.model, posture)
        self._tip = self._configuration.data.site(TIP)
        turn_costs = _TILT_COST, _TILT_COST, _TILT_COST * hold_spin
        self._tip_task = mink.FrameTask(TIP, "site", position_cost=1.0, orientation_cost=turn_costs)
        self.spin = self.tip_pose.yaw if hold_spin else None  # the yaw that the tool is to have
        posture_costs = np.full(len(posture), _POSTURE_COST)
        posture_costs[-1] *= not hold_spin  # or a spare joint would swing the elbow about, to spare the wrist a turn
        self._posture_task = mink.PostureTask(self.model, posture_costs, gain=0.05)
        self._posture_task.set_target(posture)
        self.max_speeds = np.array([joint.max_speed for joint in chain.joints])
        self._limits = [
            mink.ConfigurationLimit(self.model, min_distance_from_limits=_MARGIN),
            mink.VelocityLimit(self.model, {joint.name: _SPEED_SHARE * joint.max_speed for joint in chain.joints}),
        ]

    @property
    def joints(self) -> np.ndarray:
        return np.asarray(self._configuration.q)

    @joints.setter
    def joints(self, positions: np.ndarray) -> None:
        self._configuration.update(positions)

    @property
    def tip(self) -> np.ndarray:
        return np.array(self._tip.xpos)

    @property
    def tip_pose(self) -> Pose:
        return Pose(self.tip, self._tip.xmat.reshape(3, 3).copy())

    @property
    def anchors(self) -> np.ndarray:
        """(joints, 3)."""
        return np.array(self._configuration.data.xanchor)

    @property
    def tilt(self) -> float:
        """Of the tool from upright, in radians."""
        return float(np.arccos(np.clip(self._tip.xmat[2::3] @ _DOWN, -1, 1)))

    def step(self, place: np.ndarray, seconds: float) -> np.ndarray:
        """Move the tip toward `place` as far as the joints' limits allow in this time. It gives their speeds."""
        self._tip_task.set_target(mink.SE3(np.concatenate([self._upright(), place])))
        tasks = [self._tip_task, self._posture_task]
        speeds = mink.solve_ik(self._configuration, tasks, seconds, "daqp", damping=1e-8, limits=self._limits)
        self._configuration.integrate_inplace(speeds, seconds)
        return np.asarray(speeds)

    def turn(self, angle: float) -> None:
        """Add to the spin that is held, which stays near the true one so that it cannot wind up at a limit."""
        assert self.spin is not None
        yaw = self.tip_pose.yaw
        self.spin = yaw + float(np.clip(math.remainder(self.spin + angle - yaw, math.tau), -_MOST_AHEAD, _MOST_AHEAD))

    def solve(self, place: np.ndarray, iterations: int) -> None:
        """Go on from the present joints until they settle. `tip` and `tilt` then say how near they came."""
        for _ in range(iterations):
            if np.abs(self.step(place, 0.1) / self.max_speeds).max() < 0.03:
                return

    def tool_speed(self, joint_speeds: np.ndarray, *, level: bool = False) -> float:
        """The metres a second at which the upright tool can move in every direction, or in every level one.

        It is 0 at a singularity.
        """
        jacobian = self._configuration.get_frame_jacobian(TIP, "site")[:5]  # in the tool's frame, less its spin
        weighted = np.array([1, 1, 1, _TILT_COST, _TILT_COST])[:, None] * jacobian * joint_speeds
        # Of each joint's top speed, for 1 m/s along each axis.
        shares = np.linalg.pinv(weighted, 1e-6)[:, : 2 if level else 3]
        return float(1 / np.linalg.norm(shares, axis=1).max())

    def _upright(self) -> np.ndarray:
        """The quaternion of the upright tool. If its spin does not matter, that is reached by the least turn."""
        if self.spin is not None:
            return np.array([0, math.cos(self.spin / 2), math.sin(self.spin / 2), 0])
        present = np.empty(4)
        mujoco.mju_mat2Quat(present, self._tip.xmat)
        _, x, y, _ = present
        # An upright tool's is a half turn about a level axis.
        return np.array([0, x, y, 0]) / np.hypot(x, y) if x or y else np.array([0.0, 1, 0, 0])
