"""Garbage collection in the processes that are ours: the command and its workers."""

import atexit
import gc


def collect_seldom() -> None:
    """Collections would take a sixth of the imports' time, and the last one longer than a small run's work."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
