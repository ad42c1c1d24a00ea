"""What a second run redoes, what it refuses, and what `compare` makes of two runs."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.reference import assert_same_report, flows_of, random_weights, report_of, stamps
from triads_cli import __version__
from triads_cli.example.networks import plant

LAYERS = {name: random_weights(seed, 40, 0.06) for seed, name in enumerate(["wheat", "steel", "glass"])}


@pytest.fixture(scope="module")
def original(triads, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    flows_of(**LAYERS).to_csv(folder / "flows.csv", index=False)
    triads("run", "flows.csv", "-o", "out", cwd=folder)
    return folder


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy") / "out"


@pytest.fixture
def rerun(triads, out):
    def run(*options, layers=None, status=0):
        if layers:
            flows_of(**layers).to_csv(out.parent / "flows.csv", index=False)
        return triads("run", out.parent / "flows.csv", "-o", out, *options, status=status)

    return run


def test_every_file_records_how_it_was_made(out):
    for path in out.rglob("*.parquet"):
        record = json.loads(pq.read_metadata(path).metadata[b"triads"])
        assert record["format"] == 1
        assert "numpy" in record["versions"]
        assert record.get("input") or record["input_fingerprint"]
        if path.parts[-3] in ("count", "calibration") or path.parts[-2] == "report":
            assert (record["settings"]["seed"], record["settings"]["samples"]) == (0, 500)


def test_no_change_touches_nothing_and_quiet_says_nothing(out, rerun):
    before = stamps(out)
    done = rerun("--quiet")
    assert (stamps(out), done.stdout, done.stderr) == (before, "", "")


def test_an_edited_layer_redoes_itself_and_the_aggregate(out, rerun):
    before = stamps(out)
    rerun(layers=LAYERS | {"steel": 2 * LAYERS["steel"]})
    redone = {name for name, stamp in stamps(out).items() if stamp != before[name] and name.endswith(".parquet")}
    assert {name.split("/")[-1].split("-")[0] for name in redone if not name.startswith("report")} == {"steel", "all"}


def test_a_removed_layer_or_model_leaves_nothing_but_the_users_files_stay(out, rerun):
    own = [out / "notes.txt", out / "report" / "figure.pdf", out / "count" / "directed" / "mine.parquet"]
    for path in own:
        path.write_text("mine")
    rerun("--models", "directed", layers={"wheat": LAYERS["wheat"]})
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert not [name for name in stamps(out) if any(word in name for word in ("steel", "all-", "reciprocal"))]
    assert set(report_of(out)["motifs"].layer) == {"wheat"}


def test_other_settings_are_never_mixed_in(triads, out):
    triads("sample", out, "--samples", 30)
    assert f"triads count {out}" in triads("report", out, status=2).stderr
    triads("fit", out.parent / "flows.csv", "-o", out, "--samples", 40, "--seed", 1)
    assert f"triads sample {out}" in triads("count", out, status=2).stderr
    assert not (out / "sample").exists()


def test_calibration_can_be_switched_off_and_on_without_losing_work(triads, original, out):
    triads("report", out, "--no-calibration")
    assert report_of(out)["motifs"].verdict.isna().all()
    triads("report", out, "--calibration")
    assert_same_report(original / "out", out)


def test_a_stage_before_fit_names_fit_and_makes_no_folder(triads, tmp_path):
    assert "triads fit" in triads("sample", tmp_path / "nothing", status=2).stderr
    assert not (tmp_path / "nothing").exists()


def test_damaged_and_deleted_files_are_made_anew(original, out, rerun):
    for stage in ("layers", "fit", "count", "calibration"):
        first, *_, last = sorted((out / stage).rglob("*.parquet"))
        first.write_bytes(first.read_bytes()[:-20])
        last.unlink()
    (out / "report" / "motifs.parquet").write_bytes(b"")
    (out / "triads.json").write_text("{")
    before = stamps(out)
    rerun()
    assert_same_report(original / "out", out)
    assert stamps(out).keys() == stamps(original / "out").keys()
    assert all(stamps(out)[name] == before[name] for name in before if "steel" in name)


def test_damage_inside_a_file_does_not_pass_for_a_result(original, out, rerun):
    path = next((out / "count").rglob("steel*"))
    content = bytearray(path.read_bytes())
    content[pq.read_metadata(path).row_group(0).column(4).data_page_offset + 500] ^= 1
    path.write_bytes(content)
    shutil.rmtree(out / "report")
    assert "damaged" in rerun(status=1).stderr
    rerun()
    assert_same_report(original / "out", out)


@pytest.mark.parametrize("column", [2, 4])
def test_damage_inside_a_sample_is_not_counted(triads, original, out, column):
    triads("sample", out)
    path = next((out / "sample").rglob("steel*"))
    content = bytearray(path.read_bytes())
    content[pq.read_metadata(path).row_group(0).column(column).data_page_offset + 500] ^= 1
    path.write_bytes(content)
    shutil.rmtree(out / "count")
    assert "damaged" in triads("count", out, status=1).stderr
    for stage in ("sample", "count", "report"):
        triads(stage, out)
    assert_same_report(original / "out", out)


@pytest.mark.parametrize("row", ["wheat,a,b,-1", "wheat,a,b,much", "wheat,a,b,1\nwheat,a,b,2"])
def test_bad_input_leaves_earlier_results_untouched(out, rerun, row):
    before = stamps(out)
    (out.parent / "flows.csv").write_text(f"layer,source,target,weight\nwheat,x,y,1\n{row}\n")
    message = rerun(status=2).stderr
    assert "flows.csv" in message
    assert " 3" in message
    assert stamps(out) == before


def test_a_newer_format_is_refused_by_name(triads, out, rerun):
    (out / "triads.json").write_text('{"format": 99}')
    before = stamps(out)
    for done in (rerun(status=2), triads("report", out, status=2)):
        assert f"{out} has format version 99" in done.stderr
    assert stamps(out) == before


def test_someone_elses_folder_is_refused(triads, original, tmp_path):
    (tmp_path / "report").mkdir()
    (tmp_path / "report" / "index.html").write_text("mine")
    assert "did not write" in triads("run", original / "flows.csv", "-o", tmp_path, status=2).stderr
    assert list(stamps(tmp_path)) == ["report/index.html"]


def test_compare_takes_another_seed_for_noise(triads, original, out, rerun):
    rerun("--seed", 1)
    shown = triads("compare", original / "out", out, "--check").stdout
    assert "data changed: none" in shown
    assert "Verdicts that changed: none" in shown
    assert ["seed", "0", "1"] in [line.split() for line in shown.splitlines()]


def test_compare_alerts_on_a_new_motif(triads, original, out, rerun):
    steel = LAYERS["steel"].copy()
    plant(np.random.default_rng(0), steel, 13, 8)
    rerun(layers=LAYERS | {"steel": steel})
    triads("compare", original / "out", out)
    changed = triads("compare", original / "out", out, "--check", status=3).stdout.split("Verdicts that differ")[0]
    rows = [line.split()[:6] for line in changed.splitlines()]
    assert ["steel", "changed"] in rows
    assert ["steel", "directed", "count", "13", "none", "motif"] in rows
    assert "wheat" not in changed


def test_a_later_version_opens_the_folder_and_redoes_it_only_from_the_input(out, original):
    def later(*arguments):
        program = "import triads_cli; triads_cli.__version__ = '99'; from triads_cli.cli import main; main()"
        subprocess.run([sys.executable, "-c", program, *map(str, arguments), "-q"], check=True)

    before = stamps(out / "count")
    later("explain", out, "--layer", "wheat", "--triad", 1)
    later("report", out, "--alpha", 0.1)
    assert stamps(out / "count") == before
    versions = json.loads((out / "report" / "record.json").read_text())["versions"]
    assert (versions["triads-cli"], versions["fitted by triads-cli"]) == ("99", __version__)
    later("run", out.parent / "flows.csv", "-o", out, "--jobs", 1)
    assert stamps(out / "count") != before
    assert_same_report(out, original / "out")


def test_a_stage_that_needs_an_earlier_one_names_the_changed_settings(triads, out):
    message = triads("report", out, "--samples", 50, "--seed", 2, status=2).stderr
    assert "`seed` and `samples`" in message
    assert f"Run `triads sample {out}` first, and give it the same" in message
