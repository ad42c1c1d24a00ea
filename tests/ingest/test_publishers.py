"""Publishers' downloads and input-output tables, as they come. All values are invented."""

import zipfile
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from triads_cli.errors import InputError

HEADINGS = (
    "typeCode,freqCode,refPeriodId,refYear,refMonth,period,reporterCode,reporterISO,reporterDesc,flowCode,flowDesc,"
    "partnerCode,partnerISO,partnerDesc,partner2Code,partner2ISO,partner2Desc,classificationCode,"
    "classificationSearchCode,isOriginalClassification,cmdCode,cmdDesc,aggrLevel,isLeaf,customsCode,customsDesc,"
    "mosCode,motCode,motDesc,qtyUnitCode,qtyUnitAbbr,qty,isQtyEstimated,altQtyUnitCode,altQtyUnitAbbr,altQty,"
    "isAltQtyEstimated,netWgt,isNetWgtEstimated,grossWgt,isGrossWgtEstimated,cifvalue,fobvalue,primaryValue,"
    "legacyEstimationFlag,isReported,isAggregate"
)
USUAL = {"typeCode": "C", "period": 2022, "flowCode": "X", "cmdCode": "1001", "cmdDesc": "Wheat", "partner2Code": 0}
USUAL |= {"customsCode": "C00", "mosCode": 0, "motCode": 0}


def row(reporter, partner, value, **others):
    cells = USUAL | {"primaryValue": value, "netWgt": 10 * value}
    for end, code in (("reporter", reporter), ("partner", partner)):
        cells |= {f"{end}Code": code, f"{end}ISO": f"L{code}", f"{end}Desc": f"Land {code}"}
    return "".join(f'"{(cells | others).get(heading, "")}",' for heading in HEADINGS.split(","))


def comtrade(*rows):
    return "\n".join([HEADINGS, *rows]) + "\n"


def items(result):
    return {entry.item: entry.rows for entry in result.ledger}


@pytest.mark.parametrize(
    ("name", "settings", "count", "value", "losses"),
    [
        ("comtrade_both_flows.csv", {}, 22, 102_547, {"other flows": 22}),
        ("comtrade_both_flows.csv", {"duplicates": "sum"}, 22, 102_547, {"other flows": 22}),
        ("comtrade_total_only.csv", {}, 22, 102_547, {"totals": 6}),
        ("comtrade_three_reporters.csv", {}, 13, 41_504, {"totals": 3}),
        ("comtrade_chapters_and_headings.csv", {}, 71, 335_543, {"totals": 61}),
        ("comtrade_chapters_and_headings.csv", {"code_length": 2}, 61, 335_543, {"not selected": 71}),
        ("comtrade_nes.csv", {}, 22, 102_547, {"no country": 12}),
        ("faostat_query.csv", {}, 12, 55_702, {"other flows and measures": 36}),
        ("eurostat_intra_extra.csv", {}, 21, 86_201, {"totals": 13}),
        (
            "eurostat_flags.tsv",
            {"where": ("TIME_PERIOD=2023",)},
            11,
            51_142,
            {"not selected": 21, "missing values": 10},
        ),
        ("figaro_long.csv", {}, 30, 131_694, {"final use": 18, "value added and imports": 9, "self-loops": 6}),
    ],
)
def test_downloads(flows, cases, name, settings, count, value, losses):
    result = flows(cases / name, **settings)
    assert (len(result.weight), result.weight.sum()) == (count, value)
    assert items(result) == {"read": count + sum(losses.values()), **losses, "kept": count}
    assert result.is_public
    assert result.notes[0].startswith("Recognised")
    assert {key.period for key in result.layer_keys} == {""}
    assert not result.warnings or name == "eurostat_flags.tsv"


@pytest.mark.parametrize(
    ("name", "condition"), [("comtrade_both_flows.csv", "flowCode=M"), ("faostat_query.csv", "Element=Import Value")]
)
def test_imports_mirror_exports(links, cases, name, condition):
    assert [link[:3] for link in links(cases / name, where=(condition,))] == [link[:3] for link in links(cases / name)]


