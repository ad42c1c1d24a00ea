"""Published and independently computed answers on third-party data."""

import numpy as np
import pandas as pd
import pytest

from tests.reference import report_of
from tests.stages import motif_stages as stages
from triads_cli.api import find_motifs
from triads_cli.kernels.fitting import link_probabilities
from triads_cli.pipeline.motifs import ensembles
from triads_cli.pipeline.motifs.study import MotifStudy as Study

FILES = {
    "faf5_food_2017.csv": ({"layer": "sctg2", "weight": "value_musd"}, 7),
    "wiod_intermediate_2011.csv": ({"layer": "sector", "weight": "value_musd"}, 35),
    "faostat_2010.csv.gz": ({"layer": "item", "source": "o_code", "target": "d_code"}, 492),
}
FAF_Z = {
    ("directed", "count"): "-4.73 -12.15 4.58 -9.94 -6.15 2.04 6.99 8.52 -5.62 -2.32 16.19 11.80 60.43",
    ("directed", "flux"): "-3.12 -2.68 3.63 -3.41 -2.84 2.22 2.64 8.54 -2.04 -0.22 5.47 13.59 69.95",
    ("reciprocal", "count"): "-1.13 -0.61 -1.32 -3.05 1.03 3.58 -2.83 -5.17 1.81 0.09 5.06 2.75 12.06",
    ("reciprocal", "flux"): "-0.21 -0.12 -0.38 -0.71 0.57 1.98 -0.71 -1.93 0.60 0.42 1.22 1.67 5.69",
}


def numbers(text):
    return np.array(text.split(), float)


def test_krackhardt(triads, real_data, tmp_path):
    triads("run", real_data / "krackhardt_friendship.csv", "-o", tmp_path)
    observed = report_of(tmp_path)["motifs"].query("model == 'directed'").observed
    assert list(observed) == list(numbers("114 35 101 34 23 25 39 20 0 9 16 23 6"))


def test_the_feed_forward_loop_of_e_coli(triads, real_data, tmp_path):
    columns = ("--source-column", 2, "--target-column", 1, "--layer-column", "none", "--weight-column", "none")
    triads("run", real_data / "ecoli_regulation.txt", "--no-header", *columns, "-o", tmp_path, "--samples", 2000)
    motifs = report_of(tmp_path)["motifs"].query("model == 'directed'").set_index("triad")
    assert list(motifs.observed) == [4760, 162, 0, 226, 40] + [0] * 8
    loop = motifs.loc[5]
    assert (loop.verdict, loop.p_adjusted) == ("motif", 1 / 2001)
    assert loop.calibrated_mean == pytest.approx(7.4, abs=0.4)
    assert loop.calibrated_std == pytest.approx(2.9, abs=0.3)


def test_faf_layer_1(real_data):
    flows = {"columns": FILES["faf5_food_2017.csv"][0], "where": ["sctg2=1"]}
    motifs = find_motifs(real_data / "faf5_food_2017.csv", flows=flows, samples=20_000, calibration=False)["motifs"]
    counts = "8151 2353 3704 2013 1190 490 1867 494 40 178 559 392 207"
    fluxes = """171274.397 141541.308 685802.313 112716.138 89984.702 99779.922 505654.709 166332.583 4555.492
        55890.385 147048.217 178957.112 122091.402"""
    np.testing.assert_allclose(motifs.observed[:26], numbers(f"{counts} {fluxes}"), rtol=0, atol=6e-4)
    for key, rows in motifs.groupby(["model", "statistic"]):
        known = numbers(FAF_Z[key])
        # Fluxes are heavy-tailed: between seeds, their z has a standard deviation of 1 to 6%, and 9% for triad 13.
        share = np.array([0.12] * 12 + [0.25]) if key[1] == "flux" else 0.025
        assert (np.abs(rows.z - known) <= share * np.abs(known) + 0.03).all(), key


def standardised_errors(job, networks):
    """Of each node's mean out-degree, in-degree and strengths in the stored networks, by the model's own variance."""
    fit, nodes = ensembles.read_fit(job), np.arange(job.of.layer.nodes)
    moments = np.zeros((4, len(nodes), len(nodes)))
    for part, rates in zip(job.model.weight_parts, fit.rates, strict=True):
        chance = link_probabilities(*[fit.multipliers.terms] * 2, part.states) * ~np.eye(len(nodes), dtype=bool)
        mean = np.divide(1, np.add.outer(*rates), out=np.zeros_like(chance), where=chance > 0)
        moments += chance, chance, chance * mean, 2 * chance * mean**2
    observed, samples = pd.read_parquet(job.of.links.path), job.of.settings.samples
    for end, axis in (("source", 1), ("target", 0)):
        for how, (mean, square) in (("size", moments[:2]), ("sum", moments[2:])):
            drawn, wanted = (
                table.astype({"weight": float})
                .groupby(end)
                .weight.agg(how)
                .reindex(fit.codes.to_pylist(), fill_value=0)
                for table in (networks, observed)
            )
            error = np.sqrt(np.maximum(square - mean**2, 0).sum(axis) / samples)
            is_fixed = error < 1e-6 * wanted + 1e-300
            np.testing.assert_allclose(drawn[is_fixed] / samples, wanted[is_fixed])
            yield from ((drawn / samples - wanted) / error)[~is_fixed]


def assert_fits_and_samples(out, every):
    study = Study.stored(out, {})
    for model in study.settings.models:
        fit = pd.read_parquet(out / "fit" / model)
        for expected in fit.filter(like="expected_"):
            np.testing.assert_allclose(fit[expected], fit[expected.removeprefix("expected_")], rtol=1e-8)
    z = np.concatenate(
        [
            list(standardised_errors(job, pd.concat(pd.read_parquet(part.path) for part in job.samples)))
            for job in [job for layer in study.plans for job in layer.models][::every]
        ]
    )
    assert abs(z.mean()) < 0.06
    assert 0.9 < z.std() < 1.1
    return z


@pytest.mark.parametrize("name", FILES)
def test_every_layer_fits_and_its_samples_have_its_margins(real_data, name, tmp_path):
    columns, layers = FILES[name]
    stages.fit([real_data / name], tmp_path, {"flows": {"columns": columns}, "samples": 60})
    stages.sample(tmp_path, {})
    assert len(Study.stored(tmp_path, {}).contents.layers) == layers + 1
    assert_fits_and_samples(tmp_path, every=11 if layers > 100 else 1)
