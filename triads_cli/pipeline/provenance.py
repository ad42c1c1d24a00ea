"""Fingerprints of data and settings, and the versions that made an output."""

import hashlib
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from triads_cli import __version__
from triads_cli.errors import InputError, TriadsError
from triads_cli.pipeline.files import has_good_checksum

FORMAT = 2
_WITHOUT_CHECKSUMS = 1  # the format


def fingerprint(*parts: Any) -> str:
    """Return a digest of arrays and JSON-like values."""
    digest = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        data = np.ascontiguousarray(part).data if is_array else msgspec.json.encode(part, order="sorted")
        digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()[:32]


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def input_fingerprint(inputs: Sequence[Sequence[Path]], settings: Any) -> str | None:
    """Return a digest of groups of files and of the settings that read them.

    It is None if some input is a DataFrame (an empty group) or a pipe, which can be read only once.
    """
    if not all(inputs) or any(path.exists() and not path.is_file() for files in inputs for path in files):
        return None
    try:
        digests = [[(path.name, file_digest(path)) for path in files] for files in inputs]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from error
    return fingerprint(__version__, settings, digests)


@contextmanager
def unchanged(files: Sequence[Path]) -> Iterator[None]:
    """Stop after the block if any of the files was written or replaced during it, whatever else went wrong."""
    before = {path: _stamp(path) for path in files if path.is_file()}
    try:
        yield
    finally:
        for path, stamp in before.items():
            if not path.is_file() or _stamp(path) != stamp:
                raise TriadsError(f"{path} changed while it was being read. Run again when it is complete.")


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def decode_checked(data: bytes, folder: Path) -> dict[str, Any] | None:
    """Decode a manifest or a record of `folder`. Return None if it is damaged, and refuse one of a newer format."""
    try:
        content = msgspec.json.decode(data, type=dict[str, Any])
    except (msgspec.MsgspecError, ValueError):
        return None
    version = content.get("format")
    if isinstance(version, int) and version > FORMAT:
        if has_good_checksum(re.sub(rb'"format": \d,', b'"format": %d,' % FORMAT, data, count=1)):
            return None  # it is ours, and the damage is in that very digit
        raise InputError(
            f"{folder} has format version {version}, and this triads knows version {FORMAT}. "
            "Upgrade triads, or choose another folder."
        )
    had_checksum = content.pop("checksum", None) is not None
    return content if has_good_checksum(data) or (version == _WITHOUT_CHECKSUMS and not had_checksum) else None


@cache
def versions() -> dict[str, str]:
    """Return the versions of triads, of Python and of the libraries that can affect a result."""
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "pyarrow", "joblib")}
    return {"triads-cli": __version__, "python": platform.python_version(), **libraries}
