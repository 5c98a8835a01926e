"""What a goal needs besides the controller when the object is grasped: setting it down, letting go and retreating."""

import math

import numpy as np

from plangan_core.runtime.arrival import Arrival
from plangan_core.runtime.goal import Approach, Contact, Failure, Outcome
from plangan_core.runtime.gripper import Gripper, Motion
from plangan_core.runtime.protocol import Stall
from plangan_core.runtime.spec import FINGERS
from plangan_core.runtime.stalls import holds_object
from plangan_core.vectors import LEVEL, UP

STEEP = 0.7  # of a unit vector's z

Manoeuvre = Motion[Failure | None]

_HOVER = 0.45  # length scales above the table, at which the object is brought over its target
_OVER = 0.7  # length scales from there, within which it is set down
_LAST_M = 0.004  # above the table, from where it is lowered slowly
_TOUCH_DOWN_M_S = 0.04
_PRESS_M = 0.0005
_DOWN_M, _ASKEW_M = 0.0015, 0.0095  # above the table, at most
_SPARE_STEPS = 6
_FINGER_STEPS = 3
_EASING_OPEN = 0.004  # of an action: fingers that opened wide might strike a wall beside the object
_IN_LINE, _FINGERS_AT_TOP, _ASIDE = 0.45, 0.8, 0.36  # length scales
_CLEAR_M = 0.01  # of the fingertips above the object
_OVER_WALLS_M = 0.1


