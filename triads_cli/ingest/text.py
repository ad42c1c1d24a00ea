"""Bytes to text."""

import mmap
from typing import TypeAlias, cast

from triads_cli.errors import InputError
from triads_cli.ingest.request import Request

Content: TypeAlias = bytes | mmap.mmap

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_EXAMINED = 1 << 24  # bytes; all of a huge file would take half as long as parsing it


def as_utf8(name: str, content: Content, request: Request) -> Content:
    """UTF-8 is passed on without a copy, and checked as it is parsed."""
    import chardet  # slow to import, and of no use for other formats

    encoding = (
        request.spec.encoding
        or chardet.detect(cast(bytes, content), include_encodings=_ENCODINGS, max_bytes=_EXAMINED)["encoding"]
    )
    if encoding is None:
        raise InputError(f"{name} is not a text file. Give a .csv, .tsv, .parquet or .xlsx file, with that ending.")
    try:
        return content if encoding.lower() in ("ascii", "utf-8", "utf-8-sig") else str(content, encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise wrong_encoding(name, error, request) from error


def wrong_encoding(name: str, error: Exception, request: Request) -> InputError:
    return InputError(
        f"{name} is not in the expected encoding ({error}). "
        f"Save it as UTF-8, or name its encoding, as in {request.option('encoding', 'cp1252')}."
    )
