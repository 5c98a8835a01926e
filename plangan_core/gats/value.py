"""Learns a goal-conditioned Q from a run's stored episodes. It takes no step in the environment."""

import torch
from tqdm import trange

from plangan_core.data.hindsight import HindsightSampler
from plangan_core.errors import InputError
from plangan_core.gan.frozen import FrozenMlp
from plangan_core.gats.agent import Agent, AgentSettings, Experience
from plangan_core.gats.goal_model import DISCOUNT, GoalModel, GoalQ
from plangan_core.networks import linear_decay
from plangan_core.training.plangan_trainer import PlanGanTrainer

_BATCH = 64  # real steps toward what they went on to achieve, and as many toward elsewhere
_BATCHES_AT_ONCE = 100
_BRANCHES = 6
_LEARNING_RATE = 3e-3
_AIM = 0.6  # of the distance at which the robot stops, so that Q still guides under a tighter tolerance


def learn_value(run: PlanGanTrainer, updates: int, seed: int, *, generated: bool = True) -> GoalQ:
    """A run holds one action for each state. `generated` steps show Q what others would have done there."""
    torch.manual_seed(seed)
    representation, learner, stop_within = run.representation, run.learner, run.settings.planning.stop_within
    model = GoalModel(
        representation,
        FrozenMlp(learner.averaged_generators.net, representation.control_dim),
        FrozenMlp(learner.averaged_models.net),
        [_BRANCHES],
        lambda _, rows: torch.randn(rows, learner.generators.noise_dim),
        None if stop_within is None else torch.tensor(_AIM * stop_within * run.task.spec.tolerance_m),
    )
    q = GoalQ(representation, run.settings.networks.hidden)
    settings = AgentSettings(
        generated_steps=int(generated), discount=DISCOUNT, learning_rate=_LEARNING_RATE, target_decay=0.98
    )
    agent, sampler = Agent(q, model, settings), run.sampler()
    batches: list[Experience] = []
    schedule = linear_decay(agent.optimiser, updates, decay_updates=updates / 2)
    for _ in trange(updates, unit="update", mininterval=1):
        batches = batches or _draw_batches(sampler, model)
        agent.learn(batches.pop())
        schedule.step()
    return q.requires_grad_(False)


def _draw_batches(sampler: HindsightSampler, model: GoalModel) -> list[Experience]:
    """Hindsight alone shows only success, so half of the steps are given another's way to go."""
    representation, rows = model.representation, _BATCH * _BATCHES_AT_ONCE
    if (hindsight := sampler.segments(rows, steps=1)) is None:
        raise InputError("the run's episodes teach no value: the object hardly ever moves in them")
    others = sampler.transitions(rows)
    to_go = hindsight.targets[:, 0] - representation.achieved(hindsight.states[:, 0])
    targets = torch.cat([hindsight.targets[:, 0], representation.achieved(others.states[:, 0]) + to_go])
    states, next_states = torch.cat([hindsight.states, others.states]).unbind(1)
    controls = representation.view(states).to_local(torch.cat([hindsight.controls, others.controls])[:, 0])
    steps = Experience(
        torch.cat([states, targets], -1),
        controls,
        *model.outcome(next_states, targets),
        torch.cat([next_states, targets], -1),
    )
    return [Experience(*(part[first::_BATCHES_AT_ONCE] for part in steps)) for first in range(_BATCHES_AT_ONCE)]
