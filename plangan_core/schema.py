"""Reads hand-written YAML into checked, frozen values."""

import difflib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from plangan_core.errors import InputError

MAX_FILE_BYTES = 100_000


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


# `2`, `2.0`, `2e0` and `"2"` are all the same number, but `true` is not one.
Number = Annotated[float, BeforeValidator(_not_a_boolean)]
Count = Annotated[int, BeforeValidator(_not_a_boolean)]


class Schema(BaseModel):
    """A frozen record that refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_known_keys(cls, values: Any) -> Any:
        known = list(cls.model_fields)
        for key in values if isinstance(values, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(str(key).lower(), known, n=1)
                hint = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(known)}"
                raise ValueError(f"unknown key '{key}': {hint}")
        return values


SchemaT = TypeVar("SchemaT", bound=Schema)


def validate(schema: type[SchemaT], values: Any, source: str) -> SchemaT:
    """Build `schema` from `values`, or raise one line that names `source` and the first bad key."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        if isinstance(first["input"], str | int | float):
            cause += f", got {first['input']!r}"
        raise InputError(": ".join(filter(None, (source, key, cause)))) from error


def parse_yaml(text: str | bytes, source: str) -> Any:
    """Parse YAML 1.2, in which `1e-3` is a number and a repeated key is an error."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or " ".join(str(error).split())
        if isinstance(text, bytes) and "\N{NO-BREAK SPACE}".encode() in text:
            cause += " (the file has a no-break space, as pasted text often does)"
        raise InputError(f"{source}{line}: not valid YAML: {cause}") from error


def read_yaml(path: Path, *, drop_empty: bool = False) -> dict[str, Any]:
    """Read a file of keys and values. An empty file has none.

    A key whose entries are all commented out reads as null. With `drop_empty` that is the same as no key.
    """
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    values = parse_yaml(content, str(path))
    if not isinstance(values, dict | None):
        raise InputError(f"{path} must hold lines of `key: value`, but holds a {type(values).__name__}")
    return {key: value for key, value in (values or {}).items() if value is not None or not drop_empty}
