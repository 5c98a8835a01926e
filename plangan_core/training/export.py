"""Writes a graph and its metadata as one ONNX file."""

import io
import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, cast

import onnx
import torch
from torch import nn

from plangan_core.atomic import replacing
from plangan_core.runtime.metadata import ModelMetadata
from plangan_core.runtime.planner import Plan
from plangan_core.runtime.spec import TaskSpec

OPSET = 18
_IR_VERSION = 8  # the oldest that holds the opset, so that old builds of ONNX Runtime load the file
_LIBRARIES = ("torch", "onnx", "numpy", "mujoco", "gymnasium", "gymnasium-robotics")


class Controller(Protocol):
    """A torch module from an observation, a goal and its further inputs, to the fields of `Plan` and any memory."""

    controller: str  # its method's name
    spec: TaskSpec

    @property
    def further_inputs(self) -> Mapping[str, tuple[int, ...]]:
        """The shapes of those that it takes among `tolerance`, `noise` and `memory`, in its own order."""


def export_model(graph: Controller, training: dict[str, Any], path: Path) -> None:
    """Export for one observation at a time: with every shape fixed, the runtime plans its memory once."""
    spec = graph.spec
    inputs = {"observation": (1, spec.observation_dim), "goal": (1, spec.goal_dim), **graph.further_inputs}
    outputs = [*Plan._fields, *(["next_memory"] if "memory" in inputs else [])]
    metadata = ModelMetadata(controller=graph.controller, task=spec, training=training, libraries=library_versions())
    export_graph(cast(nn.Module, graph), inputs, outputs, metadata.to_properties(), path)


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def export_graph(
    graph: nn.Module,
    input_shapes: Mapping[str, tuple[int, ...]],
    outputs: Sequence[str],
    properties: dict[str, str],
    path: Path,
) -> None:
    traced = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # that shapes are taken for fixed, which they are
        warnings.simplefilter("ignore", DeprecationWarning)
        # The tracing exporter, since the newer one takes twenty times as long over a graph that runs no faster.
        torch.onnx.export(
            graph.eval(),
            tuple(torch.ones(shape) for shape in input_shapes.values()),
            cast(Any, traced),
            input_names=list(input_shapes),
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    model.ir_version = _IR_VERSION
    onnx.helper.set_model_props(model, properties)
    onnx.checker.check_model(model)
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
