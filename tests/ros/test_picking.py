"""A part is picked up, carried and let go over DDS, with the shipped box."""

import math

import pytest
from geometry_msgs.msg import PoseStamped

from plangan_ros.action import ReachGoal
from plangan_ros.messages import pose_from_message

BOX = {"task": "cell", "model": "panda_pick"}
WALL = "{start: [0.4, 0], walls: [{center: [0.5, 0], size: [0.02, 0.8, 0.05]}]}"


def test_repeat_task_picks_crosses_a_wall_places_and_releases(rig, tmp_path):
    (tmp_path / "world.yaml").write_text(WALL)
    rig.start("sim_bridge", world=tmp_path / "world.yaml", lockstep=True, **BOX)
    rig.start("planner_server", **BOX)
    rig.start("repetition_executor", **BOX)
    client = rig.client

    in_the_air = client.result(client.reach((0.4, 0, 0.1), release=True))
    result = client.result(client.repeat([(0.6, 0), (0.4, 0)], yaws=[1, 0], repetitions=3, release=True))

    assert in_the_air.error_code == ReachGoal.Result.INVALID_GOAL
    assert (result.error_code, len(result.steps)) == (0, 3), result.error_msg
    assert result.steps[2] < result.steps[0]
    last = rig.observation_at(sum(result.steps))
    assert last.vector[3:6] == pytest.approx([0.6, 0, 0.015], abs=0.005)
    assert abs(math.remainder(math.atan2(last.vector[7], last.vector[6]) - 1, math.pi)) < 0.087
    assert (last.vector[2] > 0.03, last.vector[10] > 0.05) == (True, True)  # the fingers are above it, and open
    assert last.safety.stalls >= 1
    assert max(each.achieved.z for each in rig.observations) > 0.065


@pytest.mark.parametrize("interface", ["twist", "joint_trajectory"])
def test_robot_bridge_turns_the_wrist_and_works_the_fingers(rig, interface):
    arm, truths = BOX | {"command_interface": interface}, rig.listen(PoseStamped, "true_object_pose")
    rig.start_arm(sim=arm | {"arm.pose_noise": 0.0005}, pose_noise=0.0005, **arm)
    rig.start("planner_server", **BOX)
    assert rig.client.reset(position=(0.45, 0)).success
    rig.watch(15, truths)
    rig.enable()

    result = rig.client.result(rig.client.reach((0.48, 0.03), yaw=0.7, release=True))

    assert result.error_code == 0, result.error_msg
    message = rig.watch(1, truths)[0].pose
    truth = pose_from_message(message.position, message.orientation)
    assert truth.position == pytest.approx([0.48, 0.03, 0.015], abs=0.005)
    assert truth.yaw == pytest.approx(0.7, abs=0.087)
