import os
import subprocess
import sys

import pytest

# Before numpy and MuJoCo are imported: the two suites run side by side, and there is no screen.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MUJOCO_GL", "egl")

BAR = "part: {box: [0.07, 0.035, 0.03]}\n"


@pytest.fixture(scope="session")
def cell_run(tmp_path_factory):
    """The folder of a run that has learned to push `BAR` on the Panda. Its cell file is gone. Leave it as it is."""
    folder = tmp_path_factory.mktemp("cell")
    (cell := folder / "bar.yaml").write_text(BAR)
    command = [sys.executable, "-m", "plangan_core.cli", "train", cell, "--out", folder / "run", "--env-steps=3200"]
    subprocess.run([*command, "--set=evaluation_episodes=2", "--set=planning.horizon=5"], check=True)
    cell.unlink()
    return folder / "run"
