"""Draws on `markers`, for RViz. Nothing is built while nobody listens."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import shapely
from geometry_msgs.msg import Point, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from plangan_core.cell.description import Part
from plangan_core.frames import Pose
from plangan_core.runtime.goal import Goal
from plangan_core.runtime.planner import Plan
from plangan_core.runtime.spec import TaskSpec
from plangan_ros.messages import pose_to_message, to_point

# namespace: shape, and red, green, blue and alpha
_STYLES = {
    "table": (Marker.CUBE, (0.85, 0.8, 0.7, 1.0)),
    "cube": (Marker.CUBE, (0.2, 0.2, 0.25, 1.0)),
    "part": (Marker.TRIANGLE_LIST, (0.9, 0.5, 0.15, 1.0)),
    "tool": (Marker.CYLINDER, (0.2, 0.45, 0.9, 1.0)),
    "fingers": (Marker.CUBE, (0.15, 0.15, 0.17, 1.0)),
    "obstacles": (Marker.CUBE, (0.45, 0.47, 0.5, 1.0)),
    "walls": (Marker.CUBE, (0.75, 0.35, 0.2, 1.0)),
    "workspace": (Marker.LINE_LIST, (0.2, 0.6, 0.3, 1.0)),
    "gripper": (Marker.SPHERE, (0.2, 0.45, 0.9, 1.0)),
    "goal": (Marker.SPHERE, (0.2, 0.8, 0.3, 0.35)),
    "ghost": (Marker.TRIANGLE_LIST, (0.2, 0.8, 0.3, 0.35)),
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


def intention(goal: Goal, observation: np.ndarray, plan: Plan, task: TaskSpec) -> list[Marker]:
    path = np.vstack([task.goals.achieved(observation), plan.path[:, : task.point_dim]])
    predicted = point_set("predicted_path", path, task.length_scale_m / 10)
    if task.cell and goal.yaw is not None:
        return [prism("ghost", task.cell.part, Pose.level(goal.target.tolist(), goal.yaw)), predicted, *erased("goal")]
    ball = solid("goal", pose_at(goal.target), [2 * min(goal.tolerance_m, 2 * task.length_scale_m)] * 3)
    return [ball, predicted, *(erased("ghost") if task.turning else [])]


def route(waypoints: np.ndarray, distrusted: np.ndarray) -> list[Marker]:
    """`waypoints` is (points, 3), and `distrusted` is (edges, 2, 3)."""
    return [point_set("waypoints", waypoints, 0.02), point_set("distrusted_edges", distrusted.reshape(-1, 3), 0.002)]


def erased(*namespaces: str) -> list[Marker]:
    return [Marker(ns=namespace, action=Marker.DELETE) for namespace in namespaces]


def solid(namespace: str, pose: PoseMessage, size: Iterable[float], index: int = 0) -> Marker:
    shape, (r, g, b, a) = _STYLES[namespace]
    x, y, z = map(float, size)
    return Marker(
        ns=namespace, id=index, type=shape, pose=pose, scale=Vector3(x=x, y=y, z=z), color=ColorRGBA(r=r, g=g, b=b, a=a)
    )


def prism(namespace: str, part: Part, pose: Pose) -> Marker:
    marker = solid(namespace, pose_to_message(pose), [1.0] * 3)
    marker.points = _faces(part)
    return marker


def point_set(namespace: str, points: np.ndarray, size_m: float) -> Marker:
    if not len(points):
        return erased(namespace)[0]
    marker = solid(namespace, PoseMessage(), [size_m] * 3)
    marker.points = [to_point(point) for point in points]
    return marker


def pose_at(position: np.ndarray) -> PoseMessage:
    return PoseMessage(position=to_point(position))


@lru_cache(maxsize=1)
def _faces(part: Part) -> list[Point]:
    """The corners of its top's and its sides' triangles, anticlockwise as seen from outside."""
    outline, top = shapely.Polygon(part.outline), part.height / 2
    triangles = shapely.get_parts(shapely.orient_polygons(shapely.constrained_delaunay_triangles(outline)))
    corners = [(*corner, top) for each in triangles for corner in shapely.get_coordinates(each)[:3]]
    for start, end in edges_of(outline):
        corners += [(*start, -top), (*end, -top), (*end, top), (*start, -top), (*end, top), (*start, top)]
    return [to_point(np.array(corner)) for corner in corners]


def edges_of(region: shapely.Geometry) -> np.ndarray:
    """(edges, 2, 2)."""
    rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(region)))
    return np.concatenate([np.stack([ring[:-1], ring[1:]], 1) for ring in rings])
