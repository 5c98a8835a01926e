"""Says in one line that memory has run out, or would."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plangan_core.errors import PlanganError

_CURE = "Use less data, or smaller settings such as networks.hidden, networks.members and the batches."
# torch, CUDA, ONNX Runtime and the dynamic loader share no exception for it.
_SYMPTOMS = ("allocate memory", "out of memory", "bad_alloc", "failed to map segment")
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def require_memory(needed_bytes: int, purpose: str) -> None:
    """Refuse what cannot fit even if nothing else runs. Linux would grant it, and later kill us without a word."""
    if sys.platform == "linux":
        import resource

        limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]]
        stated = [path.read_text().strip() for path in _CONTAINER_LIMITS if os.access(path, os.R_OK)]
        limits += [int(text) for text in stated if text.isdecimal()]
        if needed_bytes > (limit := min(each for each in limits if each != resource.RLIM_INFINITY)):
            raise PlanganError(
                f"not enough memory: {purpose} needs at least {needed_bytes / 1e9:.1f} GB, "
                f"and this process may have {limit / 1e9:.1f} GB. {_CURE}"
            )


@contextmanager
def explain_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except PlanganError:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or any(symptom in str(error).lower() for symptom in _SYMPTOMS):
            raise PlanganError(f"ran out of memory. {_CURE}") from error
        raise
