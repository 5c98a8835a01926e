import json
from pathlib import Path

import pytest

from plangan_core.errors import InputError
from plangan_core.tasks import get_task
from plangan_core.training.settings import preset, resolve_settings


def test_the_command_line_beats_the_file_and_the_file_beats_the_preset(tmp_path):
    file = tmp_path / "settings.yaml"
    file.write_bytes(b"\xef\xbb\xbflearner:\r\n  tau: 2\r\n  model_lr: 3e-4\r\nenv_steps: 1e4\r\n")

    settings = resolve_settings(
        preset("paper", get_task("fetch_push")), file, ["learner.tau=3", "hindsight.mean_steps_ahead=4"]
    )

    assert (settings.learner.tau, settings.learner.model_lr, settings.learner.regulariser) == (3, 3e-4, 30)
    assert (settings.env_steps, settings.hindsight.mean_steps_ahead) == (10_000, 4.0)


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("planning.horizn=3", "did you mean 'horizon'"),
        ("planning.horizon=0", "planning.horizon: .*greater than or equal to 1, got 0"),
        ("planning.horizon=true", "planning.horizon: .*number"),
        ("networks.hidden=1000000", "less than or equal to 2048"),
        ("learner.model_lr=.nan", "finite"),
        ("planning={proposals: 1000, copies: 1000}", "12,000,000, and the limit"),
        ("planning=3", "planning: "),
        ("horizon", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(assignment, cause):
    with pytest.raises(InputError, match=cause):
        resolve_settings({}, None, [assignment])


@pytest.mark.parametrize("base", [{}, {"critic": {}}, {"method": "push_search"}])
def test_the_manual_lists_every_setting_with_its_default(base):
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    defaults = resolve_settings(base).model_dump(mode="json")
    groups = [defaults, *(value for value in defaults.values() if isinstance(value, dict))]

    for key, value in (item for group in groups for item in group.items() if not isinstance(item[1], dict)):
        assert f"| `{key}` | {value if isinstance(value, str) else json.dumps(value)} |" in manual
