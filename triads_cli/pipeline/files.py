"""Writes, replaces and removes files so that a kill damages nothing and no permission gets looser."""

import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

TEMPORARY = ".triads-*.tmp"
_OWNER, _OTHERS_READ = 0o700, 0o044
_CHECKSUM_DIGITS, _JSON_END = 32, b'"\n}\n'


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden file beside `path`, which takes its place and its permissions if the block ends well."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(TEMPORARY.replace("*", secrets.token_hex(8)))
    try:
        if path.exists():
            temporary.touch()
            restrict(temporary, like=path)
        yield temporary
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def write_if_changed(path: Path, data: bytes) -> None:
    """Replace the file unless it already holds `data`."""
    if bytes_of(path) != data:
        with replacing(path) as temporary:
            temporary.write_bytes(data)


def bytes_of(path: Path) -> bytes:
    """Return a file's content, which is empty if there is no such file."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def move_in(source: Path, target: Path, index: str, old_files: Callable[[], Iterable[Path]]) -> None:
    """Replace the `old_files` of `target` by all files of `source`, and remove `source`.

    `index` is the file that makes a set of files complete. It is written, deleted and moved last, so after a kill the
    same call finishes the exchange, or throws away a `source` that was never complete. Old and new files are never in
    `target` together. The folder itself stays, with its permissions, links to it and other people's files.
    """
    if (source / index).exists():
        names = sorted(
            (Path(folder, name).relative_to(source) for folder, _, files in os.walk(source) for name in files),
            key=lambda name: name == Path(index),
        )
        for folder in sorted({name.parent for name in names}):
            (target / folder).mkdir(parents=True, exist_ok=True)
            restrict(target / folder, like=source / folder)
        for name in names:
            restrict(source / name, like=target / name if (target / name).exists() else (target / name).parent)
        if (target / index).exists():
            old = list(old_files())
            remove({*old} - {target / name for name in names})  # which may come back, and must then be as closed
            for path in [*old, target / index]:
                path.unlink(missing_ok=True)
        for name in names:
            (source / name).replace(target / name)
    if source.exists():
        shutil.rmtree(source)


def restrict(path: Path, like: Path) -> None:
    """Take from `path` every permission of other users that `like` does not give them."""
    own, model = path.stat(), like.stat()
    allowed = model.st_mode | _OWNER
    if stat.S_ISREG(model.st_mode) and own.st_gid != model.st_gid:
        try:
            os.chown(path, -1, model.st_gid)
        except OSError:
            allowed &= ~stat.S_IRWXG
    if own.st_mode & ~allowed & 0o077:
        _change_mode(path, own.st_mode & (allowed | ~0o077))


def remove(paths: Iterable[Path]) -> None:
    """Delete files. If the user had closed one to others, close its folder, from which new files take their limits."""
    usual = _usual_mode()
    for path in paths:
        with suppress(FileNotFoundError):
            if closed := usual & ~path.stat().st_mode & _OTHERS_READ:
                _change_mode(path.parent, path.parent.stat().st_mode & ~(closed | closed >> 1 | closed >> 2))
            path.unlink()


def remove_if_empty(folder: Path) -> None:
    """Delete an empty folder, unless the user has closed it to others: it would come back open."""
    with suppress(OSError):
        if not _usual_mode() & ~folder.stat().st_mode & 0o077:
            folder.rmdir()


def with_checksum(content: Mapping[str, Any]) -> bytes:
    """Encode `content` as readable JSON whose last entry is a checksum of all the bytes before it."""
    text = msgspec.json.format(msgspec.json.encode({**content, "checksum": ""}))
    return _ended(text.removesuffix(_JSON_END.rstrip()))


def has_good_checksum(data: bytes) -> bool:
    """Tell whether `data` is exactly what `with_checksum` returned."""
    return data == _ended(data[: -_CHECKSUM_DIGITS - len(_JSON_END)])


def _ended(start: bytes) -> bytes:
    return start + hashlib.sha256(start).hexdigest()[:_CHECKSUM_DIGITS].encode() + _JSON_END


def _change_mode(path: Path, mode: int) -> None:
    with suppress(PermissionError):  # a colleague's folder, or a disk that has no permissions
        path.chmod(stat.S_IMODE(mode))


def _usual_mode() -> int:
    """Return the permissions that a new folder gets."""
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o777 & ~mask
