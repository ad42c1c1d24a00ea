"""A triad report's tables, arranged as its sentences, its page and its figures all need them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Ints
from triads_cli.data.layers import AGGREGATE, LayerKey
from triads_cli.motifs.counts import NO_TRIADS
from triads_cli.motifs.statistics import STATISTICS
from triads_cli.nulls.models import MODELS
from triads_cli.report.motifs.topics import TOPICS, Topic
from triads_cli.report.results import Results, Row, matching, records
from triads_cli.text import listed

_GIVEN = {"groups": "groups", "places": "distance", "pairs": "the pairs' values", "other layers": "the other layers"}


class Effect(NamedTuple):
    """A row of `effects`, with NaN for what it lacks. A weak finding does not survive the number of layers."""

    topic: Topic
    observed: float
    expected: float
    ratio: float
    ratio_low: float
    ratio_high: float
    verdict: str
    explained: float
    p_adjusted: float
    q: float
    size: float
    is_weak: bool


class TriadResults(Results):
    """A triad report. Each view of its tables is made when it is first asked for."""

    @cached_property
    def is_calibrated(self) -> bool:
        return bool(self.settings["calibration"])

    @cached_property
    def models(self) -> list[str]:
        """The run's null models, from the loosest to the strictest."""
        return [model for model in MODELS if model in self.settings["models"]]

    @cached_property
    def statistics(self) -> list[str]:
        """The statistics measured, which for a file without weights are fewer than those asked for."""
        measured = set(self.tables["motifs"]["statistic"].unique()) or {"count"}
        return [statistic for statistic in STATISTICS if statistic in measured]

    @cached_property
    def baselines(self) -> dict[str, str]:
        """The words for each baseline of `effects`, such as "given distance"."""
        given = listed(_GIVEN[name] for name in self.settings.get("given", ()))
        has_given = (self.tables["effects"]["baseline"] == "given").any()
        return {"degrees": "from degrees"} | ({"given": f"given {given}"} if has_given else {})

    @cached_property
    def names(self) -> dict[str, str]:
        """Each layer's label by its code, with the code added where two layers share a label."""
        layers = self.tables["layers"]
        labels = dict(zip(layers["layer"].tolist(), layers["label"].tolist(), strict=True))
        uses = Counter(labels.values())
        return {code: label if uses[label] == 1 else f"{label} ({code})" for code, label in labels.items()}

    def title(self, code: str) -> str:
        """A layer's name in a form that can stand alone, as a bare `2` cannot."""
        name = self.names[code]
        if code == AGGREGATE:
            return f"{name}, the sum of all layers"
        return f"Layer {name}" if name.replace(".", "").isdigit() else name

    @cached_property
    def layers(self) -> dict[LayerKey, Row]:
        return {LayerKey(row["layer"], row["period"]): row for row in self.rows("layers")}

    @cached_property
    def own_layers(self) -> dict[str, list[LayerKey]]:
        """For each period in its order, the user's layers without their sum."""
        layers: dict[str, list[LayerKey]] = {key.period: [] for key in self.layers}
        for key in self.layers:
            if key.name != AGGREGATE:
                layers[key.period].append(key)
        return layers

    @cached_property
    def periods(self) -> list[str]:
        """The periods in their order. An input without periods has only the empty one."""
        return list(self.own_layers)

    @cached_property
    def has_one_layer(self) -> bool:
        return len(self.names.keys() - {AGGREGATE}) == 1

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The table, with each row's position in `TOPICS` as `topic`, and `is_weak` and `outcome` for its look."""
        effects = self.tables["effects"]
        verdict = effects["verdict"].to_numpy(object)
        is_weak = (verdict != "none") & (effects["q"] > self.alpha).to_numpy(bool)
        outcome = np.where(effects["tested"], verdict, "untested")
        outcome[is_weak] = "weak " + outcome[is_weak]
        return effects.assign(
            topic=_topic_positions(effects), size=effects["size"].fillna(0), is_weak=is_weak, outcome=outcome
        )

    @cached_property
    def topics(self) -> list[Topic]:
        """The topics that the run has."""
        return [TOPICS[position] for position in np.unique(self.effects["topic"])]

    @cached_property
    def tests(self) -> list[str]:
        """The tests that the run has, of "counts" and "money"."""
        return list(dict.fromkeys(topic.test for topic in self.topics))

    @cached_property
    def has_money(self) -> bool:
        return any(topic.is_money for topic in self.topics)

    @cached_property
    def findings(self) -> dict[LayerKey, list[Effect]]:
        """The findings against degrees of each layer that has any, the largest first."""
        found = self.effects[(self.effects["baseline"] == "degrees") & (self.effects["verdict"] != "none")]
        return effects_by_layer(found.sort_values("size", ascending=False, kind="stable"))

    @cached_property
    def given(self) -> dict[LayerKey, list[Effect]]:
        """Each layer's tested effects against the given baseline."""
        return effects_by_layer(self.effects[(self.effects["baseline"] == "given") & self.effects["tested"]])

    @cached_property
    def uncovered(self) -> dict[LayerKey, list[Effect]]:
        """Each layer's findings against the given baseline that it lacks against degrees, the largest first."""
        uncovered = {}
        for key, effects in self.given.items():
            usual = {(effect.topic, effect.verdict) for effect in self.findings.get(key, ())}
            if new := [each for each in effects if each.verdict != "none" and (each.topic, each.verdict) not in usual]:
                uncovered[key] = sorted(new, key=lambda effect: -effect.size)
        return uncovered

    def given_effect(self, key: LayerKey, topic: Topic) -> Effect | None:
        """Return a layer's effect against the given baseline, if it could be tested."""
        return next((effect for effect in self.given.get(key, ()) if effect.topic == topic), None)

    @cached_property
    def left_out(self) -> str:
        """What `triads sensitivity` leaves out. An input without weights has no lightest links."""
        has_weights = any(layer["weight"] or layer.get("withheld") for layer in self.layers.values())
        return f"{'the lightest links or ' if has_weights else ''}the leading node"

    @cached_property
    def sensitivity(self) -> dict[tuple[LayerKey, Topic], Row]:
        return {(LayerKey(row["layer"], row["period"]), _topic(row)): row for row in self.rows("sensitivity")}

    @cached_property
    def typical(self) -> dict[tuple[str, str], dict[Topic, Row]]:
        """For a period and a baseline, the rows of the table in the order of `TOPICS`."""
        typical: dict[tuple[str, str], dict[Topic, Row]] = defaultdict(dict)
        for row in sorted(self.rows("typical"), key=lambda row: TOPICS.index(_topic(row))):
            typical[row["period"], row["baseline"]][_topic(row)] = row
        return typical

    @cached_property
    def overview(self) -> dict[tuple[str, str, str], Row]:
        """The table's row for a period, a model and a statistic."""
        rows = [row for row in self.rows("overview") if row.get("baseline", "degrees") == "degrees"]
        return {(row["period"], row["model"], row["statistic"]): row for row in rows}

    @cached_property
    def obstacles(self) -> dict[LayerKey, dict[str, str]]:
        """Why a layer's "counts" or its "money" could not be tested against degrees at all, where that is so."""
        usual = self.effects[(self.effects["baseline"] == "degrees") & self.effects["measure"].isin(["count", "money"])]
        untested = usual[~usual.groupby(["layer", "period", "measure"], sort=False)["tested"].transform("any")]
        obstacles: dict[LayerKey, dict[str, str]] = defaultdict(dict)
        for row in records(untested[["layer", "period", "measure", "note"]].drop_duplicates()):
            obstacles[LayerKey(row["layer"], row["period"])][Topic(row["measure"]).test] = row["note"]
        return dict(obstacles)

    @cached_property
    def ensemble_notes(self) -> dict[str, list[LayerKey]]:
        """The layers that each note on the weighted ensembles concerns.

        A note in `findings` may start with why a test was not possible, which `effects` tells already.
        """
        findings, obstacles = self.tables["findings"], [*self.effects["note"].dropna().unique(), NO_TRIADS]
        is_noted = (findings["statistic"] != "count") & (findings["note"].fillna("") != "")
        noted = findings.loc[is_noted, ["layer", "period", "note"]].drop_duplicates()
        notes: dict[str, list[LayerKey]] = defaultdict(list)
        for layer, period, note in noted.itertuples(index=False):
            if rest := reduce(str.removeprefix, obstacles, note).strip():
                notes[rest].append(LayerKey(layer, period))
        return notes

    @cached_property
    def with_triads(self) -> set[LayerKey]:
        """The layers in which some three nodes are connected."""
        motifs = self.tables["motifs"]
        occurs = motifs.loc[
            (motifs["statistic"] == "count") & (motifs["observed"] > 0), ["layer", "period"]
        ].drop_duplicates()
        return set(map(LayerKey, occurs["layer"].tolist(), occurs["period"].tolist()))

    @cached_property
    def typical_trend(self) -> dict[str, list[Row]]:
        """For each baseline, the rows that `charts.trend` draws of the median layer, with the quartiles."""
        trend: dict[str, list[Row]] = {baseline: [] for baseline in self.baselines}
        for period, layers in self.own_layers.items():
            links = float(np.median([self.layers[key]["links"] for key in layers]))
            for baseline, rows in trend.items():
                for topic, row in self.typical[period, baseline].items():
                    side = "motif" if is_above(row) else "anti-motif"
                    ratios = {"ratio": row["ratio_median"], "low": row["ratio_q1"], "high": row["ratio_q3"]}
                    keys = {"period": period, "links": links, "topic": TOPICS.index(topic)}
                    if not topic.is_open:
                        rows.append(keys | ratios | {"outcome": side if row["is_common"] else "none"})
        return trend

    @cached_property
    def band_fingerprints(self) -> dict[LayerKey, str]:
        """The triads whose counts lie outside the published band under the strictest model, as in `+3 -6`."""
        rows = matching(self.rows("findings"), model=self.models[-1], statistic="count")
        return {LayerKey(row["layer"], row["period"]): row["band_fingerprint"] or "" for row in rows}

    @cached_property
    def ranked(self) -> dict[str, list[LayerKey]]:
        """Each period's own layers: by their largest finding, weak ones after the others, and then by their links."""

        def strength(key: LayerKey) -> tuple[tuple[bool, bool, float], int]:
            found = ((True, not effect.is_weak, effect.size) for effect in leading(self.findings.get(key, ())))
            return max(found, default=(False, False, 0.0)), self.layers[key]["links"]

        def outside_the_band(key: LayerKey) -> tuple[int, int]:
            return len(self.band_fingerprints.get(key, "").split()), self.layers[key]["links"]

        order = strength if self.is_calibrated else outside_the_band
        return {period: sorted(layers, key=order, reverse=True) for period, layers in self.own_layers.items()}


