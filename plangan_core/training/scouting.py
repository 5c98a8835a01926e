"""How a run explores before it has a planner: at random, and then by way of the effector that it has found."""

from itertools import count

import numpy as np
import torch

from plangan_core.tasks.structured.representation import Structured
from plangan_core.training.collection import Policy
from plangan_core.training.correlated_noise import correlated_noise

SCOUTING_STEPS = 25  # of each environment in a round

_APPROACH_STEPS = (8, 13)
_GRASP_STEPS = 3


def scouting_policy(representation: Structured, steered: np.ndarray, rng: np.random.Generator) -> Policy:
    """For one round. The environments that are `steered` keep coming back to the object, if there is an effector.

    Noise alone hardly ever lifts anything. So where an object may be lifted, the effector comes to it, reverses the
    controls that do not move it, and heads for the goal.
    """
    limits, steering = representation.spec.actions, representation.steering
    shape, clock = (len(steered), representation.control_dim), count()
    noise, fingers = correlated_noise(rng, shape), 2 * rng.normal(size=shape)
    arrival = rng.integers(*_APPROACH_STEPS, (len(steered), 1))

    def act(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
        white, drift, step = rng.uniform(-1, 1, shape), next(noise), next(clock)
        actions = np.asarray(limits.centre + limits.half_extent * np.clip(0.7 * white + drift, -1, 1), np.float32)
        if not steering:
            return actions
        states = torch.tensor(observations).float()
        to_object = steering.closing(states, steering.offset(states)).numpy()
        if steering.can_lift and not steering.moving_controls.all():
            to_goal = steering.closing(states, torch.tensor(goals).float() - representation.achieved(states)).numpy()
            moves = np.where(step < arrival + _GRASP_STEPS, to_object + 0.15 * white, to_goal + 0.6 * drift)
            controls = np.where(
                steering.moving_controls, moves, np.where(step < arrival, fingers, -fingers) + 0.3 * white
            )
        else:
            controls = to_object + 0.3 * white + drift
        actions[steered] = representation.action(states, torch.tensor(controls).float().clamp(-1, 1)).numpy()[steered]
        return actions

    return act
