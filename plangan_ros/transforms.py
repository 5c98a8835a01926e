"""Reads and writes tf. It needs only `tf2_msgs`, and does not listen until a frame is asked for."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, Transform, TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from plangan_core.errors import InputError
from plangan_core.frames import Pose
from plangan_core.robot.frame_tree import FrameTree, NotYetError
from plangan_ros.conventions import LATCHED, interface, seconds_of
from plangan_ros.messages import pose_from_message, pose_to_message, to_vector

_WAIT_S = 0.2  # of stamps, for a late transform: robot_state_publisher sends only 20 a second
_DEPTH = 100

OnPose = Callable[[float, Pose], object]  # its stamp in seconds, and the pose
OnRefusal = Callable[[str], object]


class Transforms:
    def __init__(self, node: Node) -> None:
        self._node, self._tree, self._listening = node, FrameTree(), False
        self._watchers: list[Callable[[], object]] = []

    def lookup(self, outer: str, inner: str, time: float | None = None) -> Pose:
        """As `FrameTree.lookup`."""
        if outer != inner:
            self._listen(f"frame '{inner}' is not '{outer}'")
        return self._tree.lookup(outer, inner, time)

    def follow(self, outer: str, inner: str, on_pose: OnPose, on_refusal: OnRefusal) -> None:
        """Each new measurement of `inner`, as soon as every link to it is known for its stamp."""
        latest = -math.inf

        def watch() -> None:
            nonlocal latest
            try:
                if (time := self._tree.measured_at(outer, inner)) != latest:
                    latest = time
                    on_pose(time, self._tree.lookup(outer, inner, time))
            except InputError as error:
                on_refusal(str(error))

        self._listen(f"'{inner}' is to come from tf")
        self._watchers.append(watch)
        watch()

    def converter(self, outer: str, on_pose: OnPose, on_refusal: OnRefusal) -> Callable[[PoseStamped], None]:
        """A callback for poses in any frame. Each waits a little for its transform."""
        waiting: deque[PoseStamped] = deque(maxlen=_DEPTH)

        def convert() -> None:
            while waiting:
                header, pose = waiting[0].header, waiting[0].pose
                try:
                    link = self.lookup(outer, header.frame_id.lstrip("/"), seconds_of(header))
                    on_pose(seconds_of(header), link @ pose_from_message(pose.position, pose.orientation))
                except InputError as error:
                    if (
                        isinstance(error, NotYetError)
                        and 0 <= seconds_of(waiting[-1].header) - seconds_of(header) < _WAIT_S
                    ):
                        return
                    on_refusal(str(error))
                waiting.popleft()

        def receive(message: PoseStamped) -> None:
            waiting.append(message)
            convert()

        self._watchers.append(convert)
        return receive

    def _listen(self, why: str) -> None:
        if not self._listening:
            kind, self._listening = interface("tf2_msgs.msg", "TFMessage", why), True
            kept = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._node.create_subscription(kind, "/tf", partial(self._on_links, static=False), _DEPTH)
            self._node.create_subscription(kind, "/tf_static", partial(self._on_links, static=True), kept)

    def _on_links(self, message: Any, *, static: bool) -> None:
        for link in message.transforms:
            header, place, turn = link.header, link.transform.translation, link.transform.rotation
            placing = place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w
            parent, child = header.frame_id.lstrip("/"), link.child_frame_id.lstrip("/")
            self._tree.add(parent, child, None if static else seconds_of(header), placing)
        for watch in self._watchers:
            watch()


class Broadcaster:
    def __init__(self, node: Node, *, static: bool = False) -> None:
        """A static one keeps only its latest message for those who come later."""
        self._kind = interface("tf2_msgs.msg", "TFMessage", "frames are to be sent on tf")
        self._publisher = node.create_publisher(self._kind, *(("/tf_static", LATCHED) if static else ("/tf", _DEPTH)))

    def send(self, header: Header, links: Iterable[tuple[str, str, Pose]]) -> None:
        """Each is a parent, its child, and the child's pose in it."""
        transforms = [
            TransformStamped(
                header=Header(stamp=header.stamp, frame_id=parent),
                child_frame_id=child,
                transform=Transform(translation=to_vector(pose.position), rotation=pose_to_message(pose).orientation),
            )
            for parent, child, pose in links
        ]
        self._publisher.publish(self._kind(transforms=transforms))
