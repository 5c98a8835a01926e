"""Finds a node's model and task from its parameters, and tells other nodes of a cell."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from plangan_core.errors import InputError
from plangan_core.runtime.cell_spec import at_table_height
from plangan_core.runtime.metadata import FORMAT_VERSION
from plangan_core.runtime.planner import Planner
from plangan_core.runtime.spec import ANY_CELL, TaskSpec
from plangan_ros.conventions import LATCHED, given_parameters

CELL_TOPIC = "cell"


def load_planner(node: Node, parameters: Mapping[str, Any]) -> Planner:
    """In the cell of `cell`, if that is given, and for the task that `task` names."""
    options = {name: parameters[name] for name in ("seed", "device") if name in parameters}
    planner = Planner.load(parameters["model"], cell=parameters["cell"] or None, **options)
    planner.task.require_name(parameters["task"])
    if planner.task.cell and "table.z" in given_parameters(node):
        planner.task = at_table_height(planner.task, parameters["table.z"])
    return planner


def cell_of_robot(node: Node, parameters: Mapping[str, Any]) -> TaskSpec | None:
    """For a bridge: the task of its model's cell, which it then publishes. None if `task` names another."""
    if parameters["task"] != ANY_CELL:
        if parameters["cell"]:
            raise InputError(f"'cell' is given, but 'task' is {parameters['task']}: use cell.launch.py")
        return None
    spec = load_planner(node, parameters).task
    node.create_publisher(String, CELL_TOPIC, LATCHED).publish(String(data=json.dumps(asdict(spec))))
    return spec


def spec_from_message(message: String) -> TaskSpec:
    return TaskSpec.from_dict(json.loads(message.data), FORMAT_VERSION)
