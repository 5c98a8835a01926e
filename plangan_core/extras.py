"""Turns the import error of an optional library into the command that installs it."""

from collections.abc import Iterator
from contextlib import contextmanager

from plangan_core.errors import MissingDependencyError

_MODULES_OF_EXTRA = {
    "cpu": {"onnxruntime"},
    "sim": {
        "gymnasium",
        "gymnasium_robotics",
        "imageio",
        "matplotlib",
        "mink",
        "mujoco",
        "pydantic",
        "rosbags",
        "ruamel",
        "tqdm",
        "trimesh",
    },
    "train": {"h5py", "minari", "onnx_ir", "onnx", "onnxscript", "safetensors", "tensorboardX", "torch"},
    "pusht": {"gym_pusht"},
    "sweep": {"ray"},
}


@contextmanager
def explain_missing_extras() -> Iterator[None]:
    """Re-raise a failed import of one of the extras' libraries with its cure."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        for extra, modules in _MODULES_OF_EXTRA.items():
            if module in modules:
                raise MissingDependencyError(
                    f"{module} is not installed. It comes with the '{extra}' extra: in a clone of "
                    f"plangan_ros, run `make setup`, or `pip install '.[{extra}]'`."
                ) from error
        raise
