"""Tables as CSV files that open properly in a spreadsheet."""

import codecs
import io

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# A spreadsheet runs a cell that starts like this as a formula, quoted or not.
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def to_csv(frame: pd.DataFrame) -> bytes:
    """Write UTF-8 with the byte-order mark that Excel needs. Text that looks like a formula gains a `'`."""
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    file = io.BytesIO()
    file.write(codecs.BOM_UTF8)
    pyarrow.csv.write_csv(pa.Table.from_arrays([_inert(column) for column in table.columns], table.column_names), file)
    return file.getvalue()


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put a `'` before each text that looks like a formula. Most columns repeat a few texts, and have none."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    if is_text and pc.match_substring_regex(column.unique(), _FORMULA_START).true_count:
        return pc.replace_substring_regex(column, _FORMULA_START, r"'\1")
    return column
