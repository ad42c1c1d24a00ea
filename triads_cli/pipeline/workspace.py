"""The output folder: who may write to it, its manifest, and which of its files are ours."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from triads_cli.errors import InputError, TriadsError
from triads_cli.nulls.models import MODELS
from triads_cli.pipeline.files import (
    TEMPORARY,
    bytes_of,
    remove,
    remove_if_empty,
    restrict,
    with_checksum,
    write_if_changed,
)
from triads_cli.pipeline.provenance import FORMAT, decode_checked
from triads_cli.pipeline.settings import files_named, with_files
from triads_cli.pipeline.store import STAGE_FILE, Artifact

MANIFEST = "triads.json"
SCAN_PARTS = ".triads-scan-parts"
PERMUTATIONS = ".triads-permutations"
STAGE_FOLDERS = ("layers", "known", "fit", "sample", "count", "calibration", "given", "money", "sensitivity")
KEPT_FOLDERS = (*STAGE_FOLDERS, SCAN_PARTS, PERMUTATIONS)  # whose files `previous/` keeps
RESULT_FOLDERS = ("private", "scan", "report")
SPARE_MANIFEST = ".triads-manifest.json"
_MARKER = ".triads"
_LOCK = ".triads.lock"
_RESERVED = (*STAGE_FOLDERS, *RESULT_FOLDERS, "previous", MANIFEST)
_COMMANDS = {"triads": "triads", "synergy": "triads synergy"}


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """What `fit` leaves for the later stages. `contents` is each analysis's own."""

    format: int = FORMAT
    version: str  # of the triads that read the input and fitted the models
    drawn_by: str = ""  # the version that drew the samples, if that was a later one
    analysis: str
    settings: dict[str, Any]
    inputs: list[str]
    input_fingerprint: str
    warnings: list[str] = []  # what reading found that casts doubt on the result
    notes: list[str] = []  # what reading recognised and chose
    contents: dict[str, Any]

    @property
    def draws_version(self) -> str:
        return self.drawn_by or self.version


