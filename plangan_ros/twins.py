"""Notices a second node in the same role, as when an old launch is still running."""

import os
import socket
import time

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from plangan_ros.conventions import LATCHED, steady_clock

_BEAT_PERIOD_S = 0.5
_GONE_AFTER_S = 2.0
_HEARD = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # our own beat must not displace the twin's


class TwinWatch:
    """It listens for heartbeats, because DDS goes on listing a killed node for many seconds.

    A beat is two lines: who sends it, and its `fault`.
    """

    def __init__(self, node: Node, role: str) -> None:
        self._node, self._role = node, role
        self._identity = f"{node.get_fully_qualified_name()} (process {os.getpid()} on {socket.gethostname()})"
        self._twin, self._heard_at = "", 0.0
        self._beats = node.create_publisher(String, _topic(role), LATCHED)
        self._beat()
        node.create_timer(_BEAT_PERIOD_S, self._beat, clock=steady_clock())
        node.create_subscription(String, _topic(role), self._on_beat, _HEARD)

    @property
    def fault(self) -> str:
        """Empty while this node is alone in its role."""
        if not self._twin or time.monotonic() - self._heard_at > _GONE_AFTER_S:
            return ""
        first, second = sorted((self._identity, self._twin))
        return f"a duplicate {self._role} is running, so the arm holds: stop {first} or {second}"

    def _beat(self) -> None:
        self._beats.publish(String(data=f"{self._identity}\n{self.fault}"))

    def _on_beat(self, beat: String) -> None:
        if (sender := beat.data.partition("\n")[0]) != self._identity:
            known = self.fault
            self._twin, self._heard_at = sender, time.monotonic()
            if not known:
                self._node.get_logger().error(self.fault)


class TwinReports:
    """What nodes in other roles say of their own twins."""

    def __init__(self, node: Node, *roles: str) -> None:
        self._fault, self._heard_at = "", 0.0
        for role in roles:
            node.create_subscription(String, _topic(role), self._on_beat, _HEARD)

    @property
    def fault(self) -> str:
        return self._fault if time.monotonic() - self._heard_at < _GONE_AFTER_S else ""

    def _on_beat(self, beat: String) -> None:
        if fault := beat.data.partition("\n")[2]:
            self._fault, self._heard_at = fault, time.monotonic()


def _topic(role: str) -> str:
    return f"_heartbeat/{role}"
