import csv
import io

import pandas as pd
import pytest

from triads_cli.report.csv import to_csv


def cells(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+3 -6", "-2", "@SUM(A1)", " =1", "\tx"])
@pytest.mark.parametrize("kind", ["object", "string", "category"])
def test_formulas_stay_text(text, kind):
    assert cells(to_csv(pd.DataFrame({"name": [text]}, dtype=kind))) == [{"name": f"'{text}"}]


def test_other_text_and_numbers_are_untouched():
    names = ["Côte d'Ivoire", 'a,"b"\nc', "0111", "a=b", None]
    numbers = [-1.5, 0.1 + 0.2, 1e-300, -7.0, None]
    content = to_csv(pd.DataFrame({"name": names, "z": numbers}))
    assert content.startswith(b"\xef\xbb\xbf")
    assert [row["name"] or None for row in cells(content)] == names
    assert [float(row["z"]) if row["z"] else None for row in cells(content)] == numbers
