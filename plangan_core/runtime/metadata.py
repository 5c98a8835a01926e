"""What a model file says about itself, as JSON under one key of its ONNX metadata."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from plangan_core.errors import StoredFileError
from plangan_core.runtime.spec import TaskSpec
from plangan_core.versions import require_readable

FORMAT_VERSION = 2
BATCH_KEY = "plangan_batch"  # of a second graph, in base 64, that plans for a fixed number of rows
_KEY = "plangan"


@dataclass(frozen=True, kw_only=True)
class ModelMetadata:
    controller: str
    task: TaskSpec
    training: dict[str, Any]  # seed, environment steps and every setting
    libraries: dict[str, str]  # name -> version at export

    def to_properties(self) -> dict[str, str]:
        return {_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}

    @classmethod
    def from_properties(cls, properties: Mapping[str, str], path: Path) -> "ModelMetadata":
        try:
            values = json.loads(properties[_KEY])
            require_readable(path, version := values.pop("format_version"), FORMAT_VERSION)
            return cls(**{**values, "task": TaskSpec.from_dict(values["task"], version)})
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise StoredFileError(
                f"{path} is an ONNX file, but not a plangan model: its '{_KEY}' metadata is missing or damaged. "
                "Use the model.onnx that `plangan train` writes."
            ) from error
