"""Bytes to text."""

from typing import TypeAlias

import pyarrow as pa

from triads_cli.errors import InputError
from triads_cli.ingest.request import Request

Content: TypeAlias = bytes | pa.Buffer

_UTF8 = ("ascii", "utf-8", "utf-8-sig")
_RECOGNISED = (*_UTF8, "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_EXAMINED = 1 << 24  # bytes; all of a huge file would take half as long as parsing it


def as_utf8(name: str, content: Content, request: Request) -> pa.Buffer:
    """UTF-8 is passed on as it is, and checked as it is parsed."""
    import chardet  # slow to import, and of no use for other formats

    start = bytes(content[: _EXAMINED + 1])  # one more tells chardet that the last character may be cut
    encoding = (
        request.spec.encoding or chardet.detect(start, include_encodings=_RECOGNISED, max_bytes=_EXAMINED)["encoding"]
    )
    if encoding is None:
        raise InputError(f"{name} is not a text file. Give a .csv, .tsv, .parquet or .xlsx file, with that ending.")
    try:
        return _owned_by_arrow(content if encoding.lower() in _UTF8 else str(content, encoding).encode())
    except (UnicodeError, LookupError) as error:
        raise wrong_encoding(name, error, request) from error


def _owned_by_arrow(content: Content) -> pa.Buffer:
    """Arrow's threads let go of their input late. Were it Python's, that would abort a process that is exiting."""
    if isinstance(content, pa.Buffer):
        return content
    copy = pa.BufferOutputStream()
    copy.write(content)
    return copy.getvalue()


def wrong_encoding(name: str, error: Exception, request: Request) -> InputError:
    return InputError(
        f"{name} is not in the expected encoding ({error}). "
        f"Save it as UTF-8, or name its encoding, as in {request.option('encoding', 'cp1252')}."
    )
