"""Fits a skill that knows only its grasp into a cell: the wrist's range, the known obstacles, misses and slips."""

import math
from collections.abc import Callable

import numpy as np
import shapely

from plangan_core.cell.description import Cell
from plangan_core.cell.free_space import clearing_lift, free_space, nearest_point
from plangan_core.cell.grasps import holds
from plangan_core.cell.roadmap import overhead_roadmap
from plangan_core.runtime.arrival import Arrival
from plangan_core.runtime.cell_spec import HEADING, PART, TILT, TOOL_HEADING, TOPPLED, WIDTH
from plangan_core.runtime.goal import Contact, Failure, Outcome
from plangan_core.runtime.gripper import Gripper
from plangan_core.runtime.handling import STEEP, Handling, Manoeuvre
from plangan_core.runtime.protocol import Stall, StallCause
from plangan_core.runtime.spec import FINGERS, WRIST
from plangan_core.runtime.wrist import Placed, Turn, Wrist
from plangan_core.vectors import LEVEL, unit

_TRIES = 4  # to grasp the part and keep hold of it
_FINGER_PATIENCE_S = 4.0
_STOPPED_M = 0.0005  # of the fingers' width, in a step
_GRIPPED_M, _FREED_M = 0.001, 0.01  # beyond the grasp's width
_SLIP_M, _SLIP_TILT = 0.004, 0.15
# Of that which the fingers have with the part's side in a good grasp. In the air, a wall may be under the part.
_LEAST_OVERLAP, _LEAST_OVERLAP_ALOFT = 0.6, 0.25
_OFF_TABLE_M = 0.003
_ON_TABLE_M = 0.002  # a target that is no higher is on it
_PASSING_M, _SAG_M = 0.003, 0.006  # beside an obstacle, and below the height at which it is to be passed
_BACK_OFF_M = 0.01
_RECENT_STEPS = 20


