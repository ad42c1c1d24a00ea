"""The stage files: the task that writes each kind, and the function that reads it back."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Array, Bools, Ints
from triads_cli.errors import FitError
from triads_cli.kernels.assist.draws import empty_draws
from triads_cli.kernels.assist.scan import Ranking
from triads_cli.nulls.binary import Multipliers
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import DIRECTED
from triads_cli.nulls.monte_carlo import most_extreme
from triads_cli.pipeline.runner import Cost
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy import costs
from triads_cli.pipeline.synergy.plan import Plan
from triads_cli.pipeline.workspace import SCAN_PARTS
from triads_cli.synergy import published
from triads_cli.synergy.panels import Layer, Pair, Year, has_advantage, revealed_advantage, years_of
from triads_cli.synergy.published import Extremes, Sampled, Scanned
from triads_cli.synergy.tables import coded, positions

Draws = Mapping[Year, Artifact]  # where each year's samples are
_KINDS = ("country", "activity")
_ROW_GROUP_BYTES = 1 << 24
_FEWEST_PARTS = 8  # of a scan, so that an interrupted one loses little
_FEWEST_PRODUCTS = 9  # that make a part worth its loading of every ensemble, unless a worker would be idle


def write_layer(layer: Layer, file: Artifact) -> None:
    """Store one year's values with their RCA."""
    rca = revealed_advantage(layer.country, layer.activity, layer.value)
    cells = {
        "country": coded(layer.country, layer.countries),
        "activity": coded(layer.activity, layer.activities),
        "value": layer.value,
        "rca": rca,
        "advantage": has_advantage(rca),
    }
    file.write(_of_year(layer.name, len(rca), cells), use_dictionary=["input", "year", *_KINDS])


def read_matrix(plan: Plan, year: Year, column: str = "advantage") -> Array:
    """Read one column of a layer as a country x activity matrix, on the codes of all years."""
    table, axes = plan.layer(year).read([*_KINDS, column], coded=_KINDS), plan.codes.axes(year.input)
    cells = tuple(positions(table[kind].to_pandas(), codes) for kind, codes in zip(_KINDS, axes, strict=True))
    values = table[column].to_numpy()
    matrix = np.zeros(plan.shape(year), values.dtype)
    matrix[cells] = values
    return matrix


def read_advantages(plan: Plan, pairs: Iterable[Pair]) -> dict[Year, Bools]:
    """Read the advantages of every year of these pairs."""
    return {year: read_matrix(plan, year) for year in years_of(pairs)}


def write_fit(plan: Plan, year: Year) -> None:
    """Fit one year, and store a row for each country and activity."""
    try:
        rows, columns, fit = published.fit_year(read_matrix(plan, year))
    except FitError as error:
        raise FitError(f"The {year.input} of {year.year} could not be fitted: {error}.") from error
    countries, activities = plan.codes.axes(year.input)
    codes = [*(countries[row] for row in rows), *(activities[column] for column in columns)]
    nodes = {
        "kind": coded(np.repeat([0, 1], [len(rows), len(columns)]), _KINDS),
        "code": codes,
        **fit.columns(),
        **{name: np.full(len(codes), getattr(fit, name)) for name in ("residual", "steps", "log_likelihood")},
    }
    plan.fit(year).write(_of_year(year, len(codes), nodes))


