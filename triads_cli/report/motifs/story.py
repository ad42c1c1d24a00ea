"""What the summary and the page open with: the findings across layers, and over time, in words.

The tables decide what is a finding, what most layers share and what exceeds chance. This only chooses what to tell.
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import pandas as pd

from triads_cli.data.layers import AGGREGATE, LayerKey
from triads_cli.motifs.effects import stands_out
from triads_cli.nulls.models import MODELS
from triads_cli.nulls.monte_carlo import samples_for_a_lone_layer
from triads_cli.report.motifs.results import Effect, TriadResults, effects_by_layer, is_above, leading
from triads_cli.report.motifs.sentences import (
    NO_TRIADS,
    Statement,
    explained_text,
    interval_text,
    layer_notes,
    ratio_text,
    rounded,
    sentence,
    statement,
    uncovered_statement,
)
from triads_cli.report.motifs.topics import TOTALS, Topic
from triads_cli.report.results import Row
from triads_cli.text import amount, counted, listed

WEAK = "A weak finding does not survive the number of layers tested, so it may be chance."
UNCALIBRATED = (
    "This run was not calibrated. The published band judges each of the 13 triads separately, and often flags large, "
    "sparse layers that have no structure at all. Use it to compare with the literature. For verdicts and ratios, "
    "run again without --no-calibration."
)
NO_TEST_OF_CHANGE = "Change is not tested, as links tend to persist. A denser network tends to have ratios nearer 1."
DOUBLING = (
    "Money is compared between links whose suppliers and users are of the same size. "
    "A doubling is from no such triad to one, from one to three, from three to seven, and so on."
)
MIXED = "Flux and intensity mix the number of triads with their weights, so they are no test of money."
_MOST_LAYERS = 6
_MOST_BESIDE_A_STORY = 3
_MOST_SHARED = 4
_RARE = 0.1  # a finding is an exception if at most this share of the layers has it
_NEAR_THE_LEAST_P = 2.5  # a p within this factor of the least that the samples can give may fall with more of them
_LASTING = 1 / 3  # a finding is followed over time if at least this share of the periods has it


class Entry(NamedTuple):
    """What is told of one layer."""

    key: LayerKey
    title: str
    statements: list[Statement]


class Story(NamedTuple):
    """A period's results. `evidence` and `advice` are sentences, and `lists` has layers under their headings."""

    headline: str
    evidence: list[str]
    shared: Sequence[Statement] = ()
    lists: Sequence[tuple[str, list[Entry]]] = ()
    advice: Sequence[str] = ()

    @property
    def statements(self) -> list[Statement]:
        """All that is shared, and all that is told of single layers."""
        return [*self.shared, *(each for _, entries in self.lists for entry in entries for each in entry.statements)]

    @property
    def has_weak(self) -> bool:
        return any(each.is_weak for each in self.statements)

    @property
    def has_money(self) -> bool:
        return any(each.topic.is_money for each in self.statements)


def scope(results: TriadResults, period: str) -> str:
    """Say how much was analysed, as in "8 layers and 3,680 links in 2021"."""
    layers = [results.layers[key] for key in results.own_layers[period]]
    what = counted(len(layers), "layer") if len(layers) != 1 else counted(layers[0]["nodes"], "node")
    return f"{what} and {counted(sum(layer['links'] for layer in layers), 'link')}{f' in {period}' if period else ''}"


def baseline_sentence(results: TriadResults) -> str:
    """Say what "expected" means."""
    text = "Counts are set against random networks in which each node keeps its degrees: its numbers of "
    text += "suppliers and users"
    if not MODELS[results.models[-1]].fixes_reciprocity:
        return f"{text}."
    return f"{text}, and for triads and triangles also its number of mutual partners."


def story(results: TriadResults, period: str) -> Story:
    """Tell one period's results."""
    if not results.is_calibrated:
        return _published_story(results, period)
    layers = results.ranked[period]
    told = _story_of_one_layer(results, layers[0]) if len(layers) == 1 else _story_of_layers(results, period, layers)
    return _with_sensitivity(results, period, _with_uncovered(results, layers, told))


