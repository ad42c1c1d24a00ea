"""Triad folders of other versions open without their input, and are never mixed with new draws."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.reference import brute_census, flows_of, random_weights, stamps
from tests.stages import motif_stages as stages
from triads_cli import __version__
from triads_cli.errors import InputError

PUBLISHED = ["layer", "model", "statistic", "triad", "observed", "share", "mean", "std", "z", "z_low", "p", "band"]


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(tmp_path, [file for file in archive if file.name.startswith("triads")], filter="data")
    return tmp_path / "triads"


def assert_counts_are_those_of_the_stored_networks(out, layer):
    links = pd.read_parquet(out / "sample" / "directed").query("layer == @layer and sample == 3")
    ends, nodes = pd.factorize(pd.concat([links.source, links.target]))
    weight = np.zeros((len(nodes), len(nodes)))
    weight[tuple(ends.reshape(2, -1))] = links.weight
    counted = pd.read_parquet(out / "count" / "directed").query("layer == @layer and sample == 3")
    np.testing.assert_allclose(counted.value[:26], brute_census(weight)[:2].ravel(), rtol=1e-5)


def test_format_1_opens_in_plot_explain_and_compare_as_it_is(triads, old, tmp_path):
    before = stamps(old)
    for figure in ("effects", "profile"):
        triads("plot", old, "--figure", figure, "--layer", "Steel", "-o", tmp_path / f"{figure}.svg")
        assert "Steel" in (tmp_path / f"{figure}.svg").read_text()
    observed = pd.read_parquet(old / "report" / "motifs.parquet").query("layer == 'Steel' and triad == 5").observed
    assert f"{observed.iloc[0]:.0f} observed" in triads("explain", old, "--layer", "Steel", "--triad", 5).stdout
    assert "Verdicts that changed: none" in triads("compare", old, old, "--check").stdout
    assert stamps(old) == before


def test_report_on_format_1_keeps_the_samples_and_published_figures_and_adds_the_rest(triads, old):
    published = pd.read_parquet(old / "report" / "motifs.parquet")
    kept = {stage: stamps(old / stage) for stage in ("layers", "fit", "sample", "count")}
    stages.report(old, {"jobs": 1})
    motifs, effects, fits = (
        pd.read_parquet(old / "private" / f"{name}.parquet") for name in ("motifs", "effects", "fits")
    )
    pd.testing.assert_frame_equal(motifs[PUBLISHED], published[PUBLISHED])
    assert {stage: stamps(old / stage) for stage in kept} == kept
    assert effects.query("measure == 'money'").tested.any()
    assert (fits.parameters > 0).any()
    expected = effects.query("layer == 'Steel' and measure == 'count' and triad == 5").expected.item()
    assert f"{expected:,.1f} expected" in triads("explain", old, "--layer", "Steel", "--triad", 5).stdout


def test_format_1_is_counted_again_from_its_own_samples(old):
    before = pd.read_parquet(old / "count" / "directed")
    next((old / "count" / "directed").glob("steel*")).unlink()
    for stage in (stages.sample, stages.count):
        stage(old, {"jobs": 1})
    pd.testing.assert_frame_equal(pd.read_parquet(old / "count" / "directed"), before, rtol=1e-5)


def test_new_draws_in_a_format_1_folder_put_its_counts_out_of_date(old):
    next((old / "sample" / "directed").glob("steel*")).unlink()
    stages.sample(old, {"jobs": 1})
    with pytest.raises(InputError, match="triads count"):
        stages.report(old, {})
    stages.count(old, {"jobs": 1})
    for layer in ("Steel", "Cereals"):
        assert_counts_are_those_of_the_stored_networks(old, layer)


def test_a_later_version_that_draws_otherwise_never_passes_for_this_one(tmp_path):
    def later(*arguments):
        program = (
            "import triads_cli; triads_cli.__version__ = '99';"
            "from triads_cli.pipeline.motifs.plan import LayerPlan; key = LayerPlan.random_key;"
            "LayerPlan.random_key = lambda plan, *purpose: key(plan, 'later', *purpose);"
            "from triads_cli.cli import main; main()"
        )
        subprocess.run([sys.executable, "-c", program, *map(str, arguments), "-q"], check=True)

    stages.run(flows_of(wheat=random_weights(0, 20, 0.2)), tmp_path, {"samples": 20, "jobs": 1})
    before = stamps(tmp_path / "count")
    later("report", tmp_path)
    versions = json.loads((tmp_path / "report" / "record.json").read_text())["versions"]
    assert (versions["triads-cli"], versions["fitted by triads-cli"]) == ("99", __version__)
    assert stamps(tmp_path / "count") == before
    later("sample", tmp_path)
    later("count", tmp_path)
    assert_counts_are_those_of_the_stored_networks(tmp_path, "wheat")
