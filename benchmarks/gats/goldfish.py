"""The paper's warning, put to the test: does a search that acts keep its Q-function from learning?"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

from benchmarks.curves import draw_mean
from benchmarks.gats import pond
from benchmarks.gats.frame_model import FrameModel
from benchmarks.harness import parse_with_seeds, print_table, run_all
from plangan_core.gats.agent import Agent, AgentSettings, Experience
from plangan_core.networks import mlp

STEPS, POINTS = 9600, 20
_RANDOM_STEPS, _EPSILON = 400, 0.1
_STEPS_PER_ROUND, _UPDATES_PER_ROUND, _BATCH = 16, 3, 64
_ROUNDS_PER_MODEL_UPDATE, _MODEL_BATCH, _ROUNDS_PER_TABLE = 2, 32, 10


class Variant(NamedTuple):
    depth: int
    dyna: bool = False
    learned: bool = False

    def __str__(self) -> str:
        return f"GATS-{self.depth}{' + Dyna' if self.dyna else ''}" if self.depth else "DQN"


VARIANTS = [
    Variant(0),
    *(Variant(depth, learned=learned) for learned in (False, True) for depth in (1, 2, 4, 10)),
    *(Variant(depth, dyna=True) for depth in (1, 2)),
    Variant(2, dyna=True, learned=True),
]


class Point(NamedTuple):
    acting_return: float  # the mean of the episodes that ended since the last point, random actions included
    q_return: float  # of Q's own greedy episode, with no search
    golds: int  # so far, as are the deaths
    deaths: int
    model_accuracy: float  # over the cells and actions met so far


class PlaceQ(nn.Module):
    """The paper's network, on the fish's x and y."""

    def __init__(self) -> None:
        super().__init__()
        self.net = mlp(2, 50, pond.MOVES)
        self._inputs = pond.PLACES / (pond.SIDE - 1)

    def forward(self, cells: Tensor, actions: Tensor) -> Tensor:
        return self.net(self._inputs[cells]).gather(1, actions)


class Swimmer:
    """Steps through the true pond, and keeps every step: its cell, action, next cell and event."""

    def __init__(self) -> None:
        world = pond.true_model()
        self._next_cells, self._events, self._rewards = (
            table.tolist() for table in (world.next_cells, world.events, pond.REWARDS)
        )
        self._cell, self._age, self._return = pond.START, 0, 0.0
        self.returns: list[float] = []

    def step(self, policy: list[int], random_action: int | None = None) -> tuple[int, int, int, int]:
        cell, action = self._cell, policy[self._cell] if random_action is None else random_action
        next_cell, event = self._next_cells[cell][action], self._events[cell][action]
        self._cell, self._age, self._return = next_cell, self._age + 1, self._return + self._rewards[event]
        if event != pond.SWIM or self._age == pond.MAX_STEPS:
            self.returns.append(self._return)
            self._cell, self._age, self._return = pond.START, 0, 0.0
        return cell, action, next_cell, event


def run(job: tuple[Variant, int]) -> list[Point]:
    variant, seed = job
    torch.manual_seed(seed)
    q, rng, swimmer, frame_model = PlaceQ(), np.random.default_rng(seed), Swimmer(), FrameModel()
    model = pond.TableModel(*frame_model.tables()) if variant.learned else pond.true_model()
    generated_steps = variant.depth if variant.dyna else 0
    agent = Agent(q, model, AgentSettings(depth=variant.depth, generated_steps=generated_steps, learning_rate=2e-3))
    replay, points = torch.empty(STEPS, 4, dtype=torch.long), []

    for number, taken in enumerate(range(_STEPS_PER_ROUND, STEPS + 1, _STEPS_PER_ROUND), 1):
        policy = agent.act(pond.CELLS).tolist()  # one search from every cell serves until Q next changes
        at_random = rng.random(_STEPS_PER_ROUND) < (_EPSILON if taken > _RANDOM_STEPS else 1)
        steps = [swimmer.step(policy, int(rng.integers(pond.MOVES)) if each else None) for each in at_random]
        replay[taken - _STEPS_PER_ROUND : taken] = torch.tensor(steps)
        for _ in range(_UPDATES_PER_ROUND):
            cells, actions, next_cells, events = replay[torch.randint(taken, (_BATCH,))].T
            agent.learn(Experience(cells, actions, pond.REWARDS[events], (events == pond.SWIM).float(), next_cells))
        if variant.learned and number % _ROUNDS_PER_MODEL_UPDATE == 0:
            cells, actions, next_cells, events = _distinct_steps(replay[:taken]).T
            frame_model.learn(pond.FRAMES[cells], actions, pond.FRAMES[next_cells], events)
        if variant.learned and number % _ROUNDS_PER_TABLE == 0:
            model.next_cells, model.events = frame_model.tables()
        if taken % (STEPS // POINTS) == 0:
            points.append(_measure(agent, model, swimmer, replay[:taken]))
    return points


def _distinct_steps(replay: Tensor) -> Tensor:
    """A batch in which a rare step is as likely as a common one, and one that ends an episode ten times more so."""
    kinds = replay[:, 0] * pond.MOVES + replay[:, 1]
    weights = torch.where(replay[:, 3] == pond.SWIM, 1, 10) / kinds.bincount()[kinds]
    return replay[torch.multinomial(weights, _MODEL_BATCH, replacement=True)]


def _measure(agent: Agent, model: pond.TableModel, swimmer: Swimmer, replay: Tensor) -> Point:
    alone, policy = Swimmer(), agent.act(pond.CELLS, depth=0).tolist()
    while not alone.returns:
        alone.step(policy)
    cells, actions, next_cells, events = torch.tensor(sorted(set(map(tuple, replay.tolist())))).T
    right = (model.next_cells[cells, actions] == next_cells) & (model.events[cells, actions] == events)
    returns, swimmer.returns = swimmer.returns, []
    _, golds, deaths = replay[:, 3].bincount(minlength=len(pond.REWARDS)).tolist()
    return Point(float(np.mean(returns)), alone.returns[0], golds, deaths, right.float().mean().item())


def plot(curves: dict[Variant, np.ndarray], path: Path) -> None:
    """Each value is (seeds, POINTS, the fields of `Point`)."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    grid, steps = figure.subplots(2, 2, sharex=True, sharey=True), np.linspace(0, STEPS, POINTS + 1)[1:]
    depths = sorted({variant.depth for variant in curves})
    for variant, runs in curves.items():
        colour, style = f"C{depths.index(variant.depth)}" if variant.depth else "k", "--" if variant.dyna else "-"
        for column in [int(variant.learned)] if variant.depth else [0, 1]:
            for axes, values in zip(grid[:, column], np.moveaxis(runs, -1, 0), strict=False):
                draw_mean(axes, steps, values, colour, linestyle=style, label=str(variant))
    for column, title in enumerate(["the true model", "the learned model"]):
        grid[0, column].set_title(title)
        grid[1, column].set_xlabel("steps")
    grid[0, 0].set_ylabel("return while acting")
    grid[1, 0].set_ylabel("return of Q alone")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def summarise(runs: np.ndarray) -> list[str]:
    def mean(values: np.ndarray) -> str:
        return f"{values.mean():.2f} ± {values.mean(1).std() / np.sqrt(len(values)):.2f}"

    acting, alone, golds, deaths, accuracy = np.moveaxis(runs, -1, 0)
    early, late = slice(POINTS // 4), slice(-POINTS // 4, None)
    returns = mean(acting[:, early]), mean(acting[:, late]), mean(alone[:, late])
    return [*returns, str((golds[:, -1] == 0).sum()), f"{deaths[:, -1].mean():.0f}", f"{accuracy[:, -1].mean():.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("goldfish.png"))
    args, seeds = parse_with_seeds(parser, 20)

    runs = run_all(run, [(variant, seed) for variant in VARIANTS for seed in seeds])
    curves = {variant: np.array([runs[variant, seed] for seed in seeds]) for variant in VARIANTS}
    print_table(
        [
            "method",
            "model",
            "first quarter",
            "last quarter",
            "Q alone, last quarter",
            "seeds with no gold",
            "deaths",
            "model right",
        ],
        [[each, "learned" if each.learned else "true", *summarise(curve)] for each, curve in curves.items()],
    )
    plot(curves, args.plot)


if __name__ == "__main__":
    main()
