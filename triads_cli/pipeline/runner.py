"""Spreads tasks over the cores with joblib, or over a Dask cluster."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from typing import Any, Generic, NamedTuple, TypeVar

import joblib
import psutil
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from triads_cli.errors import InputError, TriadsError
from triads_cli.pipeline.memory import memory_limits, slurm_number, tune_memory
from triads_cli.pipeline.settings import Execution

Result = TypeVar("Result")
log = logging.getLogger("triads")

_WORKER_START_SECONDS = 0.8
_WORKER_MEMORY = 300e6
_SHORTEST_BUNDLE, _LONGEST_BUNDLE = 0.02, 1.0  # seconds of small tasks that travel to a worker together
_CONNECT_SECONDS = 10
_QUIET_WAIT_SECONDS = 600  # for a cluster's first worker


class Cost(NamedTuple):
    """Rough guesses of a task's seconds on one core and its bytes of memory."""

    seconds: float
    memory: float


class Task(NamedTuple, Generic[Result]):
    """A picklable call, with its `Cost`."""

    call: Callable[[], Result]
    seconds: float
    memory: float = 0


Bundle = list[tuple[int, Task[Any]]]


class Runner:
    """Runs tasks in this process, in local workers or on a cluster, as the settings and the amount of work say."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.jobs: int = execution.jobs or min(joblib.cpu_count(), slurm_number("CPUS_ON_NODE") or sys.maxsize)
        self._has_workers = False
        if execution.scheduler:
            _connect(execution.scheduler).close()  # fail now, before anything in the folder has changed

    def memory(self) -> float:
        """Return the bytes that all local workers together may use."""
        if self.execution.memory_gb:
            return self.execution.memory_gb * 1e9
        used = psutil.Process().memory_info().rss
        return 0.9 * float(min([psutil.virtual_memory().available, *(limit - used for limit in memory_limits())]))

    def run(self, stage: str, tasks: Sequence[Task[Result]], *, in_threads: bool = False) -> list[Result]:
        """Do the tasks, largest first, and return their results in the order given.

        `in_threads` spares starting local workers. It suits tasks that write no file and spend their time in kernels.
        """
        if not tasks:
            return []
        results: dict[int, Result] = {}
        hidden = self.execution.quiet or not sys.stderr.isatty()
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        total = sum(task.seconds for task in tasks) * (1 + 1e-9)
        with tqdm(total=total, desc=stage, disable=hidden, leave=False, bar_format=layout) as progress:
            for done in self._spread(tasks, in_threads):
                results |= done
                progress.update(sum(tasks[index].seconds for index in done))
        return [results[index] for index in range(len(tasks))]

    def _spread(self, tasks: Sequence[Task[Any]], in_threads: bool) -> Iterator[dict[int, Any]]:
        if self.execution.scheduler:  # its size can change at any time, so bundle as for a large one
            yield from _on_cluster(self.execution.scheduler, _bundles(list(enumerate(tasks)), workers=256))
            return
        for jobs, wave in self._waves(tasks):
            bundles, seconds = _bundles(wave, jobs), sum(task.seconds for _, task in wave)
            # Whoever asks for a number of workers gets them, unless there is next to nothing to share.
            overhead = 2 * _SHORTEST_BUNDLE if self.execution.jobs or self._has_workers else _WORKER_START_SECONDS
            if in_threads:
                with joblib.parallel_config("threading"), one_blas_thread():
                    yield from _in_workers(bundles, jobs)
            elif (len(bundles) == 1 and not self._has_workers) or seconds - seconds / jobs <= overhead:
                yield from map(_work, bundles)
            else:
                self._has_workers = True
                with joblib.parallel_config(
                    "loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(),)
                ):
                    yield from _in_workers(bundles, jobs)

    def _waves(self, tasks: Sequence[Task[Any]]) -> list[tuple[int, Bundle]]:
        """Group the tasks by how many of their kind fit in memory at once, the largest kind first."""
        memory = self.memory()
        waves: dict[int, Bundle] = {}
        for index, task in enumerate(tasks):
            fitting = max(int(memory // (_WORKER_MEMORY + task.memory)), 1)
            # Each wave ends with idle workers, so round down to the two leading bits: 1, 2, 3, 4, 6, 8, 12, 16...
            spare_bits = max(fitting.bit_length() - 2, 0)
            jobs = self.jobs if fitting >= self.jobs else fitting >> spare_bits << spare_bits
            waves.setdefault(jobs, []).append((index, task))
        return sorted(waves.items())


def _bundles(tasks: Bundle, workers: int) -> list[Bundle]:
    """Pack the tasks, largest first, into bundles that shrink towards the end, so that all workers finish together.

    The smallest tasks keep their order, since neighbours often share what they read.
    """
    bundles: list[Bundle] = []
    remaining, room = sum(task.seconds for _, task in tasks), 0.0
    for index, task in sorted(tasks, key=lambda entry: -max(entry[1].seconds, _SHORTEST_BUNDLE)):
        if room <= 0:
            bundles.append([])
            room = min(max(remaining / (8 * workers), _SHORTEST_BUNDLE), _LONGEST_BUNDLE)
        bundles[-1].append((index, task))
        remaining, room = remaining - task.seconds, room - task.seconds
    return bundles


def _in_workers(bundles: list[Bundle], jobs: int) -> Iterator[dict[int, Any]]:
    parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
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
    """Limit the libraries loaded so far to one thread: the last bits of a factorisation depend on the number."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@cache
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    """Looking for thread pools is slow, and only an import brings a new one."""
    return ThreadpoolController()


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it: an orphan would go on writing to an unlocked folder."""

    def follow_parent() -> None:
        # Not os.getppid(), which on Windows goes on naming a parent that has ended.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    tune_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]>=2025.1"') from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TriadsError(f"No Dask scheduler answers at {address}. Check the address.") from error


def _on_cluster(address: str, bundles: list[Bundle]) -> Iterator[dict[int, Any]]:
    """Not through joblib, which works on this machine if the cluster has one worker, and gives up if it has none."""
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        # Submitting comes first, because a cluster that adapts starts workers only for waiting tasks.
        futures = [
            client.submit(partial(_work, bundle), pure=False, priority=-rank) for rank, bundle in enumerate(bundles)
        ]
        _wait_for_a_worker(client, address)
        try:
            for future in as_completed(futures, loop=client.loop):
                yield future.result()
        except (KilledWorker, CancelledError) as error:
            raise TriadsError(f"The cluster at {address} could not finish ({error}). Run again to resume.") from error


def _wait_for_a_worker(client: Any, address: str) -> None:
    try:
        if not client.nthreads():
            log.info("cluster: waiting for its first worker")
            client.wait_for_workers(1, timeout=_QUIET_WAIT_SECONDS)
    except TimeoutError:
        log.warning("The cluster at %s still has no worker. The run waits until you start one.", address)
    except OSError as error:
        raise TriadsError(f"The scheduler at {address} no longer answers. Run again to resume.") from error
