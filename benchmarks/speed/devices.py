"""Every shipped model on ONNX Runtime's CUDA provider, checked and timed against the CPU; batches; the paper's plan."""

from functools import partial

import numpy as np

from benchmarks.harness import print_table
from benchmarks.speed.plan import alone, back_to_back, in_onnx, untrained
from plangan_core import Planner
from plangan_core.runtime.planner import SHIPPED_MODELS
from plangan_core.tasks import task_of

DEVICES = ("cpu", "cuda")
STEPS = 100


def compare(model: str) -> list[object]:
    """Both devices are shown the steps that the CPU's actions lead to, and draw the same noise."""
    on_cpu, on_gpu = (Planner.load(model, 0, device) for device in DEVICES)
    env = task_of(on_cpu.task).make_env()
    step, differences = env.reset(seed=0)[0], []
    for _ in range(STEPS):
        action = on_cpu.act(step, step["desired_goal"])
        differences.append(np.abs(on_gpu.act(step, step["desired_goal"]) - action) / on_cpu.task.actions.half_extent)
        step = env.step(action)[0]
    seconds = [back_to_back(partial(each.act, step, step["desired_goal"]), STEPS) for each in (on_cpu, on_gpu)]
    return [f"`{model}`", f"{np.max(differences):.0e}", *(f"{1e3 * np.median(each):.2f}" for each in seconds)]


def main() -> None:
    header = ["CPU, ms", "CUDA, ms"]
    models = sorted(path.stem for path in SHIPPED_MODELS.glob("*.onnx"))
    print_table(["model", "largest difference, of full scale", *header], map(compare, models))
    acts = [Planner.load("fetch_push", 0, device).act for device in DEVICES]
    seconds = {f"a batch of {size:,}": [alone(act, 20, (size,)) for act in acts] for size in (32, 256, 4096)}
    paper = untrained("paper")
    seconds["the `paper` preset"] = [alone(in_onnx(paper, device), 10) for device in DEVICES]
    print_table(["Push", *header], [[name, *(1e3 * np.median(each, 1)).round(1)] for name, each in seconds.items()])


if __name__ == "__main__":
    main()
