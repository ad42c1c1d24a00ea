from pathlib import Path

import pytest

from triads_cli.errors import InputError
from triads_cli.ingest.flows import read_flows
from triads_cli.ingest.panels import read_panel
from triads_cli.ingest.spec import InputSpec


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, byte for byte."""

    def write(content, name="flows.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def workbook(tmp_path):
    """Write a workbook from lists of rows, by sheet."""
    import openpyxl

    def write(sheets, name="flows.xlsx"):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def flows(save):
    """Read the text of a file, a path, several paths or a data frame."""

    def read(source, **settings):
        source = save(source) if isinstance(source, str | bytes) else source
        return read_flows([source] if hasattr(source, "suffix") else source, InputSpec(**settings))

    return read


@pytest.fixture
def links(flows):
    """Likewise, as a list of (layer, source, target, weight)."""

    def read(source, **settings):
        result = flows(source, **settings)
        weights = [None] * len(result.layer) if result.weight is None else result.weight.tolist()
        return [
            (result.layer_keys[layer].name, result.node_names[source], result.node_names[target], weight)
            for layer, source, target, weight in zip(result.layer, result.source, result.target, weights, strict=True)
        ]

    return read


@pytest.fixture
def refusal(flows):
    """The one-line message with which an input is refused."""

    def read(source, **settings):
        with pytest.raises(InputError) as caught:
            flows(source, **settings)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return read


@pytest.fixture
def cases():
    """Small files with invented values, in the shapes of real downloads."""
    return Path(__file__).parent / "cases"


@pytest.fixture
def panel(save):
    """Read the text of a file or a path as a panel, and give its values by year, country and activity."""

    def read(source, **settings):
        result = read_panel([save(source) if isinstance(source, str) else source], InputSpec(**settings), "products")
        cells = zip(result.year, result.country, result.activity, result.value, strict=True)
        return {(result.years[y], result.countries[c], result.activities[a]): value for y, c, a, value in cells}

    return read
