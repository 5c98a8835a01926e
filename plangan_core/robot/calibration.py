"""Measures a cell by doing: the table's height, the tracker's noise and latency, and the arm's lag.

Like a goal it is fed steps and gives actions, so all of its motion goes through the safety layer.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from plangan_core.cell.free_space import free_space
from plangan_core.errors import PlanganError
from plangan_core.robot.adapter import RobotAdapter, RobotSettings
from plangan_core.robot.state import ArmSkill
from plangan_core.runtime.box import Box
from plangan_core.runtime.cell_spec import MAX_TABLE_ERROR_M, at_table_height
from plangan_core.runtime.gripper import Gripper, Motion, RobotState, face_contact
from plangan_core.runtime.protocol import HOLD, Step
from plangan_core.runtime.recoveries import approach_from_above
from plangan_core.runtime.spec import Pushing, TaskSpec
from plangan_core.vectors import LEVEL, UP, unit

SEARCH_M = MAX_TABLE_ERROR_M - 0.01  # above and below the table's stated height
PLAN = (
    "hold still for two seconds, raise the tool by 3 cm and move it up and down, lower it slowly until it touches the "
    f"table (at most {100 * SEARCH_M:.0f} cm below its stated height), and then give the part eight short pushes"
)

_STILL_S, _REST_S = 2.0, 0.7
_RISE_M, _BOBS = 0.03, 3
_CREEP_M = 0.0012  # in a step
_PRESSED_M = 0.001  # of shortfall, beyond three times its scatter
_CLEAR_M = 0.01  # between the tool and the part, as it goes down
_STROKES, _STROKE_M, _APPROACHES = 8, 0.015, 8
_SURELY_M = 0.004  # by which the part has moved
_LATENCIES_S = np.arange(0.0, 0.5, 0.002)
_MOST_STEPS = 1000


class Findings(NamedTuple):
    table_z_m: float
    pose_noise_m: float
    tracker_latency_s: float  # from the part's motion until its pose arrives
    arm_lag_s: float


def calibrating(settings: RobotSettings, skill: ArmSkill) -> RobotSettings:
    """Those settings, with room to find a table that is not where it is said to be."""
    limits = settings.limits or skill.tool_limits
    lowered = Box((*limits.low[:2], skill.cell.table.height - SEARCH_M), limits.high)
    return replace(settings, limits=lowered, table_leeway_m=SEARCH_M, tracker_latency_s=0.0)


class Calibration:
    """Give it each step of the adapter. Times are seconds on the adapter's clock."""

    def __init__(self, task: TaskSpec, adapter: RobotAdapter) -> None:
        assert task.arm is not None
        self._state = RobotState(np.empty(0), np.zeros(task.action_dim))
        self._gripper, self._monitor = Gripper(task, task.arm, self._state), adapter.layer.monitor
        self._tools: list[np.ndarray] = []  # rows of a time, x, y and z, as are the next
        self._parts: list[np.ndarray] = []
        self._now, self._steps, self._stalls = 0.0, 0, 0
        self._touching_down, self._action = False, HOLD
        self._stalled_at: np.ndarray | None = None
        adapter.on_tool, adapter.on_object = self._see_tool, self._see_part
        self._script = self._run()

    def refusal(self, observation: np.ndarray) -> str | None:
        """Why the tool cannot go straight down from here, if it cannot."""
        self._state.observation = observation
        cell, place = self._gripper.task.cell, self._gripper.position[:2]
        assert cell is not None
        margin_m = cell.tool.diameter / 2 + _CLEAR_M
        taken = shapely.union(self._gripper.outline, free_space(cell).obstacles)
        if not cell.table.holds(place, margin_m) or shapely.dwithin(taken, shapely.Point(place), margin_m):
            return f"move the tool over bare table, at least {100 * _CLEAR_M:.0f} cm from the part and from the edge"
        return None

    def _see_tool(self, time: float, position: np.ndarray) -> None:
        self._tools.append(np.append(time, position))

    def _see_part(self, arrived_at: float, position: np.ndarray) -> None:
        self._parts.append(np.append(arrived_at, position))

    def step(self, now: float, step: Step) -> np.ndarray | Findings:
        """The next action, or the findings. It raises PlanganError if it cannot go on."""
        self._now, self._steps, stall = now, self._steps + 1, step.safety.stall
        self._state.observation, self._state.uncertainty_m = step.observation, step.uncertainty_m
        self._state.one_step_on = bool(step.applied_action.size)
        self._state.last_action = step.applied_action if step.applied_action.size else self._state.last_action
        if step.safety.fault or self._steps > _MOST_STEPS:
            raise PlanganError(step.safety.fault or f"it has not finished in {_MOST_STEPS} steps")
        if stall and stall.number != self._stalls:
            self._stalls, self._stalled_at = stall.number, stall.position
            if not self._touching_down:
                x, y, z = stall.position
                raise PlanganError(
                    f"the arm was stopped at ({x:.2f}, {y:.2f}, {z:.2f}): clear the table of all but the part"
                )
        if not step.safety.probing:
            try:
                self._action = next(self._script)
            except StopIteration as stop:
                findings: Findings = stop.value
                return findings
        return self._action

    def _run(self) -> Motion[Findings]:
        began = self._now
        yield from self._rest(_STILL_S)
        noise_m = max(
            math.sqrt(_since(rows, began)[:, 1:].var(0, ddof=1).mean()) for rows in (self._parts, self._tools)
        )

        start = self._gripper.position
        for rise_m in (_RISE_M, _RISE_M / 3) * _BOBS:  # from which the safety layer learns the lag
            yield from self._gripper.move(start + rise_m * UP, within_m=0.004)
            yield from self._rest(_REST_S / 2)
        lag_s = self._monitor.response.lag_s

        table_z_m = yield from self._touch_table()
        self._gripper = replace(self._gripper, task=at_table_height(self._gripper.task, table_z_m))
        strokes = yield from self._push_in_strokes()
        return Findings(table_z_m, noise_m, fit_latency(np.array(self._tools), np.array(self._parts), strokes), lag_s)

    def _touch_table(self) -> Motion[float]:
        gripper = self._gripper
        assert gripper.task.cell is not None
        place, stated_m = gripper.position * LEVEL, gripper.task.cell.table.height
        if gripper.position[2] > stated_m + SEARCH_M + _CLEAR_M:
            yield from gripper.move(place + (stated_m + SEARCH_M + _CLEAR_M) * UP, within_m=0.004)
        self._touching_down, self._stalled_at = True, None
        while self._stalled_at is None:
            if gripper.position[2] < stated_m - SEARCH_M + _CREEP_M:
                raise PlanganError(
                    f"the tool met no table within {SEARCH_M:g} m of {stated_m:g}: check the cell and the tool"
                )
            yield -_CREEP_M / gripper.arm.metres_per_action * UP
            if self._is_pressed():
                began = self._now
                yield from self._rest(_REST_S)  # an arm that only lags catches up in this time
                if self._is_pressed():
                    self._stalled_at = _since(self._tools, began + _REST_S / 2)[:, 1:].mean(0)
        height_m = float(self._stalled_at[2])
        yield from gripper.move(place + (height_m + _CLEAR_M) * UP, within_m=0.002, speed=0.3)
        self._touching_down = False
        return height_m

    def _is_pressed(self) -> bool:
        return bool(-self._monitor.shortfall[2] > _PRESSED_M + 3 * self._monitor.scatter_m)

    def _push_in_strokes(self) -> Motion[list[tuple[float, float]]]:
        """When each began and ended, with the rests on either side."""
        gripper, pushing, strokes = self._gripper, self._gripper.task.pushing, []
        assert pushing is not None
        for _ in range(_APPROACHES):
            yield from approach_from_above(gripper, pushing, gripper.object + self._roomiest_way(pushing))
            yield from self._rest(_REST_S)  # a slow arm is still on its way down, and may overshoot onto the table
            yield from gripper.move(gripper.position * LEVEL + pushing.push_height_m * UP, within_m=0.002, speed=0.3)
            yield from self._rest(_REST_S)
            touching = False  # since the stroke before moved the part
            while self._has_room(way := unit((gripper.object - gripper.position) * LEVEL), _STROKE_M):
                gap_m = face_contact(gripper.outline, gripper.position[:2])[1] - pushing.finger_radius_m
                began, before, length_m = self._now, gripper.object, _STROKE_M + max(0.0, gap_m - _STROKE_M / 2)
                yield way * min(1.0, length_m / gripper.arm.metres_per_action)
                yield from self._rest(_REST_S)
                moved = math.dist(gripper.object[:2], before[:2]) > _SURELY_M
                if touching and moved:
                    strokes.append((began - _REST_S / 3, self._now))
                if len(strokes) == _STROKES:
                    yield from gripper.move(gripper.position - way * _CLEAR_M, within_m=0.004)
                    return strokes
                touching = moved
        raise PlanganError(
            "the part does not move with the tool: put it in the middle of the table, and check object_offset"
        )

    def _roomiest_way(self, pushing: Pushing) -> np.ndarray:
        """Judged from where the tool would really land, which near the edge of its reach is not behind the part."""

        def strokes_of_room(way: np.ndarray) -> int:
            real = np.append(unit(self._gripper.object[:2] - self._gripper.landing(pushing, -way)), 0.0)
            return next((count for count in range(13) if not self._has_room(real, (count + 1) * _STROKE_M)), 13)

        angles = np.linspace(0, math.tau, 16, endpoint=False)
        return max((np.array([math.cos(angle), math.sin(angle), 0.0]) for angle in angles), key=strokes_of_room)

    def _has_room(self, way: np.ndarray, length_m: float) -> bool:
        cell, position = self._gripper.task.cell, self._gripper.object[:2]
        assert cell is not None
        return bool(shapely.intersects_xy(free_space(cell).tolerated, *(position + way[:2] * length_m)))

    def _rest(self, seconds: float) -> Iterator[np.ndarray]:
        ends_at = self._now + seconds
        while self._now < ends_at:
            yield HOLD


def fit_latency(tools: np.ndarray, parts: np.ndarray, strokes: list[tuple[float, float]]) -> float:
    """The delay at which, in each stroke, the part's way is most nearly in proportion to the tool's.

    Rows of `tools` and `parts` are a time, x, y and z.
    """
    errors = np.zeros(len(_LATENCIES_S))
    for began, ended in strokes:
        tool, part = (rows[(began <= rows[:, 0]) & (rows[:, 0] <= ended)] for rows in (tools, parts))
        travel = tool[:, 1:3] @ unit(tool[-1, 1:3] - tool[0, 1:3])
        delayed = np.interp(part[:, 0] - _LATENCIES_S[:, None], tool[:, 0], travel)  # (latencies, poses)
        delayed -= delayed.mean(1, keepdims=True)
        errors -= ((delayed @ part[:, 1:3]) ** 2).sum(1) / ((delayed**2).sum(1) + 1e-12)
    return float(_LATENCIES_S[errors.argmin()])


def _since(rows: list[np.ndarray], time: float) -> np.ndarray:
    return np.array([row for row in rows if row[0] >= time])
