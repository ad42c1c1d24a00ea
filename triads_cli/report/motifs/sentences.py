"""One layer's results in words."""

from math import isfinite
from typing import NamedTuple

from triads_cli.data.layers import LayerKey
from triads_cli.report.motifs.results import Effect, TriadResults, leading
from triads_cli.report.motifs.topics import Topic
from triads_cli.report.results import Row
from triads_cli.text import amount, counted, listed

NO_TRIADS = "No three nodes are connected, so there are no triads."


class Statement(NamedTuple):
    """A finding in words. `text` starts in lower case and has no full stop, and `remarks` are whole sentences."""

    topic: Topic
    verdict: str
    ratio: str
    text: str
    remarks: tuple[str, ...] = ()
    is_weak: bool = False


def ratio_text(ratio: float) -> str:
    """Write a ratio as in 0.031, 0.40, 1.003, 1.04, 1.8 and 25. `ratioText` in triads.js does the same."""
    if not isfinite(ratio):
        return ""
    if 0.0005 < abs(ratio - 1) < 0.005:  # in a large layer this can be a finding, which must not read as 1.00
        return f"{ratio:.3f}"
    return f"{ratio:.2g}" if ratio < 0.1 else f"{ratio:,.{2 if ratio < 1.495 else 1 if ratio < 9.95 else 0}f}"


def interval_text(low: float, ratio: float, high: float | None) -> str:
    """Write the interval around a ratio. Unless it is near 1, its lower end has no more digits than the ratio."""
    if high is None or not isfinite(high):
        return f"at least {ratio_text(low)}" if low > 0 else ""
    return f"{f'{low:.1f}' if 1.15 <= low < 1.495 <= ratio else ratio_text(low)} to {ratio_text(high)}"


def rounded(expected: float) -> str:
    """Write an expected number whole from 10 upwards, and with two digits below."""
    return f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"


def explained_text(share: float) -> str:
    """Write the share that a baseline explains. It can overshoot, or widen the gap, and so lie outside 0 to 1."""
    return "all explained" if share >= 0.995 else "none explained" if share < 0.005 else f"{share:.0%} explained"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def statement(results: TriadResults, key: LayerKey, effect: Effect) -> Statement:
    """Tell a finding against degrees, with what the given baseline and `triads sensitivity` made of it."""
    remarks = []
    if row := results.sensitivity.get((key, effect.topic)):  # first, or "It holds" would seem to be about the other
        remarks.append(_sensitivity_remark(row, results.left_out))
    if words := results.baselines.get("given"):
        given = results.given_effect(key, effect.topic)
        remarks.append(_given_remark(effect, given, words) if given else f"It cannot be tested {words}.")
    return Statement(
        effect.topic, effect.verdict, ratio_text(effect.ratio), _text(effect), tuple(remarks), effect.is_weak
    )


def uncovered_statement(results: TriadResults, effect: Effect) -> Statement:
    """Tell a finding that only the given baseline shows."""
    text = f"{results.baselines['given']}, {_text(effect)}"
    return Statement(effect.topic, effect.verdict, ratio_text(effect.ratio), text, is_weak=effect.is_weak)


def layer_sentences(results: TriadResults, key: LayerKey) -> list[str]:
    """Tell a layer's leading findings, the largest first."""
    return [_doubted(_text(effect), effect) for effect in leading(results.findings.get(key, ()))]


def given_sentences(results: TriadResults, key: LayerKey) -> list[str]:
    """Say which of a layer's leading findings the given baseline leaves, and which only it shows."""
    gone: list[str] = []
    left: list[str] = []
    for effect in leading(results.findings.get(key, ())):
        if given := results.given_effect(key, effect.topic):
            (left if given.verdict == effect.verdict else gone).append(effect.topic.title.lower())
    outcomes = [f"no finding remains for {listed(gone)}"] if gone else []
    outcomes += [f"a finding remains for {listed(left)}"] if left else []
    told = [sentence(f"{results.baselines['given']}, {'; '.join(outcomes)}")] if outcomes else []
    new = leading(effect for effect in results.uncovered.get(key, ()) if not effect.topic.is_open)
    return told + [_doubted(f"only {uncovered_statement(results, effect).text}", effect) for effect in new]


def layer_notes(results: TriadResults, key: LayerKey) -> list[str]:
    """Say what a layer lacks: results, triads, findings or a test."""
    if (status := results.layers[key]["status"]) != "ok":
        return [f"There are no results: {status.rstrip('.')}."]
    if key not in results.with_triads and key not in results.findings:
        return [NO_TRIADS]
    obstacles = results.obstacles.get(key, {})
    notes = [f"{test.capitalize()} cannot be tested. {reason}" for test, reason in obstacles.items()]
    found = {effect.topic.test for effect in results.findings.get(key, ())}
    if quiet := [test for test in results.tests if test not in found and test not in obstacles]:
        start = "From degrees alone, there" if key in results.uncovered else "There"
        notes.insert(0, f"{start} is no finding in {listed(quiet)}.")
    return notes


def _doubted(text: str, effect: Effect) -> str:
    return sentence(text + (", which may be chance among this many layers" if effect.is_weak else ""))


def _text(effect: Effect) -> str:
    return _money_text(effect) if effect.topic.is_money else _count_text(effect)


def _count_text(effect: Effect) -> str:
    pattern, interval = effect.topic.pattern, interval_text(effect.ratio_low, effect.ratio, effect.ratio_high)
    if not effect.observed:
        return f"{pattern} never occur, where {rounded(effect.expected)} are expected"
    occur = f"{pattern} occur {'once' if effect.observed == 1 else counted(int(effect.observed), 'time')}"
    if not effect.expected:
        return f"{occur}, and in none of the random networks"
    return f"{occur}, {ratio_text(effect.ratio)} times the {rounded(effect.expected)} expected ({interval})"


def _money_text(effect: Effect) -> str:
    return (
        f"links in {effect.topic.pattern} carry {'more' if effect.ratio > 1 else 'less'} money, "
        f"{ratio_text(effect.ratio)} times as much per doubling of such triads "
        f"({interval_text(effect.ratio_low, effect.ratio, effect.ratio_high)})"
    )


def _given_remark(usual: Effect, given: Effect, words: str) -> str:
    if usual.topic.is_money:
        figures = f"The factor of {ratio_text(usual.ratio)} becomes {ratio_text(given.ratio)} {words}"
    else:
        figures = f"{amount(usual.observed)} observed; {rounded(usual.expected)} expected from degrees, "
        figures += f"{rounded(given.expected)} {words}"
    if given.verdict == "none":
        rest = "No finding remains"
    else:
        kind = f"{'weak ' if given.is_weak else ''}finding"
        rest = f"A {kind} remains" if given.verdict == usual.verdict else f"It turns into the opposite {kind}"
        rest += f": {ratio_text(given.ratio)} times ({interval_text(given.ratio_low, given.ratio, given.ratio_high)})"
    return f"{figures}; {explained_text(given.explained)}. {rest}."


def _sensitivity_remark(row: Row, left_out: str) -> str:
    ends = interval_text(row["ratio_min"], row["ratio"], row["ratio_max"]).split(" to ")
    ratios = f"(ratios of {' to '.join(dict.fromkeys(ends))})"
    if row["holds"]:
        return f"It holds without {left_out} {ratios}."
    return f"It does not hold without {row['fails_without'].replace('; ', ', nor without ')} {ratios}."
