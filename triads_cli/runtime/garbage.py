"""Garbage collection in the processes that are ours: the command and its workers."""

import atexit
import gc


def collect_seldom() -> None:
    """Collections would take a sixth of the imports' time, and the last one longer than a small run's work."""
    gc.set_threshold(100_000)
    gc.callbacks.append(_spare_the_imports)
    atexit.register(gc.freeze)


def _spare_the_imports(_phase: str, collection: dict[str, int]) -> None:
    """joblib has a worker collect everything after its first task, when nearly all that exists will stay."""
    if collection["generation"] == 2 and not gc.get_freeze_count():
        gc.freeze()