def over_time(results: TriadResults) -> list[Entry]:
    """Follow the findings that last, from their first ratio to their last. This describes, and tests no change.

    Of several layers it tells those in which one moves most.
    """
    lasting = _lasting_findings(results) if results.periods[1:] else {}
    if not lasting:
        return []
    usual = results.effects[(results.effects["baseline"] == "degrees") & results.effects["ratio"].notna()]
    usual = usual[usual["layer"].isin({name for name, _ in lasting})]
    first, last = (
        {(key.name, effect.topic): (key, effect) for key, own in effects_by_layer(end).items() for effect in own}
        for end in (usual.groupby(["layer", "topic"]).head(1), usual.groupby(["layer", "topic"]).tail(1))
    )
    gaps = {series: _gap(first[series][1], last[series][1]) for series in lasting}
    told: dict[str, list[Topic]] = {}
    if results.has_one_layer:
        usual_size = [found[0]._replace(size=median(each.size for each in found)) for found in lasting.values()]
        told[next(iter(lasting))[0]] = [each.topic for each in leading(sorted(usual_size, key=lambda each: -each.size))]
    else:
        for name, topic in sorted(gaps, key=lambda series: -gaps[series]):
            if not told or (gaps[name, topic] > 1 and len(told) < _MOST_BESIDE_A_STORY):
                told.setdefault(name, [topic])
    entries = []
    for name, topics in told.items():
        head, *rest = (
            _trend_statement(results, first[name, each], last[name, each], lasting[name, each]) for each in topics
        )
        start, end = first[name, head.topic][0], last[name, head.topic][0]
        links = f"The links go from {results.layers[start]['links']:,} to {results.layers[end]['links']:,}."
        entries.append(Entry(end, results.title(name), [head._replace(remarks=(links,)), *rest]))
    return entries


def _lasting_findings(results: TriadResults) -> dict[tuple[str, Topic], list[Effect]]:
    """Return the findings of each layer and topic that has them in enough periods, without the weak ones."""
    series = defaultdict(list)
    for key, findings in results.findings.items():
        for effect in findings:
            if key.name != AGGREGATE and not (effect.is_weak or effect.topic.is_open):
                series[key.name, effect.topic].append(effect)
    return {key: found for key, found in series.items() if len(found) >= max(2, _LASTING * len(results.periods))}


def _story_of_layers(results: TriadResults, period: str, ranked: list[LayerKey]) -> Story:
    found = [key for key in ranked if key in results.findings]
    shared = _shared(results, period)
    if shared:
        exceptions = _exceptions(results, period, found)
        told = {entry.key for entry in exceptions}
        largest = _largest(results, [key for key in found if key not in told], _MOST_BESIDE_A_STORY, shared)
        heading = "The largest effects in other layers" if exceptions else "The largest effects"
        words = results.baselines.get("given")
        rare = f"remain {words}, unlike in most layers" if words else "few layers have"
        lists = [(f"Exceptions, which {rare}", exceptions), (heading, largest)]
    else:
        heading = f"The largest effects, of {len(found):,} layers with a finding"
        lists = [(heading if found[_MOST_LAYERS:] else "The findings", _largest(results, found, _MOST_LAYERS, shared))]
    return Story(
        _headline(results, period, found, shared),
        _evidence(results, period),
        [_shared_statement(results, period, topic, row) for topic, row in _worth_telling(shared).items()],
        [(heading, entries) for heading, entries in lists if entries],
        _advice(results, period, found, shared),
    )


def _with_uncovered(results: TriadResults, layers: list[LayerKey], told: Story) -> Story:
    """Add the largest findings that only the given baseline shows, without the weak ones."""
    uncovered = {
        key: leading(effects)
        for key in layers
        if (effects := [each for each in results.uncovered.get(key, ()) if not (each.is_weak or each.topic.is_open)])
    }
    if not uncovered:
        return told
    keys = sorted(uncovered, key=lambda key: -uncovered[key][0].size)[:_MOST_BESIDE_A_STORY]
    entries = [
        Entry(key, results.title(key.name), [uncovered_statement(results, each) for each in uncovered[key]])
        for key in keys
    ]
    heading = f"Findings that appear only {results.baselines['given']}"
    if len(uncovered) > len(keys):
        heading += f", in the {len(keys)} of {len(uncovered):,} layers where they are largest"
    return told._replace(lists=[*told.lists, (heading, entries)])