def test_a_whole_comtrade_download(flows, links):
    content = comtrade(
        row(11, 12, 7), row(11, 12, 3, motCode=2100), row(11, 12, 4, motCode=3200), row(11, 12, 7, partner2Code=13),
        row(11, 12, 2, flowCode="RX"), row(11, 0, 9), row(97, 12, 7), row(11, 490, 1), row(11, 838, 1),
        row(11, 12, 8, cmdCode="TOTAL"), row(12, 11, 6, flowCode="M"),
    )  # fmt: skip
    assert links(content) == [("1001", "11", "12", 7), ("1001", "11", "490", 1)]
    assert links(comtrade(row(11, 12, 7), row(12, 11, 3, motCode=2100), row(12, 11, 4, motCode=3200)))[1][3] == 7
    assert links(content, where=("motCode!=0",)) == [("1001", "11", "12", 7)]
    assert links(content, where=("flowDesc=", "flowCode=M", "source=11")) == [("1001", "11", "12", 6)]
    assert len(links(content, non_countries="keep")) == 3
    assert links(content, columns={"weight": "netWgt"})[0][3] == 70
    labels = flows(content).labels
    assert (labels["layer"], labels["node"]["12"]) == ({"1001": "Wheat"}, "Land 12")
    assert flows(content, where=("flowCode=M",)).labels["node"] == {"11": "Land 11", "12": "Land 12"}


def test_columns_of_ones_own_never_reverse_a_link(flows, links, refusal):
    content = comtrade(row(11, 12, 7), row(12, 11, 6, flowCode="M"), row(11, 0, 8), row(11, 899, 1))
    as_exports = {"source": "reporterISO", "target": "partnerISO"}
    as_imports = {"source": "partnerISO", "target": "reporterISO"}
    assert links(content, columns=as_exports, non_countries="drop") == [("1001", "L11", "L12", 7)]
    assert "--non-countries drop" in flows(content, columns=as_exports).warnings[0]
    assert links(content, columns=as_imports) == [("1001", "L11", "L12", 6)]
    assert "reversed" in refusal(content, columns=as_exports, where=("flowCode=M",))
    assert "--totals drop" in refusal(content, totals="refuse")
    assert 'no column "source"' in refusal(content, publisher=False)


def test_files_are_one_download(links, refusal, save):
    exports, imports = save(comtrade(row(11, 12, 7)), "x.csv"), save(comtrade(row(13, 11, 6, flowCode="M")), "m.csv")
    assert links([imports, exports]) == [("1001", "11", "12", 7)]
    assert "repeats" in refusal([exports, save(exports.read_text(), "copy.csv")])
    assert "same kind" in refusal([exports, save("layer,source,target,weight\nx,a,b,1\n")])


def test_years_become_periods_and_each_stands_alone(flows, links):
    content = comtrade(row(11, 12, 7), row(13, 11, 6, flowCode="M", period=2021, cmdCode="TOTAL"))
    result = flows(content)
    assert result.layer_keys == [("TOTAL", "2021"), ("1001", "2022")]
    assert links(content) == [("TOTAL", "11", "13", 6), ("1001", "11", "12", 7)]
    assert "periods differ" in result.warnings[0]
    assert flows(content, columns={"period": False}).layer_keys == [("1001", "")]


def test_a_chapter_with_only_some_headings_is_a_choice(links, refusal):
    content = comtrade(row(11, 12, 7, cmdCode="10"), row(11, 12, 3))
    assert "--code-length 2 or --code-length 4" in refusal(content)
    assert links(content, code_length=2) == [("10", "11", "12", 7)]
    assert len(links(content.replace('"10"', '"09"'))) == 2


def test_older_comtrade_headings(flows, links):
    content = (
        "Classification,Year,Period,Trade Flow Code,Trade Flow,Reporter Code,Reporter,Partner Code,Partner,"
        "2nd Partner Code,Commodity Code,Commodity,Trade Value (US$),Flag\n"
        "H4,2016,2016,1,Import,11,Aland,12,Borduria,,09,Coffee,5,0\nH4,2016,2016,1,Import,11,Aland,0,World,,09,Coffee,5,0\n"
    )
    assert links(content) == [("09", "12", "11", 5)]
    assert flows(content).labels == {"layer": {"09": "Coffee"}, "node": {"11": "Aland", "12": "Borduria"}}


