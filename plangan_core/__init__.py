"""Goal-reaching for robot arms, free of ROS. Running a model needs only numpy and ONNX Runtime."""

from plangan_core.errors import PlanganError
from plangan_core.runtime.planner import Planner

__all__ = ["PlanganError", "Planner"]
