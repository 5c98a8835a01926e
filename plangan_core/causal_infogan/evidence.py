"""Which transitions between abstract states the logs bear out. One false edge through a wall draws every route."""

from collections.abc import Sequence

import numpy as np

_LEAST_SHARE = 1e-4  # of all the logged steps
_ENOUGH_PASSES = 100  # through a state, for a way that none of them took to count as barred


def count_transitions(episodes: Sequence[np.ndarray], states: int) -> np.ndarray:
    """(states, states), from each episode's states by number, less those that are too rare or lie beyond a wall."""
    counts = np.zeros((states, states))
    for episode in episodes:
        np.add.at(counts, (episode[:-1], episode[1:]), 1)
    counts[counts <= _LEAST_SHARE * counts.sum()] = 0

    visits = [episode[np.diff(episode, prepend=-1) != 0] for episode in episodes]
    passes = np.concatenate([np.stack([each[:-2], each[1:-1], each[2:]], 1) for each in visits])
    for state in range(states):
        beyond = _beyond_a_wall(passes[passes[:, 1] == state][:, ::2], states)
        counts[state, beyond] = counts[beyond, state] = 0
    return counts


def _beyond_a_wall(passes: np.ndarray, states: int) -> np.ndarray:
    """(states,), from where each pass through one state came and went.

    A state that straddles a wall has two groups of neighbours, and no pass from one to the other. The less used group
    is cut off if any pass turns back in it, which tells it from a one-way lane that merely shares the state.
    """
    if len(passes) < _ENOUGH_PASSES:
        return np.zeros(states, bool)
    joined = np.eye(states, dtype=np.float32)
    joined[passes[:, 0], passes[:, 1]] = joined[passes[:, 1], passes[:, 0]] = 1
    for _ in range(states.bit_length()):
        joined = np.sign(joined @ joined)
    in_group = joined[:, passes[:, 0]] > 0  # (states, passes)
    main = joined[in_group.sum(1).argmax()] > 0
    return np.asarray(~main & in_group[:, passes[:, 0] == passes[:, 1]].any(1))
