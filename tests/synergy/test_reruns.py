"""Reruns, and faults on real processes and files."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.stages import synergy_stages as stages
from tests.synergy.reference import assert_same_tables, panel
from triads_cli.cache import cache_folder
from triads_cli.errors import InputError, TriadsError
from triads_cli.pipeline.results import read_report

GIVEN = {"samples": 200, "lags": "0-1", "jobs": 1}


def stamps(out):
    return {str(path.relative_to(out)): path.stat().st_mtime_ns for path in out.glob("*/*.parquet")}


def rewritten(out, before):
    """Outside the report, as `folder/name` without the digest."""
    names = (name for name, stamp in stamps(out).items() if before.get(name) != stamp)
    return sorted(name.rsplit("-", 1)[0] for name in names if not name.startswith("report"))


def test_only_what_changed_is_redone(panels, tmp_path):
    technologies, products = panels
    out = tmp_path / "out"
    stages.run(technologies, products, out, GIVEN)
    stages.scan(out, {})
    before = stamps(out)
    stages.run(technologies, products, out, GIVEN)
    stages.scan(out, {})
    assert stamps(out) == before

    products.loc[(products.year == 2001) & (products.activity == "P004"), "value"] += 3
    stages.run(technologies, products, out, GIVEN)
    assert rewritten(out, before) == ["count/2000-2001", "count/2001-2001", "fit/products-2001", "layers/products-2001"]
    assert not (out / "scan").exists()

    before, products = stamps(out), products.query("year != 2003")
    stages.run(technologies, products, out, GIVEN)
    stages.run(technologies, products, tmp_path / "fresh", GIVEN)
    assert rewritten(out, before) == []
    assert stamps(out).keys() == stamps(tmp_path / "fresh").keys()
    assert_same_tables(out / "report", tmp_path / "fresh/report")


def test_a_scan_stays_exactly_as_long_as_it_holds(panels, tmp_path):
    out, names = tmp_path / "out", tmp_path / "names.csv"
    names.write_text("code,name\nP001,Wheat\n")
    stages.run(*panels, out, GIVEN)
    stages.scan(out, {}, lag=3)
    stages.report(out, {"lags": 0, "labels": [{"file": str(names)}]})
    assert "Wheat" in set(read_report(out)[0]["scan_top"]["product_label"])
    stages.report(out, {"alpha": 0.05})
    assert not (out / "scan").exists()
    stages.scan(out, {"seed": 1})
    assert "scan_top" not in read_report(out)[0]  # the report is still that of the other seed
    stages.scan(out, {}, lag=3)
    stages.fit(panels[0], panels[1].query("year < 2003"), out, GIVEN)
    assert not (out / "scan").exists()


def test_a_stage_too_early_names_the_one_before(panels, tmp_path):
    with pytest.raises(InputError, match="triads synergy fit"):
        stages.scan(tmp_path, {})
    stages.fit(*panels, tmp_path, GIVEN)
    with pytest.raises(InputError, match="triads synergy sample"):
        stages.count(tmp_path, {})
    stages.sample(tmp_path, {})
    with pytest.raises(InputError, match="triads synergy count"):
        stages.report(tmp_path, {})
    stages.count(tmp_path, {})
    before = stamps(tmp_path)
    with pytest.raises(InputError, match="triads synergy sample"):
        stages.report(tmp_path, {"seed": 5})
    assert stamps(tmp_path) == before


@pytest.mark.parametrize("folder", ["layers", "fit", "count", "report", "scan"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_truncated_or_deleted_file_is_made_again(panels, tmp_path, folder, is_deleted):
    out = tmp_path / "out"
    stages.run(*panels, out, GIVEN)
    stages.scan(out, {})
    shutil.copytree(out, tmp_path / "whole")
    (out / folder / "notes.txt").write_text("mine")
    victim = min((out / folder).glob("*.parquet"))
    victim.write_bytes(victim.read_bytes()[:-30])
    if is_deleted:
        victim.unlink()
    stages.run(*panels, out, GIVEN)
    assert_same_tables(out / folder, tmp_path / "whole" / folder)
    assert (out / folder / "notes.txt").read_text() == "mine"


def test_a_flipped_bit_in_a_sample_never_passes(panels, tmp_path):
    stages.fit(*panels, tmp_path, GIVEN)
    stages.sample(tmp_path, {})
    victim = min((tmp_path / "sample").iterdir())
    whole = victim.read_bytes()
    victim.write_bytes(whole[:20000] + bytes([whole[20000] ^ 1]) + whole[20001:])
    with pytest.raises(TriadsError, match="damaged"):
        stages.count(tmp_path, {})
    stages.sample(tmp_path, {})
    assert victim.read_bytes() == whole


def test_a_write_that_fails_leaves_the_old_report_whole(panels, inputs, triads, tmp_path):
    command = "synergy", "run", *inputs(*panels), "-o", tmp_path / "out"
    stages.run([command[3]], [command[5]], tmp_path / "out", {"jobs": 1})
    record = read_report(tmp_path / "out")[1]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "run again" in triads(*command, "--seed", 1, status=1, preexec_fn=limit_files).stderr
    assert read_report(tmp_path / "out")[1] == record
    done = triads(*command, "--seed", 1, "--quiet", env={"HOME": "/nonexistent", "TRIADS_CACHE": str(cache_folder())})
    assert done.stdout == ""
    assert "seed from 0 to 1" in done.stderr
    assert json.loads((tmp_path / "out/report/record.json").read_text())["settings"]["seed"] == 1


def interrupt(arguments, out, folder, act):
    """Start a command, and `act` on it as soon as it has finished one file in `folder`."""
    command = [sys.executable, "-m", "triads_cli", "synergy", *map(str, arguments), "--jobs", "2"]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while not list((out / folder).glob("*.parquet")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    workers = [child for child in process.children() if "popen_loky" in " ".join(child.cmdline())]
    assert workers
    act(process, workers)
    finished = {name: stamp for name, stamp in stamps(out).items() if name.startswith(folder)}
    message = process.communicate(timeout=60)[1]  # returns once the workers, who share the pipe, have ended too
    return process.returncode, message, finished


def test_killed_runs_resume_to_the_same_tables(inputs, tmp_path):
    panels = panel(1, "T", 250, 60, range(2000, 2006)), panel(2, "P", 300, 60, range(2000, 2006))
    out, calm = tmp_path / "out", tmp_path / "calm"
    run = "run", *inputs(*panels), "--lags", "0-1", "--permutations", 99, "-o", out
    given = {"lags": "0-1", "permutations": 99, "jobs": 1}
    stages.run([run[2]], [run[4]], calm, given)
    stages.scan(calm, {"jobs": 1})

    def kill_after_a_second_run(process, _workers):
        with pytest.raises(TriadsError, match="Another run"):
            stages.scan(out, {})
        process.kill()

    status, _, counted = interrupt(run, out, "count", kill_after_a_second_run)
    assert status == -signal.SIGKILL
    assert not (out / "report").exists()
    stages.run([run[2]], [run[4]], out, given)
    status, message, scanned = interrupt(("scan", out), out, ".triads-scan-parts", lambda _, workers: workers[0].kill())
    assert (status, "worker died" in message) == (1, True)
    assert not (out / "scan").exists()
    stages.scan(out, {"jobs": 1})
    assert (counted | scanned).items() <= stamps(out).items()
    for folder in ("report", "scan"):
        assert_same_tables(out / folder, calm / folder)


def test_a_discarded_scan_is_announced_even_when_quiet(panels, tmp_path, caplog):
    stages.fit(*panels, tmp_path, GIVEN)
    stages.scan(tmp_path, {})
    caplog.set_level("WARNING", "triads")
    stages.sample(tmp_path, {"seed": 9})
    assert "scan: discarded" in caplog.text
