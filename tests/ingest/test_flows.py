"""Columns, filters, policies, concordances and the ledger."""

from collections import defaultdict
from math import fsum

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triads_cli.ingest.codes import combined
from triads_cli.ingest.flows import read_flows
from triads_cli.ingest.spec import ConcordanceSpec, InputSpec

KEYS = ["layer", "source", "target"]
HEADER = "layer,source,target,weight\n"
YEARS = "layer,source,target,weight,year,mode\nx,a,b,1,2010,road\nx,a,b,2,2011,road\nx,b,a,4,2012,rail\n"


def ledger(result):
    return {entry.item: (entry.rows, entry.value) for entry in result.ledger}


def economy(layers=3, nodes=8, seed=0):
    random = np.random.default_rng(seed)
    cells = [(f"L{k}", f"n{i}", f"n{j}") for k in range(layers) for i in range(nodes) for j in range(nodes)]
    frame = pd.DataFrame(cells, columns=KEYS).assign(weight=random.lognormal(0, 1, len(cells)))
    return frame.query("source != target").sample(frac=0.8, random_state=seed)


def test_an_unknown_column_lists_the_others(refusal):
    message = refusal("item,from,to,tons\nx,a,b,1\n")
    assert '"item", "from", "to", "tons"' in message
    assert "--source-column" in message


def test_layer_and_weight_may_be_absent_only_without_doubt(links, refusal):
    assert links("source,target\na,b\n") == [("flows", "a", "b", None)]
    assert "--weight-column none" in refusal("layer,source,target,value\nx,a,b,1\n")
    assert "--layer-column none" in refusal("item,source,target,weight\nx,a,b,1\n")
    assert links(HEADER + "x,a,b,1\n", columns={"layer": False, "weight": False}) == [("flows", "a", "b", None)]
    assert links("source,target,year\na,b,1\nb,a,2\n", where=("year=1",)) == [("flows", "a", "b", None)]
    assert "value" in refusal("source,target,value\na,b,1\n", where=("value!=0",))


def test_columns_by_position(links, refusal):
    columns = {"source": 2, "target": 1, "weight": 3}
    assert links("# c\nb a 5\na  c 6\n", header=False, columns=columns) == [
        ("flows", "a", "b", 5),
        ("flows", "c", "a", 6),
    ]
    assert "--no-header" in refusal("b a 5\na c 6\n", columns=columns)
    assert "--no-header" in refusal("b,a\na,c\n", columns={"source": 1, "target": 2})
    assert links("source,target,2017\na,b,5\n", columns={"weight": 2017}) == [("flows", "a", "b", 5)]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"wieght": "weight"}, 'not "wieght"'),
        ({"source": False}, "--source-column"),
        ({"weight": 9}, 'no column "9"'),
        ({"source": "target", "target": 3}, "cannot be both"),
    ],
)
def test_impossible_columns(refusal, columns, words):
    assert words in refusal(HEADER + "x,a,b,1\n", columns=columns)


def test_two_columns_of_one_name(refusal):
    assert "columns 3 and 4" in refusal("source,target,weight,weight\na,b,1,2\n")


def test_each_file_without_a_layer_column_is_a_layer(links, refusal, save):
    paths = [save("source,target\na,b\n", name) for name in ("10.10.csv", "10.1.csv", "old/10.1.tsv")]
    assert links(paths[:2]) == [("10.1", "a", "b", None), ("10.10", "a", "b", None)]
    assert 'both become the layer "10.1"' in refusal(paths)
    assert "twice" in refusal([paths[0], paths[0]], duplicates="sum")
    assert "has none" in refusal([paths[0], save(HEADER + "x,a,b,1\n")])


