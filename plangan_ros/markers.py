"""Draws on `markers`, for RViz. Nothing is built while nobody listens."""

from collections.abc import Callable, Iterable

import numpy as np
from geometry_msgs.msg import Pose as PoseMessage
from geometry_msgs.msg import Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from plangan_core.runtime.frames import Pose
from plangan_core.runtime.goal import Goal
from plangan_core.runtime.planner import Plan
from plangan_core.runtime.spec import TaskSpec
from plangan_core.tasks.fetch import layout
from plangan_ros.messages import pose_to_message, to_point

_TABLE_THICKNESS_M = 0.02

# namespace: shape, and red, green, blue and alpha
_STYLES = {
    "table": (Marker.CUBE, (0.85, 0.8, 0.7, 1.0)),
    "cube": (Marker.CUBE, (0.2, 0.2, 0.25, 1.0)),
    "gripper": (Marker.SPHERE, (0.2, 0.45, 0.9, 1.0)),
    "goal": (Marker.SPHERE, (0.2, 0.8, 0.3, 0.35)),
    "predicted_path": (Marker.LINE_STRIP, (1.0, 0.6, 0.0, 1.0)),
    "waypoints": (Marker.SPHERE_LIST, (0.6, 0.3, 0.9, 1.0)),
    "distrusted_edges": (Marker.LINE_LIST, (0.9, 0.1, 0.1, 0.7)),
}


class Canvas:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(MarkerArray, "markers", 10)

    def draw(self, frame: str, make: Callable[[], Iterable[Marker]]) -> None:
        if self._publisher.get_subscription_count():
            markers = list(make())
            for marker in markers:
                marker.header.frame_id = frame
            self._publisher.publish(MarkerArray(markers=markers))


def scene(task: TaskSpec, observation: np.ndarray) -> list[Marker]:
    if task.arm is None:  # the robot is itself what must arrive
        return [_solid("gripper", _at(task.achieved(observation)), [task.tolerance_m] * 3)]
    table = _at(np.subtract(layout.TABLE_CENTRE, [0, 0, _TABLE_THICKNESS_M / 2]))
    cube = pose_to_message(Pose.from_euler(observation[layout.CUBE], observation[layout.CUBE_EULER]))
    return [
        _solid("table", table, [*np.subtract(layout.TABLE.high, layout.TABLE.low), _TABLE_THICKNESS_M]),
        _solid("cube", cube, [layout.CUBE_SIZE] * 3),
        _solid("gripper", _at(task.arm.position(observation)), [0.03] * 3),
    ]


def intention(goal: Goal, observation: np.ndarray, plan: Plan, task: TaskSpec) -> list[Marker]:
    shown_m, path = min(goal.tolerance_m, 2 * task.tolerance_m), np.vstack([task.achieved(observation), plan.path])
    return [_solid("goal", _at(goal.target), [2 * shown_m] * 3), _points("predicted_path", path, task.tolerance_m / 10)]


def route(waypoints: np.ndarray, distrusted: np.ndarray) -> list[Marker]:
    """`waypoints` is (points, 3), and `distrusted` is (edges, 2, 3)."""
    return [_points("waypoints", waypoints, 0.02), _points("distrusted_edges", distrusted.reshape(-1, 3), 0.002)]


def erased(*namespaces: str) -> list[Marker]:
    return [Marker(ns=namespace, action=Marker.DELETE) for namespace in namespaces]


def _solid(namespace: str, pose: PoseMessage, size: Iterable[float]) -> Marker:
    shape, (r, g, b, a) = _STYLES[namespace]
    x, y, z = map(float, size)
    return Marker(
        ns=namespace, type=shape, pose=pose, scale=Vector3(x=x, y=y, z=z), color=ColorRGBA(r=r, g=g, b=b, a=a)
    )


def _points(namespace: str, points: np.ndarray, size_m: float) -> Marker:
    if not len(points):
        return erased(namespace)[0]
    marker = _solid(namespace, PoseMessage(), [size_m] * 3)
    marker.points = [to_point(point) for point in points]
    return marker


def _at(position: np.ndarray) -> PoseMessage:
    return PoseMessage(position=to_point(position))
