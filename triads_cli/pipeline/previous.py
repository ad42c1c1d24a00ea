"""`OUT/previous/`: the run that the last change of data or settings replaced, from which the change can be undone.

It is a complete output folder. Its stage files are hard links, so those that the change left alone take no more disk.
A change goes in four steps, and after a kill `recover` takes it back or completes it:

1. Take a snapshot of the folder.
2. Delete the outdated files, take back those of `previous/` that hold again, and write the new manifest.
3. Rename the snapshot. From here on the change stands.
4. Move the snapshot into `previous/`.

An unfinished run never pushes out a finished one. It goes to `previous/unfinished/` instead. And when a finished run
moves in, the one that was there waits in a hidden folder until the new run has its report: a later stage may yet give
the settings under which it holds again.
"""

import logging
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from triads_cli.pipeline.files import move_in, remove, remove_if_empty, restrict, write_if_changed
from triads_cli.pipeline.results import ResultFolder, belongs_to, is_finished_run
from triads_cli.pipeline.settings import changed_settings, with_files
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.workspace import (
    KEPT_FOLDERS,
    MANIFEST,
    RESULT_FOLDERS,
    SCAN_PARTS,
    SPARE_MANIFEST,
    Manifest,
    Workspace,
    is_taken,
    size_text,
)
from triads_cli.text import counted, listed, listing

log = logging.getLogger("triads")
_MARKER = ".triads-previous"
_SNAPSHOT, _REPLACED, _OLDER = ".triads-snapshot", ".triads-replaced", ".triads-older"
_REPORTED, _OLD_NEWS = ".triads-reported", ".triads-old-news"


