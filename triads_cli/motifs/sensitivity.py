"""Whether a layer's findings hold without its lightest links, and without the node that adds most to each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from operator import call
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Bools, Floats
from triads_cli.data.network import Batch, Network, hubs_first
from triads_cli.data.patterns import CLOSED
from triads_cli.kernels.census.participation import participation
from triads_cli.motifs.counts import CountTest, count_chain, count_test, count_triads
from triads_cli.motifs.effects import strictest
from triads_cli.motifs.money import money_by_node, money_test
from triads_cli.nulls.chain import rewired
from triads_cli.nulls.keys import Key, stream
from triads_cli.nulls.models import DIRECTED, MODELS, Model

VALUE_SHARES = (0.001, 0.01)
LEADING_NODE = "the node that adds most to it"
_BURN_IN = 16
_RANKING_SAMPLES = 32  # enough to tell which node is furthest from its expectation


class Finding(NamedTuple):
    """`measure` is "mutual pairs", "triangles", "count" or "money"; only the last two have a `triad`."""

    measure: str
    triad: int | None
    side: int
    ratio: float


class Sensitivity(NamedTuple):
    """The range of a finding's ratio, the whole layer's included, and whether every repeat gave the same verdict.

    `fails_without` lists what was left out in those that did not, in words that name no node.
    """

    ratio_min: float
    ratio_max: float
    holds: bool
    fails_without: str


class _Outcome(NamedTuple):
    """Of one finding in one repeat. Both are NaN if it could not be tested."""

    ratio: float
    p_adjusted: float


Repeat = Callable[[], list[_Outcome]]
Spread = Callable[[list[Repeat]], Iterable[list[_Outcome]]]


def sensitivity(
    network: Network,
    models: Sequence[Model],
    key: Key,
    samples: int,
    alpha: float,
    findings: Sequence[Finding],
    spread: Spread | None = None,
) -> list[Sensitivity]:
    """Repeat the tests behind `findings` on a thinned layer, and say for each whether it holds.

    Mutual pairs are tested under the directed model, and other counts under the strictest of `models`. The repeats
    are independent calls, which `spread` may make on several cores.
    """
    for_triads = MODELS[strictest(tuple(model.name for model in models))]
    own_models = [DIRECTED if finding.measure == "mutual pairs" else for_triads for finding in findings]
    thinnings = list(_thinnings(network, findings, own_models, key))
    repeats: list[Repeat] = [
        partial(_repeated, network, kept, key, samples, [(findings[index], own_models[index]) for index in concerned])
        for _, kept, concerned in thinnings
    ]
    outcomes: list[dict[str, _Outcome]] = [{} for _ in findings]
    for (left_out, _, concerned), found in zip(thinnings, (spread or partial(map, call))(repeats), strict=True):
        for index, outcome in zip(concerned, found, strict=True):
            outcomes[index][left_out] = outcome
    return [_judged(finding, own, alpha) for finding, own in zip(findings, outcomes, strict=True)]


def is_heavy(weight: Floats, share: float) -> Bools:
    """Which links stay when the lightest go, up to this share of the value. Equal weights go or stay together."""
    ordered = np.sort(weight)
    running = np.cumsum(ordered)
    return np.asarray(weight >= ordered[np.searchsorted(running, share * running[-1], "right")])


def leading_nodes(network: Network, findings: Sequence[Finding], models: Sequence[Model], key: Key) -> list[int]:
    """For each finding, under its model, the node with the largest excess in the finding's direction."""
    needed: dict[str, set[int | None]] = defaultdict(set)
    for finding, model in zip(findings, models, strict=True):
        if finding.measure != "money":
            needed[model.name].update(_triads_of(finding))
    counts = {name: _count_excess(network, MODELS[name], triads, key) for name, triads in needed.items()}
    money = money_by_node(network) if any(finding.measure == "money" for finding in findings) else np.empty(0)
    leaders = []
    for finding, model in zip(findings, models, strict=True):
        if finding.measure == "money":
            excess = money[CLOSED.index(finding.triad)]
        else:
            excess = np.sum([counts[model.name][triad] for triad in _triads_of(finding)], axis=0)
        leaders.append(int((finding.side * excess).argmax()))
    return leaders


