"""Undoing a slip, and comparing with the run that a change replaced."""

import errno
import itertools
import os
import random
import shutil
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

from tests.pipeline.projects import IS_THOROUGH, LAYERS, contents, flip_bit, write_flows
from tests.reference import random_weights, stamps
from tests.stages import motif_stages, synergy_stages
from tests.synergy.reference import panel
from triads_cli.example.economy import plant
from triads_cli.pipeline.motifs.study import MotifStudy
from triads_cli.pipeline.synergy.plan import SCRATCH
from triads_cli.pipeline.synergy.study import SynergyStudy
from triads_cli.pipeline.workspace import KEPT_FOLDERS

OUT = Path("out")
NEXT_NIGHT = LAYERS | {"steel": 2 * LAYERS["steel"]}
SYNERGY = {"samples": 128, "lags": "0-1", "jobs": 1}


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        (["wrong.csv", "--config", "triads.toml"], 'the input from "flows.csv" to "wrong.csv"'),
        (["flows.csv", "--config", "triads.toml", "--weight-column", "none"], "flows.columns.weight from unset"),
        (["flows.csv"], "samples from 39 to 500"),
    ],
)
def test_a_slip_is_told_even_quietly_and_the_right_command_undoes_it(command, rerun, computed, slip, said):
    write_flows(Path("wrong.csv"), {"glass": random_weights(5, 12, 0.2)})
    before = contents(OUT)
    message = command("run", *slip, "-o", OUT, "--quiet").stderr
    assert said in message
    assert str(OUT / "previous") in message
    assert contents(OUT / "previous").keys() == before.keys()
    slipped = contents(OUT)
    computed.clear()
    rerun()
    assert (contents(OUT), contents(OUT / "previous"), computed) == (before, slipped, [])


def test_the_next_nights_data_is_no_slip_even_under_a_dated_name(command, rerun):
    assert "2 layers changed" in rerun(layers=NEXT_NIGHT).stderr
    write_flows(Path("flows2031.csv"), LAYERS)
    assert command("run", "flows2031.csv", "-o", OUT, "--config", "triads.toml", "--quiet").output == ""
    write_flows(Path("flows2032.csv"), {"wheat": LAYERS["wheat"]})
    assert "2 layers removed" in command("fit", "flows2032.csv", "-o", OUT, "--config", "triads.toml", "-q").stderr


def test_stages_run_one_by_one_are_one_change(command, project, computed):
    before = contents(OUT)
    command("fit", write_flows(Path("flows.csv"), NEXT_NIGHT), "-o", OUT, "--config", "triads.toml")
    for stage in (["sample", "--seed", 1], ["count"], ["report", "--alpha", 0.1]):
        command(*stage, OUT)
    assert contents(OUT / "previous", without=["unfinished"]) == before
    computed.clear()
    command("fit", write_flows(Path("flows.csv"), LAYERS), "-o", OUT, "--config", "triads.toml")
    for stage in ("sample", "count", "report"):
        command(stage, OUT)
    assert (contents(OUT), computed) == (before, [])
    assert not (OUT / "previous" / "unfinished").exists()


def test_stages_undo_a_slip_though_a_later_one_gives_the_settings(command, project, computed):
    before = contents(OUT)
    command("run", write_flows(Path("wrong.csv"), NEXT_NIGHT), "-o", OUT, "--samples", 39)
    slipped = contents(OUT)
    computed.clear()
    command("fit", "flows.csv", "-o", OUT)
    for stage in (["sample", "--samples", 39], ["count"], ["report"]):
        command(*stage, OUT)
    assert (contents(OUT), contents(OUT / "previous"), computed) == (before, slipped, [])
    assert not [path for path in OUT.rglob(".triads-*") if path.is_dir()]


def test_a_second_slip_that_does_not_finish_loses_nothing(command, rerun, computed):
    before = contents(OUT)
    rerun("--seed", 1)
    command("sample", OUT, "--seed", 2)
    computed.clear()
    rerun()
    assert (contents(OUT), computed) == (before, [])


@pytest.mark.parametrize("name", ["triads.json", "report/record.json", "private/record.json"])
def test_the_records_of_previous_heal_too(command, rerun, computed, name):
    before = contents(OUT)
    rerun("--seed", 1)
    comparison = command("compare", OUT).stdout
    flip_bit(OUT / "previous" / name, 100)
    assert command("compare", OUT).stdout == comparison
    computed.clear()
    rerun()
    assert (contents(OUT), computed) == (before, [])


