"""A MuJoCo robot behind the control protocol: `command` in, `observation` out."""

import os
import sys
import time

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from plangan_core.errors import InputError
from plangan_core.runtime.protocol import CommandGate
from plangan_core.tasks import TASKS, get_task
from plangan_core.tasks.scene import Window
from plangan_ros.conventions import LATCHED, NEWEST_ONLY, WORLD_FRAME, declare, steady_clock
from plangan_ros.messages import from_point, to_point
from plangan_ros.msg import Command, Observation
from plangan_ros.srv import Reset

_REPEAT_PERIOD_S = 0.01  # in lockstep, of the last observation


class SimBridge(Node):
    def __init__(self) -> None:
        super().__init__("sim_bridge")
        self._lockstep = declare(self, "lockstep", False, "Step once for each command, and not in real time.")
        task = get_task(declare(self, "task", "fetch_push", f"One of {', '.join(TASKS)}."))
        world = declare(self, "world", "", "A shipped world's name or a world file; empty for the stock table.")
        seed = declare(self, "seed", 0, "Of the first episode.", (0, 2**63 - 1))
        publish_clock = declare(self, "publish_clock", True, "Publish /clock. Only one node may.")
        viewer = declare(self, "viewer", False, "Open MuJoCo's window.")
        if viewer and sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            raise InputError("the viewer needs a screen, and DISPLAY is not set")

        self._simulator = task.make_simulator(world, seed)
        self._task = self._simulator.spec
        self._gate = CommandGate(self._task.action_dim, max_age_steps=0 if self._lockstep else 1)
        self._window = Window(self._simulator.env, task) if viewer else None
        self._target: np.ndarray | None = None
        # Simulated time starts at the wall's and goes on through resets, as tf and controllers need.
        self._time_ns = time.time_ns()

        self._observations = self.create_publisher(Observation, "observation", 10)
        self._joint_states = self.create_publisher(JointState, "joint_states", 10)
        self._clock_ticks = self.create_publisher(Clock, "/clock", NEWEST_ONLY) if publish_clock else None
        self.create_subscription(Command, "command", self._on_command, NEWEST_ONLY)
        self.create_subscription(PointStamped, "target", self._on_target, LATCHED)
        self.create_service(Reset, "reset", self._on_reset)
        if self._lockstep:
            self._timer = self.create_timer(_REPEAT_PERIOD_S, self._publish, clock=steady_clock())
        else:
            self._timer = self.create_timer(self._task.control_period_s, self._step, clock=steady_clock())
        self.get_logger().info(f"Simulating {self._task.name} in {'lockstep' if self._lockstep else 'real time'}")

    def stop(self) -> None:
        self._timer.cancel()
        if self._window:
            self._window.close()

    def _on_command(self, command: Command) -> None:
        if self._gate.offer(command.episode, command.step, np.array(command.action)) and self._lockstep:
            self._step()
            self._timer.reset()

    def _on_target(self, target: PointStamped) -> None:
        self._target = from_point(target.point)

    def _on_reset(self, request: Reset.Request, response: Reset.Response) -> Reset.Response:
        position = from_point(request.object_position)
        try:
            self._simulator.reset(
                request.seed if request.seed >= 0 else None, position[:2] if request.place_object else None
            )
        except InputError as error:
            response.message = str(error)
        else:
            response.success = True
            self._gate.begin_episode()
            self._publish()
            if not self._timer.is_canceled():
                self._timer.reset()
        response.episode = self._gate.episode
        return response

    def _step(self) -> None:
        self._simulator.step(self._gate.advance())
        self._time_ns += round(self._task.control_period_s * 1e9)
        self._publish()

    def _publish(self) -> None:
        simulator = self._simulator
        seconds, nanoseconds = divmod(self._time_ns, 10**9)
        header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=WORLD_FRAME)
        if self._clock_ticks:
            self._clock_ticks.publish(Clock(clock=header.stamp))
        self._observations.publish(
            Observation(
                header=header,
                episode=self._gate.episode,
                step=self._gate.step,
                task=self._task.name,
                vector=simulator.observation.tolist(),
                applied_action=simulator.applied_action.tolist(),
                achieved=to_point(self._task.achieved(simulator.observation)),
            )
        )
        names, positions, velocities = simulator.joint_states()
        self._joint_states.publish(JointState(header=header, name=names, position=positions, velocity=velocities))
        if self._window:
            self._window.show(self._target)
