import json

import pytest
from hypothesis import settings

from plangan_core import Planner
from plangan_core.cli import main
from tests.core.test_training import TINY_FLAGS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def planner():
    return Planner.load("fetch_push", seed=0)


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """The folder of a finished run on Push that has learned next to nothing. Leave it as it is."""
    folder = tmp_path_factory.mktemp("run")
    assert main(["train", "fetch_push", "--out", str(folder), *TINY_FLAGS, "--env-steps", "600"]) == 0
    return folder


@pytest.fixture
def plangan(capsys):
    """Run a command that must succeed, and give its JSON."""

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        output = capsys.readouterr()
        assert status == 0, output.err
        return json.loads(output.out)

    return run


@pytest.fixture
def failure(capsys):
    """Run a command that must run and yet fail, and give its JSON."""

    def run(*arguments):
        assert main([*map(str, arguments), "--json"]) == 1
        output = capsys.readouterr()
        result = json.loads(output.out)
        assert output.err.splitlines()[-1] == f"plangan: {result['error']}"
        return result

    return run


@pytest.fixture
def refusal(capsys):
    """Run a command that must fail, and give its last line."""

    def run(*arguments):
        assert main([*map(str, arguments)]) == 1
        output = capsys.readouterr()
        assert output.out == ""
        return output.err.splitlines()[-1]

    return run
