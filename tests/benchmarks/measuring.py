"""Times calls, and whole processes with their memory."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    largest_gb: float  # of one process
    together_gb: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.largest_gb:.2f} GB in one process, {self.together_gb:.2f} GB in all"


def timed(*arguments, **options):
    """Run `triads` with these arguments."""
    return timed_command([sys.executable, "-m", "triads_cli", *arguments], **options)


def timed_command(command, **options):
    start, largest, together = time.perf_counter(), 0, 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    family, looks = [process], 0
    while process.poll() is None:
        with suppress(psutil.Error):
            if looks % 20 == 0:
                family = [process, *process.children(recursive=True)]
            sizes = [member.memory_info().rss for member in family]
            largest, together = max(largest, *sizes), max(together, sum(sizes))
        looks += 1
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Measured(time.perf_counter() - start, largest / 1e9, together / 1e9)


def fastest(work, repeats=20):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def line(name, figures, comparison=""):
    print(f"{name:40} {figures}{'; ' if comparison else ''}{comparison}", flush=True)
