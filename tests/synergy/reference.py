"""Small panels, and the paper's formulas written out plainly in float64."""

from itertools import combinations

import numpy as np
import pandas as pd

MOTIF = ["technology_a", "technology_b", "product"]


def panel(seed, prefix, activities, countries=12, years=range(2000, 2004)):
    """Advantages that persist over the years, and some zeros."""
    random = np.random.default_rng(seed)
    lasting = random.normal(0, 1.2, (countries, activities))
    value = random.lognormal(lasting, 0.4, (len(years), countries, activities))
    value *= random.random(value.shape) >= 0.2
    return _as_rows(value, years, prefix)


def paper_panel(seed, prefix, activities, years=range(1995, 2013)):
    """Of the paper's 70 countries. Countries and activities differ in size and in how specialised they are."""
    random = np.random.default_rng(seed)
    spread = np.outer(random.uniform(0.8, 2.5, 70), random.uniform(0.6, 1.4, activities))
    size = np.add.outer(random.normal(size=70), random.normal(size=activities))
    return _as_rows(random.lognormal(random.normal(size, spread), 0.3, (len(years), *size.shape)), years, prefix)


def _as_rows(value, years, prefix):
    axes = [years, [f"C{k:02}" for k in range(value.shape[1])], [f"{prefix}{k:03}" for k in range(value.shape[2])]]
    index = pd.MultiIndex.from_product(axes, names=["year", "country", "activity"])
    return pd.Series(value.ravel(), index, name="value").reset_index()


def advantages(frame):
    """Eqs. 1 and 2: a country x activity table for each year, on the codes of all years."""
    countries, activities = (sorted(set(frame[frame.value > 0][name])) for name in ("country", "activity"))
    matrices = {}
    for year, rows in frame.groupby("year"):
        w = rows.pivot(index="country", columns="activity", values="value").reindex(index=countries, columns=activities)
        matrices[year] = w.div(w.sum(axis=1), axis=0) / (w.sum() / w.sum().sum()) >= 1
    return matrices


def assist(technologies, products):
    """Eq. 3, as B[..., t, p]. A degree of zero contributes zero."""
    technologies, products = np.asarray(technologies, float), np.asarray(products, float)
    ubiquity, diversification = technologies.sum(-2, keepdims=True), products.sum(-1, keepdims=True)
    return (technologies / np.maximum(ubiquity, 1)).swapaxes(-1, -2) @ (products / np.maximum(diversification, 1))


def extreme(null, observed):
    return (null >= observed * (1 - 1e-9)).sum(0)


def stored_samples(out, name, year, activities):
    """`matrix[sample, country, activity]` from `sample/`, read as the manual says."""
    rows = pd.read_parquet(out / "sample").query("input == @name and year == @year")
    bits = np.unpackbits(np.array([np.frombuffer(row, np.uint8) for row in rows.activities]), axis=1, bitorder="little")
    return bits[:, :activities].reshape(rows["sample"].nunique(), -1, activities)


def every_motif(out, technologies, products, lag):
    """A row for each motif and year pair, by brute force on the stored samples."""
    held, exported, rows = advantages(technologies), advantages(products), []
    for year in (year for year in held if year + lag in exported):
        one, other = held[year], exported[year + lag]
        observed = assist(one, other)
        null = assist(
            stored_samples(out, "technologies", year, one.shape[1]),
            stored_samples(out, "products", year + lag, other.shape[1]),
        )
        links = (extreme(null, observed) + 1) / (len(null) + 1)
        for a, b in combinations(range(one.shape[1]), 2):
            both = observed[a] * observed[b]  # Eq. 4
            p = (extreme(null[:, a] * null[:, b], both) + 1) / (len(null) + 1)
            countries = (one.to_numpy()[:, a] & one.to_numpy()[:, b]) @ other.to_numpy(int)
            largest = np.divide((null[:, a] * null[:, b]).max(0), both, out=np.ones(len(both)), where=both > 0)
            values = zip(other.columns, both, p, links[a], links[b], countries, largest, strict=True)
            rows += [(year, one.columns[a], one.columns[b], *row) for row in values]
    return pd.DataFrame(rows, columns=["year", *MOTIF, "observed", "p", "p_a", "p_b", "countries", "largest_null"])


def tables(folder):
    return {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}


def assert_same_tables(one, other):
    first, second = tables(one), tables(other)
    assert first
    assert first.keys() == second.keys()
    for name, table in first.items():
        pd.testing.assert_frame_equal(table, second[name], check_exact=True, obj=name)
