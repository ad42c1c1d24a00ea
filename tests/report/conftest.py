"""Small reports from the real pipeline, with names that would break a careless page, figure or spreadsheet."""

import csv
import itertools

import numpy as np
import pytest

from tests.report.names import HOSTILE, NODE


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def flows():
    rng = np.random.default_rng(0)
    for layer in HOSTILE:
        for source, target in itertools.permutations(range(14), 2):
            if rng.random() < 0.2:
                yield layer, source, target, rng.integers(1, 100)
    for first in range(0, 36, 3):
        for step in range(3):
            yield "0111", first + step, first + (step + 1) % 3, 5
    yield from [("star", 0, 1, 1), ("star", 0, 2, 2), ("loop", 0, 0, 1)]


@pytest.fixture(scope="session")
def triad_out(triads, tmp_path_factory):
    """Besides the hostile layers: 0111, "Cycles", is all cycles; "star" cannot be tested; "loop" has no links."""
    folder = tmp_path_factory.mktemp("triads")
    rows = [(layer, f"{NODE}{i}", f"{NODE}{j}", weight) for layer, i, j, weight in flows()]
    file = write_csv(folder / "flows.csv", ["layer", "source", "target", "weight"], rows)
    labels = write_csv(folder / "names.csv", ["code", "name"], [("0111", "Cycles"), (f"{NODE}1", f"{NODE} Ltd")])
    options = ("--samples", 200, "--jobs", 1, "--labels", labels, "--where", f"source!={NODE}13")
    triads("run", file, "-o", folder / "out", *options)
    return folder / "out"


@pytest.fixture(scope="session")
def plain_out(triads, tmp_path_factory):
    """One layer, no weights, no calibration."""
    folder = tmp_path_factory.mktemp("plain")
    file = write_csv(folder / "links.csv", ["source", "target"], [row[1:3] for row in flows() if row[0] == "0111"])
    triads("run", file, "-o", folder / "out", "--samples", 200, "--jobs", 1, "--no-calibration")
    return folder / "out"


@pytest.fixture(scope="session")
def synergy_out(triads, tmp_path_factory):
    """The first two technologies and the first product belong to the same countries. Scanned at lag 0."""
    folder, rng = tmp_path_factory.mktemp("synergy"), np.random.default_rng(0)
    inputs = []
    for name, planted in (("technologies", HOSTILE[:2]), ("products", HOSTILE[3:])):
        activities = [*planted, *(f"{name[0]}{number}" for number in range(12))]
        rows = [
            (year, f"c{country}", activity, (50 if country < 8 else 0.01) if activity in planted else rng.lognormal())
            for year, country, activity in itertools.product(range(2000, 2004), range(40), activities)
        ]
        inputs += [f"--{name}", write_csv(folder / f"{name}.csv", ["year", "country", "activity", "value"], rows)]
    config = folder / "config.toml"
    config.write_text(
        f"[[regions]]\nname = '{HOSTILE[2]}'\ntechnologies = {list(HOSTILE[:2])}\nproducts = [\"{HOSTILE[3]}\"]\n",
        encoding="utf-8",
    )
    out = folder / "out"
    triads("synergy", "run", *inputs, "-o", out, "--config", config, "--lags", "0,1", "--samples", 200, "--jobs", 1)
    triads("synergy", "scan", out, "--lag", 0, "--top", 150, "--jobs", 1)
    return out
