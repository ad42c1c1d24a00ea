"""Sets one year pair's links and chosen motifs against its ensembles, and keeps the counts in `count/`."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Ints
from triads_cli.kernels.assist import assist
from triads_cli.pipeline import columns
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy.contents import Pair, Year
from triads_cli.pipeline.synergy.ensembles import read_draws
from triads_cli.pipeline.synergy.plan import Plan
from triads_cli.pipeline.synergy.regions import region_column


def count_pair(plan: Plan, pair: Pair, draws: Mapping[Year, Artifact]) -> None:
    """A row for every link, product by product, and then one for every chosen motif."""
    order = np.argsort(plan.motifs.product, kind="stable")
    observed = assist.observed_assist(*pair.of(plan.matrices([pair])))
    technologies, products = (read_draws(plan, year, draws[year]) for year in pair.years)
    by_product = assist.Motifs(*(part[order] for part in plan.motifs))
    links, counted = assist.count_extremes(observed, technologies, products, plan.settings.samples, by_product)
    motifs = np.empty_like(counted)
    motifs[order] = counted
    table = _count_table(plan, pair, links, motifs)
    plan.count(pair).write(table, use_dictionary=table.column_names[:-1])


def read_counts(plan: Plan, pair: Pair) -> tuple[Ints, Ints]:
    """The extreme samples of `links[product, technology]` and of the plan's motifs."""
    extreme = columns.values(plan.count(pair).read(["extreme"])["extreme"])
    links, motifs = np.split(extreme, [len(plan.products) * len(plan.technologies)])
    return links.reshape(len(plan.products), -1), motifs


def _count_table(plan: Plan, pair: Pair, links: Ints, motifs: Ints) -> pa.Table:
    product, technology = np.indices(links.shape, np.int32).reshape(2, -1)
    technologies = columns.texts(plan.technologies)

    def for_motifs_only(values: pa.Array) -> pa.ChunkedArray:
        absent = pa.DictionaryArray.from_arrays(pa.nulls(links.size, pa.int32()), values.dictionary, safe=False)
        return pa.chunked_array([absent, values])

    return columns.table(
        {
            **{name: np.full(links.size + len(motifs), year, np.int32) for name, year in pair._asdict().items()},
            "region": for_motifs_only(region_column(plan.blocks)),
            "technology_a": columns.coded(np.concatenate([technology, plan.motifs.first]), technologies),
            "technology_b": for_motifs_only(columns.coded(plan.motifs.second, technologies)),
            "product": columns.coded(np.concatenate([product, plan.motifs.product]), plan.products),
            "extreme": np.concatenate([links.ravel(), motifs]),
        }
    )
