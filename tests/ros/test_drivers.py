"""What drivers and a tag tracker offer: robot_description, joint_states, tf, trajectories and grippers."""

import math
import signal
import subprocess

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from benchmarks.joints.cases import CONFIG, cell_file
from plangan_core.schema import read_yaml
from plangan_ros.action import ReachGoal
from plangan_ros.conventions import seconds_of
from plangan_ros.grippers import ACTIONS, GripperSettings
from plangan_ros.messages import pose_from_message
from plangan_ros.parameters import NODES
from plangan_ros.placement import Fingers, takes_trajectories
from plangan_ros.processes import node_command
from tests.ros.conftest import KEPT
from tests.ros.test_operation import flattened

TAG = {"object_offset.x": 0.02, "object_offset.z": 0.015, "object_offset.roll": math.pi, "object_offset.yaw": 0.5}
TRACKER = {"tracker.rate": 15, "arm.pose_noise": 0.001}


def driver(name, arm, folder):
    return {"params_file": CONFIG / f"{name}.yaml", "task": "cell", "model": "panda_t", "cell": cell_file(folder, arm)}


def start_driven(rig, both, **sim):
    rig.joints, rig.truths = rig.listen(JointState, "joint_states"), rig.listen(PoseStamped, "true_object_pose")
    rig.start_arm(both | TRACKER | sim, **both)
    rig.start("planner_server", **both)
    assert rig.client.reset(seed=0, position=(0.5, 0) if "ur" in str(both["cell"].name) else (0.2, 0)).success
    rig.watch(25, rig.joints)
    rig.enable()


def test_a_tagged_part_is_turned_into_a_pose_that_is_given_in_another_frame(rig, tmp_path):
    (tmp_path / "world.yaml").write_text("walls: [{center: [0.3, 0.35], size: [0.02, 0.05, 0.05]}]")
    links, drawings = rig.listen(TFMessage, "tf"), rig.listen(MarkerArray, "markers")
    fixture = TransformStamped(header=Header(frame_id="base_link"), child_frame_id="fixture")
    fixture.transform.translation.x, fixture.transform.rotation.z, fixture.transform.rotation.w = (
        0.5,
        math.sin(0.2),
        math.cos(0.2),
    )
    rig.client.create_publisher(TFMessage, "tf_static", KEPT).publish(TFMessage(transforms=[fixture]))
    start_driven(rig, driver("ur", "ur5e", tmp_path) | TAG, world=tmp_path / "world.yaml")

    result = rig.client.result(rig.client.reach((0.04, 0), yaw=0.2, frame="fixture"))

    assert result.error_code == 0, result.error_msg
    truth = rig.watch(1, rig.truths)[0].pose
    assert math.dist((truth.position.x, truth.position.y), (0.5 + 0.04 * math.cos(0.4), 0.04 * math.sin(0.4))) < 0.005
    assert pose_from_message(truth.position, truth.orientation).yaw == pytest.approx(0.6, abs=0.087)
    assert (rig.poses, rig.twists) == ([], [])
    assert {"part", "wrist_3_joint_link"} <= {link.child_frame_id for each in links for link in each.transforms}
    assert "walls" in {marker.ns for each in drawings for marker in each.markers}


def test_a_goal_in_a_frame_that_nobody_sends_is_refused(rig):
    rig.start("sim_bridge", lockstep=True)
    rig.start("planner_server", start_timeout=1)
    rig.watch(1)

    result = rig.client.result(rig.client.reach((0, 0), frame="shelf"))

    assert (result.error_code, "'shelf'" in result.error_msg) == (ReachGoal.Result.INVALID_GOAL, True)


def test_the_arm_is_at_rest_soon_after_its_bridge_is_killed(rig, tmp_path):
    sent = rig.listen(JointTrajectory, "trajectory_controller/joint_trajectory")
    start_driven(rig, driver("so101", "so101", tmp_path))
    rig.client.reach((0.17, 0.1), yaw=2)
    rig.client.spin_until(lambda: sent and np.abs(sent[-1].points[1].velocities).max() > 0.3)

    rig.nodes["robot_bridge"].send_signal(signal.SIGKILL)

    rig.client.spin_until(lambda: seconds_of(rig.joints[-1].header) > seconds_of(sent[-1].header) + 0.8)
    killed_at = seconds_of(sent[-1].header) + 0.02  # when the last was sent, at the earliest
    later = np.array([each.position for each in rig.joints if seconds_of(each.header) >= killed_at + 0.2])
    assert np.ptp(later, axis=0).max() < 0.003
    assert np.abs(sent[-1].points[1].velocities).max() > 0
    assert "gripper" in sent[-1].joint_names


