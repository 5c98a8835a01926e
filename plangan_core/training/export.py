"""Writes the planning graph and its metadata as one ONNX file."""

import logging
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass

from plangan_core.atomic import replacing
from plangan_core.gan.planning import PlanningGraph
from plangan_core.runtime.metadata import ModelMetadata
from plangan_core.runtime.planner import Plan

OPSET = 18
_IR_VERSION = 8  # the oldest that holds the opset, so that old builds of ONNX Runtime load the file
_LIBRARIES = ("torch", "onnx", "numpy", "mujoco", "gymnasium", "gymnasium-robotics")


def export_model(graph: PlanningGraph, training: dict[str, Any], path: Path) -> None:
    """Export for one observation at a time: with every shape fixed, the runtime plans its memory once."""
    spec = graph.representation.spec
    inputs = {
        "observation": torch.zeros(1, spec.observation_dim),
        "goal": torch.zeros(1, spec.goal_dim),
        "tolerance": torch.ones(1, 1),
        "noise": torch.zeros(graph.noise_shape),
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every optional library that is absent
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore", FutureWarning)  # about torch's own internals
        program = torch.onnx.export(
            graph.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=Plan._fields,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with the paths of this computer
    model = program.model_proto
    model.ir_version = _IR_VERSION
    libraries = {name: version(name) for name in _LIBRARIES}
    metadata = ModelMetadata(controller="plangan", task=spec, training=training, libraries=libraries)
    onnx.helper.set_model_props(model, metadata.to_properties())
    onnx.checker.check_model(model)
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
