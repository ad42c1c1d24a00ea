import os
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from tests.reference import random_weights
from triads_cli.pipeline.runner import Runner, Task
from triads_cli.pipeline.settings import Execution


def interval():
    start = time.time()
    time.sleep(0.05)
    return start, time.time()


def test_the_largest_task_goes_first_and_results_keep_their_order():
    order = []
    tasks = [Task(partial(lambda size: order.append(size) or size, size), size) for size in (1, 5, 3)]
    assert Runner(Execution(jobs=1)).run("test", tasks) == [1, 5, 3]
    assert order == [5, 3, 1]


def test_tasks_that_would_not_fit_in_memory_together_run_one_at_a_time():
    runner = Runner(Execution(jobs=2, memory_gb=4))
    intervals = sorted(runner.run("test", [Task(interval, 1, 3e9)] * 4))
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(intervals))
    assert os.getpid() not in runner.run("test", [Task(os.getpid, 1, 1e9)] * 4)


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
