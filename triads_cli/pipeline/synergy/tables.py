"""The tables of the report and the scan. Each year pair is tested on its own, and only then are means taken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Bools, Floats, Ints
from triads_cli.kernels.assist.assist import Motifs, countries_holding, holder_bits, observed_assist
from triads_cli.kernels.assist.scan import Ranking
from triads_cli.pipeline import columns
from triads_cli.pipeline.synergy.contents import Pair, Year
from triads_cli.pipeline.synergy.counting import read_counts
from triads_cli.pipeline.synergy.plan import Plan
from triads_cli.pipeline.synergy.regions import motif_count, region_column
from triads_cli.report.synergy.schemas import ALL, KIND_OF, REPORT_TABLES, SCAN_TABLES

Tables = dict[str, pa.Table]


@dataclass(frozen=True)
class Lag:
    """The means over the year pairs of one lag."""

    plan: Plan
    lag: int
    matrices: Mapping[Year, Bools]

    @property
    def pairs(self) -> list[Pair]:
        return self.plan.contents.pairs_at(self.lag)

    def report_tables(self) -> Tables:
        plan, motifs, limit = self.plan, self.plan.motifs, self.plan.settings.most_extreme
        sizes = np.array([block.motifs for block in plan.blocks])
        assist = np.zeros((len(plan.products), len(plan.technologies)))
        observed, significant = np.zeros(len(motifs.product)), []
        link_extreme, motif_extreme = np.zeros(assist.shape, np.int64), np.zeros(observed.shape, np.int64)
        link_pairs, motif_pairs = np.zeros(assist.shape, np.int32), np.zeros(observed.shape, np.int32)
        for pair in self.pairs:
            own = observed_assist(*pair.of(self.matrices))
            assist += own
            observed += own[motifs.product, motifs.first] * own[motifs.product, motifs.second]
            links, triples = read_counts(plan, pair)
            link_extreme += links
            link_pairs += links <= limit
            motif_extreme += triples
            motif_pairs += triples <= limit
            significant.append(np.add.reduceat(triples <= limit, np.cumsum(sizes) - sizes, dtype=np.int64))
        sides = (link_extreme[motifs.product, side] for side in (motifs.first, motifs.second))
        names = [block.name for block in plan.blocks]
        lambdas = {
            "region": region_column(plan.blocks),
            **self._motifs(motifs, observed, motif_extreme, *sides),
            "significant_pairs": motif_pairs,
        }
        tables = {"links": self._links(assist, link_extreme, link_pairs), "lambda": lambdas}
        return _typed(tables | self._signal(names, sizes, np.array(significant).T), REPORT_TABLES)

    def scan_tables(self, significant: Ints, best: Ranking) -> Tables:
        motifs = Motifs(best.first, best.second, best.product)
        ranked = self._motifs(motifs, best.observed, best.extreme, best.extreme_first, best.extreme_second)
        ranked["largest_null"] = best.largest_null / len(self.pairs)
        total = np.array([motif_count(len(self.plan.technologies), len(self.plan.products))])
        return _typed({"top": ranked, **self._signal([ALL], total, significant[None])}, SCAN_TABLES)

    def _mean_p(self, extreme: Ints) -> Floats:
        """The mean of (extreme + 1) / (samples + 1), from the sum of the extreme samples over the pairs."""
        pairs = len(self.pairs)
        return (extreme + pairs) / (pairs * (self.plan.settings.samples + 1))

    def _links(self, assist: Floats, extreme: Ints, significant_pairs: Ints) -> dict[str, Any]:
        technology, product = np.indices(assist.T.shape, np.int32).reshape(2, -1)
        p = self._mean_p(extreme.T.ravel())
        return {
            "lag": np.full(len(p), self.lag),
            "technology": columns.coded(technology, self.plan.technologies),
            "product": columns.coded(product, self.plan.products),
            "assist": assist.T.ravel() / len(self.pairs),
            "p": p,
            "significant_pairs": significant_pairs.T.ravel(),
            "validated": p <= self.plan.settings.alpha,
        }

    def _motifs(self, motifs: Motifs, observed: Floats, extreme: Ints, *links: Ints) -> dict[str, Any]:
        """`observed` and the extreme samples, of the motif and of its two links, are sums over the pairs."""
        held, exported = map(holder_bits, zip(*(pair.of(self.matrices) for pair in self.pairs), strict=True))
        return {
            "lag": np.full(len(observed), self.lag),
            "technology_a": columns.coded(motifs.first, self.plan.technologies),
            "technology_b": columns.coded(motifs.second, self.plan.technologies),
            "product": columns.coded(motifs.product, self.plan.products),
            "observed": observed / len(self.pairs),
            **dict(zip(("p", "p_a", "p_b"), map(self._mean_p, (extreme, *links)), strict=True)),
            "countries": countries_holding(held, exported, motifs) / len(self.pairs),
        }

    def _signal(self, regions: Sequence[str], motifs: Ints, significant: Ints) -> dict[str, dict[str, Any]]:
        """From `significant[region, pair]`."""
        phi, pairs = significant / motifs[:, None], len(self.pairs)
        signal = {
            "region": regions,
            "lag": np.full(len(regions), self.lag),
            "phi": phi.mean(1),
            "phi_std": phi.std(1, ddof=1) if pairs > 1 else np.full(len(regions), np.nan),
            "year_pairs": np.full(len(regions), pairs),
            "motifs": motifs,
            "expected_by_chance": motifs * self.plan.settings.chance,
        }
        years = {
            "region": [region for region in regions for _ in range(pairs)],
            "lag": np.full(phi.size, self.lag),
            **dict(zip(Pair._fields, np.tile(np.transpose(self.pairs), len(regions)), strict=True)),
            "significant": significant.ravel(),
            "phi": phi.ravel(),
        }
        return {"signal": signal, "years": years}


def input_tables(plan: Plan, labels: Mapping[str, Mapping[str, str]]) -> Tables:
    sides = plan.contents.sides.items()
    rows: dict[str, list[tuple[Any, ...]]] = {
        "labels": [(kind, *entry) for kind, names in labels.items() for entry in names.items()],
        "countries": [(name, *entry) for name, side in sides for entry in side.left_out.items()],
        "ledger": [(name, *msgspec.structs.astuple(entry)) for name, side in sides for entry in side.ledger],
    }
    by_column = {
        name: {column: [row[k] for row in rows[name]] for k, column in enumerate(REPORT_TABLES[name])} for name in rows
    }
    return _typed(by_column, REPORT_TABLES)


def with_labels(table: pa.Table, labels: Mapping[str, Mapping[str, str]]) -> pa.Table:
    """With a column of names for each column of codes, if any code of its kind has a name."""
    for column, kind in KIND_OF.items():
        if column in table.column_names and any(code != name for code, name in labels[kind].items()):
            distinct, index = np.unique(np.array(list(labels[kind].values()), object), return_inverse=True)
            index, names = index.astype(np.int32), columns.texts(list(distinct))
            named = [columns.coded(index[columns.values(chunk.indices)], names) for chunk in table[column].chunks]
            table = table.append_column(f"{column}_label", pa.chunked_array(named))
    return table


def _typed(tables: Mapping[str, Mapping[str, Any]], schemas: Mapping[str, Mapping[str, str]]) -> Tables:
    return {name: columns.table(table, schemas[name]) for name, table in tables.items()}
