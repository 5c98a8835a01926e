"""Every node's parameters. The launch files read this with ROS's own Python, so it imports nothing of the core."""

import math
from typing import Any, NamedTuple


class Parameter(NamedTuple):
    default: Any  # which gives the type
    description: str
    limits: tuple[float, float] | None = None


_SEEDS = (0, 2**63 - 1)
_SECONDS = (0.01, 600.0)
_METRES = (-100.0, 100.0)
_TURN = (-math.tau, math.tau)
_JOINT = (-1000.0, 1000.0)
_MODEL = Parameter("fetch_push", "A shipped model's name, a model file or a run's folder.")
_CELL = Parameter("", "A cell file to use in place of the model's own cell; empty for none.")
_TABLE_Z = Parameter(0.4, "Metres to the table's top. If it is given for a cell, it corrects the cell's.", _METRES)
_EXPECTED_TASK = Parameter("", "The robot's task; a model for another is refused. Empty for any.")

# A simulated arm stands where the bridge expects it, so these belong to both.
_PLACEMENT = {
    "frame": Parameter("base_link", "The robot's frame, with z up: of the poses, the twists and the table."),
    "table.x": Parameter(0.7, "Metres to the middle of the table's top.", _METRES),
    "table.y": Parameter(0.0, "Metres to the middle of the table's top.", _METRES),
    "table.z": _TABLE_Z,
    "table.yaw": Parameter(0.0, "Radians from the robot's x axis to the table's shorter side.", _TURN),
    "finger_joints": Parameter(
        "l_gripper_finger_joint, r_gripper_finger_joint", "Joints whose positions add up to the fingers' opening."
    ),
    "finger_closed": Parameter(0.0, "Their sum with the fingers closed. With both at 0, the sum is in metres.", _JOINT),
    "finger_open": Parameter(0.0, "Their sum with the fingers `max_width` apart.", _JOINT),
    "max_width": Parameter(0.1, "Metres between the open fingers. A cell gives its own.", (0.02, 0.3)),
    "tool.x": Parameter(0.0, "Metres from the end effector's pose to the grip point, in its frame.", (-1.0, 1.0)),
    "tool.y": Parameter(0.0, "Metres from the end effector's pose to the grip point, in its frame.", (-1.0, 1.0)),
    "tool.z": Parameter(0.0, "Metres from the end effector's pose to the grip point, in its frame.", (-1.0, 1.0)),
    "tool.axis": Parameter("z", "The end effector's axis that runs along the fingers: x, y, z, -x, -y or -z."),
    "tool.finger_axis": Parameter("y", "Its axis along which the fingers of a cell's gripper close."),
    "command_interface": Parameter("twist", "What the arm takes: twist or joint_trajectory."),
    "tool_frame": Parameter("", "The end effector's link or tf frame. Empty is tool0, or with twists a pose topic."),
    "object_frame": Parameter("", "The tf frame of the object, or of its tag. Empty for the topic object_pose."),
    **{
        f"object_offset.{axis}": Parameter(0.0, "Metres from the tracked frame to the object's centre.", (-1.0, 1.0))
        for axis in "xyz"
    },
    **{
        f"object_offset.{angle}": Parameter(0.0, "Radians from the tracked frame's axes to the object's.", _TURN)
        for angle in ("roll", "pitch", "yaw")
    },
    "trajectory_topic": Parameter("joint_trajectory", "That the arm's joint_trajectory_controller listens on."),
    "joint_states_topic": Parameter("joint_states", "Of the arm's joints, and of the fingers'."),
    "wrench_topic": Parameter("wrench", "Of the force on the tool, if the arm measures that."),
    "held_joints": Parameter("", "The controller's joints that do not lead to tool_frame."),
    "gripper.interface": Parameter("width", "width, gripper_command, parallel_gripper_command or joint_trajectory."),
    "gripper.name": Parameter("gripper_command", "Of the gripper's topic or action."),
    "gripper.joint": Parameter("", "The joint that the gripper's commands name."),
    "gripper.open": Parameter(0.0, "The position that opens it, in metres or radians.", _JOINT),
    "gripper.closed": Parameter(0.0, "The position that closes it.", _JOINT),
    "gripper.max_effort": Parameter(0.0, "For an action; 0 leaves it to the driver.", (0.0, 1000.0)),
}