def test_a_table_that_was_saved_in_a_spreadsheet_does_not_stop_the_check(command, rerun):
    (OUT / "report/layers.csv").write_text("layer;nodes\n")
    rerun("--seed", 1)
    assert "seed" in command("compare", OUT, "--check").stdout


def test_unfinished_work_is_kept_too_and_pushes_out_no_finished_run(command, project, computed):
    finished = contents(OUT)
    command("sample", OUT, "--seed", 1)
    command("sample", OUT, "--seed", 2)
    computed.clear()
    command("sample", OUT, "--seed", 1)
    command("report", OUT, "--seed", 0)
    assert (contents(OUT), computed) == (finished, [])


def test_a_new_version_is_no_slip(command, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format1.tar.xz", tmp_path, filter="data")
    flows, out = tmp_path / "inputs/flows.csv", tmp_path / "triads"
    before = contents(out)
    assert command("fit", flows, "-o", out, "--samples", 39, "--statistics", "flux,intensity", "-q").output == ""
    assert contents(out / "previous", without=["triads.json"]).items() < before.items()
    assert contents(out / "previous").keys() == before.keys()


def test_a_first_run_in_stages_replaces_nothing(command, project):
    command("fit", "flows.csv", "-o", "new")
    assert command("sample", "new", "--samples", 20, "--quiet").output == ""
    assert not Path("new/previous").exists()


def test_damage_that_previous_shares_does_not_come_back(finished_project, rerun):
    rerun(layers=NEXT_NIGHT)
    path = next((OUT / "count").rglob("wheat*"))
    flip_bit(path, path.stat().st_size // 2)
    shutil.rmtree(OUT / "report")
    assert "damaged" in rerun(status=1).stderr
    rerun()


def test_it_works_on_a_disk_without_hard_links(rerun, command, computed, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    before = contents(OUT)
    command("sample", OUT, "--seed", 1)
    computed.clear()
    rerun()
    assert (contents(OUT), computed) == (before, [])


def test_a_short_disk_costs_the_previous_samples_and_nothing_else(command, project, small_disk):
    command("sample", OUT, "--samples", 6000)
    before = contents(OUT, without=["sample"])
    samples = sum(map(len, contents(OUT / "sample").values()))
    disk = small_disk(3 * sum(map(len, before.values())) + 3 * samples // 2)
    out = shutil.copytree(OUT, disk / "out", ignore=shutil.ignore_patterns("previous"))
    assert "gives up its stored samples" in command("sample", out, "--seed", 1, "--quiet").stderr
    assert contents(out / "previous") == before


def test_a_folder_of_that_name_that_the_user_made_is_left_alone(rerun, command, computed):
    own = shutil.copytree(OUT, "copy")
    before = stamps(Path(shutil.move(own, OUT / "previous")))
    assert "triads-previous" in rerun("--alpha", 0.1).stderr
    assert "alpha" in command("compare", OUT).stdout
    computed.clear()
    rerun()
    assert (stamps(OUT / "previous"), computed) == (before, [])


def test_every_stage_folder_is_kept():
    assert {*MotifStudy.folders, *SynergyStudy.folders} - {*KEPT_FOLDERS} == {SCRATCH}


def test_a_nightly_check_mails_each_change_once(command, rerun):
    def night(layers=None, status=0):
        return rerun("--quiet", layers=layers).output + command("compare", OUT, "--check", "-q", status=status).output

    assert night() == ""
    assert "nothing to compare" in command("compare", OUT, status=2).stderr
    steel = LAYERS["steel"].copy()
    plant(np.random.default_rng(0), steel, 13, 6)
    mail = night(LAYERS | {"steel": steel}, status=3)
    assert "steel" in mail
    assert command("compare", OUT, "--check", status=3).stdout == mail  # asking twice changes nothing
    assert night() == night() == ""
    assert command("compare", OUT).stdout == mail
    assert "steel" in night(LAYERS, status=3)


def test_a_slip_in_the_lags_or_the_scan_is_undone(tmp_path, computed):
    out = tmp_path / "out"
    synergy_stages.run(panel(1, "T", 5), panel(2, "P", 6), out, SYNERGY)
    synergy_stages.scan(out, {})
    before = contents(out)
    slips = [
        (lambda: synergy_stages.report(out, {"lags": 0}), lambda: synergy_stages.report(out, {"lags": "0-1"})),
        (lambda: synergy_stages.scan(out, {"alpha": 0.1}), lambda: synergy_stages.scan(out, {"alpha": 0.01})),
        (lambda: synergy_stages.scan(out, {}, lag=1), lambda: synergy_stages.scan(out, {})),
        (
            lambda: synergy_stages.fit(panel(3, "T", 5), panel(2, "P", 6), out, SYNERGY),
            lambda: synergy_stages.run(panel(1, "T", 5), panel(2, "P", 6), out, SYNERGY),
        ),
    ]
    for slip, right in slips:
        slip()
        assert contents(out) != before
        computed.clear()
        right()
        assert (contents(out), computed) == (before, [])


def test_a_scan_without_a_report_is_kept_too(tmp_path, computed):
    synergy_stages.fit(panel(1, "T", 5), panel(2, "P", 6), tmp_path, SYNERGY)
    synergy_stages.scan(tmp_path, {})
    before = contents(tmp_path)
    synergy_stages.scan(tmp_path, {"alpha": 0.1})
    computed.clear()
    synergy_stages.scan(tmp_path, {"alpha": 0.01})
    assert (contents(tmp_path), computed) == (before, [])


def killed_at(step, work):
    """Do the work in a child that is killed just before its `step`th change to any folder. Tell whether it was."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about threads, which it never uses
        child = os.fork()
    if not child:
        steps = itertools.count()

        def kill(event, _):
            if event in ("os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir") and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        status = 1
        try:
            sys.addaudithook(kill)
            work()
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def test_a_kill_at_any_step_of_a_change_loses_neither_run(project, computed):
    def run(seed):
        motif_stages.run([Path("flows.csv")], OUT, {"samples": 39, "seed": seed})

    runs = [contents(OUT)]
    run(seed=1)
    runs.append(contents(OUT))
    OUT.rename("start")
    for step in itertools.count(step=1 if IS_THOROUGH else 41):
        shutil.copytree("start", OUT)
        computed.clear()
        was_killed = killed_at(step, lambda: run(seed=0))
        for seed in (step % 2, 1 - step % 2):
            run(seed)
            assert (contents(OUT), computed) == (runs[seed], []), step
        assert contents(OUT / "previous") == runs[step % 2]
        assert not [path for path in OUT.rglob(".triads-*") if path.is_dir() or path.suffix == ".tmp"]
        shutil.rmtree(OUT)
        if not was_killed:
            break
    assert step > 100


@pytest.mark.parametrize("seed", range(4 if IS_THOROUGH else 1))
def test_any_sequence_of_changes_slips_and_undoing_ends_as_a_fresh_run(tmp_path, computed, seed):
    rng, out, fresh = random.Random(seed), tmp_path / "out", {}
    data = [LAYERS, NEXT_NIGHT, {"wheat": LAYERS["wheat"]}]
    settings = [{}, {"seed": 1}, {"alpha": 0.1}, {"models": ["directed"]}, {"calibration": False}, {"public": True}]
    choices = rng.sample(list(itertools.product(range(len(data)), range(len(settings)))), 7 if IS_THOROUGH else 3)

    def do(choice, folder, stages):
        flows, given = write_flows(tmp_path / "flows.csv", data[choice[0]]), {"samples": 39, **settings[choice[1]]}
        getattr(motif_stages, stages[0])([flows], folder, given)
        for stage in stages[1:]:
            getattr(motif_stages, stage)(folder, {})

    finished = []  # the last two that differ
    for _ in range(50 if IS_THOROUGH else 9):
        choice = rng.choice(choices)
        stages = rng.choice([["run"], ["run"], ["fit", "sample", "count", "report"], ["fit"], ["fit", "sample"]])
        if finished and rng.random() < 0.3:
            flip_bit(
                path := out / rng.choice(["triads.json", "report/record.json"]), rng.randrange(path.stat().st_size)
            )
        computed.clear()
        do(choice, out, stages)
        if choice in finished:
            assert set(computed) <= {"sample"}
            finished = [*(other for other in finished if other != choice), choice]
        if stages[-1] not in ("run", "report"):
            continue
        finished = [*(other for other in finished if other != choice), choice][-2:]
        if choice not in fresh:
            do(choice, tmp_path / str(choice), ["run"])
            fresh[choice] = contents(tmp_path / str(choice))
        # Tests that were made before calibration was switched off stay, and so do stored samples.
        extra = ["sample", *([] if settings[choice[1]].get("calibration", True) else ["calibration", "money"])]
        assert contents(out, without=extra) == fresh[choice]
