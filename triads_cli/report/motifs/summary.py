"""The few lines that `report` prints. A sentence is never broken over lines, so that a log can be searched."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from triads_cli.report.motifs import story
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.motifs.sentences import Statement, ratio_text, sentence
from triads_cli.report.motifs.topics import CLOSED_COUNTS, TOTALS, Topic
from triads_cli.report.results import Record, Row, Tables
from triads_cli.text import aligned, counted, listed, listing, printable

_FEWEST_FOR_A_TABLE = 3
_MOST_FINGERPRINTS = 10


def summary(tables: Tables, record: Record, out: Path) -> str:
    """Tell the results, or with periods those of the last one and how they came about. `out` is the output folder."""
    results = TriadResults(tables, record)
    period = results.periods[-1]
    told, trends = story.story(results, period), story.over_time(results)
    among = f", the last of {len(results.periods):,} periods" if results.periods[1:] else ""
    extent = f"{story.scope(results, period)}{among}; {results.settings['samples']:,} samples."
    paragraphs = [
        [f"{told.headline}.", extent, *told.evidence],
        ["What most layers share:", *_statement_lines(told.shared)] if told.shared else [],
        *([f"{heading}:", *_entry_lines(entries)] for heading, entries in told.lists),
        ["Over time:", *_entry_lines(trends), story.NO_TEST_OF_CHANGE] if trends else [],
        _typical_table(results, period) if results.is_calibrated else _fingerprints(results, period),
        [*[story.DOUBLING] * told.has_money, *[story.WEAK] * told.has_weak, *told.advice, *_cautions(results)],
        [*filter(None, [record.get("withheld")]), f"Open {out / 'report' / 'index.html'}. The tables are beside it."],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _statement_lines(statements: Iterable[Statement], layer: str = "") -> Iterator[str]:
    for position, each in enumerate(statements):
        text = f"{layer}: {each.text}." if layer and not position else sentence(each.text)
        tags = [*([f"triad {each.topic.triad}"] if each.topic.triad else []), *(["weak"] if each.is_weak else [])]
        indent = "    " if layer and position else "  "
        yield f"{indent}{text} [{', '.join(tags)}]" if tags else f"{indent}{text}"
        yield from (f"      {remark}" for remark in each.remarks)


def _entry_lines(entries: Iterable[story.Entry]) -> Iterator[str]:
    for entry in entries:
        yield from _statement_lines(entry.statements, entry.title)


def _typical_table(results: TriadResults, period: str) -> list[str]:
    typical = results.typical[period, "degrees"]
    if not typical or len(results.own_layers[period]) < _FEWEST_FOR_A_TABLE:
        return []
    has_money = any(topic.is_money for topic in typical)
    topics = [topic for topic in (*TOTALS, *CLOSED_COUNTS) if topic in typical]

    def cells(row: Row | None) -> list[object]:
        if row is None or row["ratio_median"] is None:
            return ["", None, None, None]
        return [f"{ratio_text(row['ratio_median']):>5}", row["above"], row["below"], row["tested"]]

    rows = [
        [
            f"{topic.triad or '':>2} {topic.pattern}",
            *cells(typical[topic]),
            *(cells(typical.get(Topic("money", topic.triad))) if has_money else []),
        ]
        for topic in topics
    ]
    layers = ["above", "below", "tested"]
    header = ["", "count", *layers, *(["money", *layers] if has_money else [])]
    heading = "The median layer's ratio of observed to expected, and the layers with a finding above and below 1:"
    has_zero = any(typical[topic]["ratio_median"] == 0 for topic in topics)
    zero = ["A median of 0 means that most layers have none, which is usual for a rare triad."] if has_zero else []
    return [heading, *aligned(header, rows).splitlines(), *zero]


def _fingerprints(results: TriadResults, period: str) -> list[str]:
    """List the layers with the most triads outside the published band."""
    rows = [
        [row["label"], row["statistic"], row["band_fingerprint"]]
        for row in results.rows("findings")
        if (row["period"], row["model"]) == (period, results.models[-1]) and row["band_fingerprint"]
    ]
    rows.sort(key=lambda row: -len(row[-1].split()))
    heading = f"Triads above (+) or below (-) the published band under the {results.models[-1]} model:"
    table = aligned(["layer", "statistic", "published band"], rows[:_MOST_FINGERPRINTS]).splitlines()
    rest = [f"... and {len(rows) - _MOST_FINGERPRINTS:,} more"] if rows[_MOST_FINGERPRINTS:] else []
    return [heading, *table, *rest] if rows else []


def _cautions(results: TriadResults) -> Iterator[str]:
    if not results.is_calibrated:
        yield story.UNCALIBRATED
    if lost := [key for key, layer in results.layers.items() if layer["status"] != "ok"]:
        names = listing((str(key._replace(name=results.names[key.name])) for key in lost), 3)
        yield f"No results for {counted(len(lost), 'layer')}: {names}. layers.csv says why."
    own = results.own_layers[results.periods[-1]]
    untested = Counter(test for key in own for test in results.obstacles.get(key, ()))
    if untested and own[1:]:
        tests = listed(f"{test} in {counted(layers, 'layer')}" for test, layers in untested.items())
        yield f"Not testable: {tests}. The page says why."
    if results.sensitivity and results.periods[1:]:
        holding = sum(row["holds"] for row in results.sensitivity.values())
        yield f"Over all periods, {holding:,} of {counted(len(results.sensitivity), 'finding')} held in the repeats."
    if borderline := int(results.effects["borderline"].sum()):
        tests = counted(int(results.effects["tested"].sum()), "test")
        yield f"Another seed could turn the verdict of {borderline:,} of {tests}. More --samples make that rarer."
    for note, keys in results.ensemble_notes.items():
        yield f"The paper's figures for {listing(dict.fromkeys(results.names[key.name] for key in keys), 3)}: {note}"
