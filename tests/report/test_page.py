"""What the pages of both analyses are built on."""

import numpy as np
import pandas as pd
import pytest

from triads_cli.report import page
from triads_cli.report.results import packed, shortened


@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[:-3], lambda content: content.replace(b"first", b"fir\xfft")],
    ids=["empty", "cut short", "changed"],
)
def test_the_chart_bundle_is_built_once_and_again_when_damaged(tmp_path, monkeypatch, damage):
    bundles = iter(["// the first bundle", "// the second bundle"])
    monkeypatch.setattr(page, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(page.vl_convert, "javascript_bundle", lambda: next(bundles))
    assert [page._vega_bundle() for _ in range(2)] == ["// the first bundle"] * 2
    [cached] = tmp_path.iterdir()
    cached.write_bytes(damage(cached.read_bytes()))
    assert [page._vega_bundle() for _ in range(2)] == ["// the second bundle"] * 2


def test_shortened_numbers_keep_counts_exact():
    values = shortened(np.array([46640576.0, -1.23456789, 0.0, 1.23456e-9, np.nan]))
    assert values == pytest.approx([46640576, -1.235, 0, 1.235e-9, np.nan], rel=1e-12, abs=0, nan_ok=True)


def test_packed_columns_keep_text_and_what_is_missing():
    frame = pd.DataFrame({"code": ["0111", None], "triad": pd.array([None, 9], "Int64"), "links": [1, 2]})
    assert packed(frame) == {"code": ["0111", None], "triad": [None, 9], "links": [1, 2]}
