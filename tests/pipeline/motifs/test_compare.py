"""What `compare` makes of two triad runs."""

import shutil

import numpy as np
import pytest

from tests.reference import flows_of, random_weights
from triads_cli.api import find_motifs
from triads_cli.pipeline.comparing import compare_runs

LAYERS = {name: random_weights(seed, 40, 0.06) for seed, name in enumerate(["wheat", "steel", "glass"])}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("original")
    find_motifs(flows_of(**LAYERS), out=out, jobs=1)
    return out


def compared(old, new):
    said = []
    return compare_runs(old, new, said.append), said[0]


def with_mutual_triangles(weight, count):
    weight = weight.copy()
    for nodes in np.arange(3 * count).reshape(-1, 3):
        weight[np.ix_(nodes, nodes)] = 1 - np.eye(3)
    return weight


def test_verdicts_that_another_seed_flips_are_counted_and_are_no_change(tmp_path):
    noise = flows_of(**{f"layer {seed}": random_weights(seed, 20, 0.15) for seed in range(40)})
    old, new = (
        find_motifs(noise, out=tmp_path / str(seed), seed=seed, samples=19, alpha=0.2, jobs=1) for seed in (0, 1)
    )
    flipped = sum(
        (old[table].query(rows).verdict != new[table].query(rows).verdict).sum()
        for table, rows in (("motifs", "statistic == 'count'"), ("effects", "measure != 'count'"))
    )
    is_changed, shown = compared(tmp_path / "0", tmp_path / "1")
    assert flipped > 1
    assert not is_changed
    assert f"Verdicts that changed: {flipped} flips, all within sampling noise" in shown
    assert ["seed", "0", "1"] in [line.split() for line in shown.splitlines()]


def test_a_new_motif_is_a_change_with_its_ratio_and_its_layers_size(triads, original, tmp_path):
    steel = with_mutual_triangles(LAYERS["steel"], 8)
    effects = find_motifs(flows_of(**LAYERS | {"steel": steel}), out=tmp_path, jobs=1)["effects"]
    shown = triads("compare", original, tmp_path, "--check", status=3).stdout.split("Verdicts that differ")[0]
    rows = [line.split() for line in shown.splitlines()]
    sizes = next(row for row in rows if row[:2] == ["steel", "changed"])
    assert sizes[4:6] == [str(np.count_nonzero(weight)) for weight in (LAYERS["steel"], steel)]
    verdict = next(row for row in rows if row[:6] == ["steel", "reciprocal", "count", "13", "none", "motif"])
    ratio = effects.query("layer == 'steel' and measure == 'count' and triad == 13").ratio.item()
    assert float(verdict[-1]) == pytest.approx(ratio, rel=0.01)
    assert "wheat" not in shown


def test_the_manifest_and_the_shared_report_are_enough(original, tmp_path):
    shutil.copytree(original / "report", tmp_path / "report")
    shutil.copy(original / "triads.json", tmp_path)
    is_changed, shown = compared(tmp_path, original)
    assert not is_changed
    assert "Verdicts that changed: none" in shown


def test_an_uncalibrated_run_is_compared_by_the_band(original, tmp_path):
    layers = LAYERS | {"steel": with_mutual_triangles(LAYERS["steel"], 8)}
    find_motifs(flows_of(**layers), out=tmp_path, calibration=False, jobs=1)
    is_changed, shown = compared(original, tmp_path)
    assert is_changed
    assert "Published-band verdicts that changed" in shown
    assert ["-", "money"] in [line.split()[:2] for line in shown.split("Tests that only one run made")[1].splitlines()]