def _with_sensitivity(results: TriadResults, period: str, told: Story) -> Story:
    """Add how many findings hold, and the largest that do not, unless they are told already."""
    checks = [
        (key, effect, results.sensitivity[key, effect.topic]["holds"])
        for key in results.own_layers[period]
        for effect in results.findings.get(key, ())
        if (key, effect.topic) in results.sensitivity
    ]
    if not checks:
        return told
    holding = sum(holds for _, _, holds in checks)
    tally = (
        f"Without {results.left_out}, {holding:,} of {counted(len(checks), 'finding')} "
        f"{'holds' if holding == 1 else 'hold'}."
    )
    known = {(entry.key, each.topic) for _, entries in told.lists for entry in entries for each in entry.statements}
    failing = [(key, effect) for key, effect, holds in checks if not holds and (key, effect.topic) not in known]
    failing.sort(key=lambda pair: (pair[1].topic.is_open, pair[1].is_weak, -pair[1].size))
    entries = [_entry(results, key, [effect]) for key, effect in failing[:_MOST_BESIDE_A_STORY]]
    heading = f"{'The largest of the other' if failing[len(entries) :] else 'Other'} findings that do not hold"
    return told._replace(
        evidence=[*told.evidence, tally], lists=[*told.lists, *([(heading, entries)] if entries else [])]
    )


def _test_of(results: TriadResults, period: str, topic: Topic) -> Row:
    """Return the row of `overview` for money or for the counts, whichever the topic is, or an empty one."""
    return results.overview.get((period, results.models[-1], "flux" if topic.is_money else "count"), {})


def _shared(results: TriadResults, period: str) -> dict[Topic, Row]:
    """Return the rows of `typical` for the findings that most layers have."""
    return {
        topic: row
        for topic, row in results.typical[period, "degrees"].items()
        if row["is_common"] and not topic.is_open
    }


def _worth_telling(shared: dict[Topic, Row]) -> dict[Topic, Row]:
    """Keep mutual pairs and triangles, then the most widespread closed triad and money, and then further ones."""
    by_spread = sorted(shared, key=lambda topic: (-_alike(shared[topic]), -abs(shared[topic]["ratio_median"] - 1)))
    firsts = {topic.measure: topic for topic in reversed(by_spread)}.values()
    kept = list(dict.fromkeys([*firsts, *by_spread]))[:_MOST_SHARED]
    return {
        topic: shared[topic]
        for topic in sorted(kept, key=lambda topic: TOTALS.index(topic) if topic in TOTALS else len(TOTALS))
    }


def _comparative(topic: Topic, is_more: bool) -> str:
    if topic.is_money:
        return f"{'more' if is_more else 'less'} money in {topic.pattern}"
    return f"{'more' if is_more else 'fewer'} {topic.pattern}"


def _headline(results: TriadResults, period: str, found: list[LayerKey], shared: dict[Topic, Row]) -> str:
    if shared:
        topics = [topic for topic in shared if topic in TOTALS] or list(_worth_telling(shared))[:2]
        most = "All" if all(_alike(shared[topic]) == len(results.own_layers[period]) for topic in topics) else "Most"
        what = listed(_comparative(topic, is_above(shared[topic])) for topic in topics)
        # Where few layers are large enough for a test, most of those are not most of all.
        is_few = any(2 * _alike(shared[topic]) <= len(results.own_layers[period]) for topic in topics)
        return f"{most} {'testable ' if is_few else ''}layers have {what} than expected"
    if not results.typical[period, "degrees"]:
        return "No layer has any triads" if _has_no_triads(results, period) else "No layer could be tested"
    standing = [key for key in found if any(_stands_out(results, effect) for effect in results.findings[key])]
    if standing:
        names = _named(results, standing) or f"{len(standing):,} of {len(results.own_layers[period]):,} layers"
        return f"{names} {'stand' if standing[1:] else 'stands'} out from chance"
    if any(_test_of(results, period, topic).get("exceeds_chance") for topic in results.topics):
        return "More layers have a finding than chance gives, but none can be singled out"
    if _samples_needed(results, period, found):
        return f"No layer can be singled out from chance with {results.settings['samples']:,} samples"
    is_uncovered = any(
        not each.is_weak for key in results.own_layers[period] for each in results.uncovered.get(key, ())
    )
    return f"No layer stands out clearly from chance{', judged by degrees alone' if is_uncovered else ''}"


