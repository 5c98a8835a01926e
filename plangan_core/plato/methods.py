"""PLATO and its baselines, which differ only in who acts and in what is taught."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Method:
    acts_adapted: bool = False  # the teacher leans toward the learner when it acts
    labels_adapted: bool = False  # and when it labels
    teacher_decay: float = 1.0  # in iteration i the teacher takes a step with this chance to the power i

    @property
    def adapts(self) -> bool:
        return self.acts_adapted or self.labels_adapted


METHODS = {
    "plato": Method(acts_adapted=True),
    "supervised": Method(),
    "dagger": Method(teacher_decay=0.0),
    "coaching": Method(labels_adapted=True, teacher_decay=0.0),
    "mpc-gps": Method(acts_adapted=True, labels_adapted=True),  # in its style: no trajectory is optimised offline
}


@dataclass(frozen=True, kw_only=True)
class DistillSettings:
    seed: int = 0
    method: str = "plato"
    env_steps: int = 80_000
    kl_weight: float = 0.02  # in the planner's costs, where a step away from the goal is about 1
    position_noise_m: float = 0.002
