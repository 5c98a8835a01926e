"""The pose controller, in one module that is exported whole. It has no loop, and draws nothing."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from plangan_core.planar import axes, between, composed, wrapped
from plangan_core.push_search.learner import PushLearner
from plangan_core.push_search.model import stroke_of
from plangan_core.push_search.table import ANGLES, LENGTHS, Pushes
from plangan_core.push_search.travel import BARRED, Travel
from plangan_core.push_search.value import Offset
from plangan_core.runtime.keep_out import keep_out_map
from plangan_core.runtime.pusher import NODES
from plangan_core.tasks.pose_task import PoseTask
from plangan_core.tasks.representation import length

_MEMORY = [1, 2, 2, 3, NODES]  # whether there was a step before; its tool, command and pose; the tabu of each node

_VALUE_WEIGHT = 1.5  # with less the tool puts off going round, and with more it goes round for every small gain
_SWITCH_STEPS = 2.0  # by which another node must beat pushing on from here
_KEEP_OUT_STEPS = 20.0  # for each push step by which the part would end outside its room
_WITHIN_REACH = 1.4  # clearances of gap, within which a push may begin where the tool is
_CAUTION = 0.7  # of the rest of a push that one step makes: stopping short costs a step, and going too far a trip
_STOP_WITHIN = 0.7  # of the tolerances
_TABU_DECAY, _TABU_SPREAD, _STILL = 0.98, 2.0, 0.1  # a step; clearances; push steps


class _Room(NamedTuple):
    """A `KeepOut`, in tensors."""

    part_map: Tensor
    tool_map: Tensor
    extent: Tensor


class PushGraph(nn.Module):
    """At each step it takes the push with the least travel + pushing + value, and makes one step of that."""

    controller = "push_search"

    def __init__(self, task: PoseTask, learner: PushLearner) -> None:
        super().__init__()
        self.spec, self._task, self._pusher = task.spec, task, task.pusher
        self.contacts, self.dynamics, self.value, self.lag = (
            learner.contacts,
            learner.models,
            learner.value,
            learner.lag,
        )
        self.table = table = learner.table()
        self.travel = Travel(task.pusher, self.contacts, table.nodes)
        self._from_contacts = table.changes.flatten(1, 2).mT.contiguous()  # (contacts, 3, pushes)
        self._lengths_from_contacts = LENGTHS.repeat(len(ANGLES))
        self._own_room = _Room(*map(torch.from_numpy, keep_out_map(*task.rooms)))

    @property
    def further_inputs(self) -> dict[str, tuple[int, ...]]:
        """A cell's map is an input, since its model may be put in another."""
        maps = {name: tuple(each.shape) for name, each in self._own_room._asdict().items()}
        return {"tolerance": (1, 2), "memory": (1, sum(_MEMORY)), **(maps if self.spec.cell else {})}

    def forward(
        self, observation: Tensor, goal: Tensor, tolerance: Tensor, memory: Tensor, *maps: Tensor
    ) -> tuple[Tensor, ...]:
        """Plan one step.

        Args:
            observation: (1, observation_dim).
            goal: (1, goal_dim).
            tolerance: (1, 2), of the position and of the yaw. For any yaw, the second is `value.ANY_YAW`.
            memory: (1, width), zeros at first.
            maps: The fields of `KeepOut`. By default they are those of the training environment.

        Returns:
            The fields of `runtime.planner.Plan`, each with a leading 1, and the next memory.
        """
        task, room = self._task, _Room(*(maps or self._own_room))
        begun, last_tool, last_command, last_pose, tabu = memory.split(_MEMORY, -1)

        # Bring the part up to the present, by the motion that no measurement has shown yet. While it is hidden,
        # that goes on from the step before, since the tool's way since it was seen is no longer a straight line.
        seen, tool_then, unseen, hidden = task.scene(observation)
        tool, starts = tool_then + unseen, (torch.cat([last_pose, last_tool], -1), torch.cat([seen, tool_then], -1))
        seen, tool_then = torch.where(hidden * begun > 0, *starts).split([3, 2], -1)
        seen_tool, seen_move = (torch.cat([tool_then - seen[:, :2], tool - tool_then]) @ _level_axes(seen).T).split(1)
        pose = composed(seen, self.dynamics(stroke_of(self.contacts, seen_tool, seen_move)))

        offset, tolerances = Offset(*between(pose, task.pose_of(goal))[0].split(1)), tolerance[0].split(1)
        local_tool, spread = (tool - pose[:, :2]) @ _level_axes(pose).T, _TABU_SPREAD * self._pusher.clearance
        nearness = (self.table.nodes - local_tool).square().sum(-1) / (-2 * spread**2)
        tabu = _TABU_DECAY * tabu[0] + begun[0] * self._is_still(last_pose, pose) * nearness.exp()
        local_move, changes = self._decide(pose, local_tool, offset, tolerances, room, tabu, nearness.softmax(0))
        going = (self.value.error(offset, *tolerances) > _STOP_WITHIN).float()
        move, poses = local_move @ _level_axes(pose) * going, composed(pose, changes * going)

        action = task.action(observation, self.lag(move, begun * (tool - last_tool), last_command))
        memory = torch.cat([torch.ones(1, 1), tool, task.command(observation, action), pose, tabu[None]], -1)
        return action, task.observation_of(poses[:1], tool + move, observation), task.goal_of(poses)[None], memory

    def candidates(self, goal: Offset, angle_tolerance: Tensor) -> Pushes:
        """The pushes that are worth going round for."""
        return self.table.from_nodes

    def _decide(
        self,
        pose: Tensor,
        tool: Tensor,
        goal: Offset,
        tolerances: tuple[Tensor, ...],
        room: _Room,
        tabu: Tensor,
        about_tool: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """In the part's frame: the tool's move, (1, 2), and the part's change after it and after the push, (2, 3)."""
        pusher, table = self._pusher, self.table
        (gap, normal), contact = self.contacts.touch(tool), self.contacts.nearness(tool).argmax(-1)

        centre, scale = room.extent.split(1)
        on_map = (pose[:, :2] - centre) * scale, _level_axes(pose) * scale

        # Price the pushes from here, and those from the nodes, in steps.
        from_here, elsewhere = _row(self._from_contacts, contact)[0], self.candidates(goal, tolerances[1])
        changes = torch.cat([from_here, elsewhere.changes], 1)
        costs = (
            torch.cat([self._lengths_from_contacts, elsewhere.lengths])
            + _VALUE_WEIGHT * self.value(goal.after(Offset(*changes.split(1))), *tolerances)[0]
            + _KEEP_OUT_STEPS / pusher.push_step * _sampled(room.part_map, changes[:2].T, on_map).relu()
        )
        here_costs, there_costs = costs.split([len(self._lengths_from_contacts), len(elsewhere.lengths)])

        # Push on from here ...
        here_cost, here = here_costs.min(0, keepdim=True)
        here_cost = here_cost + tabu @ about_tool + 10 * BARRED * (gap[0] > _WITHIN_REACH * pusher.clearance)
        direction = _row(_row(table.directions, contact)[0], here // len(LENGTHS))
        whole = _row(self._lengths_from_contacts, here)
        stride = (_CAUTION * whole).clamp(float(LENGTHS[0]), 1.0)
        pushing = normal * gap.relu() + direction * stride * pusher.push_step

        # ... or go round to another node.
        ways = self.travel(tool, gap, (_sampled(room.tool_map, table.nodes, on_map) > 0).float())
        way_costs, first_nodes = ways.min(0)
        there_cost, there = (there_costs + _row(tabu + way_costs, elsewhere.nodes)).min(0, keepdim=True)
        going_round = _row(table.nodes, _row(first_nodes, _row(elsewhere.nodes, there))) - tool

        stays = here_cost < there_cost + _SWITCH_STEPS
        move = torch.where(stays, pushing, going_round)
        push = changes.index_select(1, torch.where(stays, here, there + len(here_costs))).T
        return move / (length(move) / pusher.travel_step).clamp(min=1), torch.cat([push * stays * stride / whole, push])

    def _is_still(self, before: Tensor, now: Tensor) -> Tensor:
        """A node is tabu for a while after a step there has moved nothing, or the tool could try it for ever."""
        shift, turn = (now - before)[0].split([2, 1])
        return length(shift) + self.value.lever * wrapped(turn).abs() < _STILL * self._pusher.push_step


def _level_axes(pose: Tensor) -> Tensor:
    """(1, 3) -> (2, 2)."""
    return axes(pose).reshape(3, 3)[:2, :2]


def _row(table: Tensor, indices: Tensor) -> Tensor:
    return table.index_select(0, indices)


def _sampled(depths: Tensor, places: Tensor, on_map: tuple[Tensor, Tensor]) -> Tensor:
    """(places, 2), in the part's frame -> (places,). `on_map` is that frame's origin and its axes."""
    grid = torch.addmm(on_map[0], places, on_map[1]).reshape(1, 1, -1, 2)
    return functional.grid_sample(depths, grid, padding_mode="border", align_corners=True).reshape(-1)
