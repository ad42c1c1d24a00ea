import pytest

from triads_cli.errors import InputError
from triads_cli.ingest.panels import read_panel
from triads_cli.ingest.spec import ConcordanceSpec, InputSpec

PANEL = "year,country,activity,value\n2011,NA,0111,1\n2010.0,NA,0112,2\n2010,NA,0111,4\n2010,DE,111,8\n2010,FR,9,0\n"
CODED = PANEL.replace(",111,", ",1110,").replace(",9,", ",0900,")


@pytest.fixture
def cells(save):
    def read(content, **settings):
        panel = read_panel([save(content, "exports.csv")], InputSpec(**settings), "products")
        indices = zip(panel.year, panel.country, panel.activity, panel.value, strict=True)
        assert set(panel.country) == set(range(len(panel.countries)))
        return [(panel.years[y], panel.countries[c], panel.activities[a], value) for y, c, a, value in indices]

    return read


def test_sorted_positive_cells(cells):
    assert cells(PANEL) == [
        (2010, "DE", "111", 8),
        (2010, "NA", "0111", 4),
        (2010, "NA", "0112", 2),
        (2011, "NA", "0111", 1),
    ]


def test_digits_cut_and_sum(cells):
    assert cells(CODED, digits=2) == [(2010, "DE", "11", 8), (2010, "NA", "01", 6), (2011, "NA", "01", 1)]


def test_a_single_year(cells):
    assert (
        cells(PANEL, year=2011) == cells("country,activity,value\nNA,0111,1\n", year=2011) == [(2011, "NA", "0111", 1)]
    )
    assert cells(",x,y\nNA,1,0\n", year=2011, matrix=True) == [(2011, "NA", "x", 1)]


def test_countries_through_a_concordance(cells, save):
    regions = ConcordanceSpec(file=str(save("iso,region\nDE,all of us\nFR,all of us\nNA,SACU\n")), kind="country")
    assert [cell[1] for cell in cells(PANEL, concordances=(regions,))] == ["SACU", "SACU", "all of us", "SACU"]


@pytest.mark.parametrize(
    ("content", "settings", "words"),
    [
        (
            PANEL + "2010,DE,9,-1\n",
            {},
            'row 7: the value -1 is negative. Correct it, or leave out the row with `negative = "drop"`',
        ),
        (PANEL + "2010,NA,0112,1\n", {}, '`duplicates = "sum"`'),
        (PANEL + "2010,NA,TOTAL,6\n", {}, '`totals = "drop"`'),
        (PANEL + "2010Q1,NA,9,1\n", {}, 'row 7: "2010Q1" is not a year'),
        (PANEL + "Total,NA,9,1\n", {"totals": "keep"}, '"Total" is not a year'),
        (PANEL, {"year": 1999}, 'only for "2010", "2011"'),
        ("country,activity,value\nNA,1,1\n", {}, "`year = 2017`"),
        ("year,country,hs,value\n2010,NA,1,1\n", {}, '`columns.activity = "NAME"`'),
    ],
)
def test_messages_name_config_keys(cells, content, settings, words):
    with pytest.raises(InputError) as caught:
        cells(content, **settings)
    message = str(caught.value)
    assert words in message
    assert "[products]" in message
    assert " --" not in message
