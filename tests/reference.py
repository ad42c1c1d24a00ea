"""Slow and obvious versions of what the package does fast, and small helpers."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd

from triads_cli.data.network import Network
from triads_cli.data.patterns import OUT
from triads_cli.kernels.fitting import link_probabilities

# Written out again, so that a slip in the package's own list shows.
SHAPES = ["ab ac", "ab bc", "ab ba ac", "ba ca", "ab ac bc", "ab ba ac bc", "ab ba ca", "ab ba ac ca", "ab bc ca"]
SHAPES += ["ab ba bc ca", "ab ba ca cb", "ab ba ac ca bc", "ab ba ac ca bc cb"]
NUMBER = {frozenset(shape.split()): number for number, shape in enumerate(SHAPES, 1)}


def triads_of(weight):
    """(number, every way to seat the nodes as a, b and c, the weights) for each connected set of three nodes."""
    for nodes in combinations(range(len(weight)), 3):
        found = []
        for seating in permutations(nodes):
            letter = dict(zip(seating, "abc", strict=True))
            shape = frozenset(letter[i] + letter[j] for i, j in permutations(nodes, 2) if weight[i, j])
            if shape in NUMBER:
                found.append((NUMBER[shape], seating))
        if found:
            amounts = [weight[i, j] for i, j in permutations(nodes, 2) if weight[i, j]]
            yield found[0][0], [seating for _, seating in found], np.array(amounts, float)


def brute_census(weight):
    result = np.zeros((3, 13))
    for number, _, amounts in triads_of(weight):
        result[:, number - 1] += 1, amounts.sum(), np.exp(np.log(amounts).mean())
    return result


def random_weights(seed, nodes, density, spread=1.0):
    rng = np.random.default_rng(seed)
    pull = np.outer(*rng.lognormal(0, 0.7, (2, nodes)))
    linked = (rng.random((nodes, nodes)) < density * pull) & ~np.eye(nodes, dtype=bool)
    return linked * rng.lognormal(0, spread, (nodes, nodes))


def network_of(weight):
    source, target = np.nonzero(weight)
    return Network(len(weight), source, target, weight[source, target].astype(float))


def matrices_of(batch):
    """Each network of a batch as a matrix of weights, or of ones."""
    result = np.zeros((batch.size, batch.nodes, batch.nodes))
    sample = np.repeat(np.arange(batch.size), np.diff(batch.offsets[::2]))
    np.add.at(result, (sample, batch.source, batch.target), batch.weight if len(batch.weight) else 1)
    return result


def all_graphs(nodes):
    cells = np.flatnonzero(~np.eye(nodes, dtype=bool))
    graphs = np.zeros((2 ** len(cells), nodes * nodes), bool)
    graphs[:, cells] = np.arange(len(graphs))[:, None] >> np.arange(len(cells)) & 1
    return graphs.reshape(-1, nodes, nodes)


def degrees_of(linked, model):
    """For one adjacency matrix or a stack of them."""
    back = np.swapaxes(linked, -1, -2)
    views = [linked, back] if model == "directed" else [linked & ~back, back & ~linked, linked & back]
    return np.concatenate([view.sum(-1) for view in views], axis=-1)


def flows_of(**layers):
    frames = []
    for name, weight in layers.items():
        source, target = np.nonzero(weight)
        ends = {"source": [f"n{k}" for k in source], "target": [f"n{k}" for k in target]}
        frames.append(pd.DataFrame({"layer": name, **ends, "weight": weight[source, target]}))
    return pd.concat(frames, ignore_index=True)


def report_of(out, folder="report"):
    return {path.stem: pd.read_parquet(path) for path in sorted((out / folder).glob("*.parquet"))}


def assert_same_report(first, second):
    first, second = report_of(first), report_of(second)
    assert first.keys() == second.keys()
    assert "motifs" in first
    for name, table in first.items():
        pd.testing.assert_frame_equal(table, second[name], check_exact=True)


def stamps(out):
    """Tells a file that was written again from one that was left alone."""
    files = [path for path in out.rglob("*") if path.is_file() and not path.name.endswith(".lock")]
    return {path.relative_to(out).as_posix(): (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def bipartite_probabilities(terms, rows):
    return link_probabilities(terms, terms, (OUT,))[:rows, rows:]
