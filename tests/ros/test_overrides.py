"""Which parameters a node takes from its files and arguments."""

import subprocess

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from plangan_core.errors import InputError
from plangan_ros.overrides import read_overrides
from plangan_ros.processes import node_command


@pytest.fixture
def file(tmp_path):
    """Write a params file of sections, and give its arguments."""

    def write(*sections):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.yaml"
        path.write_text("".join(f'"{key}":\n  ros__parameters: {{{values}}}\n' for key, values in sections))
        return ["--params-file", str(path)]

    return write


def read(*arguments, node="/a/robot_bridge"):
    return read_overrides(["program", "--ros-args", *arguments], "robot_bridge", node)


def values_of(rig, node, *names):
    reply = rig.client.ask(GetParameters, f"{node}/get_parameters", names=names)
    return list(map(parameter_value_to_python, reply.values))


def as_ros_reads(arguments, namespace):
    node = Node("robot_bridge", namespace=namespace, cli_args=["--ros-args", *arguments])
    node.destroy_node()
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def test_keys_with_a_namespace_or_wildcards_mean_what_they_mean_to_ros(file):
    keys = ["/robot_bridge", "/a/robot_bridge", "a/robot_bridge", "/a/b/robot_bridge", "/**/robot_bridge", "/other"]
    keys += ["/*/robot_bridge", "/a/*", "/a/**", "/*", "/**", "**", "/ab/**"]
    arguments = file(*((key, f"p{index}: 1") for index, key in enumerate(keys)))

    for namespace in ("", "/a", "/a/b"):
        assert read(*arguments, node=f"{namespace}/robot_bridge")[0] == as_ros_reads(arguments, namespace)


def test_values_mean_what_they_mean_to_ros(file):
    texts = ["1", "-2", "010", "08", "0x10", "1.", "1e-3", ".5", ".inf", "-.inf", "true", "Off", "y", "tRue", "'1'"]
    texts += ["'true'", '""', "!!str 3", "2027-01-02", "1_000", "null", "~/file", "[1, 2]", "{a: {b: 1}}"]
    arguments = file(("/**", ", ".join(f"p{index}: {text}" for index, text in enumerate(texts))))
    arguments += ["-p", "q:=1e3", "--param", "robot_bridge:r.s:=a, b", "--", "-p", "t:=1"]

    ours, theirs = read(*arguments, node="/robot_bridge")[0], as_ros_reads(arguments, "")

    assert {name: repr(value) for name, value in ours.items()} == {name: repr(value) for name, value in theirs.items()}


@pytest.mark.parametrize("key", ["robot_bridge", "/a/robot_bridge", "/**/robot_bridge", "/a/*", "/**"])
def test_a_file_beats_a_launch_file_s_defaults_and_loses_to_its_arguments_however_it_is_keyed(file, key):
    defaults, own = file(("/**", "task: default, seed: 0")), file((key, "task: own, seed: 1"))

    for argument in (file(("/**", "seed: 2")), ["-p", "seed:=2"]):
        assert read(*defaults, *own, *argument) == ({"task": "own", "seed": 2}, [])


def test_within_a_file_the_more_exact_key_wins(file):
    sections = [("/a/robot_bridge", "x: 1"), ("robot_bridge", "x: 2, z: 2"), ("/**", "x: 3, z: 3, w: 3")]

    for order in (sections, sections[::-1]):
        assert read(*file(*order))[0] == {"x": 1, "z": 2, "w": 3}


def test_a_namespace_may_be_a_key_of_its_own(tmp_path):
    (tmp_path / "file").write_text("/a:\n  robot_bridge:\n    ros__parameters:\n      limits:\n        min_z: 0.5")

    assert read("--params-file", str(tmp_path / "file")) == ({"limits.min_z": 0.5}, [])


@pytest.mark.parametrize("key", ["/robot_bridge", "/b/robot_bridge", "/b/**", "/*", "robot_brige"])
def test_values_for_a_node_that_this_may_be_are_never_passed_over_in_silence(file, key):
    with pytest.raises(InputError, match=r"sets limits\.min_z for .* but this node is /a/robot_bridge"):
        read(*file((key, "limits: {min_z: 0.5}"), ("/**", "frame: base")))
    assert "sets frame for" in read(*file((key, "frame: base")))[1][0]
    assert "sets max_speed for" in read(*file((key, "max_speed: 0.1"), ("/**", "max_speed: 0.3")))[1][0]


def test_one_file_serves_two_robots_and_other_nodes_without_complaint(file):
    sections = [("/a/robot_bridge", "max_speed: 0.1"), ("/b/robot_bridge", "max_speed: 0.2")]
    sections += [("sim_bridge", "table: {z: 0.3}"), ("servo_node", "publish_period: 0.01")]

    assert read(*file(*sections)) == ({"max_speed": 0.1}, [])


def test_a_node_in_a_namespace_keeps_the_limits_under_its_bare_name(rig, file):
    _, path = file(("robot_bridge", "max_speed: 0.1, limits: {min_z: 0.45}, use_sim_time: true"))

    rig.start("robot_bridge", pose_noise=0.001, params_file=path, max_speed=0.2)

    assert values_of(rig, "robot_bridge", "limits.min_z", "max_speed", "use_sim_time") == [0.45, 0.2, True]


def test_a_node_does_not_start_without_limits_that_were_keyed_for_another_namespace(rig, file):
    _, path = file(("/robot_bridge", "limits: {min_z: 0.45}"))

    run = subprocess.run(
        node_command("robot_bridge", rig.namespace, params_file=path), capture_output=True, text=True, timeout=60
    )

    assert run.returncode == 1
    assert f"under the key '{rig.namespace}/robot_bridge'" in run.stderr


@pytest.mark.parametrize("node", ["planner_server", "repetition_executor"])
def test_a_model_parameter_that_is_both_shipped_and_local_is_refused(rig, tmp_path, node):
    (tmp_path / "fetch_push").mkdir()
    (tmp_path / "fetch_push" / "model.onnx").touch()

    run = subprocess.run(node_command(node, rig.namespace), cwd=tmp_path, capture_output=True, text=True, timeout=60)

    assert run.returncode == 1
    assert "Give ./fetch_push for yours" in run.stderr
