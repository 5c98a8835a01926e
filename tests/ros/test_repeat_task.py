import json
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from std_srvs.srv import Trigger

from plangan_core.causal_infogan.route_learning import learn_routes
from plangan_core.repetition.memory import Memory
from plangan_core.tasks.fetch.push import FetchPush
from plangan_ros.action import RepeatTask

Code = RepeatTask.Result
TARGETS = [(1.46, 0.75), (1.22, 0.75)]


def test_the_cube_gets_around_a_wall_and_the_lesson_outlives_a_restart(rig, plangan_steps, tmp_path):
    client, file, feedback = rig.client, tmp_path / "memory.json", []
    rig.start("sim_bridge", world="long_wall", lockstep=True)
    rig.start("planner_server")
    executor = rig.start("repetition_executor", memory=file)

    first = client.result(client.repeat(TARGETS, feedback.append, repetitions=4))

    assert (first.error_code, list(first.steps)) == (Code.NONE, plangan_steps)
    assert {message.repetition for message in feedback} == {1, 2, 3, 4}
    crossings = [each.achieved.y for each in rig.observations if abs(each.achieved.x - 1.34) < 0.01]
    assert min(abs(y - 0.75) for y in crossings) > 0.14  # the wall's half length

    executor.terminate()
    assert executor.wait(10) == 0
    rig.start("repetition_executor", memory=file)
    forget = client.create_client(Trigger, "forget")
    client.spin_until(forget.service_is_ready)
    assert client.result(client.repeat(TARGETS[:1])).steps[0] < 0.8 * first.steps[0]
    assert Memory.load(file).repetitions == 5
    assert client.call(forget, Trigger.Request()).success
    assert Memory.load(file) == Memory()


@pytest.fixture
def plangan_steps():
    """What `plangan repeat` measures for the same task, with no ROS."""
    command = [sys.executable, "-m", "plangan_core.cli", "repeat", "fetch_push", "--world=long_wall", "--repetitions=4"]
    return json.loads(subprocess.run([*command, "--json"], capture_output=True, check=True).stdout)["steps"]


def test_learned_routes_take_the_cube_round_at_once_and_no_route_moves_nothing(rig, tmp_path):
    corners = np.array([(1.22, 0.75), (1.28, 0.965), (1.40, 0.965), (1.46, 0.75)])
    there = np.concatenate([np.linspace(a, b, 15) for a, b in pairwise(corners)])
    learn_routes([np.insert(there, 2, 0.425, 1)], FetchPush.spec, 0, 600, tmp_path / "routes.onnx")
    client = rig.client
    rig.start("sim_bridge", world="long_wall", lockstep=True)
    rig.start("planner_server")
    rig.start("repetition_executor", routes=tmp_path)
    client.reset(seed=0)

    result = client.result(client.repeat(TARGETS, strategy="none"))  # the log shows no way back

    assert (result.error_code, len(result.steps)) == (Code.UNREACHABLE, 1)
    assert "no route from (1.4" in result.error_msg
    assert min(each.achieved.y for each in rig.observations if abs(each.achieved.x - 1.34) < 0.01) > 0.89
    rig.observation_at(result.steps[0])
    assert rig.watch(3)[-1].step == result.steps[0]


def test_a_task_in_a_plane_is_repeated(rig):
    feedback = []
    rig.start("sim_bridge", task="four_rooms", lockstep=True)
    for node in ("planner_server", "repetition_executor"):
        rig.start(node, model="four_rooms")

    result = rig.client.result(rig.client.repeat([(2, 2), (-2, 2)], feedback.append, strategy="none"))

    assert (result.error_code, len(result.steps)) == (Code.NONE, 2)
    assert feedback[-1].distance < 0.1