class Workspace:
    """An output folder of one analysis. `shown` is its path as the user gave it."""

    def __init__(self, root: Path, analysis: str) -> None:
        self.root = root.absolute()
        self.shown = root
        self.analysis = analysis

    @classmethod
    def found_at(cls, root: Path) -> "Workspace":
        """Open a folder of either analysis."""
        return cls(root, (_stored_content(root) or {}).get("analysis", "triads"))

    @contextmanager
    def locked(self, *, create: bool = False) -> Iterator[None]:
        """Hold the folder for one run. The system lets go of the lock when its process ends, however it ends."""
        if not create:
            self.manifest()
        is_new = not self.root.exists()
        self._refuse_foreign()
        self.root.mkdir(parents=True, exist_ok=True)
        lock = self._acquire_lock()
        try:
            self.stored_manifest()
            yield
        finally:
            lock.release()
            if not (self.root / _MARKER).exists():  # nothing was written, so leave no trace
                with suppress(OSError):
                    (self.root / _LOCK).unlink(missing_ok=True)
                    if is_new:
                        self.root.rmdir()

    def stored_manifest(self) -> Manifest | None:
        """Return None if both its copies are gone or damaged. `fit` then writes it again, and uses finished files."""
        content = _stored_content(self.shown)
        try:
            manifest = msgspec.convert(content, Manifest)
        except msgspec.ValidationError:
            return None
        if manifest.analysis != self.analysis:
            raise InputError(
                f"{self.shown} holds the results of `{_COMMANDS.get(manifest.analysis)} fit`, another analysis. "
                "Use that analysis's commands, or another folder."
            )
        relative = (content or {}).get("relative_paths", {})
        settings = with_files(manifest.settings, lambda file: self._find(file, relative.get(file)))
        return msgspec.structs.replace(manifest, settings=settings)

    def manifest(self) -> Manifest:
        """Return the manifest, or stop and ask for `fit`."""
        manifest = self.stored_manifest()
        if manifest is None:
            raise self.too_early("fit", "no fitted layers")
        return manifest

    def encode(self, manifest: Manifest) -> bytes:
        """Return the manifest's file. It also says how to reach each named file from here, in case both are moved."""
        relative = {}
        for file in files_named(manifest.settings):
            with suppress(ValueError):  # on another of Windows's drives
                relative[str(file)] = Path(os.path.relpath(file, self.root)).as_posix()
        return with_checksum({**msgspec.structs.asdict(manifest), "relative_paths": relative})

    def save(self, manifest: Manifest) -> None:
        """Write the manifest and a spare copy. This also claims the folder, so it comes before any other file."""
        if not (self.root / _MARKER).exists():
            (self.root / _MARKER).write_text("This folder is written by triads.\n")
        self._write_manifest(self.encode(manifest))

    def mend_manifest(self) -> None:
        """Restore the manifest or its spare copy from the other."""
        copies = (bytes_of(self.root / name) for name in (MANIFEST, SPARE_MANIFEST))
        if whole := next((data for data in copies if decode_checked(data, self.shown)), None):
            self._write_manifest(whole)

    def too_early(self, stage: str, lack: str, advice: str = "") -> InputError:
        """Return the error that names the command to run first."""
        command = f"{_COMMANDS[self.analysis]} {stage} {'... -o ' if stage == 'fit' else ''}{self.shown}"
        return InputError(f"{self.shown} has {lack}. Run `{command}` first{advice}.")

    def stage_files(self, stages: Iterable[str] = KEPT_FOLDERS) -> list[Path]:
        """List our own files in these stages' folders."""
        folders = (folder for folder in self._folders(stages) if folder.is_dir())
        return [path for folder in folders for path in folder.iterdir() if STAGE_FILE.fullmatch(path.name)]

    def outdated(
        self,
        stages: Iterable[str],
        wanted: Iterable[Artifact],
        is_current: Callable[[Artifact], bool] = Artifact.is_current,
    ) -> list[Path]:
        """List our own files in these stages' folders, except those that are wanted and current."""
        present = self.stage_files(stages)
        by_path = {artifact.path: artifact for artifact in wanted} if present else {}
        return [path for path in present if not (path in by_path and is_current(by_path[path]))]

    def sweep(self, stages: Iterable[str], wanted: Iterable[Artifact]) -> None:
        """Delete our own files in these stages' folders, except those that are wanted and current."""
        stages = list(stages)
        remove(self.outdated(stages, wanted))
        self.tidy(stages)

    def tidy(self, stages: Iterable[str] = KEPT_FOLDERS) -> None:
        """Delete what killed writers left, and empty stage folders. An output folder inside this one is left alone."""
        folders = [folder for folder in self._folders(stages) if not (folder / _MARKER).exists()]
        for path in (path for folder in (self.root, *folders) for path in folder.glob(TEMPORARY)):
            path.unlink(missing_ok=True)
        for folder in folders:
            remove_if_empty(folder)

    def free_disk(self) -> int:
        """Return the free bytes on the disk that takes the samples."""
        samples = self.root / "sample"
        return shutil.disk_usage(samples if samples.exists() else self.root).free

    def _write_manifest(self, data: bytes) -> None:
        for name in (MANIFEST, SPARE_MANIFEST):
            write_if_changed(self.root / name, data)
        restrict(self.root / SPARE_MANIFEST, like=self.root / MANIFEST)

    def _folders(self, stages: Iterable[str]) -> list[Path]:
        return [self.root / stage / model for stage in stages for model in (*MODELS, "")]

    def _find(self, file: str, relative: str | None) -> str:
        """Prefer the file that was moved or copied with this folder. Format 1 does not say where, so look beside it."""
        if relative is None and Path(file).exists():
            return file
        nearby = os.path.normpath(self.root / (relative or Path("..", Path(file).name)))
        return nearby if Path(nearby).exists() and nearby != os.path.normpath(file) else file

    def _acquire_lock(self) -> BaseFileLock:
        lock: BaseFileLock = FileLock(self.root / _LOCK, timeout=0, fallback_to_soft=False)
        try:
            try:
                lock.acquire()
            except OSError as error:
                if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                    raise
                lock = SoftFileLock(self.root / ".triads-running.lock", timeout=0)  # this disk has no locks
                lock.acquire()
        except Timeout:
            stale = f" If there is no such run, delete {lock.lock_file}." if isinstance(lock, SoftFileLock) else ""
            raise TriadsError(
                f"Another run is using {self.shown}. Wait for it, or choose another folder.{stale}"
            ) from None
        return lock

    def _refuse_foreign(self) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.shown} is a file. Name a folder for the results.")
        for path in (self.root / name for name in _RESERVED):
            if path.is_symlink() and not path.exists():
                raise InputError(
                    f"{self.shown / path.name} is a link to {path.readlink()}, which does not exist. "
                    "Make that folder, or delete the link."
                )
        if (self.root / _MARKER).exists() or self.stored_manifest():
            return
        # A linked report/ is meant to share its folder, and publishing overwrites no one's file there.
        names = [name for name in _RESERVED if name != "report" or not (self.root / name).is_symlink()]
        if taken := [name for name in names if is_taken(self.root / name)]:
            raise InputError(
                f"{self.shown} holds {', '.join(taken)}, which triads did not write. Choose another folder."
            )


def is_taken(path: Path) -> bool:
    """Tell whether there is a file of this name, or a folder with something in it."""
    return any(path.iterdir()) if path.is_dir() else path.exists()


def size_text(size: float) -> str:
    """Write a number of bytes, as in `1.2 GB`."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def _stored_content(root: Path) -> dict[str, Any] | None:
    return decode_checked(bytes_of(root / MANIFEST), root) or decode_checked(bytes_of(root / SPARE_MANIFEST), root)
