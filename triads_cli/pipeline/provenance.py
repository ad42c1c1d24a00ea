"""Fingerprints, and the record that says how an output was made."""

import hashlib
import platform
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from triads_cli import __version__
from triads_cli.errors import InputError
from triads_cli.pipeline.settings import files_named

FORMAT = 2


def fingerprint(*parts: Any) -> str:
    """A digest of arrays and JSON-like values."""
    digest = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        data = np.ascontiguousarray(part).data if is_array else msgspec.json.encode(part, order="sorted")
        digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def input_fingerprint(inputs: Sequence[Sequence[Path]], spec: Any) -> str:
    """Of input files, the settings that read them and the files that those settings name."""
    try:
        digests = [[(path.name, file_digest(path)) for path in files] for files in [*inputs, files_named(spec)]]
        return fingerprint(__version__, spec, digests)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from error


@cache
def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "pyarrow", "joblib")}
    return {"triads-cli": __version__, "python": platform.python_version(), **libraries}
