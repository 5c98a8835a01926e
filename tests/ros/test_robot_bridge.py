import math
import subprocess
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped, TwistStamped, Vector3
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header
from tf2_msgs.msg import TFMessage

from plangan_core.data.sources import load_episodes
from plangan_core.tasks import get_task
from plangan_ros.action import ReachGoal
from plangan_ros.messages import from_point
from plangan_ros.msg import Command
from plangan_ros.processes import node_command
from tests.ros.conftest import KEPT

Code = ReachGoal.Result
FLAWS = {"arm.pose_noise": 0.002, "arm.latency": 0.04, "arm.dropped": 0.05}
UPSIDE_DOWN = Quaternion(x=1.0, w=0.0)
TABLE = {"table.x": 0, "table.y": 0.5, "table.z": 0}
SCENE = {"frame": "base_link", "lead_s": 0.0, "x": 0.1, "z": 0.025}  # of the cube


def play_still_robot(rig, **scene):
    """Written out by hand, so that it shares no arithmetic with the bridge. The scene can be changed as it plays."""
    client, scene = rig.client, SimpleNamespace(**SCENE | scene)
    end_effector, cube = (
        client.create_publisher(PoseStamped, f"{name}_pose", 1) for name in ("end_effector", "object")
    )
    joints = client.create_publisher(JointState, "joint_states", 10)

    def publish():
        now = client.get_clock().now()
        ours, theirs = Header(stamp=now.to_msg(), frame_id="base_link"), Header(frame_id=scene.frame)
        theirs.stamp = (now + Duration(seconds=scene.lead_s)).to_msg()
        end_effector.publish(PoseStamped(header=ours, pose=Pose(position=Point(y=0.5, z=0.3), orientation=UPSIDE_DOWN)))
        cube.publish(PoseStamped(header=theirs, pose=Pose(position=Point(x=scene.x, y=0.6, z=scene.z))))
        joints.publish(JointState(header=ours, name=["elbow"], position=[1.0]))
        joints.publish(JointState(header=ours, name=["finger"], position=[0.02]))

    client.create_timer(0.02, publish)
    return scene


def test_poses_and_twists_are_mapped_between_the_robot_s_frame_and_the_model_s(rig):
    tool = {"table.yaw": math.pi / 2, "tool.z": 0.1, "finger_joints": "finger finger", "max_width": 0.08}
    rig.start("robot_bridge", task="fetch_pick_and_place", max_speed=0.05, **TABLE, **tool)
    play_still_robot(rig)
    twists, widths = rig.listen(TwistStamped, "twist_command"), rig.listen(Float64, "gripper_command")
    commands = rig.client.create_publisher(Command, "command", 1)
    rig.enable()

    first = rig.watch(1)[0]
    assert widths == []  # the fingers may be holding something
    while not (widths and (moving := [each for each in twists if from_point(each.twist.linear).any()])):
        latest = rig.observations[-1]
        commands.publish(Command(episode=latest.episode, step=latest.step, action=[0.5, 0.0, 0.0, 1.0]))
        rig.watch(3, twists)

    expected = [1.3, 0.75, 0.6, 1.4, 0.65, 0.425, 0.1, -0.1, -0.175, 0.02, 0.02]
    np.testing.assert_allclose(first.vector[:11], expected)
    assert first.vector[13] == pytest.approx(-math.pi / 2)
    assert (first.header.frame_id, moving[0].header.frame_id) == ("plangan_world", "base_link")
    np.testing.assert_allclose(from_point(moving[0].twist.linear), [0, 0.025, 0], atol=1e-9)
    assert widths[-1].data == 0.08


def test_a_scene_that_cannot_be_trusted_is_named_and_the_arm_is_not_enabled(rig):
    rig.start("robot_bridge", finger_joints="finger", **TABLE)
    scene = play_still_robot(rig, frame="camera")

    def refused_for(cause):
        reply = rig.client.enable()
        assert not reply.success
        return cause in reply.message

    for flaw, cause in (
        ({"frame": "camera"}, "'camera'"),
        ({"lead_s": 5.0}, "ahead of this node's clock"),
        ({"x": math.nan}, "must be finite"),
        ({"lead_s": -500.0, "z": 0.055}, "of the object is 500."),
        ({"z": 0.055}, "3.0 cm above where the model's cube rests: if it lies on the table, set table.z to 0.030"),
    ):
        vars(scene).update(SCENE | flaw)
        rig.client.spin_until(partial(refused_for, cause))

    assert rig.observations == []
    vars(scene).update(SCENE)
    rig.enable()