@pytest.mark.parametrize("interface", ["gripper_command", "parallel_gripper_command", "joint_trajectory"])
def test_a_revolute_gripper_opens_and_closes_the_right_way_round(rig, interface):
    task = {"task": "fetch_pick_and_place", "finger_joints": "knuckle", "finger_closed": 0.79}
    gripper = {
        "gripper.interface": interface,
        "gripper.name": "hand",
        "gripper.joint": "knuckle",
        "gripper.closed": 0.79,
    }
    joints, commands = (
        rig.listen(JointState, "joint_states"),
        [] if interface in ACTIONS else rig.listen(JointTrajectory, "hand"),
    )
    rig.start_arm(task | gripper, **task, **gripper)
    rig.start("planner_server", model="fetch_pick_and_place")
    rig.client.reset(seed=0, position=(1.35, 0.7))
    rig.watch(15, rig.poses)
    rig.enable()

    result = rig.client.result(rig.client.reach((1.35, 0.75, 0.55)))

    assert result.error_code == 0, result.error_msg  # so it opened round the cube, and closed on it
    assert min(each.position[0] for each in joints) < 0.1
    assert joints[-1].position[0] == pytest.approx(0.79 / 2, abs=0.05)
    positions = [each.points[0].positions[0] for each in commands]
    assert all(np.diff(positions))
    assert interface in ACTIONS or positions[-1] == 0.79


def test_calibration_waits_to_be_enabled_and_writes_a_file_that_the_bridge_takes(rig, tmp_path):
    both, out, joints = (
        driver("ur", "ur5e", tmp_path),
        tmp_path / "measured.yaml",
        rig.listen(JointState, "joint_states"),
    )
    flaws = TRACKER | {"table.z": -0.02, "tracker.latency": 0.1, "tracker.stamps_on_arrival": True}
    rig.start("sim_bridge", play_arm=True, lockstep=True, **both, **flaws)
    calibrator = rig.start("calibrate", use_sim_time=True, out=out, **both)
    rig.client.strangers.remove("calibrate")
    assert rig.client.reset(seed=1, position=(0.5, 0)).success
    before = rig.watch(40, joints)[10:]
    rig.enable()

    rig.client._timeout_s = 240
    rig.client.spin_until(lambda: calibrator.poll() is not None)

    found = read_yaml(out)["/**"]["ros__parameters"]
    assert (calibrator.returncode, found["tool_frame"]) == (0, "tool0")
    assert np.ptp([each.position for each in before], axis=0).max() < 1e-4
    assert (found["table.z"], found["tracker_latency"]) == (
        pytest.approx(-0.02, abs=0.002),
        pytest.approx(0.1, abs=0.015),
    )
    rig.start("robot_bridge", **both | {"params_file": out})
    rig.enable()


@pytest.mark.parametrize("file", sorted(CONFIG.glob("*.yaml")), ids=lambda file: file.stem)
def test_each_driver_s_file_holds_only_what_the_bridge_takes(file):
    given, known = dict(flattened(read_yaml(file)["/**"]["ros__parameters"])), NODES["robot_bridge"]
    values = {name: each.default for name, each in known.items()} | given

    assert {name: type(value) for name, value in given.items()} == {name: type(known[name].default) for name in given}
    assert all(each.limits[0] <= values[name] <= each.limits[1] for name, each in known.items() if each.limits)
    assert takes_trajectories(values)
    if "gripper.joint" in given:
        gripper, fingers = GripperSettings.from_parameters(values), Fingers.from_parameters(values)
        for width_m in (0, values["max_width"]):  # what is commanded reads back as that opening
            assert fingers.width_m(dict.fromkeys(fingers.joints, gripper.position(width_m))) == pytest.approx(
                width_m, abs=0.003
            )


@pytest.mark.parametrize(
    ("executable", "parameters", "cause"),
    [
        ("robot_bridge", {"command_interface": "velocity"}, "twist or joint_trajectory"),
        ("robot_bridge", {"gripper.interface": "gripper_command"}, "set 'gripper.open' and 'gripper.closed'"),
        ("calibrate", {"task": "cell", "model": "panda_t", "out": __file__}, "exists already"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(rig, executable, parameters, cause):
    process = subprocess.run(
        node_command(executable, rig.namespace, **parameters), capture_output=True, text=True, timeout=60, check=False
    )

    assert (process.returncode, cause in process.stderr) == (1, True), process.stderr