def test_repeated_links(links, refusal, save):
    message = refusal(YEARS)
    for words in ("row 3 repeats", "of row 2", '"year" ("2010", "2011")', "--where year=2010", "--sum-duplicates"):
        assert words in message
    assert "mode" not in message.partition("repeats")[2]
    assert links(YEARS, duplicates="sum") == [("x", "a", "b", 3), ("x", "b", "a", 4)]
    files = [save(f"{HEADER[:-1]},year\nx,a,b,1,{year}\n", f"{year}.csv") for year in (2010, 2011)]
    assert all(words in refusal(files) for words in ("2010.csv, row 2", "2011.csv, row 2", '"year"'))


def test_where(links, refusal):
    assert [link[3] for link in links(YEARS, where=("Year = 2011", "year=2012"))] == [2, 4]
    assert [link[3] for link in links(YEARS, where=("year!=2010", "mode=road"))] == [2]
    assert '"year" holds "2010", "2011", "2012"' in refusal(YEARS, where=("year=2020",))
    assert 'no column "yr"' in refusal(YEARS, where=("yr=2010",))
    assert "COLUMN=VALUE" in refusal(YEARS, where=("year>=2010",))


TRADE = "layer,source,target,weight,flow\nx,a,b,1,Export\nx,b,01,2,Import\n"


@pytest.mark.parametrize(("slip", "meant"), [("flow!=import", "flow!=Import"), ("target!=1", "target!=01")])
def test_a_where_value_that_is_nearly_right_is_refused(links, refusal, slip, meant):
    assert f"--where {meant}," in refusal(TRADE, where=(slip,))
    assert links(TRADE, where=(slip, meant)) == [("x", "a", "b", 1)]


def test_a_where_value_that_no_file_holds_is_warned_of(flows, save):
    files = [save(TRADE), save("flow,layer,source,target,weight\nTransit,y,a,b,4\n", "more.csv")]
    assert not flows(files, where=("flow!=Transit", "flow!=Import")).warnings
    assert 'Its values are "Export", "Import", "Transit"' in flows(files, where=("flow!=Re-export",)).warnings[0]


def test_rows_that_are_not_selected_are_not_checked(links):
    assert len(links(YEARS + "x,,b,(D),1999,road\n", where=("year=2010",))) == 1


@pytest.mark.parametrize(
    "cell", [".", ":", "(D)", "12.5 k", "5 bn", "3 usd", "", "inf", "-inf", "NaN", "1e999", "0x10", "1_000", "5%"]
)
def test_unknown_is_never_zero(flows, refusal, cell):
    content = f"{HEADER}x,a,b,1.5\nx,b,c,{cell}\n"
    message = refusal(content)
    assert all(words in message for words in ("flows.csv, row 3", cell, "--missing drop"))
    assert ledger(flows(content, missing="drop"))["missing values"] == (1, 0)


def test_negative_values_are_not_netted(links, refusal):
    content = HEADER + "x,a,b,5\nx,a,b,-2\n"
    assert "row 3: the weight -2 is negative" in refusal(content, duplicates="sum")
    assert links(content, negative="drop") == [("x", "a", "b", 5)]


@pytest.mark.parametrize("weight", ["1e-31", "2e30"])
def test_weights_beyond_single_precision(refusal, weight):
    assert "row 3" in refusal(f"{HEADER}x,b,a,1\nx,a,b,{weight}\n")


def test_the_ledger_names_every_loss(flows):
    rows = "x,a,b,1 x,a,b,2 x,a,a,4 y,a,z,0 x,b,a,0.5 x,b,c,-8 x,c,b,: x,,b,16 x,a,World,32 q,a,b,64 w,z,z,1"
    settings = {"duplicates": "sum", "negative": "drop", "missing": "drop", "totals": "drop", "min_weight": 3}
    result = flows(HEADER + rows.replace(" ", "\n"), where=("layer!=q",), **settings)
    assert ledger(result) == {
        "read": (11, 112.5),
        "not selected": (1, 64),
        "totals": (1, 32),
        "missing codes": (1, 16),
        "missing values": (1, 0),
        "negative values": (1, -8),
        "added to another row": (1, 0),
        "self-loops": (2, 5),
        "zeros": (1, 0),
        "below the minimum": (1, 0.5),
        "kept": (1, 3),
    }
    assert ([key.name for key in result.layer_keys], result.node_names) == (["w", "x", "y"], ["a", "b"])
    assert result.layer.dtype == result.source.dtype == result.target.dtype == np.int32