def _named(results: TriadResults, keys: list[LayerKey]) -> str:
    """List the layers' names, or none if they are too many or too long for one sentence."""
    names = [results.title(key.name) for key in keys]
    return listed(names) if 0 < len(names) <= 5 and sum(map(len, names)) <= 60 else ""


def _samples_needed(results: TriadResults, period: str, found: list[LayerKey]) -> int:
    """Return how many samples could make a layer stand out, if it is only their number that keeps one from it."""
    effects, samples = [effect for key in found for effect in results.findings[key]], results.settings["samples"]
    at_the_limit = [effect for effect in effects if effect.p_adjusted * (samples + 1) < _NEAR_THE_LEAST_P]
    if not at_the_limit or any(_stands_out(results, effect) for effect in effects):
        return 0
    tested = max(results.typical[period, "degrees"][effect.topic]["tested"] for effect in at_the_limit)
    needed = samples_for_a_lone_layer(tested, results.alpha / (1 + results.has_money))
    return needed if needed > samples else 0


def _has_no_triads(results: TriadResults, period: str) -> bool:
    measured = [key for key in results.own_layers[period] if results.layers[key]["status"] == "ok"]
    return bool(measured) and results.with_triads.isdisjoint(measured)


def _stands_out(results: TriadResults, effect: Effect) -> bool:
    return stands_out(effect.q, results.alpha, with_money=results.has_money)


def _alike(typical: Row) -> int:
    """Count the layers with a finding on the commoner side of 1."""
    return int(max(typical["above"], typical["below"]))


def _evidence(results: TriadResults, period: str) -> list[str]:
    """Say for each test how many layers have a finding, beside the number that chance gives."""
    sentences = []
    typical = results.typical[period, "degrees"]
    # Mutual pairs get a tally only where that of the triads would otherwise seem to deny the findings below it.
    mutual, counts = typical.get(TOTALS[0]), _test_of(results, period, TOTALS[0])
    if mutual and not counts.get("with_verdict") and (found := mutual["above"] + mutual["below"]):
        chance = results.alpha * mutual["tested"]
        sentences.append(_tally("mutual pairs", found, mutual["tested"], chance, mutual["exceeds_chance"]))
    for what, measure in (("the counts of triads", "count"), ("money", "money")):
        topics = [topic for topic in typical if topic.measure == measure and not topic.is_open]
        if not topics:
            continue
        test = _test_of(results, period, topics[0])
        figures = int(test["with_verdict"]), test["tested"], test["expected_by_chance"], test["exceeds_chance"]
        sentences.append(_tally(what, *figures))
        commonest = max(topics, key=lambda topic: _alike(typical[topic]))
        if test["exceeds_chance"] and (row := typical[commonest])["exceeds_chance"] and not row["is_common"]:
            sentences.append(
                f"The commonest is {_comparative(commonest, is_above(row))}, in {counted(_alike(row), 'layer')}; "
                f"the median layer's ratio is {ratio_text(row['ratio_median'])}."
            )
    if words := results.baselines.get("given"):
        tested = [key for key in results.ranked[period] if key in results.given]
        firm = [
            key for key in tested if any(each.verdict != "none" and not each.is_weak for each in results.given[key])
        ]
        text = f"{words}, {_share_of_layers(len(firm), len(tested))} a finding that is not weak"
        sentences.append(sentence(f"{text}: {names}" if (names := _named(results, firm)) else text))
    return sentences


def _tally(what: str, found: int, tested: int, by_chance: float, exceeds_chance: bool) -> str:
    text = f"In {what}, {_share_of_layers(found, tested)} a finding"
    if exceeds_chance:
        return f"{text}, clearly more than the {rounded(by_chance)} that chance gives."
    return f"{text}; chance alone gives up to {rounded(by_chance)} on average." if found else f"{text}."