NODES: dict[str, dict[str, Parameter]] = {
    "planner_server": {
        "model": _MODEL,
        "cell": _CELL,
        "task": _EXPECTED_TASK,
        "table.z": _TABLE_Z,
        "device": Parameter("cpu", "Where to plan: cpu or cuda."),
        "seed": Parameter(0, "Of the planner's noise.", _SEEDS),
        "autostart": Parameter(True, "Configure and activate at once, with no lifecycle manager."),
        "start_timeout": Parameter(5.0, "Seconds that a goal waits for the robot's first step.", _SECONDS),
        "observation_timeout": Parameter(1.0, "Seconds that a goal waits for a later step, or a late lease.", _SECONDS),
    },
    "repetition_executor": {
        "model": _MODEL,
        "cell": _CELL,
        "task": _EXPECTED_TASK,
        "table.z": _TABLE_Z,
        "memory": Parameter("", "A file that keeps what is learned across restarts; empty for none."),
        "routes": Parameter("", "A file from `plangan learn-routes`, whose waypoints are followed; empty for none."),
        "planner_timeout": Parameter(8.0, "Seconds of silence from reach_goal that end the task.", _SECONDS),
    },
    "robot_bridge": {
        "task": Parameter("fetch_push", "fetch_push, fetch_pick_and_place, or cell for the cell of `model`."),
        "model": _MODEL,
        "cell": _CELL,
        **_PLACEMENT,
        "model_frame": Parameter("plangan_world", "The name for the frame of targets, observations and markers."),
        "max_speed": Parameter(0.25, "Metres a second. The safety layer may allow less.", (0.05, 1.5)),
        "metres_per_action": Parameter(0.033, "That the arm is told to cover in a step at full scale.", (0.01, 0.1)),
        "max_force": Parameter(140.0, "Newtons on `wrench`, if the arm has that, at which it stops.", (5.0, 5000.0)),
        "pose_noise": Parameter(0.002, "Metres: the standard deviation of a measured coordinate.", (0.0, 0.005)),
        "tracker_latency": Parameter(0.0, "Seconds: the least age of the object's pose when it arrives.", (0.0, 0.5)),
        "arm_lag": Parameter(0.0, "Seconds: a first guess at the arm's lag; 0 is the usual one.", (0.0, 0.6)),
        "max_joint_acceleration": Parameter(8.0, "Radians a second squared, in a trajectory.", (1.0, 100.0)),
        "finger_states_topic": Parameter("", "Of the fingers' joints, if that is not joint_states_topic."),
        "limits.min_x": Parameter(1.03, "Metres in the model's frame, for the grip point.", _METRES),
        "limits.max_x": Parameter(1.63, "Metres in the model's frame, for the grip point.", _METRES),
        "limits.min_y": Parameter(0.37, "Metres in the model's frame, for the grip point.", _METRES),
        "limits.max_y": Parameter(1.13, "Metres in the model's frame, for the grip point.", _METRES),
        "limits.min_z": Parameter(0.421, "Metres in the model's frame, for the grip point.", _METRES),
        "limits.max_z": Parameter(0.94, "Metres in the model's frame, for the grip point.", _METRES),
    },
    "sim_bridge": {
        "task": Parameter("fetch_push", "One of the shipped tasks, or cell for the cell of `model`."),
        "model": _MODEL,
        "cell": _CELL,
        "world": Parameter("", "For an arm, a shipped world's name or a world file; empty for none."),
        "seed": Parameter(0, "Of the first episode, and of the played arm's noise.", _SEEDS),
        "lockstep": Parameter(False, "Step once for each command or twist, and not in real time."),
        "viewer": Parameter(False, "Open MuJoCo's window."),
        "publish_clock": Parameter(True, "Publish /clock. With several robots, only one may."),
        "play_arm": Parameter(False, "Play a real arm for robot_bridge, with the noise model under `arm`."),
        **_PLACEMENT,
        "arm.command_timeout": Parameter(0.1, "Seconds without a twist after which it stops.", (0.02, 10.0)),
        "arm.gain": Parameter(1.0, "The share of a commanded velocity that it reaches.", (0.1, 2.0)),
        "arm.lag": Parameter(0.0, "Seconds: the time constant with which it does.", (0.0, 1.0)),
        "arm.pose_noise": Parameter(0.0, "Metres: the standard deviation of a reported coordinate.", (0.0, 0.05)),
        "arm.latency": Parameter(0.0, "Seconds until a measurement is reported.", (0.0, 2.0)),
        "arm.dropped": Parameter(0.0, "The share of messages that are lost, either way.", (0.0, 1.0)),
        "arm.force_sensor": Parameter(False, "Publish the force on its gripper on `wrench`."),
        "tracker.rate": Parameter(0.0, "Poses of the object a second; 0 measures it with the arm.", (0.0, 100.0)),
        "tracker.latency": Parameter(0.04, "Seconds until a tracker with a rate reports a pose.", (0.0, 2.0)),
        "tracker.outliers": Parameter(0.0, "The share of the object's poses that are up to 20 cm off.", (0.0, 1.0)),
        "tracker.stamps_on_arrival": Parameter(False, "That tracker's stamps do not show its latency."),
    },
}
NODES["calibrate"] = NODES["robot_bridge"] | {"out": Parameter("", "The parameter file to write.")}
