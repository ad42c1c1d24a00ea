"""What both analyses do with their output folder: reopen it, and find out which files are up to date."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

import msgspec

from triads_cli import __version__
from triads_cli.ingest.labels import Labels, read_labels
from triads_cli.pipeline.provenance import fingerprint
from triads_cli.pipeline.runner import Runner, Task
from triads_cli.pipeline.settings import SettingsType, checked, merged
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.workspace import Manifest, Workspace
from triads_cli.text import counted, listed, listing

Given = Mapping[str, Any]
log = logging.getLogger("triads")


class BaseStudy(Generic[SettingsType]):
    analysis: ClassVar[str]
    fixed_by_fit: ClassVar[tuple[str, ...]]  # the settings that later stages cannot change
    settings_type: type[SettingsType]

    def __init__(self, workspace: Workspace, manifest: Manifest, settings: SettingsType) -> None:
        self.workspace, self.settings = workspace, settings
        self.manifest = msgspec.structs.replace(manifest, settings=settings.stored())
        self._changed = [name for name, value in manifest.settings.items() if value != self.manifest.settings.get(name)]
        self.runner = Runner(settings)
        self._notes: dict[Path, dict[str, Any] | None] = {}

    @classmethod
    def of_input(
        cls, workspace: Workspace, settings: SettingsType, files: Sequence[Path], digest: str | None, contents: Any
    ) -> Self:
        """For input that has just been read. `digest` is None if some of it came from no file."""
        manifest = Manifest(
            version=__version__,
            analysis=cls.analysis,
            settings={},
            inputs=[path.name for path in files],
            input_fingerprint=digest or fingerprint(msgspec.to_builtins(contents, str_keys=True)),
            contents=msgspec.json.decode(msgspec.json.encode(contents)),
        )
        return cls(workspace, manifest, settings)

    @classmethod
    def of_same_input(cls, workspace: Workspace, settings: SettingsType, digest: str | None) -> Self | None:
        """The stored study under these settings, if it was made from the same input."""
        manifest = workspace.stored_manifest()
        return cls(workspace, manifest, settings) if manifest and manifest.input_fingerprint == digest else None

    @classmethod
    def stored(cls, out: Path, given: Given) -> Self:
        """As `fit` left it, under the settings that a later stage may change."""
        workspace = Workspace(out, cls.analysis)
        manifest = workspace.manifest()
        changes = {name: value for name, value in given.items() if name not in cls.fixed_by_fit}
        return cls(workspace, manifest, checked(cls.settings_type, merged(manifest.settings, changes)))

    @classmethod
    @contextmanager
    def resumed(cls, out: Path, given: Given) -> Iterator[Self]:
        with Workspace(out, cls.analysis).locked():
            yield cls.stored(out, given)

    @cached_property
    def labels(self) -> Labels:
        return read_labels(self.settings.labels)

    def name_unlabelled(self, kind: str, codes: Sequence[str]) -> None:
        if unnamed := self.labels.unnamed(kind, codes):
            log.info("labels: no name for %s: %s", counted(len(unnamed), f"{kind} code"), listing(unnamed))

    def notes(self, artifact: Artifact) -> dict[str, Any] | None:
        """None until the file is up to date."""
        if self._notes.get(artifact.path) is None:
            self._notes[artifact.path] = artifact.notes()
        return self._notes[artifact.path]

    def lacks(self, artifact: Artifact) -> bool:
        return self.notes(artifact) is None

    def require(self, artifacts: Iterable[Artifact], stage: str) -> None:
        for artifact in filter(self.lacks, artifacts):
            if self._changed:
                names = listed(f"`{name}`" for name in self._changed)
                raise self.workspace.too_early(stage, f"no results for the {names} now given", ", and give it the same")
            path = artifact.path.relative_to(self.workspace.root).as_posix()
            raise self.workspace.too_early(stage, f"no whole, up-to-date {path}")

    def keep_only(self, folders: Iterable[str], wanted: Iterable[Artifact]) -> None:
        """Store the settings, and delete what was made from other data or with other settings."""
        self.workspace.save(self.manifest)
        self.workspace.sweep(folders, wanted, is_current=lambda artifact: not self.lacks(artifact))

    def do(self, stage: str, tasks: Sequence[Task[Any]]) -> None:
        self.runner.run(stage, tasks)
        if self.settings.scheduler:  # only there does a run outlive a worker
            self.workspace.sweep_unfinished()
        log.info("%s: %s", stage, "done" if tasks else "up to date")