def write_samples(plan: Plan, year: Year, file: Artifact) -> None:
    """Draw one year, and store a row for each sample and country with a bit for each activity."""
    nodes, (countries, activities) = plan.fit(year).read().to_pandas(), plan.codes.axes(year.input)
    fit = Multipliers.from_columns(DIRECTED, lambda name: nodes[name].to_numpy())
    places = np.where(nodes["kind"] == "country", *(positions(nodes["code"], axis) for axis in (countries, activities)))
    samples, key = plan.settings.samples, stream(plan.settings.seed, *year)
    bits = published.draw_year(fit, places, plan.shape(year), samples, key)
    rows, width = samples * len(countries), bits[0, 0].nbytes
    buffers = [None, pa.py_buffer(np.arange(rows + 1, dtype=np.int64) * width), pa.py_buffer(bits)]
    drawn = {
        "sample": np.repeat(np.arange(samples, dtype=np.int32), len(countries)),
        "country": coded(np.tile(np.arange(len(countries)), samples), countries),
        "activities": pa.Array.from_buffers(pa.large_binary(), rows, buffers),
    }
    table = _of_year(year, rows, drawn)
    with file.writing(table.schema, None, compression="none", use_dictionary=table.column_names[:-1]) as writer:
        writer.write_table(table, row_group_size=max(_ROW_GROUP_BYTES // width, 1))


def write_counts(plan: Plan, pair: Pair, draws: Draws) -> None:
    """Count one year pair, and store a row for every link, product by product, and then for every listed triple."""
    listed, codes = plan.listed, plan.codes
    technologies, products = (Sampled(read_matrix(plan, year), _read_bits(plan, year, draws)) for year in pair.years)
    links, motifs = published.count_pair(technologies, products, plan.settings.samples, listed.motifs)
    product, technology = np.indices(links.shape, np.int32).reshape(2, -1)
    absent = np.full(links.size, -1, np.int32)
    counts = {
        **{name: np.full(links.size + len(motifs), year, np.int32) for name, year in pair._asdict().items()},
        "region": coded(np.concatenate([absent, listed.region]), list(listed.sizes)),
        "technology_a": coded(np.concatenate([technology, listed.motifs.first]), codes.technologies),
        "technology_b": coded(np.concatenate([absent, listed.motifs.second]), codes.technologies),
        "product": coded(np.concatenate([product, listed.motifs.product]), codes.products),
        "extreme": np.concatenate([links.ravel(), motifs]),
    }
    plan.count(pair).write(pa.table(counts), use_dictionary=list(counts)[:-1])


def read_counts(plan: Plan, pair: Pair) -> Extremes:
    """Read what `write_counts` stored."""
    extreme = plan.count(pair).read(["extreme"])["extreme"].to_numpy()
    shape = len(plan.codes.products), len(plan.codes.technologies)
    links, motifs = np.split(extreme, [shape[0] * shape[1]])
    return Extremes(links.reshape(shape), motifs)


@dataclass(frozen=True)
class Scan:
    """The scan of one lag, in blocks of products. Its result does not depend on where they are cut."""

    plan: Plan
    lag: int
    top: int

    @property
    def pairs(self) -> list[Pair]:
        return self.plan.pairs_at(self.lag)

    def part(self, block: range) -> Artifact:
        return self.plan.scan_part(self.lag, self.top, block)

    def finished(self) -> list[range]:
        """List the blocks whose files are in the folder, however an earlier run cut them."""
        names = (re.match(r"(\d+)-to-(\d+)-", path.name) for path in (self.plan.root / SCAN_PARTS).glob("*.parquet"))
        blocks: list[range] = []
        for start, stop in sorted((int(name[1]), int(name[2])) for name in names if name):
            if (not blocks or start >= blocks[-1].stop) and self.part(range(start, stop)).is_current():
                blocks.append(range(start, stop))
        return blocks

    def unfinished(self, workers: int = 1) -> list[range]:
        """Cut the other products into as many blocks for each worker, small enough to fit in memory."""
        finished = [end for block in self.finished() for end in (block.start, block.stop)]
        ends = [0, *finished, len(self.plan.codes.products)]
        gaps = [range(start, stop) for start, stop in zip(ends[::2], ends[1::2], strict=True) if start < stop]
        products = sum(map(len, gaps))
        most = math.ceil(products / _FEWEST_PRODUCTS)
        count = workers * math.ceil(min(_FEWEST_PARTS, most) / workers)
        while count < most and self.cost(math.ceil(products / count)).memory > costs.MOST_MEMORY:
            count *= 2
        cuts = ((gap, min(math.ceil(count * len(gap) / products), len(gap))) for gap in gaps)
        return [gap[len(gap) * k // parts : len(gap) * (k + 1) // parts] for gap, parts in cuts for k in range(parts)]

    def cost(self, products: int) -> Cost:
        """Estimate the cost of a block of so many products."""
        return costs.scanning(self.plan, self.pairs, products)

    def write(self, advantages: Mapping[Year, Bools], draws: Draws, block: range) -> None:
        """Scan one block of products, and store its best triples."""
        plan, samples = self.plan, self.plan.settings.samples
        pairs = (
            [Sampled(advantages[year], _read_bits(plan, year, draws)) for year in pair.years] for pair in self.pairs
        )
        limit = most_extreme(samples, plan.settings.alpha)
        significant, best = published.scan_products(pairs, block, samples, limit, self.top)
        self.part(block).write(pa.table(best._asdict()), {"significant": significant.tolist()})

    def read(self) -> Scanned:
        """Join what `write` stored of all blocks."""
        return published.joined((_read_scanned(self.part(block)) for block in self.finished()), self.top)


def _read_scanned(file: Artifact) -> Scanned:
    best = Ranking._make(np.array(column) for column in file.read(Ranking._fields).columns)
    return Scanned(np.array((file.notes() or {})["significant"]), best)


def _read_bits(plan: Plan, year: Year, draws: Draws) -> Ints:
    bits = empty_draws(plan.settings.samples, *plan.shape(year))
    rest = bits.reshape(-1)
    for group in draws[year].row_groups(["activities"]):
        for chunk in group["activities"].chunks:
            words = len(chunk) * bits.shape[2]
            rest[:words], rest = np.frombuffer(chunk.buffers()[2], np.uint64, words), rest[words:]
    return bits


def _of_year(year: Year, rows: int, columns: Mapping[str, Any]) -> pa.Table:
    name = {"input": coded(np.zeros(rows, np.int8), [year.input]), "year": np.full(rows, year.year, np.int32)}
    return pa.table({**name, **columns})
