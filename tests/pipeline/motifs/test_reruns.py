"""What a second run redoes, what it repeats, and what it refuses."""

import json
import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.pipeline.projects import LAYERS, contents, write_flows
from tests.reference import assert_same_report, flows_of, report_of, stamps
from triads_cli.api import find_motifs
from triads_cli.pipeline.motifs.study import MotifStudy
from triads_cli.pipeline.provenance import FORMAT

OUT = Path("out")


def test_every_file_records_how_it_was_made(finished_project):
    for path in (finished_project / "out").rglob("*.parquet"):
        record = json.loads(pq.read_metadata(path).metadata[b"triads"])
        assert record["format"] == FORMAT
        assert "numpy" in record["versions"]
        assert record.get("input") or record["input_fingerprint"]
        if path.parts[-3] in ("count", "calibration") or path.parts[-2] == "report":
            assert (record["settings"]["seed"], record["settings"]["samples"]) == (0, 39)


def test_no_change_touches_nothing_and_quiet_says_nothing(rerun):
    before = stamps(OUT)
    assert (rerun("--quiet").output, stamps(OUT)) == ("", before)


def test_an_edited_layer_redoes_itself_and_the_aggregate(rerun):
    before = stamps(OUT)
    rerun(layers=LAYERS | {"steel": 2 * LAYERS["steel"]})
    redone = [Path(name) for name, stamp in stamps(OUT).items() if stamp != before.get(name, stamp)]
    assert {path.name.split("-")[0] for path in redone if path.parts[0] in MotifStudy.folders} == {"steel", "all"}


def test_a_removed_layer_or_model_leaves_nothing_but_the_users_files_stay(rerun):
    own = [OUT / "notes.txt", OUT / "report" / "figure.pdf", OUT / "count" / "directed" / "mine.parquet"]
    for path in own:
        path.write_text("mine")
    rerun("--models", "directed", layers={"wheat": LAYERS["wheat"]})
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert not [name for name in contents(OUT) if any(word in name for word in ("steel", "all-", "reciprocal"))]
    assert set(report_of(OUT)["motifs"].layer) == {"wheat"}


def test_other_settings_are_never_mixed_in(command, project):
    message = command("report", OUT, "--samples", 50, "--seed", 2, status=2).stderr
    assert "`seed` and `samples`" in message
    assert "Run `triads sample out` first, and give it the same" in message
    command("sample", OUT, "--samples", 30)
    assert "triads count out" in command("report", OUT, status=2).stderr
    command("fit", "flows.csv", "-o", OUT, "--samples", 40, "--seed", 1)
    assert "triads sample out" in command("count", OUT, status=2).stderr
    assert not (OUT / "sample").exists()


def test_calibration_can_be_switched_off_and_on_without_losing_work(command, finished_project, project, computed):
    command("report", OUT, "--no-calibration")
    assert report_of(OUT)["motifs"].verdict.isna().all()
    shutil.rmtree(OUT / "previous")
    command("report", OUT, "--calibration")
    assert set(computed) == {"report"}
    assert_same_report(finished_project / "out", OUT)


def test_a_stage_before_fit_names_fit_and_makes_no_folder(command, tmp_path):
    assert "triads fit" in command("sample", tmp_path / "nothing", status=2).stderr
    assert not (tmp_path / "nothing").exists()


@pytest.mark.parametrize("row", ["wheat,a,b,-1", "wheat,a,b,much", "wheat,a,b,1\nwheat,a,b,2"])
def test_bad_input_leaves_earlier_results_untouched(rerun, row):
    before = stamps(OUT)
    Path("flows.csv").write_text(f"layer,source,target,weight\nwheat,x,y,1\n{row}\n")
    assert "flows.csv" in rerun(status=2).stderr
    assert stamps(OUT) == before


@pytest.mark.parametrize(
    ("setting", "allowed"),
    [
        ("alpha = 1e-320", "at least 1e-12 and below 1"),
        ("alpha = nan", "at least 1e-12 and below 1"),
        ("samples = 1.5", "a whole number that is at least 2 and at most 1,000,000"),
        ("memory_gb = inf", "above 0 and at most"),
        ("aggregate = 'no'", "true or false"),
        ("models = ['mutual']", "directed and reciprocal"),
        ("[flows]\nduplicates = 'add'", '"refuse" or "sum"'),
    ],
)
def test_a_bad_setting_lists_what_is_allowed(rerun, setting, allowed):
    Path("triads.toml").write_text(setting)
    assert allowed in rerun(status=2).stderr


def test_a_mistyped_condition_is_warned_of_on_every_run_even_quietly(command, rerun):
    for done in (*(rerun("--where", "layer!=stele", "--quiet") for _ in range(2)), command("report", OUT, "--quiet")):
        assert done.stderr.count('Warning: The condition "layer!=stele"') == 1
    with pytest.warns(UserWarning, match="layer!=stele") as caught:
        find_motifs("flows.csv", out=OUT, config="triads.toml", flows={"where": ["layer!=stele"]})
    assert [warning.filename for warning in caught] == [__file__]


def test_numpy_numbers_are_taken_at_any_depth(project, computed):
    find_motifs(
        "flows.csv", out=OUT, samples=np.int64(39), seed=np.uint8(0), models=np.array(["directed", "reciprocal"])
    )
    assert not computed
    columns = {"weight": np.int32(4)}
    tables = find_motifs("flows.csv", samples=np.int16(39), alpha=np.float32(0.25), flows={"columns": columns})
    assert tables["layers"].weight[0] == pytest.approx(LAYERS["steel"].sum())


def test_an_input_that_is_replaced_between_hashing_and_reading_is_not_stored(rerun, monkeypatch):
    edited, read, before = LAYERS | {"steel": 2 * LAYERS["steel"]}, MotifStudy.read, stamps(OUT)

    def replace_and_read(*arguments):
        write_flows(Path("upload.csv"), {"wheat": LAYERS["wheat"]}).replace("flows.csv")
        return read(*arguments)

    monkeypatch.setattr(MotifStudy, "read", replace_and_read)
    assert "flows.csv changed while it was being read" in rerun(layers=edited, status=1).stderr
    assert stamps(OUT) == before


def test_a_pipe_is_read_once_and_known_by_its_content(command, project, computed):
    os.mkfifo("pipe.csv")
    for layers, expected in ((LAYERS, []), ({"wheat": 2 * LAYERS["wheat"]}, ["fit"])):
        text = flows_of(**layers).to_csv(index=False)
        threading.Thread(target=Path("pipe.csv").write_text, args=[text], daemon=True).start()
        command("fit", "pipe.csv", "-o", OUT, "--config", "triads.toml")
        assert computed == expected


def test_a_moved_project_keeps_its_labels_and_side_files(command, project, computed, monkeypatch):
    Path("side").mkdir()
    Path("side/names.csv").write_text("code,name\nwheat,Durum\n")
    Path("side/groups.csv").write_text("node,group\n" + "".join(f"n{node},{node % 2}\n" for node in range(24)))
    run = "run", "flows.csv", "-o", OUT, "--samples", 39, "--labels", "side/names.csv"
    said = command(*run, "--given-groups", "side/groups.csv", "--quiet").stderr
    assert 'given_groups.file from unset to "groups.csv".' in said
    previous = stamps(OUT / "previous")
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    computed.clear()
    assert command("report", OUT, "--quiet").output == ""
    assert command(*run, "--given-groups", "side/groups.csv", "--quiet").output == ""
    assert (computed, stamps(OUT / "previous")) == ([], previous)
    assert "Durum" in command("explain", OUT, "--layer", "wheat", "--triad", 1).stdout
