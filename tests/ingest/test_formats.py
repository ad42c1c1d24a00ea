"""However a table is saved, it gives the clean file's links or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import os
import threading
import unicodedata
import zipfile
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from triads_cli.ingest.readers import open_table
from triads_cli.ingest.readers.delimited import owned_by_arrow
from triads_cli.ingest.spec import Request, TableSpec

HEADER = ["layer", "source", "target", "weight"]
LINKS = [
    ("0111", "Côte d'Ivoire", "NA", 1234.5),
    ("0111", "NA", "a/b", 2500.0),
    ("10.1", "Wheat", "wheat", 0.25),
    ("10.10", "China, mainland", "NA", 1200000.75),
    ("111", "NA", "Côte d'Ivoire", 17.125),
]
FRAME = pd.DataFrame(LINKS, columns=HEADER)


def text(separator=",", number=str, header=HEADER, **dialect):
    file = io.StringIO()
    rows = [[*link[:3], number(link[3])] for link in LINKS]
    csv.writer(file, delimiter=separator, lineterminator="\n", **dialect).writerows([header, *rows])
    return file.getvalue()


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN = text()
SAVED_AS = {
    "clean": CLEAN,
    "tabs": text("\t"),
    "bars": text("|"),
    "spaces": text(" "),
    "aligned": text("|", quoting=csv.QUOTE_ALL).replace("|", "   "),
    "decimal commas": text(";", lambda value: str(value).replace(".", ",")),
    "thousands points": text(";", european),
    "thousands commas": text(",", "{:,}".format),
    "thousands spaces": text(";", lambda value: european(value).replace(".", "\u00a0")),
    "exponents": text(",", "{:.10E}".format),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "padded": text("|").replace("|", " , ").replace("China, mainland", '"China, mainland"'),
    "padded and quoted": text("|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "one curly apostrophe": CLEAN.replace("'", "\u2019", 1),
    "no last line end": CLEAN.rstrip(),
    "title": "Trade by source, in tonnes\n\nExported,2024\n" + CLEAN,
    "title from a spreadsheet": "Trade,,,\n,,,\n" + CLEAN + ",,,\n,,,\n",
    "sep line": "sep=;\n" + text(";"),
    "comments": '# a 5" disk,"copied\n# layer,source,target,weight\n' + CLEAN + "# a, b, c, d\n#end\n",
    "header in a comment": "# Flows\n# " + CLEAN,
    "header in a comment, spaces": "# from source to target\n# " + text(" "),
    "blank rows": CLEAN.replace("\n", "\n\n") + "  \n",
    "header case": text(header=[" Layer", "SOURCE ", "Target", "WEIGHT"]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("weight,", "weight"),
    "notes with line breaks": FRAME.assign(note='two\n"lines"').to_csv(index=False),
    "footer": CLEAN + '\nSource: Customs, 2024\n"Figures are provisional."\n',
    "flags": text(",", "{} p".format),
    "row numbers": FRAME.to_csv(index_label="#"),
    "column order": FRAME[HEADER[::-1]].to_csv(index=False),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_text_as_users_save_it(links, form):
    assert links(SAVED_AS[form]) == LINKS


@pytest.mark.parametrize(
    ("ending", "pack"),
    [
        ("gz", gzip.compress),
        ("BZ2", bz2.compress),
        ("xz", lzma.compress),
        *(
            (ending, partial(pa.compress, codec=codec, asbytes=True))
            for ending, codec in [("zst", "zstd"), ("lz4", "lz4")]
        ),
    ],
)
def test_compressed(links, refusal, save, ending, pack):
    packed = pack(CLEAN.encode())
    assert links(save(packed, f"f.csv.{ending}")) == LINKS
    assert "damaged" in refusal(save(packed[:-30], f"f.csv.{ending}"))


def test_archive_with_code_lists_beside_the_data(links, tmp_path):
    with zipfile.ZipFile(tmp_path / "bulk.zip", "w") as archive:
        archive.writestr("flags.csv", "flag,meaning\nA,official\n")
        archive.writestr("data.csv", CLEAN)
    assert links(tmp_path / "bulk.zip") == LINKS


@pytest.mark.parametrize("frame", [FRAME, FRAME.astype("category"), FRAME.astype(object), FRAME.set_index("layer")])
def test_parquet_and_data_frames(links, tmp_path, frame):
    frame.to_parquet(tmp_path / "f.parquet", row_group_size=2)
    assert links(tmp_path / "f.parquet") == links(frame) == LINKS


def test_typed_codes_read_as_their_digits(links, tmp_path):
    frame = pd.DataFrame({"source": [10, 9], "target": [9.0, 2.5]}, index=[7, 3])
    frame.to_parquet(tmp_path / "flows.parquet")
    assert (
        links(tmp_path / "flows.parquet") == links(frame) == [("flows", "10", "9", None), ("flows", "9", "2.5", None)]
    )


@pytest.mark.parametrize("column", ["source", "weight"])
@pytest.mark.parametrize("rows", [[1], [0, 1, 2, 3, 4]])
def test_nulls_are_refused(refusal, tmp_path, column, rows):
    cells = [None if row in rows else cell for row, cell in enumerate(FRAME[column])]
    frame = FRAME.assign(**{column: cells})
    frame.to_parquet(tmp_path / "f.parquet")
    for source in (frame, tmp_path / "f.parquet"):
        assert f"row {rows[0] + 1}: the {column} is empty" in refusal(source)


def test_workbook(links, refusal, workbook):
    offset = [[], [None, "Trade"], *([None, *row] for row in [HEADER, *LINKS])]
    assert links(workbook({"Notes": [["About", "this"]], "Data": offset})) == LINKS
    years = workbook({"2010": [HEADER, *LINKS], "2011": [[], HEADER, LINKS[0], [], ["a", "b", "c", "n/a"]]})
    assert "--sheet" in refusal(years)
    assert links(years, sheet="2010") == links(years, sheet=2010) == links(years, sheet=1) == LINKS
    assert 'sheet "2011", row 5: the weight is "n/a"' in refusal(years, sheet="2011")
    assert '"2010", "2011"' in refusal(years, sheet="2012")


def test_a_true_number_in_a_workbook_never_has_a_thousands_mark(refusal, workbook):
    rows = [HEADER, ["x", "a", "b", 1.234], ["x", "a", "c", "12,5"], ["x", "a", "d", "7,5"]]
    assert "row 2" in refusal(workbook({"Data": rows}))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_accent_is_read(flows, encoding):
    rows = "".join(f"n{number},m\n" for number in range(40_000))
    assert "Côte" in flows(f"source,target\n{rows}Côte,m\n".encode(encoding)).node_names


def test_an_accent_beyond_the_examined_part_is_utf8_or_refused(flows, refusal, monkeypatch):
    monkeypatch.setattr("triads_cli.ingest.readers.delimited._EXAMINED", 1000)
    content = "source,target\n" + "".join(f"n{number},m\n" for number in range(5000)) + "Côte,m\n"
    assert "Côte" in flows(content).node_names
    assert "--encoding cp1252" in refusal(content.encode("cp1252"))
    assert "Côte" in flows(content.encode("cp1252"), encoding="cp1252").node_names


def test_arrow_is_never_lent_pythons_bytes():
    """Its threads would need the interpreter to release them, and now and then abort a run that has just ended."""
    content = CLEAN.encode()
    buffer = owned_by_arrow(content)
    assert buffer.to_pybytes() == content
    assert buffer.address != pa.py_buffer(content).address


def test_other_encodings_are_named(flows, refusal):
    content = "source,target\nŁódź,Plzeň\n".encode("cp1250")
    assert flows(content, encoding="cp1250").node_names == ["Plzeň", "Łódź"]
    assert "--encoding" in refusal(content, encoding="utf-8")
    assert "--encoding" in refusal(content, encoding="polish")


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)])
def test_ambiguous_numbers(links, refusal, cell, point, comma):
    content = f"source;target;weight\na;b;7\nb;c;{cell}\n"
    assert f'row 3: "{cell}" is ambiguous' in refusal(content)
    assert links(content, decimal=".")[1][3] == point
    assert links(content, decimal=",")[1][3] == comma
    assert links(content + "c;d;0.5\n")[1][3] == point
    assert links(content + "c;d;0,5\n")[1][3] == comma


def test_a_point_between_commas_is_a_decimal_point(links):
    assert links("source,target,weight\na,b,1.234\n")[0][3] == 1.234


def test_a_point_between_bars_is_ambiguous(refusal):
    assert '"1.234" is ambiguous' in refusal("source|target|weight\na|b|1.234\n")


def test_mixed_decimal_marks_are_never_dropped_as_missing(refusal):
    assert 'row 3: "2,5"' in refusal("source;target;weight\na;b;1.5\nb;c;2,5\nc;d;3.5\n", missing="drop")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\n\n# nothing\n", "is empty"),
        ("source,target\n", "no rows of data"),
        ("source,target\n,\n", "no rows of data"),
        (bytes(range(256)) * 4, "not a text file"),
        ("source,target,weight\na,b,1\n\nb,c", 'row 4: "b,c" has 2 cell'),
        ("source,target,weight\na,b,1\nKorea, Rep.,c,2\n", "row 3"),
        ("source,target,weight\na,b,1,5\nb,c,2,5\n", "row 2"),
        ('layer,source,target,weight,note\nx,a,b,1,"oops\nx,b,c,2,\nx,c,d,3,\n', "row 2: a quotation mark"),
        ('Title\n\nsource,target,weight\n"a\nb",c,1\n\n# note\nc,d,?\n', "row 8: the weight"),
        ("Title\r\n\r\nsource,target,weight\r\na,c,1\r\n\r\nc,d,?\r\n", "row 6: the weight"),
        ("source,target\na,b\n#a,c\n", 'row 3: "#a" may be a code'),
        ("source,target\na,#N/A\n", 'row 2: the target is "#N/A"'),
        ("source:target\na:b\n", "--separator"),
    ],
)
def test_broken_text(refusal, content, words):
    message = refusal(content)
    assert "flows.csv" in message
    assert words in message


def test_hashtags_are_codes(flows):
    assert flows("source,target\n#a,#b\n#b,#c\n").node_names == ["#a", "#b", "#c"]


def test_a_comment_is_seen_in_a_column_that_is_not_used(links):
    content = "id,source,target\n1,a,b\n# 2,b,c\n"
    assert links(content, columns={"layer": False, "weight": False}) == [("flows", "a", "b", None)]


@pytest.mark.parametrize("header", ["layer,source,target,weight\n", ""])
def test_a_comment_that_could_be_data_is_refused(links, refusal, header):
    settings = {} if header else {"header": False, "columns": {"layer": 1, "source": 2, "target": 3, "weight": 4}}
    content = header + '{},"a, b",c,5\nx,a,b,1\n'
    message = refusal(content.format("# 2 fuel oil"), **settings)
    assert all(words in message for words in (f"row {1 + bool(header)}:", "quotes", "delete the line"))
    assert links(content.format('"# 2 fuel oil"'), **settings) == [("# 2 fuel oil", "a, b", "c", 5), ("x", "a", "b", 1)]


def test_blank_rows_shift_no_message_when_a_file_takes_both_parsers(refusal):
    repeated = "layer,source,target,weight,lot\n\nx,a,b,1,#1\n\nx,a,b,2,#2\nx,b,a,3,#3\n"
    assert all(words in refusal(repeated) for words in ("row 5 repeats", "of row 3", '"lot" ("#1", "#2")'))
    assert 'row 3: the weight is "?"' in refusal('source,target,weight\n\na, "b",?\nb,c,2\n')


@pytest.mark.parametrize("name", ["f.parquet", "f.xlsx", "f.zip", "f.csv.gz"])
def test_wrong_ending(refusal, save, name):
    assert f"{name} is damaged" in refusal(save(CLEAN, name))


def test_not_a_file(refusal, tmp_path):
    assert "does not exist" in refusal(tmp_path / "absent.csv")
    assert "is a folder" in refusal(tmp_path)


MATRIX = [("flows", "01", "1", 2.5), ("flows", "01", "NA", 3.0), ("flows", "NA", "01", 4.0)]


@pytest.mark.parametrize(
    "content",
    [
        ",01,1,NA\n01,0,2.5,3\n1,0,0,0\nNA,4,0,9\n",
        "Use table\n\nfrom/to;NA;1;01\n01;3;2,5;\n1;0;;0\n\nNA;;0;4\n",
        '"01" "1" "NA"\n"01" 0 2.5 3\n"1" 0 0 0\n"NA" 4 0 0\n',
        ",01,1,NA,Total\n01,0,2.5,3,5.5\n1,0,0,0,0\nNA,4,0,0,4\n",
    ],
)
def test_matrix_rows_supply_columns(links, content):
    assert links(content, matrix=True, totals="drop") == MATRIX


def test_matrix_in_other_containers(links, workbook, tmp_path):
    labels, cells = ["01", "1", "NA"], [[0, 2.5, 3], [0, 0, 0], [4, 0, 0]]
    frame = pd.DataFrame(cells, labels, labels)
    frame.to_parquet(tmp_path / "flows.parquet")
    rows = [[], [None, "to", *labels], *([None, label, *row] for label, row in zip(labels, cells, strict=True))]
    for source in (frame, tmp_path / "flows.parquet", workbook({"Use": rows})):
        assert links(source, matrix=True) == MATRIX


def test_pandas_periods_are_periods(flows):
    months = pd.period_range("2021-12", periods=2, freq="M")
    frame = pd.DataFrame({"source": "a", "target": "b", "weight": [1, 2], "month": months})
    assert [key.period for key in flows(frame, columns={"period": "month"}).layer_keys] == ["2021-12", "2022-01"]


def test_bad_matrices(refusal):
    assert 'row 3, column "a": the weight is empty' in refusal(",a,b\na,0,1\nb,,0\n", matrix=True)
    assert 'rows only: "c"; of columns only: "b"' in refusal(",a,b\na,0,1\nc,1,0\n", matrix=True)
    assert "--matrix" in refusal(",a,b\na,0,1\nb,1,0\n")


@pytest.mark.parametrize("other", ["1234", " 1234", "1 234"])
def test_a_number_does_not_depend_on_how_others_are_written(links, other):
    content = f"source,target,weight\na,b,{other}\nb,c,1e-120\n"
    assert links(content, min_weight=1e-30) == [("flows", "a", "b", 1234)]


def test_a_footer_is_a_note_but_a_cut_row_is_not(flows, refusal, cases, workbook, links):
    columns = {"layer": 1, "source": 2, "target": 3, "weight": 4}
    result = flows(cases / "statline.csv", columns=columns)
    assert (len(result.weight), result.weight.sum()) == (8, 43_257)
    assert "Bron: CBS" in result.notes[0]
    assert links(workbook({"Data": [HEADER, *LINKS, [], ["Special value"], [":", "not available"]]})) == LINKS
    for last in ("Raw met\n", "Cast iro", "Steel\n", "Raw metal,a"):
        assert "row 3" in refusal(f"layer,source,target,weight\nRaw metal,a,b,1\n{last}")


def test_stata(panel, refusal, save, cases):
    columns = {"country": "location_code", "activity": "hs_product_code", "value": "export_value"}
    cells = panel(cases / "atlas.dta", columns=columns)
    assert (len(cells), cells[2020, "Aland", "Plastics"]) == (18, 8337)
    assert "damaged" in refusal(save((cases / "atlas.dta").read_bytes()[:300], "cut.dta"))


def test_merged_cells(links, refusal, tmp_path):
    years = pd.concat([FRAME.assign(year=2020), FRAME.assign(year=2021, weight=1.0)])
    years.set_index(["year", "layer"]).to_excel(tmp_path / "merged.xlsx")
    assert links(tmp_path / "merged.xlsx", where=("year=2020",)) == LINKS
    saved_as_text = years.assign(year=years.year.mask(years.year.duplicated()).astype("Int64")).to_csv(index=False)
    assert "Fill the column down" in refusal(saved_as_text, where=("year=2020",))
    with_blank_rows = "year,layer,source,target,weight\n2020,x,a,b,1\n,,,,\n,,,,\n,x,b,c,1\n,x,c,a,1\n"
    assert 'row 5: "year" is empty' in refusal(with_blank_rows, where=("year=2020",))


def test_a_spare_column_of_arrays(links):
    """Which is what pandas makes of a Parquet file's lists."""
    frame = FRAME.assign(invoices=list(np.ones((len(FRAME), 2))))
    halves = pd.concat([frame.assign(weight=frame.weight / 2)] * 2)
    assert links(halves, duplicates="sum") == LINKS


