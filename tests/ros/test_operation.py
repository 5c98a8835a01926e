"""Parameters, the lifecycle, diagnostics, markers and namespaces."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter
from visualization_msgs.msg import Marker, MarkerArray

from plangan_core.schema import read_yaml
from plangan_ros.action import ReachGoal
from plangan_ros.messages import from_point
from plangan_ros.parameters import NODES
from plangan_ros.processes import node_command
from tests.ros.conftest import Rig

Code = ReachGoal.Result
ROOT = Path(__file__).parents[2]
DEFAULTS = {name: each.default for node in NODES.values() for name, each in node.items() if name != "task"}


def flattened(values, prefix=""):
    for key, value in values.items():
        yield from flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def test_the_files_in_config_and_the_manual_hold_every_parameter_and_its_default():
    files = [read_yaml(ROOT / "config" / name)["/**"]["ros__parameters"] for name in ("plangan.yaml", "robot.yaml")]
    manual = (ROOT / "docs" / "ros.md").read_text()

    assert {key: value for file in files for key, value in flattened(file)} | {"play_arm": False} == DEFAULTS | {
        "task": "fetch_push"
    }
    assert [name for name in DEFAULTS if f"`{name.partition('.')[0]}" not in manual] == []


def test_a_parameter_file_as_people_save_it_is_read_and_described(rig, tmp_path):
    lines = ["\N{BYTE ORDER MARK}/**:", "  ros__parameters:", "    max_speed: 1", "    pose_noise: 1e-3", "    seed: 2"]
    (tmp_path / "robot.yaml").write_bytes("\r\n".join(lines).encode())
    rig.start("robot_bridge", params_file=tmp_path / "robot.yaml")

    values = rig.client.ask(GetParameters, "robot_bridge/get_parameters", names=["max_speed", "pose_noise"]).values
    (described,) = rig.client.ask(
        DescribeParameters, "robot_bridge/describe_parameters", names=["max_speed"]
    ).descriptors

    assert (values[0].integer_value, values[1].double_value) == (1, 1e-3)
    assert described.floating_point_range[0].to_value == 1.5
    assert described.read_only
    assert "Metres a second" in described.description


@pytest.mark.parametrize(
    ("executable", "parameters", "cause"),
    [
        ("planner_server", {"model": "nothing"}, "neither a file nor a shipped model"),
        ("planner_server", {"model": "reacher", "task": "fetch_push"}, "but the model is for 'reacher'"),
        ("planner_server", {"observation_timeout": 0}, "observation_timeout"),
        ("planner_server", {"device": "tpu"}, "cpu or cuda"),
        ("repetition_executor", {"model": "reacher", "task": "fetch_push"}, "but the model is for 'reacher'"),
        ("robot_bridge", {"max_sped": 0.1}, "did you mean 'max_speed'"),
        ("robot_bridge", {"max_speed": 250.0}, "max_speed"),
        ("robot_bridge", {"limits.min_x": 2.0}, "lower limit"),
        ("robot_bridge", {"task": "reacher"}, "Fetch task"),
        ("robot_bridge", {"params_file": ROOT / "README.md"}, "README.md"),
        ("sim_bridge", {"world": "wal"}, "long_wall, shelf, wall"),
        ("sim_bridge", {"lockstep": "maybe"}, "'lockstep' must be of type bool"),
    ],
)
def test_a_node_that_cannot_start_says_why_in_a_line(rig, executable, parameters, cause):
    command = node_command(executable, rig.namespace, **parameters)

    run = subprocess.run(command, capture_output=True, text=True, timeout=60)

    assert run.returncode == 1
    assert cause in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr


def test_the_server_changes_models_through_its_lifecycle(rig):
    def change(name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
        return rig.client.ask(ChangeState, "planner_server/change_state", transition=transition).success

    def choose(model):
        parameters = [Parameter("model", value=model).to_parameter_msg()]
        return (
            rig.client.ask(SetParameters, "planner_server/set_parameters", parameters=parameters).results[0].successful
        )

    def outcome():
        return rig.client.result(rig.client.reach((1.48, 0.75))).error_code

    rig.start_arm()
    rig.start("planner_server", model="fetch_pick_and_place")
    rig.client.reset(position=(1.41, 0.75))
    rig.enable()
    assert outcome() == Code.INVALID_OBSERVATION
    assert not choose("fetch_push")
    assert not change("CLEANUP")  # not while it is active

    assert [change("DEACTIVATE"), change("CLEANUP"), choose("nothing"), change("CONFIGURE")] == [True] * 3 + [False]
    assert outcome() == Code.PLANNER_UNAVAILABLE
    assert all([choose("fetch_push"), change("CONFIGURE"), change("ACTIVATE")])
    handle = rig.under_way(rig.client.reach, (1.2, 0.55))
    assert change("DEACTIVATE")

    assert rig.client.result(handle).error_code == Code.PLANNER_UNAVAILABLE
    assert change("ACTIVATE")
    assert outcome() == Code.NONE


def test_diagnostics_and_markers_show_what_goes_on(rig):
    reports, drawings = rig.listen(DiagnosticArray, "diagnostics"), rig.listen(MarkerArray, "markers")
    rig.start("sim_bridge", world="wall", lockstep=True)
    rig.start("planner_server")
    rig.start("repetition_executor")

    assert rig.client.result(rig.client.repeat([(1.46, 0.75)])).error_code == Code.NONE

    rig.catch_up()
    (status,) = rig.watch(2, reports)[-1].status
    values = {pair.key: pair.value for pair in status.values}
    assert (status.name, status.level) == (f"{rig.namespace}/planner_server", DiagnosticStatus.OK)
    assert (values["provider"], values["missed_deadlines"]) == ("CPUExecutionProvider", "0")
    assert 0 < float(values["plan_ms_p50"]) <= float(values["plan_ms_p99"])
    shown = {each.ns: each for drawing in drawings for each in drawing.markers if each.action == Marker.ADD}
    assert shown.keys() - {"walls"} == {
        "table",
        "cube",
        "gripper",
        "goal",
        "predicted_path",
        "waypoints",
        "distrusted_edges",
    }
    assert all(each.header.frame_id == "world" and each.color.a > 0 and each.scale.x > 0 for each in shown.values())
    assert np.linalg.norm(from_point(shown["cube"].pose.position) - from_point(shown["goal"].pose.position)) < 0.05
    assert np.median([point.x for point in shown["distrusted_edges"].points]) == pytest.approx(1.34, abs=0.03)


def test_two_robots_work_side_by_side(rig):
    with Rig() as other:
        goals = {rig: (1.25, 0.85), other: (1.45, 0.65)}
        for each in goals:
            each.start("sim_bridge", lockstep=True, publish_clock=each is rig)
            each.start("planner_server")
        handles = {each: each.client.reach(goal) for each, goal in goals.items()}

        for each, goal in goals.items():
            assert (result := each.client.result(handles[each])).error_code == Code.NONE
            assert np.linalg.norm(from_point(each.observation_at(result.steps).achieved)[:2] - goal) < 0.05


def test_the_nodes_on_a_robot_import_only_what_a_bare_set_up_has():
    blocked = ["torch", "mujoco", "gymnasium", "pydantic", "onnx", "tqdm", "rosbags", "ruamel"]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({blocked}))
import plangan_ros.planner_server, plangan_ros.repetition_executor, plangan_ros.robot_bridge
print(plangan_ros.robot_bridge.get_shipped_task("fetch_push").spec.name)
"""

    assert subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True).stdout == "fetch_push\n"