def test_nothing_left(refusal):
    assert "self-loops: 1, zeros: 1" in refusal(HEADER + "x,a,a,1\nx,a,b,0\n")
    assert "missing values: 1" in refusal(HEADER + "x,a,b,:\n", missing="drop")
    assert "no weights" in refusal("source,target\na,b\n", min_weight=2)


@given(st.lists(st.tuples(*[st.sampled_from(["1", "01", "b", "B"])] * 3, st.floats(1e-9, 1e9))), st.randoms())
def test_sums_are_right_and_the_same_bits_in_any_order(rows, random):
    rows.append(("1", "b", "B", 0.1))
    spec = InputSpec(duplicates="sum", totals="keep")
    one, other = (
        read_flows(pd.DataFrame(r, columns=[*KEYS, "weight"]), spec) for r in (rows, random.sample(rows, len(rows)))
    )
    assert (one.weight.tobytes(), one.ledger) == (other.weight.tobytes(), other.ledger)
    expected = defaultdict(list)
    for *key, weight in rows:
        if key[1] != key[2]:
            expected[tuple(key)].append(weight)
    names = np.array(one.layer_keys)[one.layer, 0], *np.array(one.node_names)[[one.source, one.target]]
    assert list(zip(*names, strict=True)) == sorted(expected)
    assert one.weight == pytest.approx([fsum(expected[key]) for key in sorted(expected)], rel=1e-12)
    assert one.ledger[0].value == pytest.approx(fsum(row[3] for row in rows), rel=1e-12)
    assert one.ledger[0].rows == len(rows) == sum(entry.rows for entry in one.ledger[1:])


def test_a_file_of_many_blocks_agrees_with_pandas(links, tmp_path):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {key: random.integers(0, size, 300_000) for key, size in zip(KEYS, (3, 40_000, 200), strict=True)}
    )
    frame = frame.astype(str).assign(weight=random.integers(1, 100, len(frame)), note="x" * 45)
    frame.to_csv(tmp_path / "large.csv", index=False)
    expected = frame.query("source != target").groupby(KEYS, as_index=False)["weight"].sum()
    assert links(tmp_path / "large.csv", duplicates="sum") == list(expected.itertuples(index=False, name=None))


def test_keys_too_wide_for_one_integer_keep_their_order():
    names = pd.RangeIndex(2**22)
    last = len(names) - 1
    key = combined(
        [pd.Categorical.from_codes(index, names) for index in ([last, 0, last], [1, last, 0], [0, last, last])]
    )
    assert key.argsort().tolist() == [1, 2, 0]


@pytest.mark.parametrize("name", ["TOTAL", "World", "Grand total", "All commodities", "(all)", "WLD"])
@pytest.mark.parametrize("row", ["{},a,b,9", "x,{},b,9", "x,a,{},9"])
def test_totals_by_name(links, refusal, name, row):
    content = f"{HEADER}x,a,b,1\n{row.format(name)}\n"
    assert all(words in refusal(content) for words in ("row 3", name, "--totals drop", "--totals keep"))
    assert links(content, totals="drop") == [("x", "a", "b", 1)]
    kept = links(content, totals="keep")
    assert len(kept) == 2
    assert "(all)" not in [link[0] for link in kept]


@pytest.mark.parametrize("name", ["TOTAL - All products", "Total, all countries", "Total (EU27)", "All items total"])
def test_totals_with_a_qualifier(links, name):
    assert links(f'{HEADER}x,a,b,1\nx,a,"{name}",9\n', totals="drop") == [("x", "a", "b", 1)]


@pytest.mark.parametrize(
    "name",
    [
        "Rest of world",
        "Allier",
        "TotalEnergies",
        "Total SA",
        "Total Produce",
        "Total, S.A.",
        "Total (UK) Ltd",
        "Total Alloys",
        "Total All-Star",
    ],
)
def test_names_that_only_resemble_totals(links, name):
    assert links(f'{HEADER}x,a,"{name}",9\n') == [("x", "a", name, 9)]


