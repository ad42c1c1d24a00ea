"""Spreads tasks over the cores, or over a cluster, with joblib."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import joblib
import psutil
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from triads_cli.errors import InputError, TriadsError
from triads_cli.pipeline.memory import tune_memory
from triads_cli.pipeline.settings import Execution

Result = TypeVar("Result")
log = logging.getLogger("triads")

_STARTING_WORKERS = 0.8  # seconds
_BUNDLE = 0.05  # seconds of work that make one trip to a worker worth while
_WORKER_MEMORY = 300e6


class Task(NamedTuple, Generic[Result]):
    """A picklable call, with rough guesses of its seconds on one core and its bytes of memory."""

    call: Callable[[], Result]
    seconds: float
    memory: float = 0


Bundle = list[tuple[int, Task[Any]]]


class Runner:
    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.jobs = execution.jobs or joblib.cpu_count()
        self._has_workers = False
        if execution.scheduler:
            with _cluster(execution.scheduler):  # fail now, before anything in the folder has changed
                pass

    def memory(self) -> float:
        """The bytes that all local workers together may use."""
        if self.execution.memory_gb:
            return self.execution.memory_gb * 1e9
        available: int = psutil.virtual_memory().available
        with suppress(OSError, ValueError):  # a container's own limit, which reads "max" where there is none
            available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
        return 0.9 * available

    def run(self, stage: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        """Do the tasks, largest first, and return their results in the order given."""
        results: dict[int, Result] = {}
        hidden = self.execution.quiet or not tasks or not sys.stderr.isatty()
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        total = sum(task.seconds for task in tasks) * (1 + 1e-9)
        with tqdm(total=total, desc=stage, disable=hidden, leave=False, bar_format=layout) as progress:
            for done in self._spread(_bundles(tasks)):
                results |= done
                progress.update(sum(tasks[index].seconds for index in done))
        return [results[index] for index in range(len(tasks))]

    def _spread(self, bundles: list[Bundle]) -> Iterator[dict[int, Any]]:
        if bundles and self.execution.scheduler:
            with _cluster(self.execution.scheduler):
                yield from _parallel(bundles, n_jobs=-1)
            return
        for jobs, wave in self._waves(bundles):
            seconds = sum(task.seconds for bundle in wave for _, task in bundle)
            # Whoever asks for a number of workers gets them, unless there is next to nothing to share.
            overhead = _BUNDLE if self.execution.jobs or self._has_workers else _STARTING_WORKERS
            if len(wave) == 1 or seconds - seconds / jobs <= overhead:
                yield from map(_work, wave)
                continue
            self._has_workers = True
            with joblib.parallel_config(
                "loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(),)
            ):
                yield from _parallel(wave, n_jobs=jobs)

    def _waves(self, bundles: list[Bundle]) -> list[tuple[int, list[Bundle]]]:
        """Bundles grouped by how many of their kind fit in memory at once, the hungriest first."""
        memory = self.memory()
        waves: dict[int, list[Bundle]] = {}
        for bundle in bundles:
            fitting = int(memory // (_WORKER_MEMORY + max(task.memory for _, task in bundle)))
            # Powers of two keep the waves few.
            jobs = self.jobs if fitting >= self.jobs else 1 << max(fitting.bit_length() - 1, 0)
            waves.setdefault(jobs, []).append(bundle)
        return sorted(waves.items())


def _bundles(tasks: Sequence[Task[Any]]) -> list[Bundle]:
    bundles: list[Bundle] = []
    filled = _BUNDLE
    for index, task in sorted(enumerate(tasks), key=lambda entry: -entry[1].seconds):
        if filled >= _BUNDLE:
            bundles.append([])
            filled = 0
        bundles[-1].append((index, task))
        filled += task.seconds
    return bundles


def _parallel(bundles: list[Bundle], n_jobs: int) -> Iterator[dict[int, Any]]:
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped")  # loky renews a worker that has grown: no fault
            yield from parallel(joblib.delayed(_work)(bundle) for bundle in bundles)
    except BrokenExecutor as error:
        raise TriadsError(
            "A worker died, most often for lack of memory. Finished layers are kept: "
            "run again to resume, with fewer --jobs if it happens again."
        ) from error


def _work(bundle: Bundle) -> dict[int, Any]:
    with one_blas_thread():
        return {index: task.call() for index, task in bundle}


def one_blas_thread() -> AbstractContextManager[object]:
    """The last bits of a factorisation depend on the number of threads. Covers the libraries loaded so far."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@cache
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    """Looking for thread pools is slow, and only an import brings a new one."""
    return ThreadpoolController()


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it: an orphan would go on writing to an unlocked folder."""

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    tune_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]>=2025.1"') from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise TriadsError(f"No Dask scheduler answers at {address}. Check the address.") from error
    try:
        with client, joblib.parallel_config("dask"):
            yield
    except (KilledWorker, TimeoutError) as error:
        raise TriadsError(f"The cluster at {address} could not finish ({error}). Run again to resume.") from error
