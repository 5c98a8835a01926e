"""A cell's arm in MuJoCo. Inverse kinematics turn the tool's velocity into targets for a servo at each joint."""

import mujoco
import numpy as np

from plangan_core.cell.description import Cell
from plangan_core.cell.kinematics import TIP, Kinematics, add_arm
from plangan_core.frames import Pose
from plangan_core.sim import hand
from plangan_core.sim import scene as scenes
from plangan_core.sim.contacts import force_on
from plangan_core.sim.world import World

_SATURATES_AT = 0.02  # radians or metres of error, at which a servo gives all its effort
_DAMPING_S = 0.06  # over the stiffness
_LAG_S = 0.02  # what is left of that with the velocity fed forward
_ROTOR_S2 = 0.015  # inertia, over the effort: as of geared motors, and enough to keep a saturated servo stable
_MAX_FOLLOWING_ERROR_M = 0.05
_GEAR_FRICTION = 0.2  # of a torque limit that a world sets
_TRANSFER_STEP_M = 0.05


class JointServo:
    """A `Servo`. The arm's own weight is compensated, so a joint's whole effort is left for the work."""

    def __init__(self, cell: Cell, world: World) -> None:
        assert cell.arm is not None
        assert cell.reach is not None
        scene = scenes.cell_scene(cell, world)
        tip = add_arm(scene, cell.arm, cell.tool)
        scenes.add_pedestal(scene, cell.arm)
        shoulder = next((each for each in cell.arm.joints if not each.prismatic and abs(each.axis[2]) < 0.5), None)
        for joint in cell.arm.joints:
            stiffness, effort = joint.max_effort / _SATURATES_AT, joint.max_effort
            if world.shoulder_torque and joint is shoulder:
                # Its gears' friction holds a load that it cannot lift, so that the arm stalls and does not fall.
                scene.joint(joint.name).frictionloss = _GEAR_FRICTION * world.shoulder_torque
                # The implicit integrator damps even a saturated servo, unseen by the contacts, so a held part creeps.
                scene.option.integrator = mujoco.mjtIntegrator.mjINT_EULER
                effort = (1 + _GEAR_FRICTION) * world.shoulder_torque
            scene.joint(joint.name).armature = _ROTOR_S2 * effort
            servo = scene.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            servo.set_to_position(kp=stiffness, kv=stiffness * _DAMPING_S)
            servo.forcerange = -effort, effort
        scenes.add_tool(scene, tip, cell.tool)
        self.model = scene.compile()
        self.data = mujoco.MjData(self.model)
        self.part_size_m = 2 * cell.part.radius
        self._cell, self._world, self._posture = cell, world, np.array(cell.reach.posture)
        self._kinematics = Kinematics(cell.arm, cell.tool, self._posture, hold_spin=bool(cell.grasp))
        self._joints = [self.model.joint(joint.name).qposadr[0] for joint in cell.arm.joints]
        self._freedoms = [self.model.joint(joint.name).dofadr[0] for joint in cell.arm.joints]
        self.joint_names = tuple(joint.name for joint in cell.arm.joints)
        self._tip, self._targets = self.data.site(TIP), self.data.ctrl[: len(self._joints)]
        self._hand = [self.model.body(name).id for name in (TIP, *(hand.FINGERS if cell.grasp else ()))]

    def place(self, tool: np.ndarray, part: np.ndarray, yaw: float) -> None:
        """Start again, with the tool at (x, y, z), the part at (x, y), and any fingers closed."""
        kinematics, arm = self._kinematics, self._cell.arm
        assert arm is not None
        mujoco.mj_resetData(self.model, self.data)
        kinematics.joints = self._posture
        off_bearing = kinematics.tip_pose.yaw - arm.bearing(kinematics.tip)
        for waypoint in self._way_round_base(kinematics.tip[:2], tool[:2]):
            if self._cell.grasp:
                kinematics.spin = off_bearing + arm.bearing(waypoint)
            kinematics.solve(np.append(waypoint, tool[2]), iterations=10)
        self.data.qpos[self._joints] = self._targets[:] = kinematics.joints
        scenes.place_part(self.data, self._cell, part, yaw)
        mujoco.mj_forward(self.model, self.data)
        self.restart()

    def restart(self) -> None:
        self.setpoint = self._kinematics.tip

    def drive(self, velocity: np.ndarray, width_m: float, seconds: float, turn_rate: float = 0.0) -> None:
        self.grip(width_m)
        if turn_rate and self._cell.grasp:
            self._kinematics.turn(turn_rate * seconds)
        error = self.setpoint + velocity * seconds - self._tip.xpos
        self.setpoint = self._tip.xpos + error.clip(-_MAX_FOLLOWING_ERROR_M, _MAX_FOLLOWING_ERROR_M)
        speeds = self._kinematics.step(self.setpoint, seconds)
        self._servo(self._kinematics.joints, speeds, seconds)

    def follow(self, positions: np.ndarray, speeds: np.ndarray, seconds: float) -> None:
        """In place of `drive`, for joints that are commanded from outside."""
        self._kinematics.joints = positions
        self.setpoint = self._kinematics.tip
        self._servo(positions, speeds, seconds)

    def grip(self, width_m: float) -> None:
        if self._cell.grasp:
            hand.grip(self.data, width_m)

    def joint_state(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions and velocities."""
        return self.data.qpos[self._joints], self.data.qvel[self._freedoms]

    def tool_pose(self) -> Pose:
        return Pose(self._tip.xpos.copy(), self._tip.xmat.reshape(3, 3).copy())

    def part_pose(self) -> Pose:
        return scenes.part_pose(self.data)

    def width_m(self) -> float | None:
        return hand.width_m(self.data) if self._cell.grasp else None

    def force(self) -> np.ndarray:
        return force_on(self._hand, self.model, self.data)

    def _servo(self, wanted: np.ndarray, speeds: np.ndarray, seconds: float) -> None:
        targets, positions = wanted + (_DAMPING_S - _LAG_S) * speeds, self.data.qpos[self._joints]
        lead = _DAMPING_S * self._kinematics.max_speeds  # at which a servo that is catching up is at its top speed
        self._targets[:] = targets.clip(positions - lead, positions + lead)
        if self._world.patches:
            friction = self._world.friction_under(self.data.body(scenes.PART).xpos[:2])
            scenes.set_part_friction(self.model, self._cell.part.friction if friction is None else friction)
            self._world.carry(self.data.joint(scenes.PART).qpos[:3], self._cell, seconds)
        mujoco.mj_step(self.model, self.data, round(seconds / scenes.TIMESTEP_S))

    def _way_round_base(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """(waypoints, 2), on a spiral about the first joint: a straight line might pass through the arm."""
        base = self._kinematics.anchors[0, :2]
        first, last = complex(*(start - base)), complex(*(end - base))
        shares = np.linspace(0, 1, 2 + int(abs(last - first) / _TRANSFER_STEP_M))[1:]
        points = first * (last / first) ** shares
        return np.asarray(base + np.stack([points.real, points.imag], 1))