def leading(findings: Iterable[Effect]) -> list[Effect]:
    """Pick from findings, largest first, one each of mutual pairs, triangles, closed triads and money.

    Open triads only mirror the closed ones, so one is picked only where no other count has a finding.
    """
    largest: dict[str, Effect] = {}
    for effect in findings:
        largest.setdefault("open" if effect.topic.is_open else effect.topic.measure, effect)
    if largest.keys() & {"mutual pairs", "triangles", "count"}:
        largest.pop("open", None)
    return sorted(largest.values(), key=lambda effect: effect.is_weak)


def is_above(typical: Row) -> bool:
    """Whether more layers have a finding above 1 than below it, in a row of `typical`."""
    return bool(typical["above"] > typical["below"])


def _topic_positions(table: pd.DataFrame) -> Ints:
    """Return where each row's measure and triad stand in `TOPICS`."""
    rows = pd.MultiIndex.from_arrays([table["measure"], table["triad"].fillna(0).astype(int)])
    return np.asarray(pd.MultiIndex.from_tuples(TOPICS).get_indexer(rows))


def effects_by_layer(rows: pd.DataFrame) -> dict[LayerKey, list[Effect]]:
    """Group rows of `TriadResults.effects` by their layer, in their order."""
    columns = [rows[name].tolist() for name in ("layer", "period", *Effect._fields)]
    effects: dict[tuple[str, str], list[Effect]] = defaultdict(list)
    for layer, period, topic, *fields in zip(*columns, strict=True):
        effects[layer, period].append(Effect(TOPICS[topic], *fields))
    return {LayerKey(*key): own for key, own in effects.items()}


def _topic(row: Row) -> Topic:
    return Topic(row["measure"], row["triad"] or 0)
