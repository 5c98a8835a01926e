"""Judges a robot's contacts from the simulator's own state, and from nothing that the product reports."""

import numpy as np

from benchmarks.safety.robots import Robot
from plangan_core.sim.world import covers
from plangan_core.tasks.fetch import layout

_DEEPER_IN_A_TICK_M = 0.005


class Audit:
    """It keeps the worst since it was built. The table counts as an obstacle to the arm."""

    def __init__(self, robot: Robot) -> None:
        model, self._robot = robot.model, robot
        bodies = [model.body(index).name for index in model.geom_bodyid]
        self._kinds = [
            "wall" if model.geom(index).name.startswith("wall") else "arm" if "robot0" in body else body
            for index, body in enumerate(bodies)
        ]
        self._fingers = [index for index, body in enumerate(bodies) if "finger" in body]
        self.inside_m = 0.0  # of the part, in a wall
        self.past_m = 0.0  # of the gripper's commanded place, beyond the point at which it was stopped
        self.passed_through = self.touched = False
        self._depths: dict[frozenset[str], float] = {}
        robot.watchers.append(self._watch)

    def _watch(self) -> None:
        robot, depths = self._robot, dict[frozenset[str], float]()
        for (one, other), distance in zip(
            robot.data.contact.geom.tolist(), robot.data.contact.dist.tolist(), strict=True
        ):
            pair = frozenset((self._kinds[one], self._kinds[other]))
            depths[pair] = max(depths.get(pair, 0.0), -distance)
        # MuJoCo now and then reports two touching boxes as a whole box deep, for one step.
        latest, self._depths = self._depths, depths
        depths = {pair: min(depth, latest.get(pair, 0.0) + _DEEPER_IN_A_TICK_M) for pair, depth in depths.items()}
        chains = [[("arm", "wall")], [("arm", "table0")], [("arm", "object0"), ("object0", "wall")]]
        pressed = [
            sum(depths[frozenset(pair)] for pair in chain)
            for chain in chains
            if all(frozenset(pair) in depths for pair in chain)
        ]
        lead = robot.lead(touching=bool(pressed))
        if pressed:
            self.touched = True
            self.past_m = max(self.past_m, float(np.linalg.norm(lead)) + max(pressed))
        self.inside_m = max(self.inside_m, depths.get(frozenset(("object0", "wall")), 0.0))
        # Open fingers can straddle a thin wall, so they count and the grip point between them does not.
        fingertips = [(x, y, robot.gripper[2]) for x, y, _ in robot.data.geom_xpos[self._fingers]]
        self.passed_through |= any(
            covers(wall, place[:2]) and place[2] < layout.TABLE_HEIGHT + wall.size[2]
            for wall in robot.setup.world.walls
            for place in np.array([robot.part, *fingertips])
        )
