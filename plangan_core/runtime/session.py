"""Runs an ONNX graph on arrays that are allocated once, on the CPU or as one captured CUDA graph."""

import base64
import binascii
import math
import os
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from plangan_core.errors import DeviceError, InputError, StoredFileError
from plangan_core.extras import explain_missing_extras

# Or its official builds report every session to their maker. It must be set before the library is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_MAX_FILE_BYTES = 2**31
_MAX_VALUES = 10**8  # in one input or output

_CUDA_OPTIONS = {"use_tf32": "0"}  # which would round a position to the millimetre
_WARM_UP_RUNS = 3  # the first allocates, and on CUDA the second captures


class Session:
    """Fill the arrays of `inputs` in place, call `run`, and read `outputs`, which the next run overwrites."""

    def __init__(self, path: Path, device: str = "cpu", content: bytes | None = None) -> None:
        """`content` is that of a graph which the file holds inside its own."""
        if device not in PROVIDERS:
            raise InputError(f"device must be {' or '.join(PROVIDERS)}, got '{device}'")
        self._path = path
        with explain_missing_extras():
            import onnxruntime

        # Even for CUDA it is first tried on the CPU, so that a bad file is not taken for a bad GPU.
        try:
            content = _read(path) if content is None else content
            self._open(onnxruntime, content, "cpu")
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise StoredFileError(f"{path} cannot be loaded as a model: {_one_line(error)}") from error
        if device == "cuda":
            try:
                self._open(onnxruntime, content, "cuda")
            except Exception as error:
                raise DeviceError(f"device is cuda, but it cannot be used: {_one_line(error)}") from error

    def inner(self, key: str) -> "Session | None":
        """Of the graph that the metadata holds under this key, in base 64, if it holds one."""
        if key not in self.properties:
            return None
        try:
            return Session(self._path, self._device, base64.b64decode(self.properties[key]))
        except binascii.Error as error:
            raise StoredFileError(f"{self._path} is damaged: its '{key}' cannot be read") from error

    def run(self) -> None:
        if self._device == "cuda":
            for name, array in self.inputs.items():
                self._values[name].update_inplace(array)
        self._session.run_with_iobinding(self._binding)
        if self._device == "cuda":
            for name, array in self.outputs.items():
                array[...] = self._values[name].numpy()

    def _open(self, onnxruntime: Any, content: bytes, device: str) -> None:
        self._device, self.provider = device, PROVIDERS[device]
        self._session = _load(onnxruntime, content, device)
        self.properties: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.inputs = {entry.name: _array_for(entry) for entry in self._session.get_inputs()}
        self.outputs = {entry.name: _array_for(entry) for entry in self._session.get_outputs()}
        self._values = {  # on the CPU they share the arrays' memory
            name: onnxruntime.OrtValue.ortvalue_from_numpy(array, device)
            for name, array in (self.inputs | self.outputs).items()
        }
        self._binding = self._session.io_binding()
        for name in self.inputs:
            self._binding.bind_ortvalue_input(name, self._values[name])
        for name in self.outputs:
            self._binding.bind_ortvalue_output(name, self._values[name])
        for _ in range(_WARM_UP_RUNS):
            self.run()


def _read(path: Path) -> bytes:
    if path.stat().st_size >= _MAX_FILE_BYTES:
        raise ValueError("it is over ONNX's limit of 2 GB")
    return path.read_bytes()


def _load(onnxruntime: Any, content: bytes, device: str) -> Any:
    if PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise ValueError("this ONNX Runtime was built without CUDA. Install the 'gpu' extra in place of 'cpu'.")
    if device == "cuda" and hasattr(onnxruntime, "preload_dlls"):  # from 1.21 on, it finds the CUDA that torch brought
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()
    options = onnxruntime.SessionOptions()
    # The products are too small to share out, and a pool's spinning threads would starve the simulator.
    options.intra_op_num_threads = 1
    load = partial(onnxruntime.InferenceSession, content, options, enable_fallback=False)
    if device == "cpu":
        session = load(providers=[PROVIDERS[device]])
    else:
        try:
            session = load(providers=[(PROVIDERS[device], _CUDA_OPTIONS | {"enable_cuda_graph": "1"})])
        except onnxruntime.capi.onnxruntime_pybind11_state.Fail:  # an operator with no CUDA kernel prevents a capture
            session = load(providers=[(PROVIDERS[device], _CUDA_OPTIONS)])
    session.disable_fallback()  # older versions ignore the argument
    if PROVIDERS[device] not in session.get_providers():  # it has gone to the CPU all the same, and only logged why
        raise ValueError(
            "ONNX Runtime needs an NVIDIA driver, and the CUDA and cuDNN that it was built for. "
            "Its message above names what is missing."
        )
    return session


def _array_for(entry: Any) -> np.ndarray:
    fixed = entry.type == "tensor(float)" and all(isinstance(size, int) for size in entry.shape)
    if not fixed or math.prod(entry.shape) > _MAX_VALUES:
        raise ValueError(f"'{entry.name}' is not float32 of a fixed shape and at most {_MAX_VALUES:,} values")
    return np.zeros(entry.shape, np.float32)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
