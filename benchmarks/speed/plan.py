"""The time of one plan on one thread: ours and the paper's, in ONNX Runtime and in eager PyTorch, and how it grows."""

import argparse
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import print_table
from plangan_core import Planner
from plangan_core.evaluation import evaluate
from plangan_core.tasks.fetch.push import FetchPush
from plangan_core.training.checkpoint import Checkpoint
from plangan_core.training.export import export_model
from plangan_core.training.plangan_trainer import PlanGanTrainer
from plangan_core.training.run import CHECKPOINT_FILE
from plangan_core.training.settings import preset, resolve_settings

Act = Callable[[np.ndarray, np.ndarray], np.ndarray]  # one observation and goal -> an action

TASK = FetchPush()
# Changes to the planning settings, and the batch's shape.
GROWTH: list[tuple[dict[str, int], tuple[int, ...]]] = [
    *(({"proposals": proposals}, ()) for proposals in (3, 12, 48, 192)),
    *(({"horizon": horizon}, ()) for horizon in (1, 6, 12, 24)),
    *(({}, (batch,)) for batch in (4, 8, 64, 256)),
]


def in_torch(trainer: PlanGanTrainer) -> Act:
    graph, tolerance = trainer.graph(), torch.full((1, 1), TASK.spec.tolerance_m)

    @torch.inference_mode()
    def act(observation: np.ndarray, goal: np.ndarray) -> np.ndarray:
        inputs = (torch.tensor(each).float()[..., None, :] for each in (observation, goal))
        noise = torch.randn(*goal.shape[:-1], *graph.noise_shape)
        return np.asarray(graph(*inputs, tolerance, noise)[0][..., 0, :])

    return act


def in_onnx(trainer: PlanGanTrainer, device: str) -> Act:
    with tempfile.TemporaryDirectory() as folder:
        export_model(trainer.graph(), {}, Path(folder, "model.onnx"))
        return Planner.load(folder, 0, device).act


def untrained(name: str, planning: dict[str, int] | None = None) -> PlanGanTrainer:
    changes = [f"planning.{key}={value}" for key, value in (planning or {}).items()]
    return PlanGanTrainer(TASK, resolve_settings(preset(name, TASK), None, changes))


def in_episodes(act: Act, episodes: int) -> tuple[float, list[float]]:
    """Success, and the seconds of each call made away from the goal. The simulator runs in between."""
    seconds = []

    def policy(observations: np.ndarray, goals: np.ndarray) -> np.ndarray:
        observation, goal = observations[0], goals[0]
        start = time.perf_counter()
        action = act(observation, goal)
        elapsed = time.perf_counter() - start
        if math.dist(TASK.spec.goals.achieved(observation), goal) > TASK.spec.tolerance_m:
            seconds.append(elapsed)
        return action[None]

    return evaluate(policy, [TASK.make_env()], TASK.spec, range(episodes)).success_final, seconds


def back_to_back(work: Callable[[], object], calls: int) -> list[float]:
    work()
    times = [time.perf_counter()]
    for _ in range(calls):
        work()
        times.append(time.perf_counter())
    return np.diff(times).tolist()


def alone(act: Act, calls: int, batch: Sequence[int] = ()) -> list[float]:
    start = TASK.make_env().reset(seed=0)[0]
    observation, goal = (np.tile(start[name], (*batch, 1)) for name in ("observation", "desired_goal"))
    return back_to_back(lambda: act(observation, goal), calls)


def product_peak() -> float:
    """FLOP/s of the fastest large float32 product, in torch's library or in ONNX Runtime's."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    left, right = torch.randn(2048, 1024), torch.randn(1024, 1024)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["left", "right"], ["product"])],
        "product",
        [helper.make_tensor_value_info("left", TensorProto.FLOAT, left.shape)],
        [helper.make_tensor_value_info("product", TensorProto.FLOAT, left.shape)],
        [numpy_helper.from_array(right.numpy(), "right")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    products = (lambda: left @ right, lambda: session.run(None, {"left": left.numpy()}))
    return 2 * len(left) * right.numel() / min(min(back_to_back(product, 40)) for product in products)


def product_work(trainer: PlanGanTrainer) -> int:
    """FLOPs of the matrix products in one plan."""
    from torch.utils.flop_counter import FlopCounterMode

    graph = trainer.graph()
    with FlopCounterMode(display=False) as counter:
        graph(torch.zeros(1, 25), torch.zeros(1, 3), torch.ones(1, 1), torch.zeros(graph.noise_shape))
    return counter.get_total_flops()


def compare(run: Path, episodes: int, device: str) -> None:
    checkpoint = Checkpoint.read(run / CHECKPOINT_FILE)
    ours, paper = checkpoint.trainer(TASK), untrained("paper")
    assert isinstance(ours, PlanGanTrainer)
    measured = {
        ("compact", "ONNX Runtime"): in_episodes(Planner.load(run, 0, device).act, episodes),
        ("compact", "eager PyTorch"): in_episodes(in_torch(ours), episodes),
        ("paper", "ONNX Runtime"): (None, alone(in_onnx(paper, device), 12)),
        ("paper", "eager PyTorch"): (None, alone(in_torch(paper), 12)),
    }
    peak, work = product_peak(), {"compact": product_work(ours), "paper": product_work(paper)}
    slowest = np.median(measured["paper", "eager PyTorch"][1])
    rows = []
    for (name, runtime), (success, seconds) in measured.items():
        median, tail = np.percentile(seconds, [50, 99])
        figures = f"{1e3 * median:,.3f}", f"{1e3 * tail:,.3f}", f"{slowest / median:,.1f}"
        share = f"{work[name] / median / peak:.0%}"
        rows.append([name, runtime, "-" if success is None else f"{success:.1%}", *figures, share])
    print_table(["preset", "runtime", "success", "median, ms", "99th percentile", "times faster", "of the peak"], rows)
    print(f"Peak: {peak / 1e9:.0f} GFLOP/s. MFLOP in a plan: { {name: flops / 1e6 for name, flops in work.items()} }\n")


def grow(device: str) -> None:
    rows = []
    for change, batch in GROWTH:
        trainer = untrained("compact", change)
        planning = trainer.settings.planning
        medians = (np.median(alone(act, 200, batch)) for act in (in_onnx(trainer, device), in_torch(trainer)))
        sizes = planning.proposals * planning.copies, planning.horizon, math.prod(batch)
        rows.append([*sizes, *(f"{1e3 * median:.2f}" for median in medians)])
    print_table(["rollouts", "horizon", "batch", "ONNX Runtime, ms", "eager PyTorch, ms"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder of `plangan train fetch_push`")
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--device", default="cpu", help="for ONNX Runtime")
    args = parser.parse_args()
    compare(args.run, args.episodes, args.device)
    grow(args.device)


if __name__ == "__main__":
    main()