def test_hidden_sheets_and_errors(links, refusal, workbook):
    path = workbook({"Old": [HEADER, ["x", "a", "b", "#DIV/0!"]], "New": [["item", *HEADER[1:]], *LINKS]})
    book = openpyxl.load_workbook(path)
    book["Old"].sheet_state = "hidden"
    book.save(path)
    assert 'sheet "New" has no column "layer"' in refusal(path)
    assert links(path, columns={"layer": 1}) == LINKS
    assert '"#DIV/0!", which is the error' in refusal(path, sheet="Old")


def test_parquet_checksums(refusal, tmp_path):
    path = tmp_path / "f.parquet"
    pq.write_table(pa.table(FRAME), path, compression="none", write_page_checksum=True, write_statistics=False)
    path.write_bytes(path.read_bytes().replace(b"wheat", b"whaat"))
    assert "damaged" in refusal(path)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("Pajek", None),
        ("GML", 'Creator "someone"\ngraph\n[\n  node [ id 1 ]\n]\n'),
        ("GraphML", '<?xml version="1.0"?>\n<graphml>\n<graph edgedefault="directed"/>\n</graphml>\n'),
    ],
)
def test_graph_formats_are_refused_by_name(refusal, cases, kind, content):
    assert f"is a {kind} file" in refusal(content or cases / "pajek.net")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_is_read_once(links, refusal, tmp_path):
    def through_a_pipe(content):
        path = tmp_path / f"pipe{len(content)}"
        os.mkfifo(path)
        threading.Thread(target=path.write_bytes, args=[content.encode()], daemon=True).start()
        return path

    assert links(through_a_pipe(CLEAN)) == LINKS
    assert 'the weight is "?"' in refusal(through_a_pipe(CLEAN + "x,a,b,?\n"))


def test_a_large_file_that_is_cut_once_it_is_open(save):
    """A mapped file would end the process with SIGBUS."""
    path = save("source,target,note\n" + f"a,b,{'x' * 1000}\n" * 20_000)
    table = open_table(path, Request(TableSpec(), "flows", ("source", "target")))
    os.truncate(path, 0)
    assert table.read([0])[0][0].tolist() == ["a"] * 20_000


def test_limits(refusal, save, workbook, tmp_path, monkeypatch):
    assert "limit is 20,000" in refusal("a," * 100_000 + "\n1,2\n")
    assert "100,001 layers" in refusal(pd.DataFrame({"layer": range(100_001), "source": "a", "target": "b"}))
    book = openpyxl.load_workbook(path := workbook({"Data": [HEADER]}))
    book["Data"]["XFD1000000"] = 1
    book.save(path)
    assert "XFD1000000" in refusal(path)
    monkeypatch.setattr("triads_cli.ingest.readers._HARMLESS_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "f.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("f.csv", "0" * 10**6)
    for path in (tmp_path / "f.zip", save(gzip.compress(b"0" * 10**6), "f.gz")):
        assert "200 times" in refusal(path)
