"""The `plangan` command. A subcommand imports its heavy libraries only when it runs."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from plangan_core.cli import evaluate, repeat, train
from plangan_core.errors import PlanganError
from plangan_core.extras import explain_missing_extras

_COMMANDS = {"train": train, "evaluate": evaluate, "repeat": repeat}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="plangan", description="Teach a robot arm to reach goals, and measure it.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as one JSON object")
    args = parser.parse_args(argv)
    sys.path.append(str(Path.cwd()))  # for the module of a user's own task

    try:
        with explain_missing_extras():
            result = _COMMANDS[args.command].run(args)
    except (PlanganError, OSError) as error:
        print(f"plangan: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("plangan: interrupted", file=sys.stderr)
        return 130

    if args.json:
        print(json.dumps(result))
    else:
        width = max(map(len, result))
        for key, value in result.items():
            print(f"{key:<{width}}  {round(value, 3) if isinstance(value, float) else value}")
    return 0
