"""A result is true: when it is asked for late, after an exception, and with a node running twice."""

from dataclasses import replace

import numpy as np
import onnx
import psutil
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from visualization_msgs.msg import MarkerArray

from benchmarks.soak import Soak
from plangan_core import Planner
from plangan_core.runtime.box import Box
from plangan_core.runtime.planner import SHIPPED_MODELS
from plangan_ros.action import ReachGoal, RepeatTask
from plangan_ros.actions import TruthfulServer
from plangan_ros.msg import Command, Observation
from tests.ros.conftest import Rig

Code = RepeatTask.Result
START, NEAR, FAR = (1.2, 0.55), (1.3, 0.55), (1.48, 0.98)


@pytest.fixture(scope="module")
def nodes():
    with Rig() as rig:
        rig.start("sim_bridge", lockstep=True)
        rig.start("planner_server")
        rig.start("repetition_executor")
        yield rig


@pytest.fixture
def robot(nodes):
    nodes.begin_afresh(START)
    return nodes


def test_a_result_outlives_ros_s_own_record_of_its_goal(robot):
    client, statuses = robot.client, robot.listen(GoalStatusArray, "reach_goal/_action/status")
    handles = [client.reach((9.0, 9.0)), client.reach(NEAR)]
    ours = {bytes(handle.goal_id.uuid) for handle in handles}

    def forgotten():
        client.result(client.reach((9.0, 9.0)))  # the list is published only when a goal changes
        robot.watch(10)
        listed = [{bytes(each.goal_info.goal_id.uuid) for each in array.status_list} & ours for array in statuses]
        return any(listed) and not listed[-1]

    client.spin_until(forgotten)

    refused, reached = (client.wait(handle.get_result_async()) for handle in handles)
    assert (refused.status, refused.result.error_code) == (GoalStatus.STATUS_ABORTED, Code.INVALID_GOAL)
    assert "outside the workspace" in refused.result.error_msg
    assert (reached.status, reached.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, Code.NONE)
    assert len(reached.result.path) > reached.result.steps > 0


def test_a_short_soak_gives_every_goal_one_true_result(robot):
    soak = Soak(robot.namespace, seed=0)

    while soak.outcomes.total() < 60 or not soak.outcomes.keys() >= {"REACHED", "CANCELED", "PREEMPTED", "RESET"}:
        assert soak.outcomes.total() < 500
        soak.round()
    soak.close()


def test_bad_tasks_preemption_and_resets_get_their_own_codes(robot):
    client, targets = robot.client, [(1.4, 0.75), (1.25, 0.75)]
    episode = client.reset(position=START).episode
    first = robot.under_way(client.repeat, targets, repetitions=10_000)
    for bad, fields, cause in (
        ([], {}, "targets"),
        ([(0, 0)], {}, "workspace"),
        (targets, {"strategy": "x"}, "cmaxpp"),
    ):
        result = client.result(client.repeat(bad, **fields))
        assert result.error_code == Code.INVALID_GOAL
        assert cause in result.error_msg
    second = robot.under_way(client.repeat, targets, repetitions=10_000)

    refused, accepted = client.reset(position=(3.0, 0.75)), client.reset(seed=1)

    assert (refused.success, refused.episode) == (False, episode)
    assert "not wholly on the table" in refused.message
    assert accepted.episode != episode
    assert [client.result(handle).error_code for handle in (first, second)] == [Code.PREEMPTED, Code.RESET]
    assert client.result(client.reach(FAR, episode=episode)).error_code == Code.RESET


def test_a_cube_that_falls(robot):
    robot.client.reset(position=(1.52, 0.75))
    commands = robot.client.create_publisher(Command, "command", 1)
    while (latest := robot.watch(1)[0]).achieved.z > 0.3:  # as something else might knock it off
        commands.publish(Command(episode=latest.episode, step=latest.step, action=[0.6, 0.0, 0.0, 0.0]))

    result = robot.client.result(robot.client.reach(NEAR))

    assert (result.error_code, result.steps) == (Code.OBJECT_LOST, 0)


def test_with_our_profile_fast_dds_opens_no_port_in_shared_memory(robot):
    maps = psutil.Process(robot.nodes["planner_server"].pid).memory_maps()

    assert [each.path for each in maps if each.path.startswith("/dev/shm") and "_port" in each.path] == []


