"""Every subcommand. A method brings its own, as a module with a docstring, `add_arguments` and `run`."""

COMMANDS = {
    "show": "plangan_core.cli.show",
    "train": "plangan_core.cli.train",
    "evaluate": "plangan_core.cli.evaluate",
    "repeat": "plangan_core.cli.repeat",
    "sweep": "plangan_core.cli.sweep",
    "distill": "plangan_core.plato.command",
    "learn-value": "plangan_core.gats.command",
    "learn-routes": "plangan_core.causal_infogan.learn_command",
    "walkthrough": "plangan_core.causal_infogan.walkthrough_command",
}