class Previous:
    """The earlier state of one output folder."""

    def __init__(self, live: Workspace) -> None:
        usual, other = live.shown / "previous", live.shown / "triads-previous"
        is_users = is_taken(usual) and not (usual / _MARKER).exists()  # the name was free in format 1
        self.live = live
        self.folder = self._at(other if is_users or (other / _MARKER).exists() else usual)
        self._unfinished = self._at(self.folder.shown / "unfinished")
        self._older = self._at(self.folder.shown / _OLDER)
        self._snapshot = self._at(self.folder.shown / _SNAPSHOT)
        self._kept = (self.folder, self._unfinished, self._older)

    def change_to(
        self,
        manifest: Manifest,
        wanted: Sequence[Artifact],
        outdated: Sequence[Path],
        scan: Mapping[str, Any] | None = None,
    ) -> bool:
        """Give the folder a new manifest, keep what that replaces, and take back whatever holds again.

        `scan` has the settings of a scan that is to replace the folder's, which is a change under the same manifest.
        Returns whether there was any work to keep.
        """
        old, is_finished = self.live.stored_manifest(), is_finished_run(self.live)
        if old is None or not (is_finished or outdated or self.live.stage_files([SCAN_PARTS])):
            remove(outdated)
            self._take_back(manifest, wanted, scan)
            self.live.save(manifest)
            return False
        self._take_snapshot(old)
        remove(outdated)
        self._take_back(manifest, wanted, scan)
        self.live.save(manifest)
        slot = self._unfinished if not is_finished and is_finished_run(self.folder) else self.folder
        slot.root.mkdir(exist_ok=True)
        self._snapshot.root.rename(slot.root / _REPLACED)
        self._move_in(slot)
        return True

    def recover(self) -> None:
        """Take back or complete a change that a kill interrupted."""
        if old := self._snapshot.stored_manifest():
            for path in self._snapshot.stage_files():
                _link(path, self.live.root / path.relative_to(self._snapshot.root))
            for name in RESULT_FOLDERS:
                ResultFolder(self.live.root, name).copy_from(ResultFolder(self._snapshot.root, name))
            self.live.save(old)
            (self._snapshot.root / MANIFEST).unlink()
        if self._snapshot.root.exists():
            shutil.rmtree(self._snapshot.root)
        for slot in (self._unfinished, self.folder):
            if (slot.root / _REPLACED).exists():
                self._move_in(slot)
        if (self.folder.root / _MARKER).exists():
            self.drop_older_if_finished()
            self._follow_permissions()
            self._mend_records()

    def drop_older_if_finished(self) -> None:
        """Go back to one generation, once the folder has a report again."""
        if self._older.root.exists() and is_finished_run(self.live):
            shutil.rmtree(self._older.root)

    def notes(self, artifact: Artifact) -> dict[str, Any] | None:
        """Return the notes of a kept file that could stand in for `artifact`, or None if there is none."""
        name = artifact.path.relative_to(self.live.root)
        found = (replace(artifact, path=place.root / name).notes() for place in self._kept)
        return next((notes for notes in found if notes is not None), None)

    def sample_bytes(self) -> int:
        """Return the disk that giving up the stored samples would free."""
        live = {path.stat().st_ino for path in self.live.stage_files(["sample"])}
        sizes = {status.st_ino: status.st_size for status in map(Path.stat, self._samples())}
        return sum(size for inode, size in sizes.items() if inode not in live)

    def make_room(self, needed: float = 0) -> None:
        """Give up the stored samples, unless there is room for `needed` bytes and for a run like the previous one."""
        if samples := self._samples():
            others = set(_own_files(self.folder)) - set(samples)
            needed += sum(path.stat().st_size for path in others if path.exists())
            if self.live.free_disk() < needed:
                remove(self._older.stage_files(["sample"]))  # they were soon to go anyway
            if self.live.free_disk() < needed:
                self.give_up_samples()

    def give_up_samples(self) -> None:
        """Delete the stored samples, which are nearly all of the size and can be drawn again."""
        if size := self.sample_bytes():
            remove(self._samples())
            self.folder.tidy()
            self._tell_of_samples(size)

    def note_reported(self) -> None:
        """Remember that `compare --check` has told of the last change."""
        with suppress(OSError):  # who may only read the folder is told again
            (self.folder.root / _REPORTED).touch()

    def note_unchanged_run(self) -> None:
        """Remember that a run changed nothing, so that a change that has been reported is not reported again."""
        if (self.folder.root / _REPORTED).exists():
            (self.folder.root / _REPORTED).replace(self.folder.root / _OLD_NEWS)

    def is_old_news(self) -> bool:
        """Tell whether the last change has been reported, and a later run changed nothing."""
        return (self.folder.root / _OLD_NEWS).exists()

    def _at(self, root: Path) -> Workspace:
        return Workspace(root, self.live.analysis)

    def _samples(self) -> list[Path]:
        return [path for place in self._kept for path in place.stage_files(["sample"])]

    def _tell_of_samples(self, size: float) -> None:
        log.warning(
            "The disk is short, so %s gives up its stored samples (%s). Its other results stay.",
            *(self.folder.shown, size_text(size)),
        )

    def _take_snapshot(self, manifest: Manifest) -> None:
        live, root = self.live.root, self._snapshot.root
        self.folder.root.mkdir(exist_ok=True)
        if not (self.folder.root / _MARKER).exists():
            (self.folder.root / _MARKER).touch()
            restrict(self.folder.root, like=live)
        self.make_room()
        root.mkdir()
        left_out = 0
        # Copies, not links, of the results: people open them, and a program that saves in place would change both.
        for path in filter(Path.exists, _result_files(self.live)):
            shutil.copy2(path, _with_folder(path, root / path.relative_to(live)))
        for path in sorted(self.live.stage_files(), key=lambda path: path.is_relative_to(live / "sample")):
            copy = root / path.relative_to(live)
            if not _link(path, copy, spare_disk=0.2 if path.is_relative_to(live / "sample") else 0):
                left_out += path.stat().st_size
        if left_out:
            self._tell_of_samples(left_out)
        write_if_changed(root / MANIFEST, self.folder.encode(manifest))
        with suppress(FileNotFoundError):
            restrict(root / MANIFEST, like=live / MANIFEST)

    def _take_back(self, manifest: Manifest, wanted: Sequence[Artifact], scan: Mapping[str, Any] | None) -> None:
        live, restored, has_report = self.live.root, 0, False
        for source in self._kept:
            if (earlier := source.stored_manifest()) is None:
                continue
            kept = set(source.stage_files())
            for artifact in wanted:
                copy = source.root / artifact.path.relative_to(live)
                if copy in kept and not artifact.path.exists() and replace(artifact, path=copy).is_current():
                    restored += _link(copy, artifact.path)
            holds_scan = _has_scan(source, manifest, scan)
            is_restored = is_same_run(earlier, manifest) and (holds_scan or not scan)
            needs_scan = not has_report and not _has_scan(self.live, manifest, scan)
            if (holds_scan or is_restored) and needs_scan:  # perhaps an unfinished one
                for path in source.stage_files([SCAN_PARTS]):
                    restored += _link(path, live / SCAN_PARTS / path.name)
                ResultFolder(live, "scan").copy_from(ResultFolder(source.root, "scan"))
            if is_restored and is_finished_run(source) and not has_report:  # the latest, where scans differ
                has_report = True
                for name in ("private", "report"):
                    ResultFolder(live, name).copy_from(ResultFolder(source.root, name))
        if restored:
            log.info("previous: took back %s from %s", counted(restored, "file"), self.folder.shown)

    def _move_in(self, slot: Workspace) -> None:
        if slot is self.folder:
            news = (slot.root / name for name in (_REPORTED, _OLD_NEWS))
            for path in (*news, *_own_files(self._unfinished), self._unfinished.root / MANIFEST):
                path.unlink(missing_ok=True)
            if (slot.root / _REPLACED / MANIFEST).exists() and (slot.root / MANIFEST).exists():
                self._set_aside()
        move_in(slot.root / _REPLACED, slot.root, MANIFEST, lambda: _own_files(slot))
        self._mend_records()
        for place in (self._unfinished, self.folder):
            place.tidy()
            for name in RESULT_FOLDERS:
                remove_if_empty(place.root / name)
        remove_if_empty(self._unfinished.root)

    def _set_aside(self) -> None:
        """Move the files of the run in `previous/` to the hidden folder, and delete the spare copies of its records."""
        root, files = self.folder.root, _own_files(self.folder)
        for path in filter(Path.exists, files):
            path.replace(_with_folder(path, self._older.root / path.relative_to(root)))
        if manifest := self.folder.stored_manifest():
            write_if_changed(self._older.root / MANIFEST, self._older.encode(manifest))
            restrict(self._older.root / MANIFEST, like=root / MANIFEST)
        for name in RESULT_FOLDERS:
            ResultFolder(root, name).spare_record.unlink(missing_ok=True)
        (root / SPARE_MANIFEST).unlink(missing_ok=True)

    def _mend_records(self) -> None:
        """Give the manifest and the records spare copies, as in any output folder, and mend each from the other."""
        if not (self.folder.root / _REPLACED).exists():
            self.folder.mend_manifest()
            for name in RESULT_FOLDERS:
                ResultFolder(self.folder.root, name).repair()

    def _follow_permissions(self) -> None:
        """Close to others whatever the user has since closed in the folder itself."""
        for place in self._kept:
            results = (str(path.relative_to(place.root)) for path in _result_files(place))
            for name in (*KEPT_FOLDERS, *RESULT_FOLDERS, MANIFEST, *results):
                with suppress(FileNotFoundError, NotADirectoryError):
                    restrict(place.root / name, like=self.live.root / name)


