"""The planner server and its robot on a simulated clock: the core's own classes, joined as the nodes join them."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from benchmarks.safety.panda import MAX_WIDTH_M, Panda, PandaSettings
from benchmarks.safety.parts import CUBE, resting_pose, shape
from plangan_core import Planner
from plangan_core.robot.adapter import RobotAdapter, RobotSettings
from plangan_core.runtime.goal import Goal, Result
from plangan_core.runtime.protocol import Command, CommandGate, Step
from plangan_core.runtime.supervisor import Request, Supervisor
from plangan_core.sim.bridged_arm import BridgedArm
from plangan_core.sim.hardware import NoiseModel, SimulatedHardware
from plangan_core.sim.world import World
from plangan_core.tasks import TASKS
from plangan_core.tasks.fetch import physics
from plangan_core.tasks.fetch.servo import FetchServo
from plangan_core.tasks.fetch.simulator import TICK_S, FetchSimulator
from plangan_core.tasks.fetch.task import FetchTask

NOISY = NoiseModel(noise_m=0.002, latency_s=0.04, dropped=0.05)
SLUGGISH = NoiseModel(noise_m=0.002, latency_s=0.04, dropped=0.05, gain=0.5, lag_s=0.1)
PANDA_NOISE = NoiseModel(noise_m=0.001, latency_s=0.02)


@dataclass(frozen=True, kw_only=True)
class Setup:
    model: str = "fetch_push"
    noise: NoiseModel | None = None  # None is the simulator itself, and anything else is simulated hardware
    panda: PandaSettings | None = None  # in place of Fetch
    settings: RobotSettings = field(default_factory=RobotSettings)
    world: World = field(default_factory=World)
    part: str = CUBE
    seed: int = 0


class Robot(ABC):
    """`now` is in seconds. `watchers` are called after each tick of the physics."""

    model: Any
    data: Any

    def __init__(self, setup: Setup) -> None:
        self.setup, self.planner, self.now = setup, Planner.load(setup.model, setup.seed), 0.0
        self.supervisor = Supervisor(self.planner, self._obey, start_timeout_s=5.0, step_timeout_s=1.0)
        self.watchers: list[Callable[[], object]] = []
        self.latest: Step | None = None

    @property
    def part(self) -> np.ndarray:
        """Its true place."""
        return np.array(self.data.body("object0").xpos)

    @property
    def gripper(self) -> np.ndarray:
        return np.array(self.data.site(physics.GRIP_SITE).xpos)

    @abstractmethod
    def place(self, position: np.ndarray, yaw: float = 0.0) -> None:
        """Begin an episode, with the object at (x, y)."""

    @abstractmethod
    def tick(self) -> None:
        """Let a little time go by."""

    @abstractmethod
    def lead(self, touching: bool) -> np.ndarray:
        """From the gripper to where it has been commanded to be. Call it at every tick, or never."""

    def send(self, goal: Goal, **fields: Any) -> list[Result]:
        """The list gets the result when there is one."""
        results: list[Result] = []
        self.supervisor.begin(self.now, Request(goal=goal, on_result=lambda end, _: results.append(end), **fields))
        return results

    def run(self, seconds: float = math.inf, until: Callable[[], object] = lambda: False) -> None:
        ends_at = self.now + seconds
        while self.now < ends_at - 1e-9 and not until():
            self.tick()
            self.supervisor.watch(self.now)

    def reach(self, goal: Goal) -> Result:
        results = self.send(goal)
        self.run(until=lambda: results)
        return results[0]

    @abstractmethod
    def _obey(self, command: Command) -> None: ...

    def _publish(self, step: Step) -> None:
        self.latest = step
        self.supervisor.observe(self.now, step)

    def _tell_watchers(self) -> None:
        for watcher in self.watchers:
            watcher()


class Simulation(Robot):
    """As `sim_bridge` in real time."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.simulator = _fetch(setup, self.planner.task.name)
        self.model, self.data = self.simulator.env.model, self.simulator.env.data
        self.gate = CommandGate(self.planner.task.actions, max_age_steps=1)
        self.simulator.on_tick = self._on_tick
        self._commanded, self._lead, self._place = np.zeros(3), np.zeros(3), self.gripper

    def place(self, position: np.ndarray, yaw: float = 0.0) -> None:
        _place_on_fetch(self.simulator, self.setup, position, yaw)
        self.gate.begin_episode()

    def tick(self) -> None:
        self.simulator.step(self.gate.advance())
        self.now += self.planner.task.control_period_s
        self._publish(self.simulator.report(self.gate.episode, self.gate.step))

    def lead(self, touching: bool) -> np.ndarray:
        """It keeps no setpoint, so this is what an arm that kept one would have, for as long as a contact lasts."""
        (gain, lag_s), moved, self._place = physics.RESPONSE, self.gripper - self._place, self.gripper
        self._lead = self._lead + gain * self._commanded * TICK_S - moved if touching else lag_s * moved / TICK_S
        return self._lead

    def _on_tick(self, velocity: np.ndarray) -> None:
        self._commanded = velocity
        self._tell_watchers()

    def _obey(self, command: Command) -> None:
        self.gate.offer(*command)


