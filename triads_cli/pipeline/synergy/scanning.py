"""Cuts the scan of one lag into parts, does each, and joins what they found."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from triads_cli.data.arrays import Bools, Ints
from triads_cli.kernels.assist.draws import product_draws, technology_draws
from triads_cli.kernels.assist.scan import Ranking, YearPair, best_of, scan_block
from triads_cli.pipeline import columns
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.synergy import costs
from triads_cli.pipeline.synergy.contents import Pair, Year
from triads_cli.pipeline.synergy.ensembles import read_draws
from triads_cli.pipeline.synergy.plan import Plan

_PARTS = 8  # enough to share out evenly, and no more: each part loads every ensemble whole
_FEWEST_PRODUCTS = 9  # that are worth that loading


@dataclass(frozen=True)
class Scan:
    plan: Plan
    lag: int
    top: int

    @property
    def pairs(self) -> list[Pair]:
        return self.plan.contents.pairs_at(self.lag)

    @cached_property
    def parts(self) -> dict[range, Artifact]:
        """The file of each block of products. Blocks are halved for as long as one would not fit in memory."""
        products = len(self.plan.products)
        most = -(-products // _FEWEST_PRODUCTS)
        count = min(_PARTS, most)
        while count < most and self.cost(-(-products // count)).memory > costs.MOST_MEMORY:
            count = min(2 * count, most)
        blocks = (range(*ends) for ends in pairwise(products * part // count for part in range(count + 1)))
        return {block: self.plan.scan_part(self.lag, self.top, block) for block in blocks}

    def cost(self, products: int) -> costs.Cost:
        return costs.scanning(self.plan, self.pairs, products)

    def write_part(self, matrices: Mapping[Year, Bools], draws: Mapping[Year, Artifact], products: range) -> None:
        plan = self.plan
        pairs = [
            YearPair(
                matrices[earlier],
                matrices[later],
                technology_draws(read_draws(plan, earlier, draws[earlier])),
                product_draws(read_draws(plan, later, draws[later]), products),
            )
            for earlier, later in (pair.years for pair in self.pairs)
        ]
        significant, best = scan_block(pairs, products, plan.settings.samples, plan.settings.most_extreme, self.top)
        self.parts[products].write(columns.table(best._asdict()), {"significant": significant.tolist()})

    def read(self) -> tuple[Ints, Ranking]:
        """The number of significant motifs in each year pair, and the best motifs, of all parts together."""
        best: list[Ranking] = []
        significant = np.zeros(len(self.pairs), np.int64)
        for part in self.parts.values():
            best = [best_of([*best, Ranking(*map(columns.values, part.read().columns))], self.top)]
            significant += (part.notes() or {})["significant"]
        return significant, best[0]