class CellHandling(Handling):
    def __init__(self, gripper: Gripper, arrival: Arrival, cell: Cell) -> None:
        super().__init__(gripper, arrival)
        assert cell.grasp is not None
        assert cell.tool.fingers is not None
        self._cell, self._grasp, self._opening_m = cell, cell.grasp, cell.tool.fingers.opening
        self._step_m, self._turn = gripper.arm.metres_per_action, gripper.arm.radians_per_action
        self._failed: list[float] = []  # the gripper's yaw at each grasp that came to nothing
        self._closing_due = False
        self._bails_out = False  # the part is being set down wherever it is, with no turn
        self._first_grip: np.ndarray | None = None  # `_grip`, as the present hold began
        self._seated = False  # whether a step has passed since then
        self._heading = np.zeros(3)  # of the latest move

    @property
    def holding(self) -> bool:
        gripper = self._gripper
        offset = gripper.object - gripper.position
        if self._lift_m > 2 * _OFF_TABLE_M:  # however little of it is still between the fingers
            return bool(holds(self._cell, offset * LEVEL, self._width_m))
        return bool(holds(self._cell, offset, self._width_m) and gripper.state.last_action[FINGERS] <= 0)

    def manoeuvre(self) -> Manoeuvre | Failure | None:
        if self._closing_due:
            return self._close()
        if not self.holding:
            dropped, self._first_grip = self._first_grip is not None, None
            if dropped:
                return self._try_again("the part has slipped out of the fingers")
            return super().manoeuvre() or self._why_it_cannot_be_grasped()
        if self._first_grip is None:
            self._first_grip, self._seated = self._grip(), False
        elif not self._seated:  # closing fingers square the part up, which its estimate shows a step later
            self._first_grip[:2], self._seated = self._grip()[:2], True
        if slip := self._after_slip(self._grip() - self._first_grip):
            return slip
        if self._needs_another_grasp() and self._is_over_target(landing=False):
            return self._set_down(self._arrival.target, let_go=True)  # another grasp will do the rest of the turn
        return super().manoeuvre()

    def recovery(self, stall: Stall) -> Manoeuvre | Failure | None:
        gripper = self._gripper
        if not stall.direction.any():
            x, y, _ = stall.position
            message = f"the wrist does not turn at ({x:.2f}, {y:.2f}): something is in the way, or it is at its limit"
            return Failure(
                Outcome.BLOCKED, message, Contact(gripper.object if self.holding else stall.position, self.holding)
            )
        # With a force sensor, a lift that the joints cannot make may feel like the end of the arm's reach. And a loaded
        # arm may not be seen to back off, although it has just been seen to obey.
        obeyed = np.ptp(self._arrival.path[-_RECENT_STEPS:], axis=0).max() > _BACK_OFF_M / 2
        overloaded = stall.direction[2] > STEEP or (stall.cause is StallCause.NO_RESPONSE and obeyed)
        if self.holding and (stall.cause is StallCause.OBSTACLE or overloaded):
            return self._blocked(stall.direction)
        near = math.dist(gripper.object[:2], stall.position[:2]) < self._reach_m
        if near and not self.holding and stall.direction[2] < -STEEP and len(self._failed) < _TRIES - 1:
            return self._try_again("")
        return None

    def situation(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The controller heads for the nearest grasp and the nearest equal pose. So it is shown a short way there."""
        observation, target, tolerance_m = super().situation()
        observation, tool, part = observation.copy(), self._tool, self._part
        short_turn = 0.4 * math.pi / max(1, self._cell.part.symmetry)
        if not self.holding:
            turn = self._wrist.turn_to_grasp(part, self._goal, self._failed)
            yaw = tool.yaw + turn - np.clip(turn, -short_turn, short_turn)
            observation[TOOL_HEADING] = math.cos(yaw), math.sin(yaw)
            if (way := self._way(tool.place, part.place)) is not None:
                observation[PART][:2] = way[-1]
            return observation, np.append(target, part.yaw)[: self._task.goal_dim], tolerance_m
        way = self._way(part.place, target)
        way = np.array([part.place[:2], target[:2]]) if way is None else way
        lift_m = clearing_lift(self._cell, way, self._cell.carried_radius + _PASSING_M)
        yaw = part.yaw + np.clip(self._turn_to_goal().angle, -2 * short_turn, 2 * short_turn)
        aim = np.array([*way[-1], max(target[2], self._arrival.rest_height + lift_m), yaw])
        return observation, aim[: self._task.goal_dim], tolerance_m

    def steer(self, action: np.ndarray) -> np.ndarray:
        """The fingers close in a motion of their own. The part is lifted first, and never turned past its yaw."""
        action, gripper, goal = action.astype(float), self._gripper, self._arrival.goal
        if not self.holding:
            self._closing_due, action[FINGERS] = bool(action[FINGERS] <= 0), 1.0
            if not self._cell.part.symmetry:  # it has a grasp at every yaw
                action[WRIST] = np.clip(self._wrist.turn_to_grasp(self._part, None, self._failed) / self._turn, -1, 1)
            return action
        to_turn = self._turn_to_goal().angle / self._turn
        action[FINGERS], action[WRIST] = -1, np.clip(action[WRIST], min(to_turn, 0), max(to_turn, 0))
        slides = goal.pass_through and self._arrival.target[2] < self._arrival.rest_height + _ON_TABLE_M
        if self._lift_m >= _OFF_TABLE_M:
            return super().steer(action)
        if slides:
            action[2] = 0  # the table bears its weight
        elif (rise_m := self.situation()[1][2] - gripper.object[2]) > _OFF_TABLE_M:
            return np.array([0, 0, min(rise_m, 4 * _OFF_TABLE_M) / self._step_m, -1, 0])
        return action

    def restrict(self, action: np.ndarray) -> np.ndarray:
        """Within the arm's reach and the wrist's range, and over the known obstacles."""
        cell, tool, move = self._cell, self._gripper.position, action[:3] * self._step_m
        to_reach = nearest_point(free_space(cell).tool_above, tool[:2] + move[:2]) - tool[:2]
        move[:2] = unit(to_reach) * min(math.hypot(*to_reach), math.hypot(*move[:2]))
        if self.holding:
            place, radius_m, lift_m = self._gripper.object[:2], cell.carried_radius, self._lift_m
        else:
            place, radius_m, lift_m = tool[:2], cell.tool.diameter / 2, tool[2] - cell.table.height
        if move.any() and (needed_m := clearing_lift(cell, np.array([place, place + move[:2]]), radius_m)):
            move[2] = max(move[2], min(self._step_m, needed_m - lift_m))
            move[:2] *= lift_m > needed_m - _SAG_M
        turn = np.clip(action[WRIST] * self._turn, *self._wrist.room(tool + move)) if action[[0, 1, WRIST]].any() else 0
        self._heading = unit(move) if move.any() else self._heading
        return np.array([*move / self._step_m, action[FINGERS], np.clip(turn / self._turn, -1, 1)])

    @property
    def _lands(self) -> bool:
        on_table = self._arrival.target[2] < self._arrival.rest_height + _ON_TABLE_M
        return on_table and not self._arrival.goal.pass_through

    @property
    def _level_with_top_m(self) -> float:
        return self._cell.part.height / 2

    @property
    def _travel_height(self) -> float:
        return self._cell.travel_height

    @property
    def _reach_m(self) -> float:
        return self._cell.part.radius + self._cell.tool.diameter / 2

    @property
    def _width_m(self) -> float:
        return float(self._gripper.state.observation[WIDTH])

    @property
    def _tool(self) -> Placed:
        return Placed(self._gripper.position, _yaw(self._gripper.state.observation[TOOL_HEADING]))

    @property
    def _part(self) -> Placed:
        return Placed(self._gripper.object, _yaw(self._gripper.state.observation[HEADING]))

    @property
    def _goal(self) -> Placed | None:
        """None if any yaw will do."""
        yaw = self._arrival.goal.yaw
        return (
            None
            if yaw is None or self._bails_out or not self._cell.part.symmetry
            else Placed(self._arrival.target, yaw)
        )

    @property
    def _wrist(self) -> Wrist:
        return Wrist(self._cell, self._tool)

    def _turn_to_goal(self) -> Turn:
        return self._wrist.turn_to_goal(self._part.yaw, goal) if (goal := self._goal) else Turn(0.0, 0.0)

    def _needs_another_grasp(self) -> bool:
        goal = self._arrival.goal
        return not goal.pass_through and self._turn_to_goal().shortfall > goal.angle_tolerance / 4

    def _way(self, start: np.ndarray, end: np.ndarray) -> np.ndarray | None:
        """(2, 2): a line toward the next turn round the arm's base, as long as all the way; or None."""
        heading = overhead_roadmap(self._cell).heading(start[:2], end[:2])
        if heading is None or heading.remaining_m < math.dist(start[:2], end[:2]) + _PASSING_M:
            return None
        return np.array([start[:2], start[:2] + unit(heading.waypoint - start[:2]) * heading.remaining_m])

    def _is_over_target(self, *, landing: bool = True) -> bool:
        near = math.dist(self._arrival.target[:2], self._gripper.object[:2]) < self._step_m
        turned = abs(self._turn_to_goal().angle) < self._turn
        return turned and (super()._is_over_target() if landing else near)

    def _is_lined_up(self, place: np.ndarray) -> bool:
        turned = abs(self._turn_to_goal().angle) <= self._arrival.goal.angle_tolerance / 2
        return turned and super()._is_lined_up(place)

    def _carry_to(self, place: np.ndarray, speed: float = 1.0) -> np.ndarray:
        """The part swings about the fingers as they turn, which the move makes up for."""
        turn = float(np.clip(self._turn_to_goal().angle, -speed * self._turn, speed * self._turn))
        x, y, _ = self._gripper.object - self._gripper.position
        action = super()._carry_to(place - turn * np.array([-y, x, 0]), speed)
        action[WRIST] = turn / self._turn
        return action

    def _grip(self) -> np.ndarray:
        """How the part lies in the fingers: its x, y and z in their frame, and its tilt."""
        tool, offset = self._tool, self._gripper.object - self._gripper.position
        level = complex(*offset[:2]) * np.exp(-1j * tool.yaw)
        return np.array([level.real, level.imag, offset[2], self._gripper.state.observation[TILT]])

    def _after_slip(self, change: np.ndarray) -> Manoeuvre | None:
        """A part that sinks in the fingers is too heavy for this hold. One that is held back has met something."""
        most_m = _SLIP_M + 4 * self._gripper.state.uncertainty_m
        # It may also have crept down over many goals, until the fingers have little left of it.
        overlap_m = self._cell.part.height / 2 + self._grip()[2] + 4 * self._gripper.state.uncertainty_m
        least = _LEAST_OVERLAP if self._lift_m < _OFF_TABLE_M else _LEAST_OVERLAP_ALOFT
        crept = overlap_m < least * (self._cell.part.height - self._grasp.height)
        if math.hypot(*change[:3]) < most_m and change[3] < _SLIP_TILT and not crept:
            return None
        if crept or change[2] < -most_m / 2 or self._heading[2] > STEEP:
            return self._try_again("the part slips in the fingers: is it too heavy for the gripper's force?")
        return self._back_away()

    def _back_away(self) -> Manoeuvre:
        heading = self._heading
        yield from self._gripper.move(self._gripper.position - _BACK_OFF_M * heading, within_m=_BACK_OFF_M / 3)
        return self._blocked(heading)

    def _blocked(self, direction: np.ndarray) -> Failure:
        part = self._cell.part
        extent_m = math.hypot(*direction * [part.inner_radius, part.inner_radius, part.height / 2])
        point = self._gripper.object + extent_m * direction
        cause = "cannot be lifted" if direction[2] > STEEP else "is blocked"
        return Failure(
            Outcome.BLOCKED, f"the object {cause} near ({point[0]:.2f}, {point[1]:.2f})", Contact(point, True)
        )

    def _why_it_cannot_be_grasped(self) -> Failure | None:
        cell, place = self._cell, self._gripper.object[:2]
        if self._gripper.state.observation[TILT] > TOPPLED:
            return Failure(Outcome.OBJECT_LOST, "the part has tipped over")
        if not shapely.dwithin(free_space(cell).overhead, shapely.Point(place), _BACK_OFF_M):
            return Failure(Outcome.OUT_OF_REACH, "the part lies where the arm cannot lift it")
        if clearing_lift(cell, place[None], cell.tool.diameter / 2 - math.hypot(*self._grasp.center)):
            return Failure(Outcome.OUT_OF_REACH, "the part lies too near a known obstacle for the hand")
        return None

    def _try_again(self, cause: str) -> Manoeuvre:
        """Set the part down where it is, if it is still held, and come away."""
        self._failed.append(self._tool.yaw)
        self._bails_out = True
        if self.holding:
            failure = yield from self._set_down(self._gripper.object, let_go=True)
        else:
            failure = yield from self._let_go()
        self._bails_out = False
        if not failure and len(self._failed) >= _TRIES:
            return Failure(Outcome.OBJECT_LOST, f"after {_TRIES} tries, {cause}")
        return failure

    def _close(self) -> Manoeuvre:
        self._closing_due = False
        failure = yield from self._work_fingers(-1.0, lambda width_m: abs(width_m - self._grasp.width) < _GRIPPED_M)
        if failure or self.holding:
            return failure
        return (yield from self._try_again("the fingers close on nothing: is the part where its tracker says?"))

    def _open(self) -> Manoeuvre:
        self._first_grip = None
        freed_m = min(max(self._width_m, self._grasp.width) + _FREED_M, self._opening_m - _ON_TABLE_M)
        return (yield from self._work_fingers(1.0, lambda width_m: width_m > freed_m))

    def _work_fingers(self, command: float, done: Callable[[float], bool]) -> Manoeuvre:
        """With the arm at rest, until they are `done` or have moved and stopped, however slow the gripper is."""
        start_m = before_m = self._width_m
        for _ in range(round(_FINGER_PATIENCE_S / self._task.control_period_s)):
            yield np.array([0, 0, 0, command, 0])
            stopped = abs(self._width_m - before_m) < _STOPPED_M < abs(self._width_m - start_m) / 4
            if done(self._width_m) or (stopped and command < 0):
                return None
            before_m = self._width_m
        return Failure(
            Outcome.INVALID_OBSERVATION, "the fingers are not seen to obey: is the gripper's driver running?"
        )


def _yaw(heading: np.ndarray) -> float:
    return math.atan2(heading[1], heading[0])
