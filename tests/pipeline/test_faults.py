"""Real faults on real processes: every one must end, after a rerun, in the tables of an undisturbed run."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.reference import assert_same_report, flows_of, random_weights, stamps
from triads_cli.pipeline.results import ResultFolder


@pytest.fixture(scope="module")
def flows(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "flows.parquet"
    flows_of(**{f"layer {seed}": random_weights(seed, 150, 0.04) for seed in range(24)}).to_parquet(path)
    return path


@pytest.fixture(scope="module")
def undisturbed(triads, flows, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    triads("run", flows, "-o", out, "--jobs", 1)
    return out


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def launch():
    """Starts a Python module in a process group of its own, which is killed after the test."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        started.append(psutil.Popen(command, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stderr.close()


@pytest.fixture
def midway(launch, flows, undisturbed, out):
    """A run on two workers that has counted some of its layers."""
    process = launch("triads_cli", "run", flows, "-o", out, "--jobs", 2)
    wait_until(lambda: len(list(out.glob("count/*/*.parquet"))) >= 3)
    return process


@pytest.fixture
def assert_resumes(triads, flows, undisturbed, out):
    def check():
        finished = {name: stamp for name, stamp in stamps(out).items() if name.endswith(".parquet")}
        triads("run", flows, "-o", out, "--jobs", 2)
        assert_same_report(undisturbed, out)
        assert stamps(out).keys() == stamps(undisturbed).keys()
        assert finished.items() <= stamps(out).items()

    return check


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def workers_of(process):
    workers = [child for child in process.children() if "LokyProcess" in " ".join(child.cmdline())]
    assert len(workers) == 2
    return workers


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_run_takes_its_workers_along_and_leaves_no_lock(midway, out, assert_resumes):
    workers = workers_of(midway)
    midway.kill()
    wait_until(lambda: all(map(is_gone, workers)), 10)
    assert not (out / "report").exists()
    assert_resumes()


def test_ctrl_c(midway, assert_resumes):
    workers = workers_of(midway)
    os.killpg(midway.pid, signal.SIGINT)
    message = midway.communicate(timeout=30)[1]
    assert midway.returncode == 130
    assert "Interrupted" in message
    assert "Traceback" not in message
    assert all(map(is_gone, workers))
    assert_resumes()


def test_a_dead_worker(midway, assert_resumes):
    workers_of(midway)[0].kill()
    message = midway.communicate(timeout=30)[1]
    assert midway.returncode == 1
    assert "A worker died" in message
    assert "Traceback" not in message
    assert_resumes()


def test_a_second_run_stops_at_once_and_the_first_goes_on(triads, midway, flows, undisturbed, out):
    midway.suspend()
    assert "Another run" in triads("run", flows, "-o", out, "--seed", 1, status=1).stderr
    midway.resume()
    assert midway.wait(60) == 0
    assert_same_report(undisturbed, out)


def files_up_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_write_that_fails_halfway(triads, flows, undisturbed, out, assert_resumes):
    assert "too large" in triads("run", flows, "-o", out, status=1, **files_up_to(60_000)).stderr
    assert_resumes()


def test_a_full_disk(triads, flows, undisturbed, out, assert_resumes):
    out.mkdir()
    if not shutil.which("mount") or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", out]).returncode:
        pytest.skip("this user may not mount a small disk")
    try:
        assert "No space left" in triads("run", flows, "-o", out, status=1).stderr
        subprocess.run(["mount", "-o", "remount,size=100m", out], check=True)
        assert_resumes()
    finally:
        subprocess.run(["umount", "--lazy", out], check=True)


def test_the_old_report_stays_whole_until_the_new_one_is(triads, undisturbed, out):
    shutil.copytree(undisturbed, out)
    triads("report", out, "--alpha", 0.1, status=1, **files_up_to(600_000))  # all but the page can be written
    assert ResultFolder(out, "report").record()["settings"]["alpha"] == 0.05
    assert_same_report(undisturbed, out)


def test_a_kill_between_the_two_renames_of_a_report(triads, undisturbed, out):
    shutil.copytree(undisturbed, out)
    shutil.copytree(out / "report", out / ".triads-report-next")
    (out / "report" / "mine.txt").write_text("mine")
    (out / "report").rename(out / ".triads-report-previous")
    triads("report", out)
    assert stamps(out).keys() == {*stamps(undisturbed), "report/mine.txt"}


def test_sample_refuses_at_the_start_without_enough_disk(triads, tmp_path, out):
    flows_of(large=random_weights(0, 600, 3)).to_parquet(tmp_path / "flows.parquet")
    if shutil.disk_usage(tmp_path).free > 3e12:
        pytest.skip("this disk is large enough")
    triads("fit", tmp_path / "flows.parquet", "-o", out, "--samples", 19)
    triads("sample", out)
    before = stamps(out)
    assert "GB of disk" in triads("sample", out, "--samples", 1_000_000, status=1).stderr
    assert stamps(out) == before


def test_under_cron(triads, flows, undisturbed, out, tmp_path):
    bare = {"HOME": os.devnull, "PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path)}
    bare |= {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS")}  # the same rounding
    done = triads("run", flows, "-o", out, "--quiet", env=bare, stdin=subprocess.DEVNULL, start_new_session=True)
    assert done.stdout == done.stderr == ""
    assert_same_report(undisturbed, out)


def test_a_cluster_gives_the_same_tables_when_a_worker_is_killed(launch, flows, undisturbed, out):
    from distributed import LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, cluster.get_client() as client:
        run = launch("triads_cli", "run", flows, "-o", out, "--scheduler", cluster.scheduler_address)
        wait_until(lambda: run.poll() is not None or len(list(out.glob("count/*/*.parquet"))) >= 3)
        workers = client.run(os.getpid)
        assert all(client.run(lambda: "triads_cli.nulls.binary" in sys.modules).values())
        os.kill(min(workers.values()), signal.SIGKILL)
        assert run.poll() is None
        assert run.wait(120) == 0, run.stderr.read()
    assert_same_report(undisturbed, out)
    assert stamps(out).keys() == stamps(undisturbed).keys()
