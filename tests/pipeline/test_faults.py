"""Real faults on real processes: every one must end, after a rerun, in the files of an undisturbed run."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.pipeline.projects import LAYERS, contents, write_flows
from tests.reference import random_weights, stamps
from tests.stages import motif_stages
from triads_cli.cache import cache_folder

OUT = Path("out")


@pytest.fixture(scope="module")
def flows(tmp_path_factory):
    layers = {f"layer {seed}": random_weights(seed, 100, 0.04) for seed in range(8)}
    return write_flows(tmp_path_factory.mktemp("input") / "flows.csv", layers)


@pytest.fixture(scope="module")
def undisturbed(flows):
    motif_stages.run([flows], flows.parent / "out", {"jobs": 1})
    return contents(flows.parent / "out")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def midway(flows, undisturbed, out):
    """A run on two workers, in a process group of its own, that has counted some of its layers."""
    arguments = [sys.executable, "-m", "triads_cli", "run", flows, "-o", out, "--jobs", "2"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(arguments, start_new_session=True, **pipes) as process:
        wait_until(lambda: len(list(out.glob("count/*/*.parquet"))) >= 3)
        yield process
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def assert_resumes(flows, out, undisturbed):
    finished = {name: stamp for name, stamp in stamps(out).items() if name.endswith(".parquet") and "/." not in name}
    motif_stages.run([flows], out, {"jobs": 1})
    assert contents(out) == undisturbed
    assert finished.items() <= stamps(out).items()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def workers_of(process):
    workers = [child for child in process.children() if "LokyProcess" in " ".join(child.cmdline())]
    assert len(workers) == 2
    return workers


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def files_up_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_run_keeps_a_second_out_and_when_killed_takes_its_workers_and_lock_along(
    command, midway, flows, out, undisturbed
):
    workers = workers_of(midway)
    midway.suspend()
    assert "Another run" in command("run", flows, "-o", out, "--seed", 1, status=1).stderr
    midway.kill()
    wait_until(lambda: all(map(is_gone, workers)), 30)
    midway.wait(30)  # it shows as a zombie, which ends the workers, before its last thread lets go of the lock
    assert not (out / "report").exists()
    assert_resumes(flows, out, undisturbed)


@pytest.mark.parametrize(("fault", "status", "said"), [("ctrl-c", 130, "Interrupted"), ("kill", 1, "A worker died")])
def test_ctrl_c_or_a_dead_worker(midway, flows, out, undisturbed, fault, status, said):
    workers = workers_of(midway)
    os.killpg(midway.pid, signal.SIGINT) if fault == "ctrl-c" else workers[0].kill()
    message = midway.communicate(timeout=60)[1]
    assert (midway.returncode, said in message, "Traceback" in message) == (status, True, False)
    assert all(map(is_gone, workers))
    assert_resumes(flows, out, undisturbed)


def test_a_full_disk(command, flows, undisturbed, small_disk):
    out = small_disk(600_000) / "out"
    assert "No space left" in command("run", flows, "-o", out, "--jobs", 1, status=1).stderr
    small_disk(50_000_000)
    assert_resumes(flows, out, undisturbed)


def test_the_old_report_stays_whole_until_the_new_one_is(command, project):
    Path("names.csv").write_text("code,name\nwheat,Durum\n")
    command("report", OUT, "--labels", "names.csv")
    before = contents(OUT / "report")
    Path("names.csv").write_text("code,name\nwheat,Spelt\n")
    with files_up_to(300_000):  # all but the page can be written
        assert "too large" in command("report", OUT, status=1).stderr
    assert contents(OUT / "report") == before
    command("report", OUT)
    assert b"Spelt" in contents(OUT)["report/index.html"]


def test_sample_refuses_at_the_start_without_enough_disk(command, project, small_disk):
    out = shutil.copytree(OUT, small_disk(20_000_000) / "out")
    before = stamps(out)
    assert "of disk" in command("sample", out, "--samples", 100_000, status=1).stderr
    assert stamps(out) == before


def test_under_cron_with_no_home_and_no_terminal(triads, project, tmp_path):
    whole = contents(OUT, without=["sample"])
    shutil.copytree(cache_folder(), tmp_path / f"triads-{os.getuid()}")  # to spare the time of compiling
    bare = {"HOME": os.devnull, "PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path)}
    bare |= {name: value for name, value in os.environ.items() if name.startswith(("OPENBLAS", "PYTHONPATH"))}
    arguments = "run", "flows.csv", "-o", "new", "--config", "triads.toml", "--quiet"
    done = triads(*arguments, env=bare, stdin=subprocess.DEVNULL, start_new_session=True)
    assert (done.stdout, done.stderr, contents(Path("new"))) == ("", "", whole)


def test_redirected_output_holds_any_name_whatever_the_code_page(project):
    program = "import sys; sys.stderr.reconfigure(encoding='cp1252'); sys.stdout.reconfigure(encoding='cp1252'); "
    program += "from triads_cli.cli import main; main()"
    flows = write_flows(Path("flows.csv"), {"Zboża": LAYERS["wheat"], "steel": LAYERS["steel"]})
    motif_stages.run([flows], OUT, {"samples": 39})
    done = subprocess.run([sys.executable, "-c", program, "compare", OUT], check=True, capture_output=True)
    assert "Zboża" in done.stdout.decode()
