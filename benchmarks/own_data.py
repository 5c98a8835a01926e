"""Trains Push from recorded data alone: a recording of `sim_bridge`, and a Minari dataset. Needs the built nodes.

Both come from the shipped planner made clumsy by noise, whose own success is reported beside the models'.
"""

import os
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import minari
import numpy as np
import rclpy
from minari.data_collector import EpisodeBuffer
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer

from benchmarks.harness import print_table, run_all
from plangan_core import Planner
from plangan_core.data.recording import RecordedEnv, recording
from plangan_core.data.rosbag import MESSAGE_TYPE, make_typestore
from plangan_core.data.sources import load_episodes
from plangan_core.evaluation import evaluate
from plangan_core.tasks import get_task
from plangan_core.training.run import train
from plangan_core.training.settings import resolve_settings
from plangan_ros.client import Client
from plangan_ros.msg import Command, Observation
from plangan_ros.processes import fresh_namespace, isolate_network, running

TASK = get_task("fetch_push")
RECORDED_SEEDS = range(10_000, 10_120)
TEST_SEEDS = range(200)
PLANNER_WEIGHT, NOISE = 0.5, (0.5, 0.5, 0.15, 0.5)


def clumsy_controller() -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    planner, rng = Planner.load("fetch_push", seed=0), np.random.default_rng(0)
    return lambda observation, goal: np.clip(
        PLANNER_WEIGHT * planner.act(observation, goal) + rng.normal(0, NOISE), -1, 1
    )


def record_minari(bag: Path) -> tuple[str, float]:
    """The dataset's id, and the controller's success."""
    env = TASK.make_env()
    with recording(TASK.spec, bag) as recorder:
        scores = evaluate(clumsy_controller(), [RecordedEnv(env, TASK.spec, recorder)], TASK.spec, RECORDED_SEEDS)
    buffers = []
    for seed, episode in zip(RECORDED_SEEDS, load_episodes(str(bag), TASK), strict=True):
        achieved, flags = TASK.spec.goals.achieved(episode.observations), [False] * len(episode)
        goals = np.broadcast_to(env.reset(seed=seed)[0]["desired_goal"], achieved.shape).copy()
        buffers.append(
            EpisodeBuffer(
                observations={"observation": episode.observations, "achieved_goal": achieved, "desired_goal": goals},
                actions=episode.actions,
                rewards=(np.linalg.norm(achieved - goals, axis=-1)[1:] < TASK.spec.tolerance_m) - 1.0,
                terminations=flags,
                truncations=[*flags[1:], True],
            )
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the dataset's missing author
        return minari.create_dataset_from_buffers("push/clumsy-v0", buffers, env=env).id, scores.success_final


def record_sim_bridge(path: Path) -> tuple[str, float]:
    """Keeps every message that the bridge sends, in MCAP, as `ros2 bag record` does."""
    isolate_network()
    rclpy.init()
    namespace, controller, env = fresh_namespace(), clumsy_controller(), TASK.make_env()
    client, heard, successes = Client(namespace), list[Observation](), []
    client.create_subscription(Observation, "observation", heard.append, 100)
    commands = client.create_publisher(Command, "command", 1)

    def observe(episode: int, step: int) -> np.ndarray:
        client.spin_until(lambda: heard and (heard[-1].episode, heard[-1].step) == (episode, step))
        return np.array(heard[-1].vector)

    with running("sim_bridge", namespace, lockstep=True):
        client.spin_until(lambda: heard and commands.get_subscription_count())
        for seed in range(RECORDED_SEEDS.stop, RECORDED_SEEDS.stop + len(RECORDED_SEEDS)):
            episode, goal = client.reset(seed).episode, env.reset(seed=seed)[0]["desired_goal"]
            for step in range(TASK.spec.episode_steps):
                action = controller(observe(episode, step), goal)
                commands.publish(Command(episode=episode, step=step, action=action.tolist()))
            final = TASK.spec.goals.achieved(observe(episode, TASK.spec.episode_steps))
            successes.append(np.linalg.norm(final - goal) < TASK.spec.tolerance_m)
    rclpy.shutdown()
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connection = writer.add_connection("/observation", MESSAGE_TYPE, typestore=make_typestore())
        for index, message in enumerate(heard):
            writer.write(connection, index, serialize_message(message))
    return str(path), float(np.mean(successes))


def run(source: str) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MINARI_DATASETS_PATH"] = scratch
        data, recorded_success = (record_minari if source == "Minari" else record_sim_bridge)(Path(scratch, "bag"))
        settings, folder = resolve_settings(TASK.settings, None, ["env_steps=0"]), Path(scratch, "run")
        progress = train(TASK, settings, folder, data=load_episodes(data, TASK))
        planner = Planner.load(folder, seed=0)
    scores = evaluate(planner.act, [TASK.make_env()], TASK.spec, TEST_SEEDS, planner.reset)
    return [
        source,
        progress.data_steps,
        f"{recorded_success:.1%}",
        f"{scores.success_final:.1%}",
        f"{progress.seconds:.0f} s",
    ]


if __name__ == "__main__":
    header = ["data", "steps", "controller's success", "model's success", "training"]
    print_table(header, run_all(run, ["sim_bridge, MCAP", "Minari"]).values())