@pytest.mark.parametrize(
    ("executable", "code"), [("planner_server", Code.PLANNER_UNAVAILABLE), ("sim_bridge", Code.INVALID_OBSERVATION)]
)
def test_with_a_node_running_twice_the_arm_holds_and_both_are_named_until_one_has_gone(robot, executable, code):
    client, commands = robot.client, robot.listen(Command, "command")
    with robot.twin(executable) as twin:
        robot.watch(20)
        result = client.result(client.reach(FAR))

    assert result.error_code == code
    assert all(f"process {each.pid} " in result.error_msg for each in (twin, robot.nodes[executable]))
    assert not any(each.action for each in commands)
    client.spin_until(lambda: robot.watch(10) and client.result(client.reach(NEAR)).error_code == Code.NONE)


def test_an_exception_in_an_action_s_callback_is_an_internal_error_and_abandons_the_goal(rig):
    async def execute(_):
        raise ValueError("broken")

    abandoned = []
    server = TruthfulServer(rig.client, ReachGoal, "reach_goal", execute, abandoned.append)

    reply = rig.client.wait((handle := rig.client.reach(NEAR)).get_result_async())

    assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_ABORTED, Code.INTERNAL_ERROR)
    assert "broken" in reply.result.error_msg
    assert [each.goal_id for each in abandoned] == [handle.goal_id]
    server.destroy()


def model_that_fails_past(y, path):
    """The shipped model, with an index that is out of range once the cube is beyond `y`."""
    model = onnx.load(SHIPPED_MODELS / "fetch_push.onnx")
    for node in model.graph.node:
        node.output[:] = ["planned" if name == "action" else name for name in node.output]
        node.input[:] = ["planned" if name == "action" else name for name in node.input]
    trap = onnx.parser.parse_graph(f"""
        trap (float[1, 25] observation, float[1, 4] planned) => (float[1, 4] action) {{
            trap_column = Constant<value_ints = [4]>()
            trap_limit = Constant<value_float = {y}>()
            trap_y = Gather<axis = 1>(observation, trap_column)
            trap_beyond = Greater(trap_y, trap_limit)
            trap_index = Cast<to = 7>(trap_beyond)
            trap_rows = Gather(planned, trap_index)
            action = Flatten<axis = 2>(trap_rows)
        }}""")
    model.graph.node.extend(trap.node)
    onnx.save(model, path)
    return path


def test_an_exception_in_the_middle_of_a_goal(rig, tmp_path):
    rig.start("sim_bridge", lockstep=True)
    rig.start("planner_server", model=model_that_fails_past(0.7, tmp_path / "model.onnx"))
    rig.client.reset(position=START)

    result = rig.client.result(rig.client.reach(FAR))

    assert result.error_code == Code.INTERNAL_ERROR
    assert rig.observation_at(result.steps).achieved.y > 0.7
    assert rig.watch(20)[-1].step == result.steps
    rig.client.reset(position=START)
    assert rig.client.result(rig.client.reach(NEAR)).error_code == Code.NONE


def model_of_a_point(size, path):
    """A point in so many dimensions, which is sent straight to its goal."""
    metadata, box = Planner.load("four_rooms").metadata, Box((-1.0,) * size, (1.0,) * size)
    task = replace(metadata.task, name="point", observation_dim=size, achieved_index=0, actions=box, workspace=box)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        point (float[1, {size}] observation, float[1, {size}] goal)
        => (float[1, {size}] action, float[1, {size}] next_observation, float[1, 1, {size}] path) {{
            axis = Constant<value_ints = [1]>()
            action = Sub(goal, observation)
            next_observation = Identity(goal)
            path = Unsqueeze(goal, axis)
        }}""")
    onnx.helper.set_model_props(model, replace(metadata, task=task).to_properties())
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(("size", "code", "end"), [(1, Code.NONE, 0.5), (4, Code.INVALID_GOAL, 0.0)])
def test_a_goal_of_one_value_is_reached_and_one_of_four_is_refused(rig, tmp_path, size, code, end):
    rig.start("planner_server", model=model_of_a_point(size, tmp_path / "model.onnx"))
    rig.listen(MarkerArray, "markers")
    point, publisher = Observation(episode=1, task="point"), rig.client.create_publisher(Observation, "observation", 1)
    point.vector = [0.0] * size

    def obey(command):
        if command.step == point.step:
            point.applied_action = list(command.action) or [0.0] * size
            point.vector, point.step = np.add(point.vector, point.applied_action).tolist(), point.step + 1

    rig.client.create_subscription(Command, "command", obey, 10)
    rig.client.create_timer(0.01, lambda: publisher.publish(point))

    result = rig.client.result(rig.client.reach((0.5,)))

    assert (result.error_code, point.vector[0]) == (code, pytest.approx(end, abs=0.05))