def test_one_of_several_suspected_totals_can_be_dropped(links, refusal):
    content = f"{HEADER}x,a,World,9\nx,a,ALL,1\n"
    assert "--totals keep with, say, --where target!=World." in refusal(content)
    assert links(content, totals="keep", where=("target!=World",)) == [("x", "a", "ALL", 1)]


@pytest.mark.parametrize("role", KEYS)
@pytest.mark.parametrize("domestic", ["none", "counted", "left out"])
def test_totals_by_their_sum(links, refusal, role, domestic):
    frame = economy()
    loops = frame.drop_duplicates(KEYS[:2]).assign(target=lambda f: f.source, weight=lambda f: 50 * f.weight)
    summed = pd.concat([frame, loops]) if domestic == "counted" else frame
    total = summed.groupby([key for key in KEYS if key != role], as_index=False)["weight"].sum()
    total = total.assign(**{role: "999"}, weight=total.weight * 1.0005)
    whole = pd.concat([frame, total, *[loops] * (domestic != "none")])
    assert f'the {role} "999" looks like a total' in refusal(whole)
    assert links(whole, totals="drop") == links(frame)


def test_accidents_are_not_totals(links):
    one, many = economy(layers=1), economy(layers=600, nodes=5)
    lone_sum = pd.DataFrame({"layer": "x", "source": "a", "target": ["b", "c", "d"], "weight": [1, 1, 2]})
    copies = pd.concat([one, one.assign(layer="copy"), one.assign(layer="tiny", weight=one.weight * 1e-6)])
    for frame in (lone_sum, copies, many.assign(weight=np.ceil(many.weight))):
        assert len(links(frame, totals="drop")) == len(frame)


@pytest.fixture
def concordance(save):
    return lambda content, kind="node", **settings: ConcordanceSpec(
        file=str(save(content, f"{kind}.csv")), kind=kind, **settings
    )


def test_firms_to_industries(flows, links, concordance):
    firms = HEADER + "0111,f1,f2,8\n0112,f1,f3,16\n0112,f3,f3,32\n"
    maps = (
        concordance("firm;industry;share\nf1;A;\nf2;B;1\nf3;A;0,25\nf3;B;0,75\nunused;C;1\n"),
        concordance("fine,coarse\n0111,01\n0112,01\n", "layer"),
    )
    assert links(firms, concordances=maps) == [("01", "A", "B", 8 + 12 + 6), ("01", "B", "A", 6)]
    lines = ledger(flows(firms, concordances=maps))
    assert (lines["read"], lines["self-loops"]) == ((3, 56), (2, 4 + 2 + 18))
    assert sum(rows for rows, _ in lines.values()) == 2 * 3


@pytest.mark.parametrize("share", ["0.33", "33.3"])
def test_rounded_shares_conserve_value(links, concordance, share):
    thirds = concordance("from,to,share\nb,B,1\n" + "".join(f"a,A{k},{share}\n" for k in range(3)))
    assert [link[3] for link in links(HEADER + "x,a,b,3\n", concordances=(thirds,))] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("from,to\na,A\n", 'flows.csv, row 2: the target "b" is not in the concordance'),
        ("from,to\na,A\nb,A\nb,B\n", 'node.csv, row 4: "b" goes to "A", "B"'),
        ("from,to,share\na,A,1\nb,A,0.5\nb,B,0.3\n", "add up to 0.8"),
        ("from,to,share\na,A,1\nb,A,1.5\nb,B,-0.5\n", "0 or more"),
        ("firm,name,industry\na,Acme,A\nb,Bolt,B\n", '`columns.from = "NAME"` under [[flows.concordances]]'),
    ],
)
def test_bad_concordances(refusal, concordance, content, words):
    assert words in refusal(HEADER + "x,a,b,3\n", concordances=(concordance(content),))
