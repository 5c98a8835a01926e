"""Writes a graph and its metadata as one ONNX file."""

import base64
import io
import logging
import math
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, cast

import onnx
import onnxruntime
import torch
from torch import nn

from plangan_core.atomic import replacing
from plangan_core.runtime.metadata import BATCH_KEY, ModelMetadata
from plangan_core.runtime.planner import Plan
from plangan_core.runtime.session import PROVIDERS
from plangan_core.runtime.spec import TaskSpec

OPSET = 18
_IR_VERSION = 8  # the oldest that holds the opset, so that old builds of ONNX Runtime load the file
_BATCH_ROWS = 32
_MOST_NOISE_IN_A_BATCH = 20_000  # values in one plan. A larger plan is bound by its products, and gains nothing.
_LIBRARIES = ("torch", "onnx", "numpy", "mujoco", "gymnasium", "gymnasium-robotics")


class Controller(Protocol):
    """A torch module from an observation, a goal and its further inputs, to the fields of `Plan` and any memory."""

    controller: str  # its method's name
    spec: TaskSpec

    @property
    def further_inputs(self) -> Mapping[str, tuple[int, ...]]:
        """The shapes of those that it takes among `tolerance`, `noise` and `memory`, in its own order."""


def export_model(graph: Controller, training: dict[str, Any], path: Path) -> None:
    """With every shape fixed, the runtime plans its memory once. So a batch has a second graph, inside the first."""
    spec, module = graph.spec, cast(nn.Module, graph)
    inputs = {"observation": (1, spec.observation_dim), "goal": (1, spec.goal_dim), **graph.further_inputs}
    outputs = [*Plan._fields, *(["next_memory"] if "memory" in inputs else [])]
    metadata = ModelMetadata(controller=graph.controller, task=spec, training=training, libraries=library_versions())
    properties = metadata.to_properties()
    if graph.controller == "plangan" and math.prod(inputs["noise"]) <= _MOST_NOISE_IN_A_BATCH:
        batch = _converted(module, {name: (_BATCH_ROWS, *shape) for name, shape in inputs.items()}, outputs, kept=1)
        properties[BATCH_KEY] = base64.b64encode(batch.SerializeToString()).decode()
    export_graph(module, inputs, outputs, properties, path)


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def export_graph(
    graph: nn.Module,
    input_shapes: Mapping[str, tuple[int, ...]],
    outputs: Sequence[str],
    properties: dict[str, str],
    path: Path,
) -> None:
    model = _converted(graph, input_shapes, outputs, kept=len(outputs))
    onnx.helper.set_model_props(model, properties)
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def _converted(
    graph: nn.Module, input_shapes: Mapping[str, tuple[int, ...]], outputs: Sequence[str], kept: int
) -> onnx.ModelProto:
    """With only the first outputs `kept`.

    Tracing is twenty times as quick as capturing. But a user's own features may have an operator that it lacks, or a
    branch that it would follow only one way.
    """
    examples = tuple(torch.ones(shape) for shape in input_shapes.values())
    options = {"input_names": list(input_shapes), "output_names": outputs, "opset_version": OPSET}
    with warnings.catch_warnings(), torch.no_grad():
        for category in (FutureWarning, DeprecationWarning):  # about torch's own workings
            warnings.simplefilter("ignore", category)
        warnings.simplefilter("error", torch.jit.TracerWarning)
        warnings.filterwarnings("ignore", category=torch.jit.TracerWarning, module=r"(plangan_core|torch)\.")
        try:
            model = _traced(graph.eval(), examples, options)
        except (torch.jit.TracerWarning, torch.onnx.OnnxExporterError):
            model = _captured(graph, examples, options)
    del model.graph.output[kept:]
    model = _folded(model)
    model.ir_version = _IR_VERSION
    onnx.checker.check_model(model)
    return model


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """With its constants worked out and its unused nodes gone, in standard operators alone."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.log_severity_level = (
        onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
        3,
    )
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=[PROVIDERS["cpu"]])
        folded = onnx.load(options.optimized_model_filepath)
    del folded.opset_import[:], folded.graph.value_info[:]
    folded.opset_import.extend(model.opset_import)  # the runtime lists all of its own
    return folded


def _captured(graph: nn.Module, examples: tuple[torch.Tensor, ...], options: dict[str, Any]) -> onnx.ModelProto:
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    for library in ("torch.onnx", "onnx_ir"):  # they list every absent optional library, and each constant output
        logging.getLogger(library).setLevel(logging.ERROR)
    program = torch.onnx.export(graph, examples, verbose=False, **options)
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with the paths of this computer
    return program.model_proto


def _traced(graph: nn.Module, examples: tuple[torch.Tensor, ...], options: dict[str, Any]) -> onnx.ModelProto:
    torch.onnx.export(graph, examples, cast(Any, content := io.BytesIO()), dynamo=False, **options)
    return onnx.load_from_string(content.getvalue())
