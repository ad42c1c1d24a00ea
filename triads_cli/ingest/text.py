"""Bytes to text."""

import codecs
import mmap
from typing import TypeAlias

from triads_cli.errors import InputError
from triads_cli.ingest.header import Request

Content: TypeAlias = bytes | mmap.mmap

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE = 1 << 16


def as_utf8(name: str, content: Content, request: Request) -> Content:
    import chardet

    encoding = request.spec.encoding or chardet.detect(_sample(content), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not a text file. Give a .csv, .tsv, .parquet or .xlsx file, with that ending.")
    try:
        return content if codecs.lookup(encoding).name == "utf-8" else str(content, encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise unreadable(name, error, request) from error


def _sample(content: Content) -> bytes:
    """The stretch with the first accent, which may lie far down. Examining everything would double the load time."""
    start = next((at for at in range(0, len(content), _SAMPLE) if not content[at : at + _SAMPLE].isascii()), 0)
    return content[start : start + 4 * _SAMPLE]


def unreadable(name: str, error: Exception, request: Request) -> InputError:
    return InputError(
        f"{name} cannot be read as text ({error}). "
        f"Save it as UTF-8, or name its encoding, as in {request.option('encoding', 'cp1250')}."
    )