def _share_of_layers(found: int, tested: int) -> str:
    if tested < 2 and not found:
        return "no tested layer has"
    return f"{amount(found) if found else 'none'} of {counted(tested, 'tested layer')} {'have' if found > 1 else 'has'}"


def _shared_statement(results: TriadResults, period: str, topic: Topic, row: Row) -> Statement:
    ratio, side = ratio_text(row["ratio_median"]), "above" if is_above(row) else "below"
    middle = interval_text(row["ratio_q1"], row["ratio_median"], row["ratio_q3"])
    text = (
        f"{_comparative(topic, is_above(row))} in {row[side]:,} of {counted(row['tested'], 'layer')}: typically "
        f"{ratio} times {'as much per doubling' if topic.is_money else 'the expected'} (middle half: {middle})"
    )
    remarks, verdict = [], "motif" if is_above(row) else "anti-motif"
    checks = [results.sensitivity.get((key, topic)) for key in results.own_layers[period]]
    if holds := [check["holds"] for check in checks if check and check["verdict"] == verdict]:
        remarks.append(f"Without {results.left_out}, it holds in {sum(holds):,} of {counted(len(holds), 'layer')}.")
    if (given := results.typical[period, "given"].get(topic)) and given["explained_median"] is not None:
        retested = [
            again.verdict
            for key in results.own_layers[period]
            if any((each.topic, each.verdict) == (topic, verdict) for each in results.findings.get(key, ()))
            and (again := results.given_effect(key, topic))
        ]
        among = (
            f"those {len(retested):,}" if len(retested) == row[side] else f"the {len(retested):,} that can be tested"
        )
        remarks.append(
            f"Typically {ratio_text(given['ratio_median'])} {results.baselines['given']}; "
            f"{explained_text(given['explained_median'])}. "
            f"The finding remains in {retested.count(verdict):,} of {among}."
        )
    return Statement(topic, verdict, ratio, text, tuple(remarks))


def _entry(results: TriadResults, key: LayerKey, effects: list[Effect]) -> Entry:
    return Entry(key, results.title(key.name), [statement(results, key, effect) for effect in effects])


def _exceptions(results: TriadResults, period: str, found: list[LayerKey]) -> list[Entry]:
    """Tell the largest findings that few layers have, or with a given baseline that remain in a minority of them."""
    typical = results.typical[period, "degrees"]

    def exceptional_size(key: LayerKey, effect: Effect) -> float:
        if effect.is_weak or effect.topic.is_open:
            return 0
        side = "above" if effect.verdict == "motif" else "below"
        if "given" in results.baselines:
            given = results.given_effect(key, effect.topic)
            if not given or given.is_weak or given.verdict != effect.verdict:
                return 0
            row = results.typical[period, "given"][effect.topic]
            return given.size if 2 * row[side] < row["tested"] else 0
        row = typical[effect.topic]
        is_rare = row[side] <= max(1, _RARE * row["tested"])
        return effect.size if is_rare else 0

    sized = [(exceptional_size(key, effect), key, effect) for key in found for effect in results.findings[key]]
    exceptions = defaultdict(list)
    for _, key, effect in sorted((each for each in sized if each[0]), key=lambda each: -each[0]):
        exceptions[key].append(effect)
    return [_entry(results, key, leading(exceptions[key])) for key in list(exceptions)[:_MOST_BESIDE_A_STORY]]


def _largest(results: TriadResults, ranked: list[LayerKey], most: int, shared: dict[Topic, Row]) -> list[Entry]:
    """Tell the first layers, and the largest money finding wherever it ranks. What most share is not repeated."""
    told = {key: leading(results.findings[key]) for key in ranked[:most]}
    told = {key: [first, *(each for each in rest if each.topic not in shared)] for key, (first, *rest) in told.items()}
    money = [(key, each) for key in ranked for each in results.findings[key] if each.topic.is_money]
    if money:
        key, effect = max(money, key=lambda pair: (not pair[1].is_weak, pair[1].size))
        if effect not in told.setdefault(key, []):
            told[key].append(effect)
    return [_entry(results, key, effects) for key, effects in told.items()]