def archive(path, files):
    with zipfile.ZipFile(path, "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return path


def test_faostat_in_bulk(flows, links, tmp_path):
    head = (
        "Reporter Country Code,Reporter Country Code (M49),Reporter Countries,Partner Country Code,"
        "Partner Country Code (M49),Partner Countries,Item Code,Item Code (CPC),Item,Element Code,Element,Unit"
    )
    partners = {"41": '"China, mainland"', "351": "China", "252": "Unspecified Area", "107": "Côte d'Ivoire"}
    starts = [
        f"1,'901,Aland,{code},'9,{name},15,'0111,Wheat,5922,Export value,1000 USD" for code, name in partners.items()
    ]
    wide = "\n".join([f"{head},Y2019,Y2019F,Y2020,Y2020F", *(f"{start},1.500000,A,," for start in starts)])
    wide = wide.replace(
        "China,15,'0111,Wheat,5922,Export value,1000 USD,1.500000,A,,",
        "China,15,'0111,Wheat,5922,Export value,1000 USD,1.5,A,4,A",
    )
    files = {"All_Data.csv": wide.encode("cp1252"), "All_Data_NOFLAG.csv": wide, "Flags.csv": "Flag,Description\nA,x\n"}
    path = archive(tmp_path / "bulk.zip", files)
    assert links(path) == [("15", "1", "107", 1.5), ("15", "1", "41", 1.5), ("15", "1", "351", 4)]
    assert flows(path).labels["node"]["107"] == "Côte d'Ivoire"
    long = "\n".join([f"{head},Year Code,Year,Value,Flag", *(f"{start},2019,2019,1.5,A" for start in starts)])
    assert links(long) == links(path, where=("Year=2019",))


def test_baci(flows, links, panel, tmp_path):
    files = {
        f"BACI_Y{year}.csv": f"t,i,j,k,v,q\n{year},4,8,010121,1.5,   NA\n{year},4,12,010121,2,3\n"
        for year in (2021, 2022)
    }
    files |= {
        "country_codes.csv": "country_code,country_name\n4,Aland\n",
        "product_codes.csv": "code,description\n010121,Horses\n",
    }
    path = archive(tmp_path / "BACI.zip", files)
    assert flows(path).layer_keys == [("010121", "2021"), ("010121", "2022")]
    assert flows(path).labels == {"layer": {"010121": "Horses"}, "node": {"4": "Aland"}}
    assert links(path, sheet="BACI_Y2022.csv") == [("010121", "4", "12", 2), ("010121", "4", "8", 1.5)]
    assert panel(path, digits=4) == {(2021, "4", "0101"): 3.5, (2022, "4", "0101"): 3.5}


@pytest.mark.parametrize(
    "content",
    [
        "freq,reporter,partner,product,flow,indicators\\TIME_PERIOD\t2023 \nA,AT,NA,10,1,VALUE_IN_EUROS\t1.234 e\n"
        "A,AT,NA,10,1,QUANTITY_IN_100KG\t9 \nA,AT,QS,10,1,VALUE_IN_EUROS\t9 \nA,EU27_2020,NA,10,1,VALUE_IN_EUROS\t9 \n",
        "STRUCTURE,freq,reporter,REPORTER,partner,PARTNER,product,PRODUCT,flow,FLOW,indicators,INDICATORS,TIME_PERIOD,"
        "OBS_VALUE\nx,A,AT,Austria,NA,Namibia,10,Cereals,1,IMPORT,VALUE_IN_EUROS,Value,2023,1.234\n",
        "REPORTER,PARTNER,TRADE_TYPE,PRODUCT_NC,FLOW,STAT_PROCEDURE,PERIOD,VALUE_EUR\n"
        "NA,AT,E,10,2,1,202352,1\nNA,AT,E,10,2,2,202352,0.234\nNA,AT,E,TOTAL,2,1,202352,1\nAT,NA,E,10,1,1,202352,1\n",
    ],
    ids=["tsv", "labelled", "comext"],
)
def test_eurostat(links, content):
    assert links(content) == [("10", "NA", "AT", 1.234)]


def test_the_direction_of_eurostats_energy_trade(flows, links, save, cases):
    content = (cases / "eurostat_flags.tsv").read_bytes()
    assert "--source-column geo --target-column partner" in flows(content).warnings[0]
    assert [key.period for key in flows(content).layer_keys] == ["2022", "2023"]
    imports, exports = (save(content, f"estat_nrg_{kind}_gas.tsv") for kind in ("ti", "te"))
    assert ("G3000", "US", "BE", 1047) in links(imports)
    assert links(exports) == links(content, columns={"source": "geo", "target": "partner"})
    assert ("G3000", "BE", "US", 1047) in links(exports)
    assert flows(imports).warnings == flows(exports).warnings == []


def test_faf_years_and_modes(flows, links):
    content = (
        "fr_orig,dms_origst,dms_destst,dms_mode,sctg2,trade_type,tons_2017,tons_2018,value_2017,value_2018,current_value_2018\n"
        ",01,02,1,05,1,1,2,10,20,21\n,01,02,2,05,1,3,4,30,40,41\n801,01,02,1,05,2,5,6,50,60,61\n"
    )
    assert links(content) == [("05", "01", "02", 40), ("05", "01", "02", 60)]
    assert [key.period for key in flows(content).layer_keys] == ["2017", "2018"]
    assert links(content, columns={"weight": "tons_2018"}) == [("05", "01", "02", 6)]
    assert links(content, where=("year=2018", "trade_type=2")) == [("05", "01", "02", 60)]


def test_a_download_as_a_panel(panel, cases):
    exports = panel(cases / "comtrade_both_flows.csv")
    assert (len(exports), sum(exports.values())) == (6, 102_547)
    assert list(panel(cases / "comtrade_total_only.csv").values()) == list(exports.values())
    assert (
        sum(panel(cases / "comtrade_nes.csv").values())
        == pd.read_csv(cases / "comtrade_nes.csv", index_col=False)["primaryValue"].sum()
    )
    assert sum(panel(cases / "comtrade_chapters_and_headings.csv", digits=2).values()) == 335_543
    assert sum(panel(cases / "faostat_query.csv").values()) == 55_702
    assert sum(panel(cases / "eurostat_intra_extra.csv").values()) == 86_201
    assert panel(comtrade(row(11, 0, 9), row(11, 12, 7), row(97, 0, 9))) == {(2022, "11", "1001"): 9}
    with pytest.raises(InputError, match="no column"):
        panel(cases / "figaro_long.csv")


def test_figaro_by_country_leaves_out_the_totals_of_industries(links, refusal, cases):
    clean = (cases / "figaro_long.csv").read_text()
    with_totals = clean + "".join(
        f"FIGARO,01/01/26,A,{use},{supply},BE,MIO_EUR,AT,2022,5270,,\n"
        for use, supply in (("TOTAL", "A01"), ("A01", "TOTAL"))
    )
    settings = {"columns": {"source": "c_orig", "target": "c_dest"}, "duplicates": "sum"}
    assert links(with_totals, **settings) == links(clean, **settings)
    assert {link[0] for link in links(clean, **settings)} == {"use"}
    assert '"AT_TOTAL", "BE_TOTAL"' in refusal(with_totals, **settings, totals="refuse")


@pytest.mark.parametrize(
    ("codes", "is_public"),
    [(range(4, 40), True), ([f"firm {number}" for number in range(36)], False), (range(10_000, 10_036), False)],
)
def test_firms_under_bacis_headings_are_not_public(flows, codes, is_public):
    rows = "".join(f"2020,{one},{other},090111,{5 + row},1\n" for row, (one, other) in enumerate(pairwise(codes)))
    assert flows("t,i,j,k,v,q\n" + rows).is_public == is_public


def test_more_nodes_than_there_are_countries_are_not_public(flows):
    def trade(nodes):
        rows = "".join(f"{node},{node + 1},1,1,{node}\n" for node in range(1, nodes))
        return flows("dms_orig,dms_dest,sctg2,trade_type,value_2017\n" + rows)

    assert trade(132).is_public
    assert not trade(1200).is_public


def test_a_national_input_output_table(flows, refusal, cases):
    result = flows(cases / "io_table.csv", matrix=True)
    assert (len(result.weight), result.weight.sum(), result.is_public) == (14, 70_681, False)
    assert {"final use", "value added and imports", "totals"} < items(result).keys()
    assert all(label in result.notes[0] for label in ("Households", "Value added", "Total output"))
    for right, wrong in (("\nFood,", "\nMeals,"), ("\nTrade,", "\ntrade,")):
        assert wrong[1:-1] in refusal((cases / "io_table.csv").read_text().replace(right, wrong), matrix=True)


COUNTRIES, INDUSTRIES = ["AUS", "BEL", "CAN"], ["A01", "B", "C10"]
NODES = [(country, industry) for country in COUNTRIES for industry in INDUSTRIES]
USES = [*NODES, *((country, "HFCE") for country in COUNTRIES)]
SUPPLIES = [*NODES, ("TOT", "VA")]
CELLS = np.random.default_rng(0).integers(1, 9000, (len(SUPPLIES), len(USES)))
WORLD = pd.DataFrame(
    CELLS, pd.MultiIndex.from_tuples(SUPPLIES, names=["country", "industry"]), pd.MultiIndex.from_tuples(USES)
)
FLAT = pd.DataFrame(CELLS, list(map("_".join, SUPPLIES)), list(map("_".join, USES)))
BLOCK = [("_".join(a), "_".join(b), WORLD.loc[a, b]) for a in NODES for b in NODES if a != b]


@pytest.fixture
def block(links):
    return lambda source, **settings: [link[1:] for link in links(source, **settings)]


def test_labels_in_several_rows_and_columns(block, tmp_path):
    WORLD.to_excel(tmp_path / "merged.xlsx")
    for source in (WORLD, WORLD.to_csv(), WORLD.rename_axis([None, None]).to_csv(), tmp_path / "merged.xlsx"):
        assert block(source, matrix=True) == BLOCK
    numbers = {"A01": "11", "B": "12", "C10": "13"}
    numbered = block(WORLD.rename(index=numbers, columns=numbers).to_csv(), matrix=True)
    assert [(a, value) for a, _, value in numbered] == [(a[:4] + numbers[a[4:]], value) for a, _, value in BLOCK]


def test_wiod(block, workbook):
    def described(industry):
        return f"Manufacture of {industry}"

    top = [
        ["Intercountry Input-Output Table"],
        ["43 countries, in current prices"],
        ["(industry-by-industry)", None, None, None, *(industry for _, industry in USES), "GO"],
        ["(millions of US$)", None, None, None, *(described(industry) for _, industry in USES), "Total output"],
        [None, None, None, None, *(country for country, _ in USES), "TOT"],
        [None, None, None, None, *(f"c{at % 3 + 1}" for at in range(len(USES))), "c62"],
    ]
    body = [
        [industry, described(industry), country, f"r{at % 3 + 1}", *cells, sum(cells)]
        for at, ((country, industry), cells) in enumerate(zip(SUPPLIES, CELLS.tolist(), strict=True))
    ]
    margins = [
        [code, "", "TOT", f"r{at}", *[7] * (len(USES) + 1)] for at, code in enumerate(["II_fob", "VA", "GO"], 65)
    ]
    assert block(workbook({"2014": top + body + margins})) == BLOCK
    assert block(workbook({"2014": top + body}), matrix=True, publisher=False) == BLOCK


def test_icio_and_figaro_matrices(block, flows, save):
    icio = FLAT.assign(OUT=FLAT.sum(axis=1))
    icio.loc["OUT"] = icio.sum()
    assert block(icio.to_csv(index_label="V1")) == block(icio.to_csv()) == BLOCK
    figaro = FLAT.rename(columns=lambda label: label.replace("HFCE", "P3_S14")).to_csv(index_label="rowLabels")
    assert block(figaro) == BLOCK
    years = [save(figaro, f"matrix_eu-ic-io_ind-by-ind_24ed_{year}.csv") for year in (2021, 2022)]
    assert flows(years).layer_keys == [("intermediate use", "2021"), ("intermediate use", "2022")]


def test_long_input_output_tables(block):
    long = pd.DataFrame([(*a, *b, WORLD.loc[a, b]) for a in SUPPLIES for b in USES], columns=[*"abcd", "weight"])
    assert block(long.to_csv(index=False), columns={"source": "a+b", "target": "c+d"}, input_output=True) == BLOCK
    tsv = "".join(f"A,{d},{b},{c},MIO_EUR,{a}\t{value} \n" for a, b, c, d, value in long.to_numpy())
    assert block("freq,prd_use,prd_ava,c_dest,unit,c_orig\\TIME_PERIOD\t2020 \n" + tsv) == BLOCK
    flat = FLAT.stack().rename_axis(["icioiRow", "icioiCol"]).rename("obsValue")
    assert block(flat.to_csv()) == BLOCK


def test_a_matrix_with_a_renamed_node_is_no_input_output_table(links, refusal):
    content = ",a,b,c,Trade\na,0,1,2,3\nb,4,0,0,5\nc,0,0,0,6\nCommerce,7,8,9,0\n"
    assert "--input-output" in refusal(content, matrix=True)
    assert len(links(content, matrix=True, input_output=True)) == 3


@pytest.mark.parametrize("publisher", [True, False])
def test_levels_are_not_added_up_when_the_layers_are(flows, cases, publisher):
    columns = {"layer": False, "source": "reporterCode", "target": "partnerCode", "weight": "primaryValue"}
    settings = {"columns": columns, "publisher": publisher, "duplicates": "sum", "totals": "drop"}
    assert flows(cases / "comtrade_chapters_and_headings.csv", **settings).weight.sum() == 335_543


def test_chapters_without_their_zeros_are_no_totals(links, refusal):
    """A spreadsheet saves chapter 09 as 9, with which chapters 90 and 93 start."""
    chapters = {"9": 100, "90": 70, "93": 30}
    rows = [row(1, 2, value, cmdCode=code, classificationCode="H6") for code, value in chapters.items()]
    assert {link[0]: link[3] for link in links(comtrade(*rows))} == chapters
    rows += [row(1, 2, 100, cmdCode="901", classificationCode="H6")]
    assert [link[0] for link in links(comtrade(*rows))] == ["90", "901", "93"]
    assert [link[0] for link in links(comtrade(*rows), code_length=2)] == list(chapters)
    assert "leading zeros" in refusal(comtrade(row(1, 2, 10, cmdCode="9"), row(1, 2, 70, cmdCode="90")))


def test_the_same_trade_in_two_classifications(links, refusal):
    content = comtrade(row(1, 2, 5, classificationCode="H5"), row(2, 1, 7, classificationCode="H6"))
    assert len(links(content)) == 2
    content += row(1, 2, 5, classificationCode="H6")
    assert "--where classificationCode=H6" in refusal(content, duplicates="sum")


def test_a_download_of_world_totals_says_what_to_download(refusal):
    assert "Download it again" in refusal(comtrade(row(1, 0, 5), row(2, 0, 7)))


def test_a_half_empty_measure_gives_a_warning(flows):
    content = comtrade(row(1, 2, 5), row(2, 1, 7, netWgt=""))
    assert "no value in 1 of the 2" in flows(content, columns={"weight": "netWgt"}).warnings[0]
    assert not flows(content, columns={"weight": "netWgt"}, missing="drop").warnings


@pytest.mark.parametrize(
    "content",
    [
        "reporter_code,partner_code,flow_code,cmd_code,mot_code,primary_value\n1,2,M,09,0,5\n1,2,M,09,1000,3\n",
        "reporter,REPORTER,partner,product,flow,TIME_PERIOD,TIME_PERIOD,OBS_VALUE\n1,One,2,09,1,2023,,5\n",
    ],
)
def test_other_spellings_of_the_headings(links, content):
    assert links(content) == [("09", "2", "1", 5)]


def test_totals_of_fuels(links):
    values = {"O4100_TOT": 90, "O4200": 2, "O4100_TOT_4200-4500": 92, "O4000XBIO": 92}
    rows = [f"ESTAT:NRG_TE_OIL(1.0),{fuel},DE,AT,{value}\n" for fuel, value in values.items()]
    header = "DATAFLOW,siec,partner,geo,OBS_VALUE\n"
    assert [link[0] for link in links(header + "".join(rows))] == ["O4100_TOT", "O4200"]
    assert [link[0] for link in links(header + rows[-1])] == ["O4000XBIO"]


def test_fafs_foreign_trade_can_be_kept(links):
    content = "dms_orig,dms_dest,sctg2,trade_type,value_2017\n11,12,1,1,5\n11,12,1,2,7\n"
    assert links(content)[0][3] == 5
    assert links(content, where=("trade_type=1", "trade_type=2"), duplicates="sum")[0][3] == 12
    assert links(content, columns={"source": "dms_orig", "target": "dms_dest"}, duplicates="sum")[0][3] == 12


def test_imports_as_a_row_and_a_column_are_no_industry(flows, refusal):
    content = ",a,b,c,Households,Imports\na,0,1,2,9,8\nb,3,0,4,9,8\nc,5,6,0,9,8\nImports,7,7,7,9,0\nWages,1,1,1,,\n"
    assert flows(content, matrix=True).node_names == ["a", "b", "c"]
    assert "both a row" in refusal("rowLabels,AT_A01,AT_B\nAT_CPA_A01,1,2\nAT_CPA_B,3,4\n")
