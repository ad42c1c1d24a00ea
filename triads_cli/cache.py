"""Where compiled code and other costly, rebuildable files are kept."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

_SEAL = "checksum"
_VERSIONS_KEPT = 4
_SECONDS_KEPT = 14 * 24 * 3600


@cache
def cache_folder() -> Path:
    """Return the first folder that is ours and writable: cron jobs often have no home, or a read-only one."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (Path.home may raise)
    chosen = os.environ.get("TRIADS_CACHE") or os.environ.get("NUMBA_CACHE_DIR")
    for folder in (Path(chosen or Path(home, "triads")), Path(tempfile.gettempdir(), f"triads-{user}")):
        try:
            if folder.is_absolute() or chosen:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                # Code is loaded from here, so a folder that someone else prepared will not do.
                if folder.stat().st_uid == user == folder.lstat().st_uid:
                    return folder.resolve()
        except OSError:
            continue
    return Path(tempfile.mkdtemp(prefix="triads-"))


def cache_version(name: str, version: str) -> Path:
    """Return the folder for one version of something cached, and delete those of versions no longer in use.

    A version ends in a `checksum_of`. A run whose folder is deleted under it only has to build its files again.
    """
    folder = cache_folder() / f"{name}-{version}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        ours = [path for path in folder.parent.iterdir() if re.fullmatch(rf"{name}-.+-[0-9a-f]{{16}}", path.name)]
        for rank, (used, path) in enumerate(sorted(((path.stat().st_mtime, path) for path in ours), reverse=True)):
            if path != folder and (rank >= _VERSIONS_KEPT or time.time() - used > _SECONDS_KEPT):
                shutil.rmtree(path, ignore_errors=True)
    return folder


def checksum_of(files: Iterable[Path]) -> str:
    """Return 16 hexadecimal digits that depend on the files' content."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:16]


def seal(folder: Path) -> None:
    """Record that the folder's files are complete."""
    (folder / _SEAL).write_text(checksum_of(_files_in(folder)))


def discard_unless_sealed(folder: Path) -> None:
    """Delete the folder's files, unless they are as they were when it was sealed."""
    with suppress(OSError):
        if (folder / _SEAL).read_bytes() == checksum_of(_files_in(folder)).encode():
            return
    with suppress(OSError):
        for path in _files_in(folder):
            path.unlink(missing_ok=True)


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file() and path.name != _SEAL]
