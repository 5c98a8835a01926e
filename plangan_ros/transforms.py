"""Brings poses into the robot's frame: by tf2 where it is installed, and otherwise only if they are there already."""

from importlib.util import find_spec

from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.node import Node
from rclpy.time import Time

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_ros.messages import pose_from_message, pose_to_message, to_vector


class Transforms:
    def __init__(self, node: Node, frame: str, model_frame: str, model: Pose) -> None:
        """With tf2, this also tells everyone else where the model's frame is."""
        self._frame, self._buffer = frame, None
        if find_spec("tf2_ros") is None:
            return
        import tf2_ros

        self._buffer, self._error = tf2_ros.Buffer(), tf2_ros.TransformException
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        if model_frame == frame:
            return
        link, pose = TransformStamped(child_frame_id=model_frame), pose_to_message(model)
        link.header.frame_id = frame
        link.transform.translation = to_vector(model.position)
        link.transform.rotation = pose.orientation
        self._broadcaster = tf2_ros.StaticTransformBroadcaster(node)
        self._broadcaster.sendTransform(link)

    def in_robot_frame(self, message: PoseStamped) -> Pose:
        pose, frame = pose_from_message(message.pose.position, message.pose.orientation), message.header.frame_id
        if frame == self._frame:
            return pose
        if self._buffer is None:
            raise InputError(f"it is in frame '{frame}', not '{self._frame}', and tf2 is not installed")
        try:
            link = self._buffer.lookup_transform(self._frame, frame, Time.from_msg(message.header.stamp)).transform
        except self._error as error:
            raise InputError(f"tf2 cannot bring it from frame '{frame}' to '{self._frame}': {error}") from error
        return pose_from_message(link.translation, link.rotation) @ pose
