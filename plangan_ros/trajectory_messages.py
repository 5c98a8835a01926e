"""Translates between `JointTrajectory` and the core's trajectories, whose times are on the arm's clock."""

import numpy as np
from rclpy.duration import Duration
from rclpy.time import Time
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from plangan_core.errors import InputError
from plangan_core.joints.trajectory import Trajectory


def trajectory_to_message(trajectory: Trajectory, stamp_at_zero_ns: int) -> JointTrajectory:
    start = float(trajectory.times[0])
    points = [
        JointTrajectoryPoint(
            positions=positions, velocities=velocities, time_from_start=Duration(seconds=time - start).to_msg()
        )
        for time, positions, velocities in zip(
            trajectory.times.tolist(), trajectory.positions.tolist(), trajectory.velocities.tolist(), strict=True
        )
    ]
    stamp = Time(nanoseconds=max(0, stamp_at_zero_ns + round(start * 1e9)))
    return JointTrajectory(header=Header(stamp=stamp.to_msg()), joint_names=list(trajectory.names), points=points)


def trajectory_from_message(message: JointTrajectory, start: float) -> Trajectory:
    """`start` is when its stamp is. A point with no velocities is taken for one at rest."""
    count, points = len(message.joint_names), message.points
    if any(len(each.positions) != count or len(each.velocities) not in (0, count) or each.effort for each in points):
        raise InputError("each point needs a position for each joint, a velocity for each or none, and no effort")
    times = start + np.array([each.time_from_start.sec + each.time_from_start.nanosec / 1e9 for each in points])
    positions = np.reshape([each.positions for each in points], (len(points), count))
    velocities = np.reshape([each.velocities or [0.0] * count for each in points], positions.shape)
    if not np.isfinite([positions, velocities]).all():
        raise InputError("it is not finite")
    return Trajectory(tuple(message.joint_names), times, positions, velocities)