def _triads_of(finding: Finding) -> Sequence[int | None]:
    return CLOSED if finding.measure == "triangles" else [finding.triad]


def _count_excess(network: Network, model: Model, triads: set[int | None], key: Key) -> dict[int | None, Floats]:
    """For each of these triads, every node's observed minus expected number."""
    observed = network.batch()
    excess = {triad: _counts_by_node(observed, triad) for triad in triads}
    batches = rewired(network, model, stream(int(key), "ranking"), _BURN_IN + _RANKING_SAMPLES)
    for sample in islice((batch.single(index) for batch in batches for index in range(batch.size)), _BURN_IN, None):
        for triad in triads:
            excess[triad] -= _counts_by_node(sample, triad) / _RANKING_SAMPLES
    return excess


def _counts_by_node(batch: Batch, triad: int | None) -> Floats:
    """Each node's triads of this type, or without one its mutual pairs."""
    if triad is None:
        return np.bincount(batch.source[batch.offsets[1] :], minlength=batch.nodes).astype(float)
    return np.asarray(participation(batch, 0, triad)[..., 0].sum(1))


def _thinnings(
    network: Network, findings: Sequence[Finding], models: Sequence[Model], key: Key
) -> Iterator[tuple[str, Bools, Sequence[int]]]:
    """For each repeat: what it leaves out, the links that it keeps, and the findings that it concerns."""
    if network.weight is not None and findings:
        for share in VALUE_SHARES:
            if not (kept := is_heavy(network.weight, share)).all():
                yield f"the lightest links that hold {100 * share:g}% of the value", kept, range(len(findings))
    leaders = np.array(leading_nodes(network, findings, models, key))
    for node in np.unique(leaders):
        kept = (network.source != node) & (network.target != node)
        yield LEADING_NODE, kept, np.flatnonzero(leaders == node).tolist()


def _repeated(
    whole: Network, kept: Bools, key: Key, samples: int, tests: list[tuple[Finding, Model]]
) -> list[_Outcome]:
    """Test these findings, each under its model, on the kept links alone."""
    if not kept.any():
        return [_Outcome(np.nan, np.nan)] * len(tests)
    network, _ = hubs_first(
        whole.source[kept], whole.target[kept], None if whole.weight is None else whole.weight[kept]
    )
    money = cache(partial(money_test, network, key, samples))

    @cache
    def counts(model: str) -> CountTest:
        chain = count_chain(network, MODELS[model], stream(int(key), model), samples)
        return count_test(network, count_triads(network.batch())[0], chain)

    def outcome(finding: Finding, model: Model) -> _Outcome:
        if finding.measure == "money":
            index = CLOSED.index(finding.triad)
            return _Outcome(money().factor[index], money().p_adjusted[index])
        test = counts(model.name)
        if finding.triad is not None:
            return _Outcome(test.triads.ratio[finding.triad - 1], test.triads.p_adjusted[finding.triad - 1])
        figure = test.triangles if finding.measure == "triangles" else test.mutual_pairs
        return _Outcome(float(figure.ratio), float(figure.p_adjusted))

    return [outcome(*test) for test in tests]


def _judged(finding: Finding, outcomes: dict[str, _Outcome], alpha: float) -> Sensitivity:
    ratios = [finding.ratio, *(outcome.ratio for outcome in outcomes.values())]
    failures = [
        left_out
        for left_out, outcome in outcomes.items()
        if not (outcome.p_adjusted <= alpha and np.sign(outcome.ratio - 1) == finding.side)
    ]
    return Sensitivity(float(np.nanmin(ratios)), float(np.nanmax(ratios)), not failures, "; ".join(failures))
