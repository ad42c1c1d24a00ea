"""Small reports from the real pipeline, with names that would break a careless page, figure or spreadsheet."""

import itertools

import numpy as np
import pandas as pd
import pytest

from tests.report.names import HOSTILE, NODE
from triads_cli.api import find_motifs
from triads_cli.motifs.tables import with_statistics_across_layers
from triads_cli.pipeline.motifs.publishing import read_results
from triads_cli.report.motifs.page import render

COLUMNS = ["layer", "source", "target", "weight"]


def random_links(rng, nodes, chance):
    """`chance(i, j)` is the probability of a link."""
    pairs = itertools.permutations(range(nodes), 2)
    return [(i, j, int(rng.integers(1, 100))) for i, j in pairs if rng.random() < chance(i, j)]


def cycles(rng):
    """Most links go a third of the way round a ring. Each one-way cycle makes its links heavier."""
    links = {(i, j) for i, j, _ in random_links(rng, 36, lambda i, j: 0.5 if 10 <= (j - i) % 36 <= 14 else 0.06)}
    one_way = links - {(j, i) for i, j in links}
    held = {(i, j): sum({(i, j), (j, k), (k, i)} <= one_way for k in range(36)) for i, j in sorted(links)}
    return [(i, j, int(rng.integers(10, 30)) * (1 + number) ** 2) for (i, j), number in held.items()]


def analysed(folder, layers, columns=COLUMNS, **settings):
    """`layers` has the links under each layer's name, or under its name and period."""
    rows = [
        (*np.atleast_1d(key).tolist(), f"{NODE}{i}", f"{NODE}{j}", weight)[: len(columns)]
        for key, links in layers.items()
        for i, j, weight in links
    ]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "flows.csv", index=False)
    find_motifs(folder / "flows.csv", out=folder / "out", **{"samples": 400, "jobs": 1} | settings)
    return folder / "out"


@pytest.fixture(scope="session")
def triad_out(tmp_path_factory):
    """Besides the hostile layers, which are random: 0111, "Cycles", has many heavy cycles; "star" cannot be tested;
    "pairs" has no triads; "loop" has no links. 111 and 01119 are there for a search to mistake.
    """
    folder, rng = tmp_path_factory.mktemp("triads"), np.random.default_rng(0)
    layers = {name: random_links(rng, 14, lambda i, j: 0.25) for name in (*HOSTILE, "111", "01119")}
    layers |= {
        "0111": cycles(rng),
        "star": [(0, 1, 1), (0, 2, 2)],
        "pairs": [(0, 1, 3), (2, 3, 4)],
        "loop": [(0, 0, 1)],
    }
    names = [("0111", "Cycles"), ("01119", "Cycles, other"), ("111", "Bicycles"), (f"{NODE}1", f"{NODE} Ltd")]
    pd.DataFrame(names, columns=["code", "name"]).to_csv(folder / "names.csv", index=False)
    return analysed(folder, layers, labels=folder / "names.csv")


@pytest.fixture(scope="session")
def regional_out(tmp_path_factory):
    """Three years of five layers whose links lie mostly within regions, given those regions, and with sensitivity.

    "Rings" also has cycles, across regions. "Late" exists only in the last year.
    """
    folder, rng = tmp_path_factory.mktemp("regions"), np.random.default_rng(0)
    layers = {
        (name, year): random_links(rng, 36, lambda i, j: 0.35 if i % 4 == j % 4 else 0.02)
        for year in ("9", "10", "11")
        for name in ("Oats", "Rye", "Barley", "Maize", "Late")
        if name != "Late" or year == "11"
    }
    layers |= {("Rings", year): cycles(rng) for year in ("9", "10", "11")}
    groups = pd.DataFrame({"node": [f"{NODE}{i}" for i in range(36)], "group": [f"g{i % 4}" for i in range(36)]})
    settings = {
        "period_column": "year",
        "given_groups": groups,
        "sensitivity": True,
        "aggregate": False,
        "samples": 300,
    }
    return analysed(folder, layers, ["layer", "year", *COLUMNS[1:]], **settings)


@pytest.fixture(scope="session")
def plain_out(tmp_path_factory):
    """One layer, no weights, no calibration."""
    layers = {"links": cycles(np.random.default_rng(0))}
    return analysed(tmp_path_factory.mktemp("plain"), layers, COLUMNS[:3], calibration=False)


@pytest.fixture(scope="session")
def one_link_out(tmp_path_factory):
    return analysed(tmp_path_factory.mktemp("link"), {"Tea": [(0, 1, 5)]})


@pytest.fixture
def many_layers(triad_out, tmp_path):
    """Write the page of so many copies of "Cycles", named n0, n1 and so on."""

    def write(layers):
        tables, record = read_results(triad_out)
        for name in ("layers", "effects", "motifs", "findings"):
            own = tables[name][tables[name]["layer"] == "0111"]
            codes = np.repeat(np.array([f"n{copy}" for copy in range(layers)], object), len(own))
            tables[name] = own.iloc[np.tile(np.arange(len(own)), layers)].assign(layer=codes, label=codes)
        tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
        file = tmp_path / "index.html"
        file.write_text(render(with_statistics_across_layers(tables, 0.05), record), encoding="utf-8")
        return file

    return write
