"""Real patents and exports, against the bicm and ecomplexity packages and against the paper's first figure."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.reference import bipartite_probabilities
from tests.stages import synergy_stages as stages
from tests.synergy.reference import tables
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.models import DIRECTED
from triads_cli.pipeline.settings import checked, gather
from triads_cli.pipeline.synergy.settings import SynergySettings

CONFIGS = Path(__file__).parents[2] / "configs"
PATENTS = "patents_4digit_1995_2012.csv.gz"
LAYERS = [("with_wiod", "technologies", 2005), ("with_wiod", "products", 2011), ("with_hs4", "products", 2017)]


@pytest.fixture(scope="module")
def with_wiod(real_data, tmp_path_factory):
    out, given = tmp_path_factory.mktemp("wiod"), gather(CONFIGS / "synergy_patents_wiod.toml", {"lags": 0, "jobs": 1})
    stages.run([real_data / PATENTS], [real_data / "wiod_exports_1995_2011.csv"], out, given)
    return out


@pytest.fixture(scope="module")
def with_hs4(real_data, tmp_path_factory):
    """The exports have no column of years."""
    inputs = {
        "technologies": {"columns": {"activity": "tech", "value": "count"}},
        "products": {"columns": {"activity": "product"}, "year": 2017},
    }
    out, given = (
        tmp_path_factory.mktemp("hs4"),
        gather(CONFIGS / "synergy_paper.toml", {"lags": 5, "jobs": 1, **inputs}),
    )
    stages.run([real_data / PATENTS], [real_data / "exports_hs4_2017.csv.gz"], out, given)
    return out


@pytest.fixture(params=LAYERS)
def layer_and_fit(request):
    out, name, year = request.getfixturevalue(request.param[0]), *request.param[1:]
    return [
        pd.read_parquet(out / stage, filters=[("input", "=", name), ("year", "=", year)]) for stage in ("layers", "fit")
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layer_and_fit", LAYERS[:2], indirect=True)  # its eigenvectors make the third slow
def test_rca_equals_ecomplexity(layer_and_fit):
    ecomplexity = pytest.importorskip("ecomplexity")
    layer, _ = layer_and_fit
    roles = {"time": "year", "loc": "country", "prod": "activity", "val": "value"}
    theirs = ecomplexity.ecomplexity(layer[list(roles.values())], roles, check_logsupermodularity=False, verbose=False)
    both = layer.merge(theirs, on=["country", "activity"], suffixes=("", "_theirs"))
    assert len(both) == len(layer)
    np.testing.assert_allclose(both.rca, both.rca_theirs, rtol=1e-12)
    assert both.advantage.equals(both.mcp == 1)


@pytest.mark.filterwarnings("ignore")
def test_probabilities_equal_bicm(layer_and_fit):
    bicm = pytest.importorskip("bicm")
    layer, fit = layer_and_fit
    matrix = layer.pivot(index="country", columns="activity", values="advantage").eq(True)
    assert fit.code.tolist() == [*matrix.index, *matrix.columns]
    stored = Multipliers(DIRECTED, *np.split(fit[DIRECTED.degree_columns].to_numpy().T, 4)[:3])
    graph = bicm.BipartiteGraph(biadjacency=matrix.to_numpy(int))
    graph.solve_tool(method="newton", tol=1e-12, eps=1e-14, print_error=False)
    np.testing.assert_allclose(
        bipartite_probabilities(stored.terms, len(matrix)), graph.get_bicm_matrix(), atol=1e-6, rtol=0
    )


def test_random_motifs_carry_no_signal(with_wiod):
    signal = tables(with_wiod / "report")["signal"].set_index("region")
    assert signal.year_pairs["random"] == 17
    assert signal.phi["random"] == pytest.approx(0.008, abs=0.003)
    assert signal.phi["electronics"] > 0.05


def test_a_high_phi_that_follows_wealth_is_no_finding(with_wiod):
    report = tables(with_wiod / "report")
    regions = report["regions"].set_index("region")
    assert regions.verdict["electronics"] == "none"
    assert regions.note["electronics"] == "cannot be told from size and wealth"
    assert regions.verdict["wood and paper"] == "linked"
    assert not report["links"].validated.any()


def test_a_single_year_has_no_spread(with_hs4):
    report = tables(with_hs4 / "report")
    assert set(report["signal"].year_pairs) == {1}
    assert report["signal"].phi_std.isna().all()
    assert "0102" in set(report["links"]["product"])


def test_the_papers_settings_are_valid():
    settings = checked(SynergySettings, gather(CONFIGS / "synergy_paper.toml", {}))
    assert (settings.samples, settings.alpha, settings.lag_list) == (1000, 0.01, list(range(11)))
