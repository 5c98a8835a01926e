"""Puts a router together, for the command line and for the node alike."""

from plangan_core.cmax import Strategy
from plangan_core.errors import InputError
from plangan_core.repetition.carry_router import CarryRouter
from plangan_core.repetition.memory import Memory
from plangan_core.repetition.router import CmaxRouter, DirectRouter, Router
from plangan_core.repetition.waypoints import RoutePlanner, WaypointRouter
from plangan_core.runtime.spec import TaskSpec

STRATEGIES = ("adaptive", "cmaxpp", "cmax", "none")


def make_router(strategy: str, task: TaskSpec, memory: Memory, routes: RoutePlanner | None = None) -> Router:
    """With `routes`, the strategy takes over only where they turn out to be wrong."""
    if strategy not in STRATEGIES:
        raise InputError(f"unknown strategy '{strategy}': the strategies are {', '.join(STRATEGIES)}")
    kind = CarryRouter if task.grasps else CmaxRouter
    router = DirectRouter() if strategy == "none" else kind(Strategy(strategy), task, memory)
    return WaypointRouter(routes, router, task) if routes else router