def test_a_camera_s_poses_are_transformed_and_the_model_s_frame_is_published(rig):
    camera = TransformStamped(header=Header(frame_id="base_link"), child_frame_id="overhead")
    camera.transform.translation, camera.transform.rotation = Vector3(x=-0.2, y=1.2, z=0.05), UPSIDE_DOWN
    rig.client.create_publisher(TFMessage, "tf_static", KEPT).publish(TFMessage(transforms=[camera]))
    links = {}
    rig.client.create_subscription(
        TFMessage,
        "tf_static",
        lambda heard: links.update((each.child_frame_id, each) for each in heard.transforms),
        KEPT,
    )
    rig.start("robot_bridge", finger_joints="finger", model_frame="ours", **TABLE)
    play_still_robot(rig, frame="overhead")

    rig.enable()

    np.testing.assert_allclose(from_point(rig.watch(1)[0].achieved), [1.2, 0.85, 0.425])
    rig.client.spin_until(lambda: "ours" in links)
    np.testing.assert_allclose(from_point(links["ours"].transform.translation), [-1.3, -0.25, -0.4], atol=1e-9)


def test_nothing_is_sent_until_it_is_enabled_and_then_a_goal_is_reached_through_every_flaw(rig):
    placement = {"table.x": -0.2, "table.y": 0.6, "table.z": -0.1, "table.yaw": 2.0}
    placement |= {"tool.axis": "-y", "tool.y": -0.1, "finger_joints": "knuckle", "finger_closed": 0.79}
    rig.start_arm(FLAWS | placement, **placement)
    rig.start("planner_server", start_timeout=3)
    rig.client.reset(position=(1.4, 0.7))
    refused = rig.client.result(rig.client.reach((1.45, 0.6)))
    assert (refused.error_code, rig.twists) == (Code.STALE_OBSERVATION, [])
    assert "enabled" in refused.error_msg
    rig.enable()

    assert rig.client.result(rig.client.reach((1.45, 0.6))).error_code == Code.NONE
    assert 0.05 < max(np.linalg.norm(from_point(each.twist.linear)) for each in rig.twists) <= 0.25 + 1e-9
    assert sum(rig.observations[-1].vector[9:11]) == pytest.approx(0, abs=0.005)  # the fingers are closed
    assert rig.observations[-1].noise >= 0.002


def test_two_bridges_cannot_be_enabled_and_a_goal_names_them(rig):
    rig.start("robot_bridge", finger_joints="finger", **TABLE)
    rig.start("planner_server", start_timeout=2)
    play_still_robot(rig)

    with rig.twin("robot_bridge") as twin:
        reply, result = rig.client.enable(), rig.client.result(rig.client.reach((1.4, 0.8)))

    assert (reply.success, result.error_code) == (False, Code.STALE_OBSERVATION)
    assert all(f"process {twin.pid} " in message for message in (reply.message, result.error_msg))


def test_explore_records_what_training_reads_and_leaves_the_arm_still(rig, tmp_path):
    rig.start_arm()
    rig.start("planner_server")
    rig.enable()
    explore, *ros_arguments = node_command("explore", rig.namespace)

    with subprocess.Popen([explore, "--out", tmp_path / "bag", "--steps=30", *ros_arguments]) as run:
        try:
            rig.client.spin_until(lambda: run.poll() is not None)
        finally:
            run.kill()

    assert run.returncode == 0
    episodes = load_episodes(str(tmp_path / "bag"), get_task("fetch_push"))
    assert 20 < sum(map(len, episodes)) < 30
    moves = np.concatenate([np.diff(each.observations[:, :2], axis=0) for each in episodes])
    actions = np.concatenate([each.actions[:, :2] for each in episodes])
    assert np.corrcoef(moves.ravel(), actions.ravel())[0, 1] > 0.8
    rig.catch_up()
    assert not from_point(rig.watch(10, rig.twists)[-1].twist.linear).any()
