"""How the controls move a discovered effector, and the limits that keep it at work near the object."""

import numpy as np
import torch
from torch import Tensor

from plangan_core.tasks.representation import length
from plangan_core.tasks.structured.steps import Steps, as_tensor, explained, fit
from plangan_core.tasks.structured.structure import Structure

# In contact distances:
_LEASH = 1.7  # from the object, along each axis
_OFF_LEVEL = 0.4
_HELD, _LIFTED = 0.7, 0.6
_OVER, _CLEAR = 0.7, 1.1  # from the object, beside it

_FIRST_CONTACTS = 40  # later ones are mostly of an object that is held already
_FIRST_EPISODES = 16  # likewise
_FIRST_STEPS = 500  # in later ones the controls follow from the state, so their effects cannot be told apart
_CLOSING = 0.6  # of a gap, in one step
_COASTING = 0.6  # of its last move, that an effector with momentum makes again
_CROSSTALK = 0.25  # of the strongest control's effect on an axis. Less is taken for an error of the fit.


class Steering:
    """The effector's move is `control @ gains + state @ drift`. Lengths are in the goal's units."""

    def __init__(self, structure: Structure, steps: Steps) -> None:
        assert structure.effector is not None
        spec, effector = steps.spec, structure.effector
        self.entries, axes = list(effector.entries), np.arange(spec.goal_dim)
        self.scales, self._offsets = np.array(effector.scales or [1.0] * spec.goal_dim), np.array(effector.offsets or 0)

        self._object = slice(spec.achieved_index, spec.achieved_index + spec.goal_dim)
        offset_map = np.zeros((spec.observation_dim + 1, spec.goal_dim))
        offset_map[spec.achieved_entries, axes], offset_map[self.entries, axes] = 1, -self.scales
        offset_map[-1] = -self._offsets
        self.offset_map = as_tensor(offset_map)  # affine, from a state to the object less the effector
        gaps = np.linalg.norm(steps.observations @ offset_map[:-1] + offset_map[-1], axis=1)
        gaps = gaps[steps.pushed & (steps.earlier(steps.speeds) < max(0.02, steps.jitter))][:_FIRST_CONTACTS]
        self.contact_m = float(np.median(gaps)) if len(gaps) >= 10 else spec.length_scale_m

        gains, drift = _response(steps.first(_FIRST_STEPS), self.entries, self.scales)
        self.step_m = float(np.abs(gains).max() * 0.6 * structure.stride)
        self._gains, self._drift, self._inverse = as_tensor(gains), as_tensor(drift), as_tensor(np.linalg.pinv(gains))

        flat, free = np.isin(axes, structure.flat_axes), np.isin(axes, structure.free_axes)
        self._flat, self._fixed, self.can_lift = as_tensor(flat), as_tensor(~flat & ~free), not (flat | free).all()
        self._has_level = flat.any()
        self._keep_chosen = torch.eye(spec.action_dim) - (self._gains * self._flat) @ self._inverse
        starts = steps.places[np.diff(steps.episodes, prepend=-1) > 0]
        self.rest = as_tensor(np.median(starts[:_FIRST_EPISODES], axis=0))
        above = np.array(spec.workspace.centre) >= self.rest.numpy()  # the side on which the goals lie
        self._sunk = as_tensor(np.where(flat | free, 0, np.where(above, -1, 1)))  # the way into its support

    @property
    def moving_controls(self) -> np.ndarray:
        """Whether each control moves the effector. Fingers do not."""
        return np.asarray(self._gains.abs().sum(1) > 0)

    def entry_values(self, place: np.ndarray) -> np.ndarray:
        """What the effector's entries read when it is at this place."""
        return np.asarray((place - self._offsets) / self.scales)

    def offset(self, state: Tensor) -> Tensor:
        """From the effector to the object."""
        return state @ self.offset_map[:-1] + self.offset_map[-1]

    def controls_along(self, axis: int) -> np.ndarray:
        """Whether each control moves the effector mostly along this axis."""
        return self.moving_controls & np.asarray(self._gains.abs().argmax(1) == axis)

    def chosen(self, control: Tensor) -> Tensor:
        """The part of a control that the learner chooses: not the motion along a flat axis."""
        return control @ self._keep_chosen

    def permitted(self, state: Tensor, control: Tensor) -> Tensor:
        """Beyond its leash the effector may stay or come nearer, but not stray. One that is over the object leaves."""
        offset, leash_m = self.offset(state), _LEASH * self.contact_m
        move = control @ self._gains + state @ self._drift
        allowed = torch.maximum(torch.minimum(move, torch.relu(offset + leash_m)), -torch.relu(leash_m - offset))
        if self._has_level:
            beside = offset * (1 - self._flat)
            over = (length(offset - beside) > _OFF_LEVEL * self.contact_m) & (length(beside - allowed) < self.contact_m)
            allowed = torch.where(over, beside * (1 - _CLEAR * self.contact_m / (length(beside) + 1e-9)), allowed)
        return self.chosen(control + (allowed - move) @ self._inverse).clamp(-1, 1)

    def applied(self, state: Tensor, control: Tensor) -> Tensor:
        """What is permitted. On a flat axis the effector comes to the object's resting level, but only beside it."""
        control = self.permitted(state, control)
        if not self._has_level:
            return control
        offset = self.offset(state)
        to_level = (offset + self.rest - state[..., self._object]) * self._flat
        over = length(offset * (1 - self._flat)) < _OVER * self.contact_m
        hovering = to_level * (1 - self.contact_m / (length(to_level) + 1e-9))
        to_level = torch.where(over & (length(to_level) > _OFF_LEVEL * self.contact_m), hovering, to_level)
        return (control + (_CLOSING * to_level - state @ self._drift * self._flat) @ self._inverse).clamp(-1, 1)

    def closing(self, state: Tensor, gap: Tensor) -> Tensor:
        """The control that moves the effector most of the way across a gap."""
        return ((_CLOSING * gap - state @ self._drift) @ self._inverse).clamp(-1, 1)

    def held_still(self, state: Tensor, control: Tensor) -> Tensor:
        return (control - (control @ self._gains + state @ self._drift) @ self._inverse).clamp(-1, 1)

    def sunk_m(self, state: Tensor) -> Tensor:
        """How far the object has been pressed or has fallen past where it rests, on the axes where it may be lifted."""
        return torch.relu((state[..., self._object] - self.rest) * self._sunk).sum(-1, keepdim=True)

    def off_level_m(self, state: Tensor) -> Tensor:
        """How far the object is from where it rests, on the flat axes."""
        return length((state[..., self._object] - self.rest) * self._flat)

    def is_lifted(self, state: Tensor) -> Tensor:
        """Whether the object is held, and well off its resting level."""
        height = length((state[..., self._object] - self.rest) * self._fixed)[..., 0]
        return self.is_held(state) & (height > _LIFTED * self.contact_m)

    def is_held(self, state: Tensor) -> Tensor:
        return length(self.offset(state))[..., 0] < _HELD * self.contact_m


def _response(steps: Steps, entries: list[int], scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gains and the drift. Momentum shows in the one entry that follows the last move along an axis most nearly."""
    moves = steps.changes[:, entries] * scales
    gains, drift = (np.zeros((rows.shape[1], moves.shape[1])) for rows in (steps.controls, steps.observations))
    for axis, move in enumerate(moves.T):
        shares = explained(steps.earlier(move)[:, None], steps.observations)
        coasts = fit(np.column_stack([steps.earlier(move), steps.controls]), move)[0][0] > _COASTING
        inputs = np.hstack([steps.controls, steps.observations[:, shares.argmax(), None] * coasts])
        unhindered = np.abs(move) > 0.2 * move.std()  # an effector that presses on something does not move
        slopes, _ = fit(inputs[unhindered], move[unhindered]) if unhindered.any() else fit(inputs, move)
        gains[:, axis], drift[shares.argmax(), axis] = slopes[:-1], slopes[-1]
    return np.where(np.abs(gains) > _CROSSTALK * np.abs(gains).max(0), gains, 0), drift
