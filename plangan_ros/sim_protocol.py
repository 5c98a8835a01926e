"""The simulator behind the control protocol: `command` in, `observation` out."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from plangan_core.runtime.protocol import CommandGate
from plangan_core.sim.simulator import Simulator
from plangan_core.tasks import Task
from plangan_core.tasks.arm_task import ArmTask
from plangan_ros import markers, scene_markers
from plangan_ros.conventions import NEWEST_ONLY, WORLD_FRAME, given_parameters, steady_clock
from plangan_ros.messages import observation_to_message
from plangan_ros.msg import Command, Observation
from plangan_ros.placement import Placement, end_effector_from_tip
from plangan_ros.sim_description import SimDescription
from plangan_ros.twins import TwinWatch

_REPEAT_PERIOD_S = 0.01  # in lockstep, of the last observation


class SimProtocol:
    def __init__(
        self, node: Node, task: Task, simulator: Simulator, parameters: Mapping[str, Any], show: Callable
    ) -> None:
        self._simulator, self._task, self._show = simulator, simulator.spec, show
        self._shown, self.frame = task, parameters["frame"] if task.spec.cell else WORLD_FRAME
        self._lockstep = parameters["lockstep"]
        self._gate = CommandGate(self._task.actions, max_age_steps=0 if self._lockstep else 1)
        # Simulated time starts at the wall's and goes on through resets, as tf and controllers need.
        self._time_ns = time.time_ns()

        self._twins = TwinWatch(node, "bridge")
        self._observations = node.create_publisher(Observation, "observation", 10)
        self._joint_states = node.create_publisher(JointState, "joint_states", 10)
        self._ticks = node.create_publisher(Clock, "/clock", NEWEST_ONLY) if parameters["publish_clock"] else None
        self._canvas, self._description = markers.Canvas(node), None
        if isinstance(task, ArmTask) and task.spec.cell:
            placement = Placement.from_parameters(parameters, given_parameters(node), task)
            self._description = SimDescription(
                node, task.cell, parameters, end_effector_from_tip(parameters, placement, task)
            )
        node.create_subscription(Command, "command", self._on_command, NEWEST_ONLY)
        if self._lockstep:
            self.timer = node.create_timer(_REPEAT_PERIOD_S, self._publish, clock=steady_clock())
        else:
            self.timer = node.create_timer(self._task.control_period_s, self._step, clock=steady_clock())

    @property
    def episode(self) -> int:
        return self._gate.episode

    def restart(self) -> None:
        """After a reset."""
        self._gate.begin_episode()
        self._publish()
        if not self.timer.is_canceled():
            self.timer.reset()

    def _on_command(self, command: Command) -> None:
        if self._twins.fault:
            return
        if self._gate.offer(command.episode, command.step, np.array(command.action)) and self._lockstep:
            self._step()
            self.timer.reset()

    def _step(self) -> None:
        self._simulator.step(self._gate.advance())
        self._time_ns += (step_ns := round(self._simulator.step_s * 1e9))
        if not self._lockstep:  # a cell's steps last as long as the safety layer needs
            self.timer.timer_period_ns = step_ns
        self._publish()

    def _publish(self) -> None:
        simulator = self._simulator
        seconds, nanoseconds = divmod(self._time_ns, 10**9)
        header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=self.frame)
        if self._ticks:
            self._ticks.publish(Clock(clock=header.stamp))
        step = simulator.report(self._gate.episode, self._gate.step)
        step = step._replace(safety=step.safety._replace(fault=self._twins.fault))
        self._observations.publish(observation_to_message(header, self._task, step))
        names, positions, velocities = simulator.joint_states()
        self._joint_states.publish(JointState(header=header, name=names, position=positions, velocity=velocities))
        if self._description:
            self._description.show(header, dict(zip(names, positions, strict=True)))
        self._canvas.draw(self.frame, lambda: scene_markers.scene(self._shown, simulator.observation))
        self._show()
