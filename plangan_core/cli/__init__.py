"""The `plangan` command. A subcommand imports its heavy libraries only when it runs."""

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO, cast

from plangan_core.arguments import require_outputs
from plangan_core.cli.registry import COMMANDS
from plangan_core.errors import PlanganError
from plangan_core.extras import explain_missing_extras
from plangan_core.ram import explain_lack_of_memory
from plangan_core.stopping import Interrupter, LossyStream, exit_status, keeping_handlers


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="plangan", description="Teach a robot arm to reach goals, and measure it.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, path in COMMANDS.items():
        module = import_module(path)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as one JSON object")
    args = parser.parse_args(argv)
    sys.path.append(str(Path.cwd()))  # for the module of a user's own task

    with keeping_handlers(), redirect_stderr(cast(TextIO, LossyStream(sys.stderr))):
        interrupter = Interrupter()
        try:
            _run(args)
        except (PlanganError, OSError) as error:
            print(f"plangan: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("plangan: interrupted", file=sys.stderr)
            return exit_status(interrupter.signal_number)
    return 0


def _run(args: argparse.Namespace) -> None:
    """A result with an `error` is printed like any other, and is a failure."""
    require_outputs(args)
    with explain_lack_of_memory(), explain_missing_extras():
        result = import_module(COMMANDS[args.command]).run(args)
    print(json.dumps(result) if args.json else _as_text(result), flush=True)
    if "error" in result:
        raise PlanganError(result["error"])


def _as_text(result: dict[str, Any]) -> str:
    values = {key: round(value, 3) if isinstance(value, float) else value for key, value in result.items()}
    table = result.get("table")
    values.pop("table", None)
    text = _aligned(list(values.items()))
    return f"{_aligned([list(table[0]), *(row.values() for row in table)])}\n{text}" if table else text


def _aligned(rows: Sequence[Iterable[object]]) -> str:
    cells = [["-" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
