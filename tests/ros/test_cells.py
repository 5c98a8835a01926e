"""A user's part is served over DDS, with targets in the arm's base frame."""

import math
import subprocess

import pytest
from geometry_msgs.msg import PoseStamped
from visualization_msgs.msg import MarkerArray

from plangan_core.data.sources import load_episodes
from plangan_core.tasks import get_task
from plangan_ros.action import ReachGoal
from plangan_ros.processes import node_command
from tests.conftest import BAR
from tests.ros.test_explore import exploring

WALL = "{start: [0.4, 0], walls: [{center: [0.5, 0], size: [0.02, 0.1, 0.05]}]}"


def test_a_part_is_pushed_to_a_target_and_taken_round_an_unseen_wall(rig, cell_run, tmp_path):
    (tmp_path / "world.yaml").write_text(WALL)
    client, drawings, cell = rig.client, rig.listen(MarkerArray, "markers"), {"task": "cell", "model": cell_run}
    rig.start("sim_bridge", world=tmp_path / "world.yaml", lockstep=True, **cell)
    rig.start("planner_server", **cell)
    rig.start("repetition_executor", **cell)

    there, back = (client.result(client.reach(target)) for target in ((0.35, 0.15), (0.4, 0)))
    beyond = client.result(client.reach((1.4, 0.8)))
    repeated = client.result(client.repeat([(0.6, 0)]))

    assert (there.error_code, back.error_code, beyond.error_code) == (0, 0, ReachGoal.Result.INVALID_GOAL)
    assert math.dist((there.position.x, there.position.y), (0.35, 0.15)) < 0.01
    assert repeated.error_code == 0, repeated.error_msg
    client.spin_until(lambda: drawings and abs(rig.observations[-1].achieved.x - 0.6) < 0.01)
    assert rig.observations[-1].header.frame_id == "base_link"
    assert rig.observations[-1].safety.stalls >= 1
    drawn = {marker.ns: marker for each in drawings for marker in each.markers}
    assert (drawn["table"].scale.x, drawn["tool"].scale.x) == (0.6, 0.02)
    assert max(point.x for point in drawn["part"].points) == pytest.approx(0.035)


def test_robot_bridge_drives_another_arm_than_the_model_s_own_and_explore_records_it(rig, cell_run, tmp_path):
    (file := tmp_path / "cell.yaml").write_text(BAR + "arm: ur5e\ntable: {center: [0.1, 0.55, 0.1], size: [0.6, 0.5]}")
    cell, truths = {"task": "cell", "model": cell_run, "cell": file}, rig.listen(PoseStamped, "true_object_pose")
    rig.start_arm(sim=cell | {"arm.pose_noise": 0.001, "arm.latency": 0.02}, pose_noise=0.001, **cell)
    rig.start("planner_server", **cell)
    assert rig.client.reset(position=(0.1, 0.5)).success
    rig.watch(15, rig.poses)
    rig.enable()

    result = rig.client.result(rig.client.reach((0.1, 0.6)))

    assert result.error_code == 0, result.error_msg
    truth = rig.watch(1, truths)[0].pose.position
    assert math.dist((truth.x, truth.y, truth.z), (0.1, 0.6, 0.115)) < 0.01
    assert rig.poses[-1].pose.position.z == pytest.approx(0.1 + 0.01 + 0.1, abs=0.02)  # the flange
    with exploring(rig, bag := tmp_path / "bag", steps=15) as process:
        rig.client.spin_until(lambda: process.poll() is not None)
    assert process.returncode == 0
    assert sum(map(len, load_episodes(str(bag), get_task(str(file))))) >= 10


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"table.x": 0.1}, "'table.x' is the cell's to give"),
        ({"table.z": 0.1}, "correct the cell file"),
        ({"model": "fetch_push"}, "trained on a cell file"),
    ],
)
def test_a_parameter_that_contradicts_the_cell_is_refused(rig, cell_run, parameters, cause):
    command = node_command("robot_bridge", rig.namespace, **{"task": "cell", "model": cell_run} | parameters)

    process = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    assert process.returncode == 1
    assert cause in process.stderr
