import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster, get_worker

from tests.pipeline.projects import contents
from tests.reference import random_weights
from triads_cli.errors import TriadsError
from triads_cli.pipeline import runner
from triads_cli.pipeline.memory import memory_limits
from triads_cli.pipeline.runner import Runner, Task
from triads_cli.pipeline.settings import Execution

GB = 1 << 30


def interval():
    start = time.time()
    time.sleep(0.05)
    return start, time.time()


def local_cluster(workers, processes=False):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, processes=processes, **options)


def test_the_largest_task_goes_first_and_results_keep_their_order():
    order = []
    tasks = [Task(partial(lambda size: order.append(size) or size, size), size) for size in (1, 5, 3)]
    assert Runner(Execution(jobs=1)).run("test", tasks) == [1, 5, 3]
    assert order == [5, 3, 1]


def test_small_tasks_travel_in_few_bundles_that_sixteen_workers_finish_together():
    seconds = np.random.default_rng(0).lognormal(-6, 1, 20_000)
    bundles, busy = runner._bundles(list(enumerate(Task(int, size) for size in seconds)), 16), np.zeros(16)
    for bundle in bundles:
        busy[busy.argmin()] += sum(task.seconds for _, task in bundle)
    assert len(bundles) < 700
    assert busy.sum() == pytest.approx(seconds.sum())
    assert busy.max() < 1.01 * busy.mean()


def test_threads_work_at_once_in_this_process():
    together = threading.Barrier(2, timeout=30)
    tasks = [Task(lambda: (together.wait(), os.getpid()), 1)] * 2
    assert sorted(Runner(Execution(jobs=2)).run("test", tasks, in_threads=True)) == [(0, os.getpid()), (1, os.getpid())]


def test_tasks_that_would_not_fit_in_memory_together_run_one_at_a_time():
    two = Runner(Execution(jobs=2, memory_gb=4))
    intervals = sorted(two.run("test", [Task(interval, 1, 3e9)] * 4))
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(intervals))
    assert os.getpid() not in two.run("test", [Task(os.getpid, 1, 1e9)] * 4)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 2 * GB}),
        ("0::/slurm/job_7/step_0", {"slurm/job_7/memory.max": 2 * GB, "slurm/job_7/step_0/memory.max": "max"}),
        ("0::/user.slice/a:b", {"user.slice/a:b/memory.high": 2 * GB, "user.slice/memory.max": 8 * GB}),
        (
            "5:cpu,cpuacct:/\n4:memory:/slurm/job_7/task_0\n0::/",
            {"memory/slurm/job_7/memory.limit_in_bytes": 2 * GB, "memory/memory.limit_in_bytes": (1 << 63) - 4096},
        ),
        ("4:memory:/docker/of-the-host", {"memory/memory.limit_in_bytes": 2 * GB}),
    ],
)
def test_the_tightest_cgroup_above_a_process_limits_it(tmp_path, membership, files):
    for name, text in {"proc/self/cgroup": membership, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert min(memory_limits(tmp_path)) == 2 * GB


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": 2048}, {"MEM_PER_NODE": 0, "MEM_PER_CPU": 2048}])
def test_a_slurm_job_keeps_to_its_memory_and_its_cores(monkeypatch, job):
    for name, value in {**job, "CPUS_ON_NODE": 1}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert Runner(Execution()).memory() < 2 * GB
    assert Runner(Execution()).jobs == 1


def test_the_fits_of_a_fresh_process_do_not_depend_on_blas_threads(tmp_path):
    source, target = np.nonzero(weight := random_weights(0, 170, 0.4))
    pd.DataFrame({"source": source, "target": target, "weight": weight[source, target]}).to_csv(
        tmp_path / "flows.csv", index=False
    )
    fits = []
    for threads in "12":
        command = [sys.executable, "-m", "triads_cli", "fit", "flows.csv", "-o", threads, "--jobs", "1", "-q"]
        subprocess.run(command, cwd=tmp_path, env={**os.environ, "OPENBLAS_NUM_THREADS": threads}, check=True)
        fits.append(pd.read_parquet(tmp_path / threads / "fit/directed"))
    pd.testing.assert_frame_equal(*fits, check_exact=True)


def test_a_cluster_is_waited_for_and_its_one_worker_does_the_work(command, project, caplog, monkeypatch):
    monkeypatch.setattr(runner, "_QUIET_WAIT_SECONDS", 0.2)

    def start_a_worker_when_asked():
        while "still has no worker" not in caplog.text:
            time.sleep(0.02)
        cluster.scale(1)

    with local_cluster(0) as cluster:
        threading.Thread(target=start_a_worker_when_asked, daemon=True).start()
        address = cluster.scheduler_address
        assert Runner(Execution(scheduler=address)).run("test", [Task(lambda: get_worker().name, 1)] * 2) == [0, 0]
        command("run", "flows.csv", "-o", "new", "--config", "triads.toml", "--scheduler", address)
    assert contents(Path("new")) == contents(Path("out"), without=["sample"])


def test_the_tasks_of_a_dead_cluster_worker_go_to_another(tmp_path):
    def die_once(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    with local_cluster(1, processes=True) as cluster:
        tasks = [Task(partial(die_once, number), 1) for number in range(4)]
        assert Runner(Execution(scheduler=cluster.scheduler_address)).run("test", tasks) == [0, 1, 2, 3]
    assert (tmp_path / "died").exists()


def test_a_cluster_that_goes_away_ends_the_run_with_a_message(caplog, monkeypatch):
    def close_when_waited_for():
        while "waiting for its first worker" not in caplog.text:
            time.sleep(0.02)
        cluster.close()

    monkeypatch.setattr(runner, "_CONNECT_SECONDS", 2)
    caplog.set_level("INFO", "triads")
    with local_cluster(0) as cluster:
        threading.Thread(target=close_when_waited_for).start()
        with pytest.raises(TriadsError, match="Run again to resume"):
            Runner(Execution(scheduler=cluster.scheduler_address)).run("test", [Task(int, 1)])
