"""In any file, nothing is counted twice, reversed or given a direction without a word; and no alarm is false."""

import numpy as np
import pandas as pd
import pytest

from triads_cli.errors import InputError
from triads_cli.ingest.flows import in_natural_order

KEYS = ["layer", "source", "target"]


def trade(layers=("x", "y"), nodes=12, seed=0, density=0.7):
    random = np.random.default_rng(seed)
    names = [f"n{number:02}" for number in range(nodes)]
    frame = pd.MultiIndex.from_product([layers, names, names], names=KEYS).to_frame(index=False)
    size = random.lognormal(0, 1, nodes)
    weight = np.tile(np.outer(size, size).ravel(), len(layers)) * random.lognormal(7, 1, len(frame))
    return frame.assign(weight=np.ceil(weight)).query("source != target").sample(frac=density, random_state=seed)


def with_total(frame, role, code, members=None):
    parts = frame if members is None else frame[frame[role].isin(members)]
    total = parts.groupby([key for key in frame.columns if key not in (role, "weight")], as_index=False)["weight"].sum()
    return pd.concat([frame, total.assign(**{role: code})])


@pytest.mark.parametrize("role", ["source", "target"])
@pytest.mark.parametrize(("nodes", "members"), [(8, 2), (12, 5), (60, 27)])
def test_a_group_beside_its_members(links, refusal, role, nodes, members):
    frame = trade(nodes=nodes)
    grouped = with_total(frame, role, "union", [f"n{number:02}" for number in range(members)])
    assert f'the {role} "union" looks like a total' in refusal(grouped)
    world = with_total(frame, role, "999")
    assert links(pd.concat([grouped, world[world[role] == "999"]]), totals="drop") == links(frame)


def test_chapters_beside_their_headings(links, refusal):
    frame = trade(["0901", "0902", "1001", "1002", "1101"])
    whole = frame
    for chapter in ("09", "10", "11"):
        whole = with_total(whole, "layer", chapter, [f"{chapter}01", f"{chapter}02"])
    assert 'Leave out "09", "10", "11"' in refusal(whole)
    assert links(whole, totals="drop") == links(whole, code_length=4) == links(frame)


@pytest.mark.parametrize("name", ["China", "351"])
def test_a_country_beside_its_parts(panel, cases, name):
    content = (cases / "panel_china.csv").read_text().replace(",China,", f",{name},")
    with pytest.raises(InputError, match=f'"{name}" looks like a total'):
        panel(content)
    assert panel(content, totals="drop") == panel(content, where=(f"country!={name}",))


def test_a_total_with_few_partners(links, refusal):
    frame = trade(["x"]).query("source in ['n00', 'n01', 'n02']")
    assert '"0" looks like a total' in refusal(with_total(frame, "target", "0"))


def test_a_lone_total_is_a_layer(links):
    assert links("layer,source,target,weight\nTOTAL,a,b,1\n") == [("TOTAL", "a", "b", 1)]


@pytest.mark.parametrize("rounding", [1, 1000, 5000])
def test_no_total_among_unrelated_values(flows, rounding):
    years = [trade(["1", "10", "11"], 4 + seed % 9, seed, 0.5).assign(year=seed) for seed in range(30)]
    frame = pd.concat(years).assign(weight=lambda frame: np.ceil(frame.weight / rounding))
    assert len(flows(frame, columns={"period": "year"}).weight) == len(frame)


def test_no_total_among_proportional_values_or_firms(flows):
    frame = trade(["x"], 30, density=1)
    sizes = [frame[end].str[1:].astype(int) + 1 for end in ("source", "target")]
    random = np.random.default_rng(0)
    firms = pd.DataFrame(random.zipf(1.3, (60_000, 2)) % 20_000, columns=KEYS[1:]).drop_duplicates()
    firms = firms.query("source != target").assign(weight=lambda f: np.ceil(random.lognormal(6, 2, len(f))))
    for links in (frame.assign(weight=(sizes[0] + 3) * sizes[1] * 137), firms):
        result = flows(links)
        assert (len(result.weight), result.warnings) == (len(links), [])


