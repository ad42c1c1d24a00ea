"""The triad report's index.html. It is built from totals per layer, so it names no node and lists no link."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from triads_cli.data.arrays import Floats, Ints
from triads_cli.data.layers import AGGREGATE, LayerKey
from triads_cli.data.patterns import TRIADS
from triads_cli.nulls.models import MODELS
from triads_cli.report.motifs import charts, paper_charts, story
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.motifs.sentences import given_sentences, layer_notes, layer_sentences, sentence
from triads_cli.report.motifs.topics import COUNTS, TOPICS, glyphs
from triads_cli.report.page import render_page
from triads_cli.report.results import Record, Tables, packed, shortened

# The page's data has a position among these for each outcome, and a layer's rows run on in one list of these fields.
_OUTCOMES = ("untested", "none", "motif", "anti-motif", "weak motif", "weak anti-motif")
_EFFECT = ("observed", "expected", "ratio_low", "ratio_high", "p_adjusted", "explained", "borderline")
_SCORE = ("observed", "share", "mean", "z", "z_low", "z_high", "band")


def render(tables: Tables, record: Record) -> str:
    """Make the page. The browser reads a layer's details only when it is chosen."""
    results = TriadResults(tables, record)
    keys = [key for period in results.periods for key in (*results.ranked[period], LayerKey(AGGREGATE, period))]
    keys = [key for key in keys if key in results.layers]
    notes = [layer_notes(results, key) for key in keys]
    topics = results.topics if results.is_calibrated else COUNTS
    data = {
        "aggregate": AGGREGATE,
        "isCalibrated": results.is_calibrated,
        "periods": results.periods,
        "baselines": results.baselines,
        "models": results.models,
        "statistics": {name: name.capitalize() for name in results.statistics},
        "triads": [triad.number for triad in TRIADS],
        "topics": [
            {"position": TOPICS.index(topic), **topic._asdict(), "isOpen": topic.is_open}
            | {"pattern": topic.pattern, "title": topic.title, "group": topic.group}
            for topic in topics
        ],
        "outcomes": _OUTCOMES,
        "fields": {"effect": _EFFECT, "score": _SCORE},
        "layers": _layers(results, keys, notes),
        "cells": _cells(results, keys),
        "typical": [
            row | {"topic": TOPICS.index(topic)} for rows in results.typical.values() for topic, row in rows.items()
        ],
        "typicalTrend": results.typical_trend if results.periods[1:] else {},
        "quartiles": results.rows("quartiles"),
        **{name: packed(tables[name][tables[name]["rule"] == "band"]) for name in ("prevalence", "deviations")},
        "charts": _charts(results),
    }
    return render_page(
        "triads",
        results,
        data,
        details=_details(results, keys, notes),
        words=story,
        stories={period: story.story(results, period) for period in results.periods},
        trends=story.over_time(results),
        sentence=sentence,
        glyphs=glyphs(),
        aggregate=AGGREGATE,
        models=[MODELS[name] for name in results.models],
    )


def _layers(results: TriadResults, keys: list[LayerKey], notes: list[list[str]]) -> dict[str, list[Any]]:
    layers = results.tables["layers"]
    layers = layers.iloc[np.argsort(_positions(layers, keys))]
    return packed(layers[["layer", "period", "nodes", "links", "weight", "reciprocity"]]) | {
        "name": [results.names[key.name] for key in keys],
        "title": [results.title(key.name) for key in keys],
        "hasTriads": [key in results.with_triads for key in keys],
        "isWithheld": [bool(results.layers[key].get("withheld")) for key in keys],
        "reason": [own[0] if own else "" for own in notes],
    }


def _cells(results: TriadResults, keys: list[LayerKey]) -> dict[str, Any]:
    """Return each baseline's table of layers by topics. An uncalibrated run has the published z in its place."""
    if results.is_calibrated:
        cells = results.effects.rename(columns={"ratio": "value"})
    else:
        motifs = results.tables["motifs"]
        cells = motifs[(motifs["model"] == results.models[-1]) & (motifs["statistic"] == results.statistics[0])]
        topic = np.array([TOPICS.index(topic) for topic in COUNTS])[cells["triad"].to_numpy() - 1]
        size = np.log1p(cells["z"].abs()) / 2
        cells = cells.assign(baseline="degrees", topic=topic, value=cells["z"], size=size, outcome=cells["band"])
    cells = cells.assign(outcome=_coded(cells["outcome"], _OUTCOMES))
    tables = {}
    for baseline in results.baselines:
        own = cells[cells["baseline"] == baseline]
        grid = _grid(own, keys, own["topic"].to_numpy(), len(TOPICS), ("value", "size", "outcome"))
        value, size, outcome = np.moveaxis(grid, -1, 0)
        tables[baseline] = {
            "values": shortened(value, 6),
            "sizes": shortened(size, 3),
            "outcomes": np.nan_to_num(outcome).astype(int).tolist(),
        }
    return tables


