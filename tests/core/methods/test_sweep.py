"""`plangan sweep`, on a real Ray."""

import csv
import json
import os
import subprocess
import sys

import pytest
import torch

from plangan_core.training.checkpoint import Checkpoint
from plangan_core.training.comparison import summarise
from plangan_core.training.run import CHECKPOINT_FILE
from plangan_core.training.sweep import PRIVATE_RAY
from tests.core.test_training import TINY, TINY_FLAGS, trained

# Two nodes of one CPU each, so that two runs at once must use both.
CLUSTER = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
cluster.add_node(num_cpus=1)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""

# Slices are short, so that each run is handed back and resumed.
SLICED_SWEEP = """
import sys
from functools import partial
from plangan_core.cli import main
from plangan_core.training import sweep
sweep.run_sweep = partial(sweep.run_sweep, slice_s=1)
sys.exit(main(sys.argv[1:]))
"""


def sweep(*arguments):
    command = [sys.executable, "-c", SLICED_SWEEP, "sweep", "fetch_push", *TINY_FLAGS, "--json", *map(str, arguments)]
    private = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | private, timeout=400)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.fixture
def two_nodes():
    command, pipes = [sys.executable, "-c", CLUSTER], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, env=os.environ | PRIVATE_RAY) as cluster:
        yield cluster.stdout.readline().strip()


def test_a_sweep_on_two_nodes_equals_plain_training_and_a_rerun_does_only_what_is_missing(two_nodes, tmp_path):
    options = ["--out", tmp_path, "--env-steps", 400, "--seeds", 1, "--vary"]
    assert two_nodes.startswith("127.0.0.1:")

    sweep(*options, "networks.members=1,2", "--address", two_nodes)
    model = tmp_path / "networks.members=2" / "seed0" / "model.onnx"
    written = model.stat().st_mtime_ns
    result = sweep(*options, "networks.members=2,3")  # on a Ray of its own

    assert model.stat().st_mtime_ns == written
    expected = trained("compact", *TINY, "env_steps=400", "networks.members=2").learner.state_dict()
    actual = Checkpoint.read(model.with_name(CHECKPOINT_FILE)).groups["learner"]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
    with (tmp_path / "table.csv").open() as file:
        variants = [row["variant"] for row in csv.DictReader(file)]
    assert variants == [row["variant"] for row in result["table"]] == ["networks.members=2", "networks.members=3"]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_bad_variant_is_refused_before_anything_runs(refusal, tmp_path):
    assert "did you mean 'horizon'" in refusal("sweep", "reacher", "--out", tmp_path, "--vary", "planning.horizn=1,2")
    assert list(tmp_path.iterdir()) == []


def test_a_seed_that_never_gets_there_counts_against_the_median():
    def curve(*successes):
        return [{"env_steps": 10 * n, "success_final": each, "seconds": n} for n, each in enumerate(successes, 1)]

    row = summarise("v", [curve(0.9, 1.0), curve(0.2, 0.95), curve(0.1, 0.3)])

    assert (row["seeds_at_90"], row["steps_to_90_median"], row["steps_to_90_most"]) == (2, 20, None)
    assert row["success_final_mean"] == 0.75