def test_a_period_is_cleaned_alone(links):
    early, late = trade().assign(year=2020), trade(seed=1).assign(year=2021)
    late = with_total(late[late.target != "n03"], "target", "n03")
    settings = {"columns": {"period": "year"}, "totals": "drop"}
    assert links(pd.concat([late, early]), **settings) == links(early, **settings) + links(late, **settings)


@pytest.mark.parametrize(
    "periods",
    [
        "9 10 11",
        "2019Q4 2020Q1 2020Q2",
        "Q4-2019 Q1-2020",
        "2020-9 2020-10 2021-01",
        "2020M9 2020M10",
        "Jan Feb Mar Apr",
        "Dec-19 Jan-20 Feb-20",
        "31/12/2019 01/02/2020",
        "12/31/2019 01/13/2020",
        "wave2 wave10",
    ],
)
def test_periods_come_in_their_natural_order(flows, periods):
    periods = periods.split()
    assert in_natural_order(periods[::-1]) == periods
    frame = pd.DataFrame({"source": "a", "target": "b", "when": periods, "weight": range(1, len(periods) + 1)})
    result = flows(frame[::-1], columns={"period": "when"})
    assert [result.layer_keys[layer].period for layer in result.layer] == periods
    assert result.weight.tolist() == frame.weight.tolist()


@pytest.mark.parametrize(
    ("heading", "one", "other"),
    [("Flow", "1", "2"), ("kind", "Import", "Export"), ("unit", "USD", "t"), ("Element", "Value", "Quantity")],
)
def test_different_measures_are_never_summed(links, refusal, heading, one, other):
    content = f"layer,source,target,weight,{heading}\nx,a,b,1,{one}\nx,a,b,2,{other}\n"
    assert "--sum-duplicates" not in refusal(content)
    assert "assumes" in refusal(content)
    assert "never added up" in refusal(content, duplicates="sum")
    assert links(content, duplicates="sum", where=(f"{heading}={one}",)) == [("x", "a", "b", 1)]


def test_imports_and_units_without_repeats(flows, links, refusal):
    content = "layer,reporter,partner,weight,flow\nx,a,b,1,Import\nx,a,c,2,Export\n"
    columns = {"source": "reporter", "target": "partner"}
    assert "--where flow=Export" in refusal(content, columns=columns)
    assert "reversed" in refusal(content, columns=columns, where=("flow=Import",))
    assert links(content, columns={"source": "partner", "target": "reporter"}, where=("flow=Import",))
    assert '"unit"' in flows("layer,source,target,weight,unit\nx,a,b,1,t\ny,a,b,1,head\n").warnings[0]


@pytest.mark.parametrize("code", ["All modes", "0"])
def test_a_total_beside_its_parts_is_never_summed(links, refusal, code):
    frame = pd.concat(trade(seed=seed).assign(mode=f"m{seed}") for seed in range(3))
    whole = with_total(frame, "mode", code)
    assert f'"{code}" in "mode" looks like the total' in refusal(whole, duplicates="sum")
    assert links(whole, duplicates="sum", totals="drop") == links(frame, duplicates="sum")


def test_codes_of_mixed_length_are_not_cut(panel, cases):
    content = (cases / "panel_lost_zero.csv").read_text()
    with pytest.raises(InputError, match='may be "010111"'):
        panel(content, digits=2)
    assert len(panel(content)) == 20
    head = "year,country,activity,value\n"
    with pytest.raises(InputError, match='"09" may include "0901"'):
        panel(head + "2020,a,09,5\n2020,a,0901,3\n", digits=2)
    assert panel(head + "2020,a,A01B1/00,5\n2020,a,A01B33/08,3\n", digits=4) == {(2020, "a", "A01B"): 8}
    assert panel(head + "2020,a,0011,5\n2020,a,00121,3\n", digits=2) == {(2020, "a", "00"): 8}


