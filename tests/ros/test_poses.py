"""Poses over DDS, with the shipped T."""

import math

import pytest
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.msg import Log
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from plangan_core.frames import Pose
from plangan_ros.action import ReachGoal, RepeatTask
from plangan_ros.messages import pose_to_message
from tests.ros.conftest import KEPT, Rig

T = {"task": "cell", "model": "panda_t"}


@pytest.fixture(scope="module")
def served():
    with Rig() as rig:
        rig.drawings = rig.listen(MarkerArray, "markers")
        rig.start("sim_bridge", lockstep=True, **T)
        rig.start("planner_server", **T)
        rig.start("repetition_executor", **T)
        yield rig


def lies_at(rig, x, y, yaw):
    vector = rig.observations[-1].vector
    turn = math.remainder(math.atan2(vector[7], vector[6]) - yaw, math.tau)
    return math.dist(vector[3:5], (x, y)) < 0.005 and abs(turn) < 0.087


def test_a_pose_is_reached_and_its_ghost_is_drawn(served):
    client, feedback = served.client, []

    result = client.result(client.reach((0.5, 0.1), feedback.append, yaw=-2))

    assert result.error_code == 0, result.error_msg
    assert (result.yaw, result.angle_error) == (pytest.approx(-2, abs=0.087), pytest.approx(abs(result.yaw + 2)))
    assert feedback[0].angle_error > feedback[-1].angle_error
    client.spin_until(lambda: lies_at(served, 0.5, 0.1, -2))
    ghost = [marker for each in served.drawings for marker in each.markers if marker.ns == "ghost"][-1]
    assert (ghost.pose.position.y, abs(ghost.pose.orientation.z)) == pytest.approx((0.1, math.sin(1)))
    assert max(point.x for point in ghost.points) == pytest.approx(0.05)


def test_any_yaw_is_honoured_and_degrees_are_refused(served):
    client = served.client
    client.reset(position=(0.5, 0))

    either, degrees = (
        client.result(client.reach((0.5, 0), **each)) for each in ({"yaw": 2, "any_yaw": True}, {"yaw": 90})
    )

    assert (either.error_code, either.yaw) == (0, pytest.approx(0, abs=0.01))
    assert (degrees.error_code, "radians" in degrees.error_msg) == (ReachGoal.Result.INVALID_GOAL, True)


def test_rviz_s_goal_starts_one_unless_it_is_in_another_frame(served):
    client, logs = served.client, []
    client.result(client.reach((0.5, 0), any_yaw=True))
    client.create_subscription(Log, "/rosout", logs.append, KEPT)
    goals = client.create_publisher(PoseStamped, "goal_pose", 1)
    client.strangers.append("planner_server")
    client.meet_strangers()

    def send(frame, x):
        goals.publish(PoseStamped(header=Header(frame_id=frame), pose=pose_to_message(Pose.level((x, 0, 0), 1.0))))

    send("map", 0.6)
    client.spin_until(lambda: any("fixed frame to 'base_link'" in each.msg for each in logs))
    send("base_link", 0.45)
    client.spin_until(lambda: lies_at(served, 0.45, 0, 1.0))


def test_each_repetition_ends_in_its_pose(served):
    client, targets = served.client, [(0.45, 0.1), (0.55, -0.05)]

    too_few, result = (client.result(client.repeat(targets, yaws=yaws)) for yaws in ([1], [1, -1]))

    assert too_few.error_code == RepeatTask.Result.INVALID_GOAL
    assert (result.error_code, len(result.steps)) == (0, 2)
    client.spin_until(lambda: lies_at(served, 0.55, -0.05, -1))
