"""A MuJoCo robot: behind the control protocol, or playing a real arm for `robot_bridge`."""

import os
import sys

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.node import Node

from plangan_core.errors import InputError
from plangan_core.sim.cameras import Window
from plangan_core.sim.simulator import Simulator
from plangan_core.sim.world import load_world
from plangan_core.tasks import get_task, task_of
from plangan_core.tasks.arm_task import ArmTask
from plangan_core.tasks.cell.task import CellTask
from plangan_ros import markers, scene_markers
from plangan_ros.conventions import LATCHED, declare_parameters, steady_clock
from plangan_ros.messages import from_point
from plangan_ros.models import cell_of_robot
from plangan_ros.sim_arm import SimArm, noise_model
from plangan_ros.sim_protocol import SimProtocol
from plangan_ros.srv import Reset


class SimBridge(Node):
    def __init__(self) -> None:
        super().__init__("sim_bridge")
        parameters = declare_parameters(self, "sim_bridge")
        if parameters["viewer"] and sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            raise InputError("the viewer needs a screen, and DISPLAY is not set")
        cell = cell_of_robot(self, parameters)
        task = task_of(cell) if cell else get_task(parameters["task"])
        self._simulator: Simulator
        if isinstance(task, CellTask) and not parameters["play_arm"]:  # it has a bridge of its own, which measures
            self._simulator = task.make_simulator(parameters["world"], parameters["seed"], noise_model(parameters))
        else:
            self._simulator = task.make_simulator(parameters["world"], parameters["seed"])
        self._robot = (SimArm if parameters["play_arm"] else SimProtocol)(
            self, task, self._simulator, parameters, self._show
        )
        self._window = Window(self._simulator.env, task.spec, task.camera) if parameters["viewer"] else None
        self._target: np.ndarray | None = None

        if parameters["world"] and isinstance(task, ArmTask):
            canvas, walls = markers.Canvas(self), load_world(parameters["world"], task.cell).walls
            drawn = scene_markers.boxes("walls", walls, task.cell.table.height)
            self.create_timer(1.0, lambda: canvas.draw(self._robot.frame, lambda: drawn), clock=steady_clock())
        self.create_subscription(PointStamped, "target", self._on_target, LATCHED)
        self.create_service(Reset, "reset", self._on_reset)
        self.get_logger().info(f"Simulating {task.name} in {'lockstep' if parameters['lockstep'] else 'real time'}")

    def stop(self) -> None:
        self._robot.timer.cancel()
        if self._window:
            self._window.close()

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
            self._robot.restart()
        response.episode = self._robot.episode
        return response

    def _show(self) -> None:
        if self._window:
            self._window.show(self._target)