def test_letter_case(flows, cases):
    layers, nodes = flows(cases / "letter_case.csv").warnings
    assert ('"METAL", "Metal"' in layers, '"Steel", "steel"' in nodes) == (True, True)


def test_undirected_lists(flows, refusal, cases):
    settings = {"header": False, "columns": {"source": 1, "target": 2}}
    content = (cases / "undirected.edges").read_text()
    assert "% sym unweighted" in refusal(content)
    bare = content.split("\n", 2)[2]
    assert "follow the order" in refusal(bare, **settings)
    assert "follow the order" in refusal(bare, header=False, columns={"source": 2, "target": 1})
    assert len(flows(content, directed=True, **settings).source) == 76
    assert not flows(bare + "3 1\n", **settings).warnings
    both_ways = bare + "".join(" ".join(line.split()[::-1]) + "\n" for line in bare.splitlines())
    assert "undirected" in flows(both_ways, **settings).warnings[0]
    sellers_and_buyers = "".join(f"a{seller} b{buyer}\n" for seller in range(9) for buyer in range(9))
    assert len(flows(sellers_and_buyers, **settings).source) == 81


def test_a_chapter_beside_some_of_its_headings(flows, refusal):
    random = np.random.default_rng(5)
    pairs = [(a, b) for a in "abcdef" for b in "abcdef" if a != b]
    heading, rest = random.integers(100, 9999, (2, len(pairs)))

    def content(chapter):
        layers = {"09": chapter, "0901": heading}
        rows = (f"{code},{a},{b},{values[at]}\n" for code, values in layers.items() for at, (a, b) in enumerate(pairs))
        return "layer,source,target,weight\n" + "".join(rows)

    assert "--code-length 2" in refusal(content(heading + rest))
    for settings in ({"code_length": 2}, {"where": ("layer!=09",)}):
        assert len(flows(content(heading + rest), **settings).layer_keys) == 1
    assert len(flows(content(heading + rest), totals="keep").layer_keys) == 2
    assert len(flows(content(2 * rest)).layer_keys) == 2
    assert len(flows(content(heading + rest).replace("0901,", "10,").replace("09,", "1,")).layer_keys) == 2


@pytest.mark.parametrize("values", [("Einfuhr", "Ausfuhr"), ("M", "X"), ("Value (USD)", "Weight (kg)")])
def test_measures_are_known_by_their_values(refusal, values):
    content = "layer,source,target,weight,art\n" + "".join(f"x,a,b,1,{value}\n" for value in values)
    assert "never added up" in refusal(content, duplicates="sum")


def test_invoices_in_several_units_and_currencies_are_summed(flows, refusal):
    content = "layer,source,target,value_eur,quantity,unit,currency\nx,a,b,1,5,kg,EUR\nx,a,b,2,6,pieces,USD\n"
    result = flows(content, columns={"weight": "value_eur"}, duplicates="sum")
    assert (result.weight.tolist(), result.warnings) == ([3], [])
    assert "never added up" in refusal(content, columns={"weight": "quantity"}, duplicates="sum")


@pytest.mark.parametrize(
    ("flow", "ends"), [("Gross Imp.", ("partner", "reporter")), ("Export", ("reporter", "partner"))]
)
def test_a_selected_flow_is_never_reversed(flows, refusal, flow, ends):
    content = "layer,reporter,partner,weight,kind\nx,a,b,1,Gross Imp.\nx,a,b,2,Export\n"
    source, target = ends
    assert len(flows(content, where=(f"kind={flow}",), columns={"source": source, "target": target}).weight) == 1
    assert "reversed" in refusal(content, where=(f"kind={flow}",), columns={"source": target, "target": source})
