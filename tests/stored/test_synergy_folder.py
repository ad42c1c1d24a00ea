"""The synergy folder of format 1 opens without its inputs, and keeps its samples, scan and published figures."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.stages import synergy_stages as stages
from tests.synergy.reference import assert_same_tables, tables
from triads_cli.pipeline.comparing import compare_runs
from triads_cli.pipeline.plotting import write_figure
from triads_cli.pipeline.synergy.study import explain
from triads_cli.report.choice import Choice


@pytest.fixture
def folders(tmp_path):
    """The folder as it was written, and a copy to work on."""
    shutil.unpack_archive(Path(__file__).with_name("format1.tar.xz"), tmp_path, filter="data")
    shutil.rmtree(tmp_path / "inputs")
    return tmp_path / "synergy", shutil.copytree(tmp_path / "synergy", tmp_path / "copy")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("has_parts", [True, False])
def test_report_adds_the_tests_and_keeps_everything_else(folders, has_parts):
    old, out = folders
    if not has_parts:
        shutil.rmtree(out / ".triads-scan-parts")
    stages.report(out, {"jobs": 1})
    for stage in ("layers", "fit", "sample", "count"):
        assert contents(out / stage) == contents(old / stage)
    for folder in ("report", "scan"):
        now = tables(out / folder)
        for name, table in tables(old / folder).items():
            published = table.drop(columns="validated", errors="ignore")
            pd.testing.assert_frame_equal(now[name][published.columns], published, rtol=1e-12, obj=name)
    assert tables(out / "report")["regions"].tested.all()
    assert tables(out / "scan")["top"].p_adjusted_a.notna().all()


def test_plot_compare_and_explain_read_it_as_it_is(folders, tmp_path):
    old, out = folders
    before, said = contents(old), []
    for figure, regions in (("signal", ()), ("years", ()), ("links", ("energy and vehicles",)), ("triples", ())):
        write_figure(old, tmp_path / "figure.svg", figure, Choice(regions=regions))
        assert "energy" in (tmp_path / "figure.svg").read_text()
    assert "Country 48" in explain(old, ["energy/batteries", "energy/turbines"], "vehicles/buses")
    stages.report(out, {"jobs": 1})
    assert not compare_runs(old, out, said.append)
    assert said[0].count(": none") == 4
    assert contents(old) == before


def test_a_new_scan_uses_the_stored_samples(folders):
    old, out = folders
    stages.scan(out, {"jobs": 1}, lag=1)
    assert contents(out / "sample") == contents(old / "sample")
    assert contents(out / "count") == contents(old / "count")


def test_a_scan_without_them_never_mixes_new_draws_with_old_counts(folders):
    old, out = folders
    shutil.rmtree(out / "sample")
    stages.scan(out, {"jobs": 1}, lag=1)
    assert not set(contents(out / "count").values()) & set(contents(old / "count").values())
    assert_same_tables(out / "previous/count", old / "count")
    both = tables(out / "scan")["top"].merge(
        tables(out / "report")["lambda"], on=["lag", "technology_a", "technology_b", "product"]
    )
    assert len(both) > 50
    assert both.p_x.equals(both.p_y)