class Handling:
    """One goal's. It knows no more of the gripper than its place, which is all that a Fetch model says."""

    def __init__(self, gripper: Gripper, arrival: Arrival) -> None:
        self._gripper, self._arrival, self._task = gripper, arrival, gripper.task
        self._landed = False
        self._sides = [1.0, -1.0]  # along y, from which a grasp is still to be tried

    @property
    def may_end(self) -> bool:
        """If the object is at its target."""
        if self._arrival.goal.release:
            return not self._is_engaged
        return not (self._lands and self.holding and self._lift_m > (_ASKEW_M if self._landed else self._down_m))

    @property
    def holding(self) -> bool:
        closed = self._gripper.state.last_action[FINGERS] <= 0
        return holds_object(self._gripper) and (closed or self._lift_m > _CLEAR_M)

    def approach(self) -> Motion[None]:
        """Over what may be in the way, if the goal asks. And up, since fingers that open beside the object shove it."""
        gripper, above_m = self._gripper, self._level_with_top_m + _CLEAR_M
        offset = gripper.position - gripper.object
        beside = offset[2] < self._level_with_top_m / 2 and _IN_LINE * self._reach_m < math.hypot(*offset[:2])
        if self.holding:
            return
        if self._arrival.goal.approach == Approach.FROM_ABOVE:
            height = max(gripper.position[2], self._travel_height)
            for place in (gripper.position, gripper.object):
                yield from gripper.move(place * LEVEL + height * UP, within_m=_CLEAR_M)
        elif beside:
            yield from gripper.move(gripper.position + (above_m - offset[2]) * UP, within_m=_CLEAR_M)

    def manoeuvre(self) -> Manoeuvre | Failure | None:
        """The fixed motion that is due, if one is. Otherwise the controller takes the next step."""
        goal = self._arrival.goal
        if self.holding and self._lands and self._is_over_target():
            return self._set_down(self._arrival.target, let_go=goal.release)
        if goal.release and self._arrival.arrived and self._is_engaged and self._lift_m < _CLEAR_M / 2:
            return self._let_go()
        return None

    def recovery(self, stall: Stall) -> Manoeuvre | Failure | None:
        """None leaves the stall to the goal loop's own rules."""
        x, y, z = (stall.position - self._gripper.object) / self._task.length_scale_m
        straddles = max(abs(x), abs(y)) < _IN_LINE and z > _FINGERS_AT_TOP
        if straddles and stall.direction[2] < -STEEP and self._sides:  # so a finger has landed on something else
            return self._grasp_off_centre(self._sides.pop())
        return None

    def situation(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The observation, the goal and the tolerance that the controller is shown."""
        observation, target = self._gripper.state.observation, self._arrival.target
        tolerance_m, scale_m = self._arrival.tolerances_to_aim_for[0], self._task.length_scale_m
        if not self._lands:
            return observation, target, tolerance_m
        return observation, target + _HOVER * scale_m * UP, min(tolerance_m, _HOVER * scale_m / 2)

    def steer(self, action: np.ndarray) -> np.ndarray:
        """The controller's action. An object in the air is kept hold of, and one on a route follows its slope."""
        if not self.holding:
            return action
        action, goal = action.astype(float), self._arrival.goal
        if self._lift_m > _CLEAR_M:
            action[FINGERS] = -1
        offset = self.situation()[1][:3] - self._gripper.object
        way_m, level = math.hypot(*offset[:2]), math.hypot(*action[:2])
        if (self._lands or goal.pass_through) and way_m > self._gripper.arm.metres_per_action:
            # It climbs no later than on a straight line, and comes down no sooner.
            action[2] = max(action[2], level * offset[2] / way_m)
            action[:3] /= max(1.0, action[2])
        return action

    def restrict(self, action: np.ndarray) -> np.ndarray:
        """Any action, the controller's or a fixed motion's, within what is known of the scene."""
        return action

    @property
    def _lands(self) -> bool:
        return self._arrival.goal.release

    @property
    def _lift_m(self) -> float:
        return float(self._gripper.object[2] - self._arrival.rest_height)

    @property
    def _down_m(self) -> float:
        return _DOWN_M + 2 * self._gripper.state.uncertainty_m

    @property
    def _level_with_top_m(self) -> float:
        """The gripper's height above the object's centre, with its fingertips level with the object's top."""
        return 0.9 * self._task.length_scale_m

    @property
    def _travel_height(self) -> float:
        return self._arrival.rest_height + self._level_with_top_m + _OVER_WALLS_M

    @property
    def _reach_m(self) -> float:
        """From the object's centre, within which the gripper may be touching it."""
        return 1.2 * self._task.length_scale_m

    @property
    def _is_engaged(self) -> bool:
        offset = self._gripper.position - self._gripper.object
        return bool(math.hypot(*offset[:2]) < self._reach_m and offset[2] < self._level_with_top_m + _CLEAR_M / 4)

    def _is_over_target(self) -> bool:
        offset, scale_m = self._arrival.target - self._gripper.object, self._task.length_scale_m
        return math.hypot(*offset[:2]) < _OVER * scale_m and self._lift_m < (_HOVER + 1) * scale_m

    def _is_lined_up(self, place: np.ndarray) -> bool:
        within_m = min(self._arrival.goal.tolerance_m / 2, _LAST_M)
        return math.dist(place, self._gripper.object) < within_m + self._gripper.state.uncertainty_m

    def _carry_to(self, place: np.ndarray, speed: float = 1.0) -> np.ndarray:
        gripper = self._gripper
        action = gripper.toward(gripper.position + place - gripper.object, speed)
        action[FINGERS] = -1
        return action

    def _set_down(self, place: np.ndarray, *, let_go: bool) -> Manoeuvre:
        """Line the object up just above the table at (x, y), and lower it slowly. Only then may the fingers open."""
        gripper, step_m = self._gripper, self._gripper.arm.metres_per_action
        on_table = np.append(place[:2], self._arrival.rest_height)
        above = on_table + UP * np.clip(self._lift_m, 0, _LAST_M)  # one that is on the table may be too heavy to lift
        for _ in range(round(2 * math.dist(above, gripper.object) / step_m) + _SPARE_STEPS):
            if not self.holding or self._is_lined_up(on_table + UP * np.clip(self._lift_m, 0, _LAST_M)):
                break
            yield self._carry_to(above)
        speed = _TOUCH_DOWN_M_S * self._task.control_period_s / step_m * gripper.arm.position_gain
        before_m = math.inf
        for _ in range(2 * _SPARE_STEPS):
            if not self.holding:
                return None
            # One that hangs askew, or lies deep in the fingers, stops with its centre a little higher.
            stopped = before_m - _PRESS_M < self._lift_m < _ASKEW_M and gripper.state.one_step_on
            if stopped or self._lift_m < self._down_m:
                self._landed = True
                return (yield from self._let_go()) if let_go else None
            before_m = self._lift_m
            yield self._carry_to(on_table - _PRESS_M * UP, speed)
        contact = Contact(gripper.object - UP * self._task.length_scale_m / 2, by_object=True)
        return Failure(Outcome.BLOCKED, f"the object stops {self._lift_m:.3f} m above the table, still held", contact)

    def _grasp_off_centre(self, side: float) -> Manoeuvre:
        """With one finger close to the object, for a wall stands on that side. The fingers open along y."""
        gripper = self._gripper
        place = gripper.object + np.array([0, side * _ASIDE * self._task.length_scale_m, 0])
        yield from gripper.move(place * LEVEL + (gripper.position[2] + _CLEAR_M / 2) * UP, within_m=_LAST_M / 2)
        yield from gripper.move(place, within_m=_LAST_M, speed=0.4)
        for _ in range(_FINGER_STEPS):
            yield np.append(gripper.toward(place)[:FINGERS], -1.0)
        return None

    def _let_go(self) -> Manoeuvre:
        """Straight up, so that nothing sweeps the object along."""
        gripper = self._gripper
        if failure := (yield from self._open()):
            return failure
        height = gripper.object[2] + self._level_with_top_m + _CLEAR_M
        yield from gripper.move(gripper.position * LEVEL + height * UP, within_m=_CLEAR_M / 3)
        return None

    def _open(self) -> Manoeuvre:
        place = self._gripper.position
        for _ in range(_FINGER_STEPS):
            yield np.append(self._gripper.toward(place)[:FINGERS], _EASING_OPEN)
        return None