def is_same_run(first: Manifest, second: Manifest) -> bool:
    """Tell whether two manifests have the same data and settings, wherever the files that they name now are."""
    first, second = (
        msgspec.structs.replace(manifest, settings=with_files(manifest.settings, os.path.basename))
        for manifest in (first, second)
    )
    return first == second


def describe_change(
    old: Manifest, new: Manifest, before: set[Path], after: set[Path], redone: set[Path]
) -> tuple[str, bool]:
    """Say what changed, and whether it looks like a slip and not like the next night's data.

    The sets hold layers' files: those before and after the change, and those that it made outdated.
    """
    settings = changed_settings(old.settings, new.settings)
    changes = [f"{name} from {earlier} to {later}" for name, earlier, later in settings[:6]]
    if len(settings) > 6:
        changes.append(counted(len(settings) - 6, "more setting"))
    if old.inputs != new.inputs:
        changes.append(f"the input from {listing(old.inputs, 3)} to {listing(new.inputs, 3)}")
    if (old.version, old.draws_version, old.format) != (new.version, new.draws_version, new.format):
        changes.append("the version of triads")
    layers = {"changed": redone & after if old.version == new.version else set(), "added": after - before}
    layers["removed"] = before - after
    if counts := [f"{counted(len(files), 'layer')} {how}" for how, files in layers.items() if files]:
        changes.append(listed(counts))
    # A nightly file often has the date in its name.
    old_names, new_names = ({re.sub(r"\d+", "", name) for name in manifest.inputs} for manifest in (old, new))
    is_slip = bool(settings) or not old_names <= new_names or 2 * len(before - after) >= max(len(before), 1)
    return "; ".join(changes) or "the input file, but none of its layers", is_slip


def _has_scan(folder: Workspace, manifest: Manifest, settings: Mapping[str, Any] | None) -> bool:
    record = ResultFolder(folder.root, "scan").stored_record()
    return bool(record and belongs_to(record, manifest) and (settings or {}).items() <= record["settings"].items())


def _own_files(folder: Workspace) -> list[Path]:
    """List all that triads wrote there, except the manifest."""
    return [*folder.stage_files(), *_result_files(folder)]


def _result_files(folder: Workspace) -> list[Path]:
    return [path for name in RESULT_FOLDERS for path in ResultFolder(folder.root, name).own_files()]


def _with_folder(path: Path, copy: Path) -> Path:
    """Make the folders that `copy` needs, no more open than those of `path`, and return `copy`."""
    if not copy.parent.is_dir():
        _with_folder(path.parent, copy.parent).mkdir()
        restrict(copy.parent, like=path.parent)
    return copy


def _link(path: Path, copy: Path, spare_disk: float = 0) -> bool:
    """Give a file a second name. Where that is impossible, copy it, if that leaves this share of the disk free."""
    _with_folder(path, copy).unlink(missing_ok=True)
    try:
        os.link(path, copy)
    except OSError:
        disk = shutil.disk_usage(copy.parent)
        if spare_disk and disk.free - path.stat().st_size < spare_disk * disk.total:
            return False
        shutil.copy2(path, copy)
    restrict(copy, like=copy.parent)
    return True
