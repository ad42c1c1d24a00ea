"""The sentences that the summary and the page share."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from tests.report.names import NODE
from tests.validation import headlines
from triads_cli.data.layers import LayerKey
from triads_cli.pipeline.motifs.publishing import read_results
from triads_cli.report.motifs.page import render
from triads_cli.report.motifs.results import TriadResults
from triads_cli.report.motifs.sentences import explained_text, given_sentences, interval_text, layer_notes, ratio_text
from triads_cli.report.motifs.summary import summary

NUMBER = r"([\d,.]+)"


def told(out, change=lambda tables: tables):
    tables, record = read_results(out)
    return summary(change(tables), record, Path("out"))


def prose(document):
    body = document[document.index("<main>") : document.index("</main>")]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def effect(out, **wanted):
    effects = read_results(out)[0]["effects"]
    [row] = effects[(effects[list(wanted)] == list(wanted.values())).all(axis=1)].itertuples()
    return row


def numbers(pattern, text):
    found = re.search(pattern.replace("#", NUMBER), text)
    assert found, text
    return [float(number.replace(",", "").rstrip(".")) for number in found.groups()]


def test_a_finding_is_told_with_the_numbers_of_its_own_test(triad_out):
    text = told(triad_out)
    assert text.startswith("Cycles stands out from chance.")
    count, money = (effect(triad_out, layer="0111", measure=measure, triad=9) for measure in ("count", "money"))
    assert numbers(r"ne-way cycles occur # times, # times the # expected \(# to #\)", text) == pytest.approx(
        [count.observed, count.ratio, count.expected, count.ratio_low, count.ratio_high], rel=0.05
    )
    assert numbers(r"inks in one-way cycles carry more money, # times as much .* \(# to #\)", text) == pytest.approx(
        [money.ratio, money.ratio_low, money.ratio_high], rel=0.05
    )


@pytest.mark.parametrize("name", ["triad_out", "regional_out", "one_link_out"])
def test_the_page_opens_with_the_summarys_sentences(name, request):
    out = request.getfixturevalue(name)
    lines, page = told(out).splitlines(), prose((out / "report" / "index.html").read_text(encoding="utf-8"))
    assert lines[0].removesuffix(".") in page
    for line in lines:
        if line.startswith("  ") and "." in line[-20:] and " expected" in line:
            assert re.sub(r" \[.*\]$", "", line).strip() in page
    assert NODE not in page + "".join(lines)


def test_a_shared_story_is_told_once_and_then_its_exceptions(regional_out):
    text = told(regional_out)
    assert re.match("(Most|All) layers have .*more triangles than expected", text)
    assert text.count("More triangles in") == 1
    assert "Rings: " in text.partition("Exceptions")[2].partition("\n\n")[0]
    assert "--given-other-layers" in text
    tables, record = read_results(regional_out)
    record["settings"]["given"].append("other layers")
    assert "--given-other-layers" not in summary(tables, record, Path("out"))


def test_a_given_baseline_says_how_much_it_explains(regional_out):
    text = told(regional_out)
    effects = read_results(regional_out)[0]["effects"].query(
        "layer == 'Late' and period == '11' and measure == 'count'"
    )
    shown = text.partition("  Late: ")[2]
    [triad] = numbers(r"\[triad #\]", shown)
    usual, given = effects[effects["triad"] == triad].itertuples()
    share = (given.expected - usual.expected) / (usual.observed - usual.expected)
    assert numbers("# observed; # expected from degrees, # given groups; #% explained", shown) == pytest.approx(
        [usual.observed, usual.expected, given.expected, 100 * share], rel=0.05
    )
    assert "A finding remains" in text.partition("Rings: ")[2].partition("\n\n")[0]
    assert re.search(r"More triangles in .*\n.*\n *Typically [01]\.\d+ given groups; (9\d%|all) explained", text)


def test_the_summary_counts_the_findings_that_hold_and_names_one_that_does_not(regional_out):
    checks = read_results(regional_out)[0]["sensitivity"].query("period == '11'")
    assert 0 < checks["holds"].sum() < len(checks)
    text = told(regional_out)
    assert numbers("leading node, # of # findings hold", text) == [checks["holds"].sum(), len(checks)]
    assert "It does not hold without the " in text


def test_periods_are_told_in_their_natural_order_and_no_change_is_claimed(regional_out):
    text = told(regional_out)
    assert "in 11, the last of 3 periods" in text
    assert re.search(r"goes from .* in 9 to .* in 11; a finding in [23] of 3 periods", text)
    assert "Change is not tested" in text


def test_the_layer_that_moves_most_leads_over_time(regional_out):
    def with_a_fall(tables):
        effects = tables["effects"].copy()
        first = effects.eval("layer == 'Barley' and period == '9' and measure == 'triangles'")
        effects.loc[first, ["ratio", "ratio_low", "ratio_high"]] = 9, 8, 10
        return tables | {"effects": effects}

    assert "Over time:\n  Barley: the ratio of triangles goes from 9.0 (8.0 to 10) in 9" in told(
        regional_out, with_a_fall
    )


def test_a_finding_that_does_not_survive_the_layers_is_weak_and_heads_nothing(triad_out):
    text = told(triad_out, lambda tables: tables | {"effects": tables["effects"].assign(q=0.2)})
    assert text.startswith("No layer ")
    assert "[triad 9, weak]" in text
    assert "may be chance" in text


def test_more_samples_are_advised_only_where_their_number_keeps_a_layer_from_standing_out(triad_out):
    def among_20(p):
        def change(tables):
            effects = tables["effects"].assign(p_adjusted=p, q=20 * p)
            return tables | {"effects": effects, "typical": tables["typical"].assign(tested=20)}

        return told(triad_out, change)

    # At q = 0.0499 the finding is not weak, but a headline needs 0.025, which 400 samples cannot give.
    assert among_20(1 / 401).startswith("No layer can be singled out from chance with 400 samples.")
    assert "--samples 800." in among_20(1 / 401)
    assert among_20(0.02).startswith("No layer stands out clearly from chance.")
    assert "too few" not in among_20(0.02)


def test_a_finding_that_remains_in_most_layers_is_no_exception(regional_out):
    def common(tables):
        typical = tables["typical"]
        return tables | {"typical": typical.assign(above=typical["tested"], below=typical["tested"])}

    assert "Exceptions" in told(regional_out)
    assert "Exceptions" not in told(regional_out, common)


def test_a_finding_that_only_the_given_baseline_shows_is_named(regional_out):
    def hidden_by_degrees(tables):
        effects = tables["effects"].copy()
        effects.loc[effects.eval("layer == 'Rings' and baseline == 'degrees'"), "verdict"] = "none"
        return tables | {"effects": effects}

    section = told(regional_out, hidden_by_degrees).partition("Findings that appear only given groups:\n")[2]
    assert "  Rings: given groups, " in section.partition("\n\n")[0]
    given = effect(regional_out, layer="Rings", period="11", baseline="given", measure="money", triad=9)
    assert numbers(r"links in one-way cycles carry more money, # times .* \(# to #\)", section) == pytest.approx(
        [given.ratio, given.ratio_low, given.ratio_high], rel=0.05
    )
    tables, record = read_results(regional_out)
    results = TriadResults(hidden_by_degrees(tables), record)
    assert "Only given groups, links in one-way cycles" in " ".join(given_sentences(results, LayerKey("Rings", "11")))
    assert layer_notes(results, LayerKey("Rings", "11"))[0].startswith("From degrees alone, there is no finding")


def test_a_layers_section_says_what_the_given_baseline_leaves(regional_out):
    results = TriadResults(*read_results(regional_out))
    assert re.search("no finding remains for [^;]*triangles", given_sentences(results, LayerKey("Oats", "11"))[0])
    assert re.search(
        "a finding remains for .*money in one-way cycles", given_sentences(results, LayerKey("Rings", "11"))[0]
    )


def test_an_input_without_weights_has_no_lightest_links(regional_out):
    def without_weights(tables):
        checks = tables["sensitivity"].assign(holds=True)
        return tables | {"layers": tables["layers"].assign(weight=np.nan, withheld=""), "sensitivity": checks}

    text = told(regional_out, without_weights)
    assert "It holds without the leading node" in text
    assert "lightest" not in text


def test_an_uncalibrated_run_leads_with_the_band_and_claims_no_more(plain_out):
    page = prose(render(*read_results(plain_out)))
    for text in (told(plain_out), page):
        assert "outside the published band" in text
        assert "Below the band: chains with a shortcut (triad 5)" in text
        assert "This run was not calibrated" in text
        assert "times the" not in text
    for phrase in ("Westfall", "Benjamini", "flux", "CReMa"):
        assert phrase not in page


def test_the_summary_says_what_is_missing(triad_out, one_link_out):
    text = told(triad_out)
    assert 'No results for 1 layer: "loop"' in text
    assert "counts in 2 layers" in text
    [line] = [line for line in text.splitlines() if "private/" in line]
    assert "withholds" in line
    assert told(one_link_out).startswith("Tea: there are no triads.")


def test_a_run_in_which_every_layer_failed_is_told(triad_out):
    tables, record = read_results(triad_out)
    failed = {name: table[:0] for name, table in tables.items()}
    failed["layers"] = tables["layers"].assign(status="no convergence")
    assert summary(failed, record, Path("out")).startswith("No layer could be tested")
    assert "Cycles: no convergence" in prose(render(failed, record))


def test_a_name_cannot_steer_the_terminal(triad_out):
    text = told(triad_out, lambda tables: tables | {"layers": tables["layers"].replace("Cycles", "a\x1b[2J\nb")})
    assert text.startswith("a [2J b stands out")
    assert "\x1b" not in text


def test_numbers_are_short_and_still_tell_their_size():
    assert [ratio_text(ratio) for ratio in (0, 0.0314, 0.4, 1.04, 1.77, 9.97, 1234.5)] == [
        *("0", "0.031", "0.40", "1.04", "1.8", "10", "1,234")
    ]
    assert [ratio_text(ratio) for ratio in (0.9968, 1, 1.0032)] == ["0.997", "1.00", "1.003"]
    assert interval_text(1.43, 1.8, 2.31) == "1.4 to 2.3"
    assert interval_text(1.16, 1.19, 2.1) == "1.16 to 2.1"
    assert interval_text(25, 400, np.inf) == "at least 25"
    assert [explained_text(share) for share in (-0.2, 0.9, 1.3)] == ["none explained", "90% explained", "all explained"]


def test_the_opening_keeps_its_level_on_data_without_structure():
    tables, record = headlines.analysed(headlines.structureless_flows(160), samples=200, jobs=1)
    for layers in (1, 4, 40):
        stories = headlines.stories(tables, record, layers)
        assert sum(map(headlines.claims_a_finding, stories)) <= binom.ppf(0.975, len(stories), 0.05)
        assert not any(map(headlines.is_strongly_worded, stories))
    # Findings do occur, so it is the wording that keeps the level.
    assert all(told.lists for told in stories)
