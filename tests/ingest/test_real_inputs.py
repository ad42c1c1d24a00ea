"""Third-party files and the recipes in configs/, against pandas and published counts."""

import tomllib
from functools import partial
from pathlib import Path

import msgspec
import pandas as pd
import pytest

from triads_cli.ingest.labels import read_labels
from triads_cli.ingest.panels import read_panel
from triads_cli.ingest.spec import InputSpec, LabelSpec

CHAPTERS = ["comtrade_2003_hs09.csv", "comtrade_2003_hs10.csv", "comtrade_2003_hs93.csv"]
COMTRADE = {"layer": "Commodity Code", "source": "Reporter Code", "target": "Partner Code", "weight": "Value"}


def recipe(name, **changes):
    config = tomllib.loads((Path(__file__).parents[2] / "configs" / f"{name}.toml").read_text())
    return msgspec.structs.asdict(msgspec.convert(config["flows"], InputSpec)) | changes


def by_pandas(frame, *columns):
    rows = frame[list(columns)].itertuples(index=False, name=None)
    return sorted((*row[:3], float(row[3])) for row in rows if row[1] != row[2] and float(row[3]))


def test_faostat(real_data, links, refusal):
    path = real_data / "faostat_2010.csv.gz"
    assert links(path, **recipe("faostat")) == by_pandas(
        pd.read_csv(path, dtype=str), "item", "o_code", "d_code", "weight"
    )
    assert "--period-column year" in refusal(real_data / "faostat_wheat_all_years.csv", **recipe("faostat"))


def test_no_year_of_wheat_has_a_total(real_data, flows):
    columns = {"layer": "year", "source": "o_code", "target": "d_code"}
    assert len(flows(real_data / "faostat_wheat_all_years.csv", columns=columns).layer_keys) == 38
    wheat = flows(real_data / "faostat_wheat_all_years.csv", columns=columns | {"layer": "item", "period": "year"})
    assert ([key.period for key in wheat.layer_keys], wheat.warnings) == (list(map(str, range(1986, 2024))), [])


def test_comtrade(real_data, links):
    paths = [real_data / name for name in CHAPTERS]
    frame = pd.concat(pd.read_csv(path, dtype=str) for path in paths)
    frame = frame[(frame["Trade Flow Code"] == "2") & (frame["Partner Code"] != "0")]
    expected = by_pandas(frame, "Commodity Code", "Reporter Code", "Partner Code", "Value")
    assert links(paths, **recipe("comtrade")) == expected
    assert links(paths[::-1], **recipe("comtrade", where=("Trade Flow Code=2",), totals="drop")) == expected


@pytest.mark.parametrize(
    ("flow", "ends"), [("2", ["Reporter Code", "Partner Code"]), ("1", ["Partner Code", "Reporter Code"])]
)
def test_comtrade_without_a_recipe(real_data, links, flow, ends):
    paths = [real_data / name for name in CHAPTERS]
    frame = pd.concat(pd.read_csv(path, dtype=str) for path in paths)
    countries = pd.read_csv(real_data / "comtrade_countries.csv", dtype=str, index_col=0)["Country Name English"]
    strays = countries.str.contains("(?<!Other Asia), nes$|World|EU-27|Bunkers|Free Zones|Special Cat|Neutral Zone")
    frame = frame[(frame["Trade Flow Code"] == flow) & ~frame[ends].isin(list(strays.index[strays])).any(axis=1)]
    where = ("Trade Flow Code=1",) * (flow == "1")
    assert links(paths, where=where) == by_pandas(frame, "Commodity Code", *ends, "Value")


@pytest.mark.parametrize("name", CHAPTERS)
def test_comtrade_as_an_ordinary_table_is_refused(real_data, refusal, name):
    plain = partial(recipe, "comtrade", publisher=False, columns=COMTRADE)
    assert "swap the source and target" in refusal(real_data / name, **plain(where=()))
    assert "never added up" in refusal(real_data / name, **plain(where=(), duplicates="sum"))
    for flow in "12":
        assert 'target "0" looks like a total' in refusal(real_data / name, **plain(where=(f"Trade Flow Code={flow}",)))


def test_the_raw_faf_workbook_gives_layer_1(real_data, links):
    summed = links(real_data / "faf5_food_2017.csv", columns={"layer": "sctg2", "weight": "value_musd"})
    assert len(summed) == 38_757
    expected = {link[:3]: link[3] for link in summed if link[0] == "1"}
    raw = links(real_data / "faf5_sctg01_rows.xlsx", **recipe("faf"))
    assert {link[:3]: link[3] for link in raw} == pytest.approx(expected, abs=1e-6)
    assert links(real_data / "faf5_sctg01_rows.xlsx") == raw


@pytest.mark.parametrize(
    ("name", "settings", "count"),
    [
        ("wiod_intermediate_2011.csv", {"columns": {"layer": "sector", "weight": "value_musd"}}, 28_731),
        ("krackhardt_friendship.csv", {}, 102),
        ("ecoli_regulation.txt", {"header": False, "columns": {"source": 2, "target": 1, "weight": 3}}, 519),
        ("slashdot_2009.txt.gz", {"header": False, "columns": {"source": 1, "target": 2}}, 870_161),
        ("slashdot_2009.txt.gz", {"columns": {"source": "FromNodeId", "target": "ToNodeId"}}, 870_161),
    ],
)
def test_link_counts(real_data, flows, name, settings, count):
    result = flows(real_data / name, **settings)
    assert (len(result.source), result.warnings, result.is_public) == (count, [], False)


def test_panels(real_data):
    def read(name, **settings):
        return read_panel([real_data / name], InputSpec(**settings), "products")

    patents = read("patents_4digit_1995_2012.csv.gz", columns={"activity": "tech", "value": "count"})
    assert (len(patents.countries), len(patents.activities), patents.years) == (44, 648, list(range(1995, 2013)))
    exports = read("exports_hs4_2017.csv.gz", columns={"activity": "product"}, year=2017)
    assert (len(exports.countries), len(exports.activities), exports.activities[0]) == (224, 1222, "0101")
    wiod = read("wiod_exports_1995_2011.csv", columns={"activity": "sector", "value": 4}, negative="drop")
    assert (wiod.ledger[1].item, wiod.ledger[1].rows) == ("negative values", 93)


def test_faf_names_without_any_setting(real_data, flows):
    faf = flows(real_data / "faf5_food_2017.csv", columns={"layer": "sctg2", "weight": "value_musd"})
    labels = read_labels([LabelSpec(file=str(real_data / "faf5_names.xlsx"))])
    assert labels.name("layer", [key.name for key in faf.layer_keys])[:2] == ["Live animals/fish", "Cereal grains"]
    assert labels.name("node", faf.node_names)[faf.node_names.index("11")] == "Birmingham AL"
    assert labels.unnamed("node", faf.node_names) == []


def test_comtrade_countries_never_name_a_commodity(real_data):
    file = str(real_data / "comtrade_countries.csv")
    labels = read_labels([LabelSpec(file=file)])
    assert (labels.name("node", ["516", "10"]), labels.name("layer", ["10"])) == (["Namibia", "Antarctica"], ["10"])
    by_letters = LabelSpec(file=file, kind="node", columns={"code": "Country Name English", "name": "ISO2-digit Alpha"})
    assert read_labels([by_letters]).name("node", ["Namibia"]) == ["NA"]
