"""How well a run would use 16 cores, measured on any number of them.

The system shares the cores evenly among the workers, so each takes the tasks that it would take on a core of its own.
The run would then last as long as the parent's CPU time and the busiest worker's, and the figure is all CPU time over
that sum.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks.measuring import line
from tests.benchmarks.workloads import firms
from triads_cli.example.economy import economy

WORKLOADS = {"paper": lambda: economy(862, 187, seed=0)[0], "firms": lambda: firms(100_000, 1_000_000)}


def cpu_seconds(*arguments):
    """Run `triads`, and return the CPU time of the command itself and of each process that it started."""
    command = [sys.executable, "-m", "triads_cli", *map(str, arguments)]
    parent, seconds = psutil.Popen(command, stdout=subprocess.DEVNULL), {}
    while True:
        has_ended = parent.status() == psutil.STATUS_ZOMBIE  # its times can be read until it is waited for
        for process in [parent, *parent.children()]:
            with suppress(psutil.Error):
                seconds[process.pid] = sum(process.cpu_times()[:2])
        if has_ended:
            break
        time.sleep(0.2)
    if parent.wait():
        raise SystemExit(f"{command} ended with status {parent.returncode}")
    return seconds.pop(parent.pid), sorted(seconds.values()) or [0.0]


def measure(name, flows, folder, workers):
    config = folder / "workers.toml"
    config.write_text(f"memory_gb = {2 * workers}")  # as a machine with so many cores has
    # Each worker that met a kernel for the first time would compile it.
    cpu_seconds("run", flows, "-o", folder / f"{name}-short", "--samples", 19, "--jobs", 1, "--quiet")
    parent, others = cpu_seconds("run", flows, "-o", folder / name, "--config", config, "--jobs", workers, "--quiet")
    total, busiest, mean = parent + sum(others), others[-1], sum(others) / workers
    line(
        f"{workers} workers, {name}",
        f"{total / (parent + busiest):.1f} (needed 12, goal 14)",
        f"{total:.1f} s of CPU: parent {parent:.2f} s, busiest worker {busiest:.2f} s, mean worker {mean:.2f} s",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flows", type=Path, help="measure on this file, instead of the generated ones")
    parser.add_argument("--only", choices=WORKLOADS)
    parser.add_argument("--workers", type=int, default=16)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if chosen.flows:
            measure(chosen.flows.stem, chosen.flows, folder, chosen.workers)
            return
        for workload in [chosen.only] if chosen.only else WORKLOADS:
            WORKLOADS[workload]().to_parquet(folder / "flows.parquet")
            measure(workload, folder / "flows.parquet", folder, chosen.workers)


if __name__ == "__main__":
    main()
