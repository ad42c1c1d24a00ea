"""The tasks of the tests behind a layer's verdicts, and their files.

Those are in `calibration/`, `given/`, `money/` and `sensitivity/`.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from triads_cli.data.arrays import Array, Floats
from triads_cli.data.network import Network
from triads_cli.data.patterns import CLOSED
from triads_cli.motifs.counts import ChainCounts, count_arm, count_chain, count_test, count_to_hub, count_triads, joined
from triads_cli.motifs.effects import Baseline, Level, effect_rows, strictest
from triads_cli.motifs.given import given_counts, link_classes
from triads_cli.motifs.money import MoneyTest, money_test
from triads_cli.motifs.sensitivity import Finding, Sensitivity, Spread, sensitivity
from triads_cli.motifs.tables import new_rows
from triads_cli.nulls.chain import Hub
from triads_cli.nulls.keys import Key
from triads_cli.pipeline.motifs.ensembles import long_columns
from triads_cli.pipeline.motifs.known import read_known
from triads_cli.pipeline.motifs.layers import coded, layer_table, read_links
from triads_cli.pipeline.motifs.plan import LayerPlan, ModelPlan
from triads_cli.pipeline.store import Artifact

_MONEY_COLUMNS = [name for name in MoneyTest._fields if name != "obstacle"]
_SENSITIVITY = ["measure", "triad", "verdict", "ratio", *Sensitivity._fields]


def chain_key(plan: ModelPlan) -> Key:
    return plan.random_key("calibration")


def walk_chain(plan: ModelPlan) -> None:
    """Walk the whole chain of a layer that is too small to share out."""
    chain = count_chain(read_links(plan.of).network, plan.model, chain_key(plan), plan.of.settings.samples)
    plan.chain[0].write(_chain_table(plan, chain))


def walk_to_hub(plan: ModelPlan) -> tuple[Hub, ChainCounts]:
    return count_to_hub(read_links(plan.of).network, plan.model, chain_key(plan), plan.of.settings.samples)


def walk_arm(plan: ModelPlan, hub: Hub, on_the_way: ChainCounts, arm: int) -> None:
    """Walk one arm of a large layer's chain. The first arm's file starts with the samples on the way to the hub."""
    chain = count_arm(hub, arm)
    first = len(on_the_way.steps) + sum(len(hub.tree.steps_on_arm(earlier)) for earlier in range(arm)) if arm else 0
    plan.chain[arm].write(_chain_table(plan, chain if arm else joined([on_the_way, chain]), first))


def walk_given(plan: ModelPlan) -> None:
    """Walk the chain that also keeps the number of links in each class of pairs."""
    (network, codes), key = read_links(plan.of), plan.random_key("given")
    known, settings = read_known(plan.of, codes), plan.of.settings
    only_pairs = plan.name != strictest(tuple(settings.models))
    exact, whole, obstacle = given_counts(network, plan.model, known, key, settings.samples, only_pairs=only_pairs)
    tables = _chain_table(plan, exact), _chain_table(plan, whole, kind="expected")
    plan.given.write(pa.concat_tables(tables), {"obstacle": obstacle})


def weigh_money(plan: LayerPlan) -> None:
    """Run the money test against each baseline."""
    (network, codes), key, flips = read_links(plan), plan.random_key("money"), plan.settings.samples
    tests = {"degrees": money_test(network, key, flips)}
    if plan.layer.given:
        tests["given"] = money_test(network, key, flips, link_classes(network, read_known(plan, codes)))
    content = {
        "baseline": np.repeat(list(tests), len(CLOSED)),
        "triad": np.tile(CLOSED, len(tests)),
        **{name: np.concatenate([getattr(test, name) for test in tests.values()]) for name in _MONEY_COLUMNS},
    }
    table = layer_table(plan.layer.key, {name: pa.array(values, from_pandas=True) for name, values in content.items()})
    plan.money.write(table, {baseline: test.obstacle for baseline, test in tests.items()})


def repeat_tests(plan: LayerPlan, spread: Spread | None = None) -> None:
    """Find out which of a layer's findings hold without its lightest links and its leading nodes."""
    network, settings = read_links(plan, with_weights=plan.layer.weight is not None).network, plan.settings
    degrees, _ = read_baselines(plan, network, count_triads(network.batch())[0])
    found = effect_rows(Level(settings.alpha, settings.samples), degrees)
    found = found[found["verdict"] != "none"]
    triads = [None if np.isnan(triad) else int(triad) for triad in found["triad"]]
    sides = np.where(found["verdict"] == "motif", 1, -1).tolist()
    findings = list(map(Finding, found["measure"], triads, sides, found["ratio"]))
    models, key = [model.model for model in plan.models], plan.random_key("sensitivity")
    outcomes = sensitivity(network, models, key, settings.samples, settings.alpha, findings, spread)
    rows = new_rows(
        "sensitivity", len(found), **{name: found[name] for name in ("measure", "triad", "verdict", "ratio")}
    )
    for name in Sensitivity._fields:
        rows[name] = [getattr(outcome, name) for outcome in outcomes]
    content = {name: pa.array(rows[name], pa.string() if rows[name].dtype == object else None) for name in _SENSITIVITY}
    plan.sensitivity.write(layer_table(plan.layer.key, content))