class Hardware(Robot):
    """As `robot_bridge` on an arm. `delay_s` holds commands up."""

    def __init__(self, setup: Setup, noise: NoiseModel) -> None:
        super().__init__(setup)
        task, settings = self.planner.task, setup.settings
        self._servo: FetchServo | Panda
        if setup.panda:
            home = np.array([1.35, 0.75, 0.431 if task.pushing else 0.535])
            self._servo = Panda(setup.panda, setup.world, setup.part, home)
            settings = RobotSettings(**{**vars(settings), "max_width_m": MAX_WIDTH_M})
        else:
            self._servo = FetchServo(_fetch(setup, task.name))
        self.model, self.data = self._servo.model, self._servo.data
        self.adapter = RobotAdapter(_fetch_task(task.name), settings)
        self.arm = SimulatedHardware(self._servo, noise, setup.seed)
        self.bridge = BridgedArm(self.adapter, self.arm)
        self.delay_s: Callable[[], float] = lambda: 0.0
        self._commands: deque[tuple[float, Command]] = deque()

    def place(self, position: np.ndarray, yaw: float = 0.0, enable: bool = True) -> None:
        self.adapter.enable(False)
        if isinstance(self._servo, Panda):
            self._servo.place(position, yaw)
        else:
            _place_on_fetch(self._servo.simulator, self.setup, position, yaw)
        self.arm.forget()
        self.run(0.6)
        self.adapter.enable(enable)

    def tick(self) -> None:
        if step := self.bridge.due_step():
            self._publish(step)
        commanded = False
        while self._commands and self._commands[0][0] <= self.now:
            commanded |= self.adapter.offer(self.now, *self._commands.popleft()[1])
        self.bridge.tick(commanded=commanded)
        self.now = self.bridge.now
        self._tell_watchers()

    def lead(self, touching: bool) -> np.ndarray:
        return np.asarray(self._servo.setpoint + self.arm.motion_to_come - self.gripper)

    def _obey(self, command: Command) -> None:
        self._commands.append((self.now + self.delay_s(), command))


def make_robot(setup: Setup) -> Robot:
    return Simulation(setup) if setup.noise is None else Hardware(setup, setup.noise)


def _fetch_task(name: str) -> FetchTask:
    task = TASKS[name]
    assert isinstance(task, FetchTask)
    return task


def _fetch(setup: Setup, name: str) -> FetchSimulator:
    simulator = FetchSimulator(_fetch_task(name), setup.world, setup.seed)
    if setup.part != CUBE:
        scene = physics.scene_of(simulator.env, setup.world)
        shape(scene, setup.part, physics.cube_mass(setup.world))
        physics.install(simulator.env, scene)
    return simulator


def _place_on_fetch(simulator: FetchSimulator, setup: Setup, position: np.ndarray, yaw: float) -> None:
    simulator.reset(setup.seed, np.array(position[:2]))
    simulator.env.data.joint("object0:joint").qpos[:] = resting_pose(setup.part, position, yaw)
    mujoco.mj_forward(simulator.env.model, simulator.env.data)
    simulator.end_motion()
