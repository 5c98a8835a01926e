"""What is so of a task, as discovery finds it or as a task declares it.

An *entry* is an index into the observation, and an *axis* is one into the goal.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from plangan_core.errors import InputError
from plangan_core.runtime.spec import TaskSpec
from plangan_core.schema import Count, Number, Schema, validate


class Effector(Schema):
    """What moves the object. Along each axis it is at `entry * scale + offset`, in the goal's units."""

    entries: tuple[Count, ...]
    scales: tuple[Number, ...] = ()  # none is 1 for all
    offsets: tuple[Number, ...] = ()  # none is 0 for all


class Structure(Schema):
    """The defaults are no structure at all."""

    effector: Effector | None = None
    free_axes: tuple[Count, ...] = ()  # along which only relative places matter
    anchored_axes: tuple[Count, ...] = ()  # free axes along which the place matters after all, as near an arm's reach
    flat_axes: tuple[Count, ...] = ()  # along which the object should not move
    vectors: tuple[tuple[Count, ...], ...] = ()  # for each axis, the entries that are velocities along it
    irrelevant: tuple[Count, ...] = ()  # entries that are neither inputs nor predicted
    mirrors: tuple[Count, ...] = ()  # free axes that may be reversed
    stride: Count = Field(default=1, ge=1, le=100)  # environment steps in one of the learner's

    def __str__(self) -> str:
        lines = {"effector": "none, so the actions move what must arrive"}
        if effector := self.effector:
            fixed = sorted({*range(len(effector.entries))} - {*self.free_axes, *self.flat_axes})
            scales = f", times {_listed([f'{scale:.3g}' for scale in effector.scales])}" if effector.scales else ""
            lines = {
                "effector": f"entries {_listed(effector.entries)}{scales}",
                "goal axes": f"free {_listed(self.free_axes)}; fixed {_listed(fixed)}; flat {_listed(self.flat_axes)}",
                "vectors": "; ".join(f"{_listed(each)} along {axis}" for axis, each in enumerate(self.vectors))
                or "none",
                "axes on which the place matters": _listed(self.anchored_axes),
                "mirrored axes": _listed(self.mirrors),
            }
        lines |= {"irrelevant entries": _listed(self.irrelevant), "stride": str(self.stride)}
        return "\n".join(f"  {name}: {text}" for name, text in lines.items())


def declared_fields(values: Mapping[str, Any], spec: TaskSpec) -> dict[str, Any]:
    """Check some of a `Structure`'s fields against a task. An effector may be given by its entries alone."""
    source, values = f"the structure of {spec.name}", dict(values)
    if isinstance(values.get("effector"), Sequence):
        values["effector"] = {"entries": values["effector"]}
    structure = validate(Structure, values, source)
    effector, axes = structure.effector, spec.goal_dim
    per_axis = {"vectors": structure.vectors} | (
        {f"effector.{name}": each for name, each in effector} if effector else {}
    )
    for name, each in per_axis.items():
        if len(each) != axes and (each or name == "effector.entries"):
            raise InputError(f"{source}: {name} needs one item for each of the goal's {axes} axes, and has {len(each)}")
    if structure.stride >= spec.episode_steps > 1:
        raise InputError(f"{source}: stride must be below the episode's {spec.episode_steps} steps")
    if effector and 0 in effector.scales:
        raise InputError(f"{source}: effector.scales may not be 0")
    entries = {
        "effector": effector.entries if effector else (),
        "vectors": sum(structure.vectors, ()),
        "irrelevant": structure.irrelevant,
    }
    by_axis = {name: getattr(structure, name) for name in ("free_axes", "anchored_axes", "flat_axes", "mirrors")}
    for fields, count in ((entries, spec.observation_dim), (by_axis, axes)):
        for name, indices in fields.items():
            if wrong := [index for index in indices if not 0 <= index < count]:
                raise InputError(f"{source}: {name} takes numbers from 0 to {count - 1}, and has {wrong[0]}")
    if needed := {*structure.irrelevant} & {
        *entries["effector"],
        *spec.achieved_entries,
    }:
        raise InputError(
            f"{source}: entry {min(needed)} is the object's or the effector's place, so it is not irrelevant"
        )
    return {name: getattr(structure, name) for name in values}


def _listed(values: Sequence[object]) -> str:
    return ", ".join(map(str, values)) or "none"
