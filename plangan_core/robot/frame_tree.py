"""The frames that tf describes, and how they lay in each other lately. Times are the stamps' seconds."""

import bisect
import math
from collections import deque
from dataclasses import dataclass, field
from functools import reduce
from operator import itemgetter, matmul

import numpy as np

from plangan_core.errors import InputError
from plangan_core.frames import Pose

_KEPT = 2000  # samples of each link: two seconds of the fastest
_RESTART_S = 1.0  # a stamp so far back comes from a clock that has started again
_SAME_S = 1e-6

Placing = tuple[float, ...]  # x, y and z, and then a quaternion's x, y, z and w


class NotYetError(InputError):
    """The transforms that are needed may still arrive."""


@dataclass
class _Link:
    parent: str
    static: bool
    samples: deque[tuple[float, Placing]] = field(default_factory=lambda: deque(maxlen=_KEPT))

    @property
    def newest(self) -> float:
        return math.inf if self.static else self.samples[-1][0]

    def at(self, time: float) -> Pose:
        index = 0 if self.static else min(bisect.bisect(self.samples, time, key=itemgetter(0)), len(self.samples) - 1)
        (before, first), (after, second) = self.samples[max(0, index - 1)], self.samples[index]
        start, end = np.array(first), np.array(second)
        if start[3:] @ end[3:] < 0:  # the same turn, the short way round
            end[3:] *= -1
        placing = start + (end - start) * ((time - before) / (after - before) if after > before else 0.0)
        return Pose.checked(placing[:3].tolist(), placing[3:].tolist())


class FrameTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by the child's name

    def add(self, parent: str, child: str, time: float | None, placing: Placing) -> None:
        """With no time it is static. One that is out of order is dropped."""
        link, static = self._links.get(child), time is None
        if (
            link is None
            or time is None
            or (link.parent, link.static) != (parent, False)
            or time < link.newest - _RESTART_S
        ):
            link = self._links[child] = _Link(parent, static)
        elif time <= link.newest:
            return
        link.samples.append((time or 0.0, placing))

    def lookup(self, outer: str, inner: str, time: float | None = None) -> Pose:
        """Where `inner` lay in `outer`. With no time, it is the latest for which every link is known."""
        up, down = self._path(outer, inner)
        newest = min((link.newest for link in up + down), default=math.inf)
        time = newest if time is None else time
        if time > newest + _SAME_S:
            raise NotYetError(f"tf has '{inner}' in '{outer}' only until {time - newest:.3f} s before its stamp")
        if any(time < link.samples[0][0] - _SAME_S for link in up + down if not link.static):
            raise InputError(f"tf does not have '{inner}' in '{outer}' as long ago as its stamp")
        poses = [*(link.at(time).inverse() for link in up), *(link.at(time) for link in reversed(down))]
        return reduce(matmul, poses, Pose(np.zeros(3), np.eye(3)))

    def measured_at(self, outer: str, inner: str) -> float:
        """The latest stamp of the moving link nearest to `inner`, such as a tag's, for which the rest are known."""
        up, down = self._path(outer, inner)
        if not (moving := [link for link in down + up[::-1] if not link.static]):
            raise InputError(f"'{inner}' is fixed in '{outer}' by /tf_static, so it is no measurement")
        known_until = min(link.newest for link in moving) + _SAME_S
        if (time := next((time for time, _ in reversed(moving[0].samples) if time <= known_until), None)) is None:
            raise NotYetError(f"the links between '{inner}' and '{outer}' have no time in common")
        return time

    def _path(self, outer: str, inner: str) -> tuple[list[_Link], list[_Link]]:
        """The links from each up to the nearest frame that holds both."""
        outer_line, inner_line = self._line(outer), self._line(inner)
        if (shared := next((frame for frame in outer_line if frame in inner_line), None)) is None:
            known = ", ".join(sorted(self._links)[:20]) or "no frames"
            raise NotYetError(f"tf does not join '{inner}' to '{outer}': it has {known}")
        up, down = ([self._links[frame] for frame in line[: line.index(shared)]] for line in (outer_line, inner_line))
        return up, down

    def _line(self, frame: str) -> list[str]:
        """It and its ancestors."""
        line = [frame]
        while (link := self._links.get(line[-1])) and link.parent not in line:
            line.append(link.parent)
        return line
