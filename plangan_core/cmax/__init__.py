"""CMAX, CMAX++ and Adaptive-CMAX++ (Vemula and others, RSS 2020 and AAAI 2021), over any model.

They finish a task with a model that is wrong in places, and never change the model.
"""

from plangan_core.cmax.agent import Agent, Rehearsal
from plangan_core.cmax.discrepancies import Balls, Discrepancies, Pairs
from plangan_core.cmax.estimators import Estimator, Table
from plangan_core.cmax.search import Edge, Model, NoRouteError, Search, search
from plangan_core.cmax.strategy import Schedule, Strategy, exponential, linear, prefers_cmax, stepped, time_decay

__all__ = [
    "Agent",
    "Balls",
    "Discrepancies",
    "Edge",
    "Estimator",
    "Model",
    "NoRouteError",
    "Pairs",
    "Rehearsal",
    "Schedule",
    "Search",
    "Strategy",
    "Table",
    "exponential",
    "linear",
    "prefers_cmax",
    "search",
    "stepped",
    "time_decay",
]
