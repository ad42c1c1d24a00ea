"""How often the report's opening claims something of data that has no structure.

    python -m tests.validation.headlines [--networks N] [--only TEXT]

The layers come from none of the null models. A flow is the product of two heavy-tailed sizes and noise. It is seen
only above a threshold, and is rounded.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from triads_cli.api import find_motifs
from triads_cli.motifs.tables import with_statistics_across_layers
from triads_cli.pipeline.motifs.publishing import read_results
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.motifs.story import story

CLAIMS_NOTHING = ("No layer stands out", "No layer can be singled out", "nothing stands out")


def structureless_flows(layers, seed=0):
    rng, parts = np.random.default_rng(seed), []
    for layer in range(layers):
        nodes = rng.integers(25, 50)
        size = rng.normal(size=nodes)
        supply, demand = size + rng.normal(0, 0.6, (2, nodes))
        flow = np.exp(supply[:, None] + demand + 1.7 * rng.standard_t(8, (nodes, nodes)))
        np.fill_diagonal(flow, 0)
        threshold = np.quantile(flow, rng.uniform(0.75, 0.9))
        source, target = np.nonzero(flow > threshold)
        weight = np.round(10 * flow[source, target] / threshold)
        parts.append(pd.DataFrame({"layer": f"L{layer}", "source": source, "target": target, "weight": weight}))
    return pd.concat(parts)


def analysed(flows, **settings):
    with tempfile.TemporaryDirectory() as folder:
        find_motifs(flows, out=folder, aggregate=False, public=True, **settings)
        return read_results(Path(folder))


def stories(tables, record, layers):
    """Deal the layers out to reports of so many layers each, as periods, and tell the story of each."""
    period_of = {name: f"P{index // layers}" for index, name in enumerate(tables["layers"]["layer"])}
    dealt = {
        name: table.assign(period=table["layer"].map(period_of).astype(object)) if "layer" in table else table
        for name, table in tables.items()
    }
    results = TriadResults(with_statistics_across_layers(dealt, record["settings"]["alpha"]), record)
    return [story(results, period) for period in results.periods]


def claims_a_finding(told):
    return not any(words in told.headline for words in CLAIMS_NOTHING)


def is_strongly_worded(told):
    return bool(told.shared) or "clearly more" in " ".join(told.evidence)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--networks", type=int, default=2000, help="layers in all")
    parser.add_argument("--only", default="", help="the rows with this text")
    parser.add_argument("--jobs", type=int, default=None)
    chosen = parser.parse_args()
    tables, record = analysed(
        structureless_flows(chosen.networks, seed=1), **({"jobs": chosen.jobs} if chosen.jobs else {})
    )
    print("| A report without structure | Reports | The headline claims a finding | Strong words |\n|" + " --- |" * 4)
    for layers in (1, 5, 20):
        if chosen.only in (name := f"{layers} layer{'s' * (layers > 1)}"):
            told = stories(tables, record, layers)
            shares = [np.mean([test(each) for each in told]) for test in (claims_a_finding, is_strongly_worded)]
            print(f"| {name} | {len(told):,} | {shares[0]:.1%} | {shares[1]:.1%} |")


if __name__ == "__main__":
    main()