def _advice(results: TriadResults, period: str, found: list[LayerKey], shared: dict[Topic, Row]) -> list[str]:
    advice = []
    if shared and "other layers" not in results.settings.get("given", ()):
        advice.append(
            "When most layers tell one story, it is often the map that they share, such as geography. "
            "Run again with --given-other-layers to see what is specific to each."
        )
    if needed := _samples_needed(results, period, found):
        advice.append(
            f"{results.settings['samples']:,} samples are too few to single out one layer among so many. "
            f"That takes at least --samples {needed}."
        )
    return advice


def _story_of_one_layer(results: TriadResults, key: LayerKey) -> Story:
    findings, notes = leading(results.findings.get(key, ())), layer_notes(results, key)
    name = results.title(key.name)
    if standing := [effect for effect in findings if _stands_out(results, effect)]:
        what = listed(_comparative(effect.topic, effect.verdict == "motif") for effect in standing[:2])
        headline = f"{name}: {what} than expected"
    elif notes == [NO_TRIADS]:
        headline = f"{name}: there are no triads"
    else:
        is_tested = bool(results.typical[key.period, "degrees"])
        headline = f"{name}: nothing {'stands out clearly from chance' if is_tested else 'could be tested'}"
        headline += ", judged by degrees alone" if key in results.uncovered else ""
    entries = [_entry(results, key, findings)]
    return Story(headline, notes, lists=[("The findings", entries)] if findings else [])


def _published_story(results: TriadResults, period: str) -> Story:
    """Tell the counts under the strictest model by the paper's rule, which gives no ratios and no verdicts."""
    layers, test = results.own_layers[period], (period, results.models[-1], results.statistics[0])
    if _has_no_triads(results, period):
        return Story("There are no triads", [NO_TRIADS])
    if test not in results.overview:
        return Story("No layer could be measured", [])
    prevalence = results.tables["prevalence"]
    rows = prevalence[pd.MultiIndex.from_frame(prevalence[["period", "model", "statistic"]]).isin([test])]
    evidence, triads = [], 0
    for column, side in (("c_h", "Above"), ("c_l", "Below")):
        outside = rows[rows[column] > 0].sort_values(column, ascending=False, kind="stable")
        triads += len(outside)
        parts = [
            f"{Topic('count', triad).pattern} (triad {triad})"
            + (f" in {counted(number, 'layer')}" if layers[1:] else "")
            for triad, number in zip(outside["triad"], outside[column], strict=True)
        ]
        if parts:
            which = f", most often: {listed(parts[:3])}" if layers[1:] else f": {listed(parts)}"
            evidence.append(f"{side} the band{which}.")
    if not layers[1:]:
        verb = "lie" if triads > 1 else "lies"
        return Story(f"{triads or 'None'} of the 13 triads {verb} outside the published band", evidence)
    overview = results.overview[test]
    found, verb = overview["with_band"], "have" if overview["with_band"] > 1 else "has"
    return Story(
        f"{amount(found)} of {counted(overview['layers'], 'layer')} {verb} triads outside the published band", evidence
    )


def _gap(first: Effect, last: Effect) -> float:
    """Return how far a ratio moved, as a share of the move at which the two intervals would just part."""
    lower, upper = sorted((first, last), key=lambda effect: effect.ratio)
    leeway = (lower.ratio_high - lower.ratio) + (upper.ratio - upper.ratio_low)
    return (upper.ratio - lower.ratio) / leeway if leeway > 0 else 0


def _trend_statement(
    results: TriadResults, first: tuple[LayerKey, Effect], last: tuple[LayerKey, Effect], found: list[Effect]
) -> Statement:
    topic, verdicts = found[0].topic, [effect.verdict for effect in found]
    before, after = (
        f"{ratio_text(end.ratio)} ({interval_text(end.ratio_low, end.ratio, end.ratio_high)}) in {key.period}"
        for key, end in (first, last)
    )
    lasting = f"a finding in {len(found):,} of {counted(len(results.periods), 'period')}"
    text = f"the ratio of {topic.title.lower()} goes from {before} to {after}; {lasting}"
    return Statement(topic, max(verdicts, key=verdicts.count), ratio_text(last[1].ratio), text)
