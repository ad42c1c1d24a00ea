"""Synthetic inputs of unusual shapes, for the benchmarks."""

import numpy as np
import pandas as pd


def firms(nodes, links, seed=0, tail=1.3):
    """One sparse layer with heavy-tailed degrees and a tenth of its links returned."""
    rng = np.random.default_rng(seed)
    size = np.minimum(rng.pareto(tail, nodes) + 1, nodes / 50)
    sells, buys = size * rng.lognormal(0, 0.7, (2, nodes))
    source, target = (rng.choice(nodes, 2 * links, p=pull / pull.sum()) for pull in (sells, buys))
    returned = np.flatnonzero(rng.random(2 * links - 1) < 0.05)
    source[returned + 1], target[returned + 1] = target[returned], source[returned]
    table = pd.DataFrame({"source": source, "target": target})[source != target].drop_duplicates()[:links]
    weight = (size[table.source] * size[table.target]) ** 0.5 * rng.lognormal(0, 1.5, len(table))
    return table.assign(layer="firms", weight=weight)


def layers(count, nodes, links):
    return pd.concat(firms(nodes, links, seed).assign(layer=f"layer {seed}") for seed in range(count))


def star(leaves):
    return pd.DataFrame({"layer": "star", "source": 0, "target": np.arange(1, leaves + 1), "weight": 1.0})


def dense(nodes, share):
    rng = np.random.default_rng(0)
    source, target = np.nonzero((rng.random((nodes, nodes)) < share) & ~np.eye(nodes, dtype=bool))
    return pd.DataFrame(
        {"layer": "dense", "source": source, "target": target, "weight": rng.lognormal(0, 2, len(source))}
    )


def with_long_names(flows, length):
    return flows.assign(**{end: flows[end].astype(str).str.pad(length, fillchar="é") for end in ("source", "target")})


def places_of(nodes, groups=12):
    """Coordinates for the nodes, scattered round the centres of their groups."""
    rng = np.random.default_rng(0)
    group = rng.integers(groups, size=len(nodes))
    latitude, longitude = (rng.uniform(40, 55, (groups, 2))[group] + rng.normal(0, 1, (len(nodes), 2))).T
    return pd.DataFrame({"node": nodes, "group": group, "latitude": latitude, "longitude": longitude})
