"""The output folder: who may write to it, what it holds, and what no longer belongs in it."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from triads_cli.errors import InputError, TriadsError
from triads_cli.nulls.models import MODELS
from triads_cli.pipeline.provenance import FORMAT
from triads_cli.pipeline.store import STAGE_FILE, Artifact, replacing

MANIFEST = "triads.json"
_MARKER = ".triads"
_LOCK = ".triads.lock"
_RESERVED = (
    "layers",
    "fit",
    "sample",
    "count",
    "calibration",
    "money",
    "given",
    "known",
    "sensitivity",
    "report",
    "scan",
    MANIFEST,
)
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
    contents: dict[str, Any]

    @property
    def draws_version(self) -> str:
        return self.drawn_by or self.version


class Workspace:
    def __init__(self, root: Path, analysis: str) -> None:
        self.root = root.absolute()
        self.shown = root
        self.analysis = analysis

    @classmethod
    def found_at(cls, root: Path) -> "Workspace":
        """For the commands that take either analysis."""
        with suppress(OSError, TypeError, KeyError, msgspec.MsgspecError):
            if msgspec.json.decode((root / MANIFEST).read_bytes())["analysis"] == "synergy":
                return cls(root, "synergy")
        return cls(root, "triads")

    @contextmanager
    def locked(self, *, create: bool = False) -> Iterator[None]:
        """Hold the folder for one run. The system lets go of the lock when its process ends, however it ends."""
        if not create:
            self.manifest()
        is_new = not self.root.exists()
        self._refuse_foreign()
        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise TriadsError(f"Another run is using {self.shown}. Wait for it, or choose another folder.") from None
        try:
            self.stored_manifest()
            yield
        finally:
            if not (self.root / _MARKER).exists():  # nothing was written, so leave no trace
                with suppress(OSError):
                    (self.root / _LOCK).unlink()
                    if is_new:
                        self.root.rmdir()
            lock.release()

    def stored_manifest(self) -> Manifest | None:
        """None if it is missing or damaged: `fit` then writes it again, and finished files are still used."""
        path = self.root / MANIFEST
        try:
            stored = msgspec.json.decode(path.read_bytes())
            refuse_newer(stored["format"], self.shown)
            manifest = msgspec.convert(stored, Manifest)
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError, msgspec.MsgspecError):
            return None
        if manifest.analysis != self.analysis:
            raise InputError(
                f"{self.shown} holds the results of `{_COMMANDS.get(manifest.analysis)} fit`, another analysis. "
                "Use that analysis's commands, or another folder."
            )
        return manifest

    def manifest(self) -> Manifest:
        manifest = self.stored_manifest()
        if manifest is None:
            raise self.too_early("fit", "no fitted layers")
        return manifest

    def save(self, manifest: Manifest) -> None:
        """Also claims the folder, so call it before writing any other file."""
        if not (self.root / _MARKER).exists():
            (self.root / _MARKER).write_text("This folder is written by triads.\n")
        if manifest != self.stored_manifest():
            with replacing(self.root / MANIFEST) as unfinished:
                unfinished.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))

    def too_early(self, stage: str, lack: str, advice: str = "") -> InputError:
        command = f"{_COMMANDS[self.analysis]} {stage} {'... -o ' if stage == 'fit' else ''}{self.shown}"
        return InputError(f"{self.shown} has {lack}. Run `{command}` first{advice}.")

    def sweep(
        self,
        folders: Iterable[str],
        wanted: Iterable[Artifact],
        is_current: Callable[[Artifact], bool] = Artifact.is_current,
    ) -> None:
        """Delete our own files in the stage `folders`, unless they are wanted and current."""
        by_path = {artifact.path: artifact for artifact in wanted}
        self.sweep_unfinished()
        for stage in (self.root / name for name in folders):
            for folder in (*(stage / model for model in MODELS), stage):
                for path in folder.glob("*.parquet"):
                    if STAGE_FILE.fullmatch(path.name) and not (path in by_path and is_current(by_path[path])):
                        path.unlink()
                with suppress(OSError):
                    folder.rmdir()

    def sweep_unfinished(self) -> None:
        """What killed writers left."""
        for depth in ("", "*/", "*/*/"):
            for path in self.root.glob(f"{depth}.triads-*.tmp"):
                path.unlink(missing_ok=True)

    def require_disk(self, needed: float, remedy: str) -> None:
        free = shutil.disk_usage(self.root).free
        if needed > free:
            raise TriadsError(
                f"{self.shown} needs {size_text(needed)} of disk and has {size_text(free)} free. {remedy}"
            )

    def _refuse_foreign(self) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.shown} is a file. Name a folder for the results.")
        if (self.root / _MARKER).exists() or self.stored_manifest():
            return
        taken = [name for name in _RESERVED if (self.root / name).exists()]
        if taken:
            raise InputError(
                f"{self.shown} holds {', '.join(taken)}, which triads did not write. Choose another folder."
            )


def refuse_newer(version: int, folder: Path) -> None:
    if version > FORMAT:
        raise InputError(
            f"{folder} has format version {version}, and this triads knows version {FORMAT}. "
            "Upgrade triads, or choose another folder."
        )


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