def read_sensitivity(plan: LayerPlan) -> Array:
    """Return the layer's rows of the table `sensitivity`."""
    table = plan.sensitivity.read(_SENSITIVITY)
    return new_rows("sensitivity", len(table), **{name: table[name].to_numpy() for name in _SENSITIVITY})


def read_baselines(plan: LayerPlan, network: Network, observed: Floats) -> tuple[Baseline, Baseline | None]:
    """Return the layer's tests against its degrees, and given what else is known. `observed` are its 13 counts."""
    money = _read_money(plan.money) if plan.tests_money else {}
    counts = {model.name: count_test(network, observed, _read_chain(model.chain)) for model in plan.models}
    if not plan.layer.given:
        return Baseline(counts, money.get("degrees")), None
    given = {}
    for model in plan.models:
        (steps, rows), exact = _read_chain([model.given]), plan.settings.samples
        test = count_test(
            network, observed, ChainCounts(steps[:exact], rows[:exact]), ChainCounts(steps[exact:], rows[exact:])
        )
        obstacle = counts[model.name].obstacle or (model.given.notes() or {})["obstacle"] or test.obstacle
        given[model.name] = test._replace(obstacle=obstacle)
    return Baseline(counts, money.get("degrees")), Baseline(given, money.get("given"))


def _chain_table(plan: ModelPlan, chain: ChainCounts, first: int = 0, kind: str = "chain") -> pa.Table:
    columns = long_columns(first + np.arange(len(chain.steps)), {"count": chain.counts})
    kinds = coded(np.zeros(chain.counts.size, np.int8), [kind])
    content = {"kind": kinds, **columns, "steps": np.repeat(chain.steps.astype(np.int32), 13)}
    return layer_table(plan.of.layer.key, content)


def _read_chain(files: Sequence[Artifact]) -> ChainCounts:
    table = pa.concat_tables(file.read(["steps", "value"]) for file in files)
    return ChainCounts(table["steps"].to_numpy()[::13], table["value"].to_numpy().reshape(-1, 13))


def _read_money(file: Artifact) -> dict[str, MoneyTest]:
    table, obstacles = file.read(["baseline", *_MONEY_COLUMNS]), file.notes() or {}
    columns = {name: table[name].to_numpy() for name in table.column_names}
    return {
        baseline: MoneyTest(
            **{name: columns[name][columns["baseline"] == baseline] for name in _MONEY_COLUMNS}, obstacle=obstacle
        )
        for baseline, obstacle in obstacles.items()
    }
