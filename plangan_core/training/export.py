"""Writes a graph and its metadata as one ONNX file."""

import io
import logging
import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, cast

import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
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
    # Any other graph may hold a user's own features, with any operator.
    traced = graph.controller == "push_search"
    export_graph(cast(nn.Module, graph), inputs, outputs, metadata.to_properties(), path, traced=traced)


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def export_graph(
    graph: nn.Module,
    input_shapes: Mapping[str, tuple[int, ...]],
    outputs: Sequence[str],
    properties: dict[str, str],
    path: Path,
    *,
    traced: bool = False,
) -> None:
    """A graph that is `traced` goes through torch's older exporter: twenty times as quick, with fewer operators."""
    examples = tuple(torch.ones(shape) for shape in input_shapes.values())
    options = {"input_names": list(input_shapes), "output_names": outputs, "opset_version": OPSET}
    with warnings.catch_warnings(), torch.no_grad():
        for category in (FutureWarning, DeprecationWarning, torch.jit.TracerWarning):  # about torch's own workings
            warnings.simplefilter("ignore", category)
        model = (_traced if traced else _captured)(graph.eval(), examples, options)
    model.ir_version = _IR_VERSION
    onnx.helper.set_model_props(model, properties)
    onnx.checker.check_model(model)
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def _captured(graph: nn.Module, examples: tuple[torch.Tensor, ...], options: dict[str, Any]) -> onnx.ModelProto:
    for library in ("torch.onnx", "onnx_ir"):  # they list every absent optional library, and each constant output
        logging.getLogger(library).setLevel(logging.ERROR)
    program = torch.onnx.export(graph, examples, verbose=False, **options)
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with the paths of this computer
    return program.model_proto


def _traced(graph: nn.Module, examples: tuple[torch.Tensor, ...], options: dict[str, Any]) -> onnx.ModelProto:
    torch.onnx.export(graph, examples, cast(Any, content := io.BytesIO()), dynamo=False, **options)
    return onnx.load_from_string(content.getvalue())
