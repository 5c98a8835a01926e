"""What robot_state_publisher would say of a cell's simulated arm: `robot_description`, and its links on tf."""

import math
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header, String

from plangan_core.cell.description import Cell
from plangan_core.cell.kinematics import Kinematics
from plangan_core.cell.urdf import ArmDescription
from plangan_core.frames import Pose
from plangan_ros.conventions import LATCHED, seconds_of
from plangan_ros.placement import flange_frame
from plangan_ros.transforms import Broadcaster

_PERIOD_S = 0.05 - 1e-3  # robot_state_publisher's, less a little for stamps that are rounded


class SimDescription:
    def __init__(self, node: Node, cell: Cell, parameters: Mapping[str, Any], end_effector: Pose) -> None:
        """`end_effector` is in the frame of the tool's tip."""
        assert cell.arm is not None
        flange = Kinematics(cell.arm, cell.tool, np.zeros(len(cell.arm.joints))).tip_pose @ end_effector
        self._description = ArmDescription(cell.arm, parameters["frame"], flange_frame(parameters), flange)
        node.create_publisher(String, "robot_description", LATCHED).publish(String(data=self._description.urdf()))
        self._sent_at, self._links = -math.inf, None
        if find_spec("tf2_msgs"):
            self._links = Broadcaster(node)
            Broadcaster(node, static=True).send(Header(), [self._description.mount])

    def show(self, header: Header, positions: Mapping[str, float]) -> None:
        if self._links and seconds_of(header) - self._sent_at > _PERIOD_S:
            self._sent_at = seconds_of(header)
            self._links.send(header, self._description.moving_links(positions))
