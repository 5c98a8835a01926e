"""Each shipped arm with the shipped T, as its driver's parameter file would drive it."""

import math
from pathlib import Path

from plangan_core import Planner
from plangan_core.cell import SHIPPED_CELLS
from plangan_core.joints.stream import JointSettings
from plangan_core.schema import read_yaml
from plangan_core.sim.hardware import NoiseModel, Tracker

CONFIG = Path(__file__).parents[2] / "config" / "arms"
FILES = {"ur5e": CONFIG / "ur.yaml", "panda": CONFIG / "franka.yaml", "so101": CONFIG / "so101.yaml"}
NOISE = NoiseModel(noise_m=0.001, angle_noise=math.radians(0.5), tracker=Tracker(rate_hz=15, latency_s=0.04))


def cell_file(folder: Path, arm: str, more: str = "") -> Path:
    (path := folder / f"{arm}.yaml").write_text(
        SHIPPED_CELLS["panda_t"].read_text().replace("arm: panda", f"arm: {arm}") + more
    )
    return path


def planner_on(arm: str, folder: Path, seed: int = 0) -> Planner:
    return Planner.load("panda_t", seed, cell=cell_file(folder, arm))


def joint_settings(arm: str) -> JointSettings:
    return JointSettings(max_acceleration=read_yaml(FILES[arm])["/**"]["ros__parameters"]["max_joint_acceleration"])
