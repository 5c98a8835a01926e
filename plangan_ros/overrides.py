"""Works out which parameters a node's command line gives it. ROS's own rules lose some without a word.

ROS takes a bare key, such as `robot_bridge:`, to mean that node outside any namespace. Here it means that node in every
namespace. ROS also ranks values by when their node key was first seen, so a file can beat a later argument. Here each
`--params-file` and `-p` beats those before it, and within a file the more exact key wins.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml  # type: ignore[import-untyped]  # it comes with rclpy, so a bare robot has it

from plangan_core.errors import InputError
from plangan_ros.parameters import NODES

# With its default in place of the value that was meant, each of these can drive an arm into something.
_PROTECTIVE = ("limits.", "max_", "table.", "tool.", "finger_", "object_offset.", "gripper.")

_WILDCARDS = {"*": "/[^/]+", "**": "(/[^/]+)*"}
_BOOLEANS = {
    spelling: value
    for value, words in ((True, ("y", "yes", "true", "on")), (False, ("n", "no", "false", "off")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}


class _Section(NamedTuple):
    source: str
    key: str  # of the node, which may have wildcards
    values: dict[str, Any]

    @property
    def node_name(self) -> str:
        return self.key.rpartition("/")[2]

    def applies_to(self, full_name: str) -> bool:
        parts = self.key.strip("/").split("/") if "/" in self.key else ["**", self.key]
        return bool(re.fullmatch("".join(_WILDCARDS.get(part, f"/{re.escape(part)}") for part in parts), full_name))

    def exactness(self) -> tuple[bool, int]:
        return self.node_name not in _WILDCARDS, sum(part not in ("", *_WILDCARDS) for part in self.key.split("/"))


def read_overrides(argv: Sequence[str], executable: str, full_name: str) -> tuple[dict[str, Any], list[str]]:
    """The values for the node `full_name`, and a warning for each section that may have been meant for it.

    ROS must have accepted `argv` already.
    """
    values: dict[str, Any] = {}
    own: set[str] = set()  # the names that were set for this node or its namespace, and not for all
    passed_over = []
    for section in _sections(argv):
        if section.applies_to(full_name):
            values |= section.values
            own.update(section.values if any(section.exactness()) else ())
        elif section.node_name == executable or section.node_name not in NODES:
            passed_over.append(section)

    warnings = []
    for section in passed_over:
        unheeded = [name for name, value in section.values.items() if name not in own and values.get(name) != value]
        if lost := [name for name in unheeded if name in NODES[executable]]:
            message = (
                f"{section.source} sets {', '.join(lost)} for '{section.key}', but this node is {full_name}. "
                f"Give it values of its own under the key '{full_name}'."
            )
            if any(name.startswith(_PROTECTIVE) and name not in values for name in lost):
                raise InputError(message)
            warnings.append(message)
    return values, warnings


def _sections(argv: Sequence[str]) -> Iterator[_Section]:
    """From the weakest to the strongest."""
    arguments, for_ros = iter(argv), False
    for argument in arguments:
        if argument in ("--ros-args", "--"):
            for_ros = argument == "--ros-args"
        elif for_ros and argument == "--params-file":
            file = next(arguments)
            if not Path(file).is_file():
                raise InputError(f"--params-file {file} must be an ordinary file: a pipe cannot be read twice")
            documents = _compose(Path(file).read_bytes(), file)
            sections = [section for document in documents for section in _file_sections(document, file, [])]
            yield from sorted(sections, key=_Section.exactness)
        elif for_ros and argument in ("-p", "--param"):
            target, _, text = (rule := next(arguments)).partition(":=")
            key, _, name = target.rpartition(":")
            for document in _compose(text, rule):
                yield _Section(f"-p {rule}", key or "/**", dict(_flattened(document, [name.replace("/", ".")])))


class _Loader(yaml.BaseLoader):
    DEFAULT_SCALAR_TAG = "?"  # so that an explicit !!str shows


def _compose(text: str | bytes, source: str) -> list[yaml.Node]:
    try:
        return list(yaml.compose_all(text, _Loader))
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from error


def _file_sections(tree: yaml.Node, file: str, keys: list[str]) -> Iterator[_Section]:
    """A namespace may be written as keys within keys."""
    for key, child in tree.value if isinstance(tree, yaml.MappingNode) else ():
        if key.value == "ros__parameters":
            yield _Section(file, re.sub("/+", "/", "/".join(keys)), dict(_flattened(child, [])))
        else:
            yield from _file_sections(child, file, [*keys, key.value])


def _flattened(tree: yaml.Node, keys: list[str]) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, yaml.MappingNode):
        for key, child in tree.value:
            yield from _flattened(child, [*keys, key.value])
    elif isinstance(tree, yaml.SequenceNode):
        yield ".".join(keys), [_scalar(each) for each in tree.value]
    elif isinstance(tree, yaml.ScalarNode):
        yield ".".join(keys), _scalar(tree)


def _scalar(node: yaml.ScalarNode) -> Any:
    """As ROS reads it. PyYAML would take `1e-3` for text, and `2027-01-02` for a date."""
    text = node.value
    if node.style in ("'", '"') or node.tag.endswith(":str"):
        return text
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    if "_" not in text:  # Python allows it between digits
        with suppress(ValueError):
            return int(text, 8 if re.fullmatch(r"[-+]?0[0-7]+", text) else 0)
        with suppress(ValueError):
            return float(re.sub(r"\.(?=inf|nan)", "", text.lower()))
    return text
