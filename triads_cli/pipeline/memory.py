"""How much memory a run may use, and how the command and its workers manage theirs."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for them


def memory_limits(system: Path = Path("/")) -> list[int]:
    """List the limits, in bytes, that a container or a batch system has put on this process."""
    return [limit for limit in (*_cgroup_limits(system), _slurm_limit()) if limit > 0]


def slurm_number(name: str) -> int:
    """Return a number that SLURM gives to its jobs, or 0 outside a job."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def _slurm_limit() -> int:
    """Some clusters watch a job's memory without a cgroup. `--mem=0` means the whole machine."""
    return (slurm_number("MEM_PER_NODE") or slurm_number("MEM_PER_CPU") * slurm_number("CPUS_ON_NODE")) << 20


def _cgroup_limits(system: Path) -> Iterator[int]:
    """Every group above ours binds us too. A container sees only the top of the path, which is then its own group."""
    memberships = []
    with suppress(OSError):
        memberships = (system / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        if not controllers:  # version 2
            top, names = system / "sys/fs/cgroup", ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            top, names = system / "sys/fs/cgroup/memory", ["memory.limit_in_bytes"]
        else:
            continue
        path = PurePosixPath(group.lstrip("/"))
        for file in (top / level / name for level in (path, *path.parents) for name in names):
            with suppress(OSError, ValueError):  # it reads "max" where there is no limit
                yield int(file.read_text())


def tune_memory() -> None:
    """Keep freed buffers for the next batch, and collect garbage seldom. Only for processes that are ours."""
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "2000")  # for Arrow, which reads it when it is imported
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_TRIM_THRESHOLD, 128 << 20)
        mallopt(_MMAP_THRESHOLD, 32 << 20)
    gc.set_threshold(100_000)  # collections would take a sixth of the imports' time
    gc.callbacks.append(_freeze_at_first_full_collection)
    atexit.register(gc.freeze)


def _freeze_at_first_full_collection(_phase: str, collection: dict[str, int]) -> None:
    """joblib has a worker collect everything after its first task, when nearly all that exists will stay."""
    if collection["generation"] == 2:
        gc.callbacks.remove(_freeze_at_first_full_collection)
        gc.freeze()
