import pytest

from triads_cli.errors import InputError
from triads_cli.ingest.labels import read_labels
from triads_cli.ingest.spec import LabelSpec


@pytest.fixture
def labels(save):
    return lambda content, **settings: read_labels([LabelSpec(file=str(save(content, "names.csv")), **settings)])


@pytest.mark.parametrize(
    "content",
    [
        "code,name\nNA,Namibia\n",
        "Name;Code\nNamibia;NA\n",
        "NA,Namibia\nDE,Germany\n",
        "n,ISO code,Description\n1,NA,Namibia\n",
    ],
)
def test_a_plain_table(labels, content):
    assert labels(content).name("node", ["NA", "FR"]) == ["Namibia", "FR"]
    assert labels(content).unnamed("layer", ["NA", "FR"]) == ["FR"]


def test_kinds_share_codes(labels):
    names = labels("code,name,kind\n1,Wheat,layer\n1,Albania,Node\n")
    assert (names.name("layer", ["1"]), names.name("node", ["1"])) == (["Wheat"], ["Albania"])
    assert names.unnamed("product", ["1"]) == read_labels([]).unnamed("layer", ["1"]) == []
    assert labels("code,name\n1,Wheat\n", kind="layer").name("node", ["1"]) == ["1"]


def test_leading_zeros_are_bridged_only_without_doubt(labels):
    assert labels("code,name\n011,a\n2,b\n").name("node", ["11", "02"]) == ["a", "b"]
    assert labels("code,name\n0111,a\n").name("layer", ["0111", "111"]) == ["a", "111"]
    assert labels("code,name\n011,a\n0011,b\n").name("layer", ["11"]) == ["11"]


def test_sheets_that_fit_equally_name_nothing(workbook):
    header = ["code", "name"]
    path = workbook({"A": [header, ["1", "one"], ["2", "two"]], "B": [header, ["1", "un"]], "Notes": [["Read me"]]})
    names = read_labels([LabelSpec(file=str(path))])
    assert names.name("layer", ["1", "2"]) == ["one", "two"]
    assert names.unnamed("layer", ["1"]) == ["1"]
    assert read_labels([LabelSpec(file=str(path), sheet="B")]).name("layer", ["1"]) == ["un"]


def test_the_first_file_wins(save):
    specs = [LabelSpec(file=str(save(f"code,name\n1,{name}\n{name},2\n", f"{name}.csv"))) for name in "ab"]
    assert read_labels(specs).name("layer", ["1", "b"]) == ["a", "2"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("code,name\n1,a\n1,b\n", 'row 3: the code "1" is named both'),
        ("code,name,kind\n1,a,sector\n", 'row 2: "sector" is not a kind'),
        ("code\n1\n", 'no column "name"'),
        ("code,name\n", "names no code"),
    ],
)
def test_bad_tables(labels, content, words):
    with pytest.raises(InputError, match=words):
        labels(content)