def _details(results: TriadResults, keys: list[LayerKey], notes: list[list[str]]) -> Iterator[dict[str, Any]]:
    """Yield what each layer's own section shows."""
    effects = {}
    for baseline in results.baselines:
        own = results.effects[results.effects["baseline"] == baseline]
        effects[baseline] = _grid(own, keys, own["topic"].to_numpy(), len(TOPICS), _EFFECT)
    motifs, shape = results.tables["motifs"], (len(results.models), len(results.statistics), len(TRIADS))
    place = (
        _coded(motifs["model"], results.models),
        _coded(motifs["statistic"], results.statistics),
        motifs["triad"] - 1,
    )
    motifs = motifs.assign(band=_coded(motifs["band"], _OUTCOMES))
    scores = _grid(motifs, keys, np.ravel_multi_index(place, shape), int(np.prod(shape)), _SCORE)

    paper_notes, checks = defaultdict(list), defaultdict(list)
    for note, concerned in results.ensemble_notes.items():
        for key in concerned:
            paper_notes[key].append(note)
    if "withheld" in motifs:
        withheld = motifs.loc[motifs["withheld"].fillna("") != "", ["layer", "period", "withheld"]].drop_duplicates()
        for key, reasons in _by_layer(withheld).items():
            paper_notes[key].append(
                f"Some amounts are withheld, as they could reveal single flows: {'; '.join(reasons)}."
            )
    for (key, topic), row in results.sensitivity.items():
        checks[key].append(
            [TOPICS.index(topic), row["ratio_min"], row["ratio_max"], row["holds"], row["fails_without"]]
        )
    given = results.effects[(results.effects["baseline"] == "given") & (results.effects["measure"] != "money")]
    given = given[~given["tested"]]
    given_notes = _by_layer(given[["layer", "period", "note"]].drop_duplicates())

    rounded_effects = {baseline: shortened(grid.reshape(len(keys), -1), 5) for baseline, grid in effects.items()}
    for position, (key, own_scores) in enumerate(zip(keys, shortened(scores.reshape(len(keys), -1), 3), strict=True)):
        yield {
            "sentences": layer_sentences(results, key),
            "notes": notes[position] + given_sentences(results, key),
            "effects": {baseline: rows[position] for baseline, rows in rounded_effects.items()},
            "givenNotes": given_notes.get(key, []),
            "sensitivity": checks.get(key, []),
            "scores": own_scores,
            "paperNotes": paper_notes.get(key, []),
        }


def _charts(results: TriadResults) -> dict[str, Any]:
    fewest = min(map(len, results.own_layers.values()))
    return {
        "trend": charts.trend(results.periods, has_weak=bool(results.effects["is_weak"].any())),
        "typicalTrend": charts.trend(results.periods, is_typical=True),
        "profile": paper_charts.profile(results.models, "band"),
        "shares": {name: paper_charts.shares([name]) for name in results.statistics},
        "deviations": paper_charts.deviations(results.models, ["band"]),
        "prevalence": paper_charts.prevalence(results.models, fewest),
    }


def _by_layer(texts: pd.DataFrame) -> dict[LayerKey, list[str]]:
    """Group the last of the three columns layer, period and a text."""
    grouped = defaultdict(list)
    for layer, period, text in zip(*(column.tolist() for _, column in texts.items()), strict=True):
        grouped[LayerKey(layer, period)].append(text)
    return grouped


def _coded(column: "pd.Series[Any]", values: Sequence[str]) -> Ints:
    """Return each row's position among the values, and 0 for a missing one."""
    return np.asarray(np.maximum(pd.Index(values).get_indexer(pd.Index(column)), 0))


def _positions(table: pd.DataFrame, keys: list[LayerKey]) -> Ints:
    """Return where each row's layer stands among the keys."""
    return np.asarray(pd.MultiIndex.from_tuples(keys).get_indexer(pd.MultiIndex.from_frame(table[["layer", "period"]])))


def _grid(table: pd.DataFrame, keys: list[LayerKey], places: Ints, width: int, fields: Sequence[str]) -> Floats:
    """Arrange a table's numbers as `grid[layer, place, field]`, with NaN where it has no row."""
    grid = np.full((len(keys), width, len(fields)), np.nan)
    grid[_positions(table, keys), places] = table[list(fields)].to_numpy(float, na_value=np.nan)
    return grid
