"""What can be known about the GPU paths on any computer, and the paths themselves where there is a GPU."""

import numpy as np
import onnx
import pytest
import torch

from plangan_core import PlanganError, Planner
from plangan_core.runtime.planner import SHIPPED_MODELS
from plangan_core.tasks import task_of
from tests.core.test_training import TINY_FLAGS

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
needs_no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")

# Each has a kernel in ONNX Runtime's CUDA provider. One that had none would run on the CPU, and prevent the capture.
CUDA_OPERATORS = """
    Abs Add And ArgMax ArgMin Cast Clip Concat Cos CumSum Div Expand Gather GatherElements Gemm Greater Less Log MatMul
    Max Min Mul Neg Pow Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape Sigmoid Sin Slice
    Softmax Split Sqrt Squeeze Sub Tanh Tile Transpose Unsqueeze Where
"""


# The manual says that the push search, which is too small to gain from a GPU, is for the CPU.
FOR_A_GPU = [path for path in sorted(SHIPPED_MODELS.glob("*.onnx")) if not Planner.load(path).task.turning]


@pytest.mark.parametrize("path", FOR_A_GPU, ids=lambda path: path.stem)
def test_a_shipped_graph_is_fit_for_capture(path):
    assert {node.op_type for node in onnx.load(path).graph.node} <= set(CUDA_OPERATORS.split())


@needs_no_gpu
def test_a_gpu_that_is_not_there_is_an_error_and_nothing_is_written(refusal, tmp_path):
    for command in (
        ["evaluate", "fetch_push"],
        ["repeat", "fetch_push", "--world", "wall"],
        ["train", "fetch_push", "--out", tmp_path / "run"],
    ):
        assert "device is cuda, but" in refusal(*command, "--device", "cuda")
    assert list(tmp_path.iterdir()) == []


def test_an_unknown_device_is_named():
    with pytest.raises(PlanganError, match="cpu or cuda, got 'gpu'"):
        Planner.load("fetch_push", device="gpu")


@needs_gpu
def test_a_run_moves_between_the_gpu_and_the_cpu(plangan, tmp_path):
    command = ["train", "fetch_push", "--out", tmp_path]
    plangan(*command, *TINY_FLAGS, "--env-steps", 600, "--device", "cuda")
    plangan(*command, "--resume", "--env-steps", 700, "--device", "cpu")

    assert plangan(*command, "--resume", "--env-steps", 800, "--device", "cuda")["env_steps"] == 800


@needs_gpu
@pytest.mark.parametrize("path", sorted(SHIPPED_MODELS.glob("*.onnx")), ids=lambda path: path.stem)
def test_the_gpu_plans_as_the_cpu_does(path):
    on_cpu, on_gpu = (Planner.load(path, 0, device) for device in ("cpu", "cuda"))
    env = task_of(on_cpu.task).make_env()
    step = env.reset(seed=0)[0]

    for _ in range(20):
        action = on_cpu.act(step["observation"], step["desired_goal"])
        np.testing.assert_allclose(on_gpu.act(step["observation"], step["desired_goal"]), action, atol=2e-3)
        step = env.step(action)[0]
