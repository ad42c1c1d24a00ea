"""Memory management in the processes that are ours: the command and its workers."""

import atexit
import ctypes
import gc
import os
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for them


def tune_memory() -> None:
    """Keeps freed buffers for the next batch, and collects garbage seldom."""
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "2000")  # for Arrow, which reads it when it is imported
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_TRIM_THRESHOLD, 128 << 20)
        mallopt(_MMAP_THRESHOLD, 32 << 20)
    gc.set_threshold(100_000)  # collections would take a sixth of the imports' time
    gc.callbacks.append(_spare_the_imports)
    atexit.register(gc.freeze)


def _spare_the_imports(_phase: str, collection: dict[str, int]) -> None:
    """joblib has a worker collect everything after its first task, when nearly all that exists will stay."""
    if collection["generation"] == 2:
        gc.callbacks.remove(_spare_the_imports)
        gc.freeze()
