"""The three strategies, and how the adaptive one moves from the first to the second."""

from collections.abc import Callable
from enum import Enum

Schedule = Callable[[int], float]  # the repetition, counted from 1 -> alpha, at least 1


class Strategy(str, Enum):
    CMAX = "cmax"  # avoid every transition known to be wrong
    CMAXPP = "cmaxpp"  # learn what such a transition is really worth
    ADAPTIVE = "adaptive"  # CMAX while its route costs at most alpha times that of CMAX++


def prefers_cmax(cmax_cost: float, cmaxpp_cost: float, alpha: float, penalty: float) -> bool:
    """Adaptive-CMAX++'s choice.

    The test against the penalty is not in the paper. Without it, a large alpha lets CMAX repeat a blocked
    action for ever.
    """
    return cmax_cost <= alpha * cmaxpp_cost and cmax_cost < penalty


def exponential(beta: float, rate: float) -> Schedule:
    return lambda repetition: 1 + beta * rate ** (repetition - 1)


def time_decay(beta: float) -> Schedule:
    return lambda repetition: 1 + beta / repetition


def stepped(beta: float, repetitions: int, every: int) -> Schedule:
    """Falls every `every` repetitions, to 1 after `repetitions`."""
    return lambda repetition: 1 + beta * max(0.0, 1 - (repetition - 1) // every * every / repetitions)


def linear(beta: float, repetitions: int) -> Schedule:
    return stepped(beta, repetitions, every=1)
