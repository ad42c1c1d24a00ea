"""The one stage driver: `fit`, `sample`, `count` and `report`, for either analysis.

An analysis is a subclass of `Study`. It lists the steps of each stage, and the driver does those whose files are not
up to date. `given` holds settings, as in a config file.
"""

import errno
import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import msgspec

from triads_cli import __version__
from triads_cli.errors import TriadsError
from triads_cli.ingest.labels import Labels, read_labels
from triads_cli.ingest.loading import Sources
from triads_cli.pipeline.files import remove
from triads_cli.pipeline.previous import Previous, describe_change, is_same_run
from triads_cli.pipeline.provenance import FORMAT, fingerprint, input_fingerprint, unchanged
from triads_cli.pipeline.results import ResultFolder
from triads_cli.pipeline.runner import Runner, Task
from triads_cli.pipeline.settings import (
    SettingsType,
    changed_settings,
    checked,
    files_named,
    merged,
    with_defaults,
    with_files,
)
from triads_cli.pipeline.store import Artifact
from triads_cli.pipeline.workspace import RESULT_FOLDERS, Manifest, Workspace, size_text
from triads_cli.text import Show, counted, listed, listing

Given = Mapping[str, Any]
log = logging.getLogger("triads")


class Step(NamedTuple):
    """A task, the file that it writes, the stored samples that it reads, and about how many bytes it writes."""

    task: Task[Any]
    makes: Artifact
    needs: Sequence[Artifact] = ()
    disk: float = 0


class Reading(NamedTuple):
    """An input that has just been read: what the manifest keeps of it, and its layers for `write_layers`.

    The `warnings` cast doubt on the result and the `notes` say what was chosen. Every later run repeats both.
    """

    contents: Any
    layers: Any
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()


class Study(ABC, Generic[SettingsType]):
    """One analysis in its output folder."""

    analysis: ClassVar[str]
    folders: ClassVar[tuple[str, ...]]  # those that hold its stage files
    fixed_by_fit: ClassVar[tuple[str, ...]]  # the settings that later stages cannot change
    settings_type: type[SettingsType]

    # What each analysis says about itself.

    @staticmethod
    @abstractmethod
    def reading_settings(settings: SettingsType) -> Any:
        """Return the settings that decide which layers come out of the input."""

    @staticmethod
    @abstractmethod
    def read(inputs: Sequence[Sources], settings: SettingsType) -> Reading:
        """Read and check the input. Changes nothing in the folder."""

    @abstractmethod
    def write_layers(self, layers: Any) -> None:
        """Write those of `layer_files` that are not up to date."""

    @abstractmethod
    def layer_files(self) -> Iterable[Artifact]:
        """List the files that can be made from the input alone."""

    @abstractmethod
    def files(self) -> Iterable[Artifact]:
        """List every stage file that may stay in the folder."""

    @abstractmethod
    def check(self) -> None:
        """Refuse bad settings, labels or sizes before anything changes."""

    @staticmethod
    def check_report(settings: SettingsType) -> None:
        """Refuse settings with which networks can be drawn, but no report can be made."""

    @abstractmethod
    def fit_steps(self) -> list[Step]:
        """List the steps that fit the null models."""

    @abstractmethod
    def sample_steps(self) -> list[Step]:
        """List the steps that draw and store the ensembles."""

    @abstractmethod
    def count_steps(self) -> list[Step]:
        """List the steps that measure the stored ensembles."""

    @abstractmethod
    def count_unstored(self) -> None:
        """Bring the files of `count_steps` and `test_steps` up to date, and keep no samples."""

    def test_steps(self) -> list[Step]:
        """List the steps that need the layers and no ensemble. `count` does them, and `report` any that are left."""
        return []

    @abstractmethod
    def publish(self, show: Show | None) -> None:
        """Bring the report up to date, and show its summary."""

    def finish(self) -> None:
        """Tell of whatever failed on the way, at the end of every stage."""

    # What the driver gives them.

    def __init__(self, workspace: Workspace, manifest: Manifest, settings: SettingsType) -> None:
        self.workspace, self.settings = workspace, settings
        self.manifest = msgspec.structs.replace(manifest, format=FORMAT, settings=settings.stored())
        self._changed = [name for name, value in manifest.settings.items() if value != self.manifest.settings.get(name)]
        self.runner, self.previous = Runner(settings), Previous(workspace)
        self._notes: dict[Path, dict[str, Any] | None] = {}
        self._will_take_back = False  # whether `commit` is still to come, and will look in `previous/`

    @classmethod
    @contextmanager
    def from_input(cls, inputs: Sequence[Sources], out: Path, given: Given) -> Iterator[Self]:
        """Lock the folder and bring `layers/` up to date. Nothing changes until all input has been found good."""
        settings, workspace = checked(cls.settings_type, given), Workspace(out, cls.analysis)
        files = [list(sources) if isinstance(sources, Sequence) else [] for sources in inputs]
        reading_settings = msgspec.to_builtins(cls.reading_settings(settings))
        groups = [*files, *([path] for path in files_named(reading_settings))]
        with _in_use(workspace, create=True):
            with unchanged([path for paths in groups for path in paths]):
                # Without their folders, so that a project that has been moved is still up to date.
                digest = input_fingerprint(groups, with_files(reading_settings, os.path.basename))
                stored, reading = workspace.stored_manifest(), None
                study = cls(workspace, stored, settings) if stored and stored.input_fingerprint == digest else None
                if study is None or any(map(study.lacks, study.layer_files())):
                    reading = cls.read(inputs, settings)
                    study = cls(workspace, cls._manifest_of(reading, files, digest), settings)
            study.commit()
            if reading:
                study.write_layers(reading.layers)
                del reading
            yield study

    @classmethod
    def _manifest_of(cls, reading: Reading, files: Sequence[Sequence[Path]], digest: str | None) -> Manifest:
        contents = msgspec.json.decode(msgspec.json.encode(reading.contents))
        return Manifest(
            version=__version__,
            analysis=cls.analysis,
            settings={},
            inputs=[path.name for paths in files for path in paths],
            input_fingerprint=digest or fingerprint(contents),
            warnings=list(reading.warnings),
            notes=list(reading.notes),
            contents=contents,
        )

    @classmethod
    def stored(cls, out: Path, given: Given) -> Self:
        """Open the folder as `fit` left it, under the settings that a later stage may change."""
        workspace = Workspace(out, cls.analysis)
        manifest = workspace.manifest()
        changes = {name: value for name, value in given.items() if name not in cls.fixed_by_fit}
        return cls(workspace, manifest, checked(cls.settings_type, merged(manifest.settings, changes)))

    @classmethod
    @contextmanager
    def resumed(cls, out: Path, given: Given) -> Iterator[Self]:
        """Lock and open a folder whose fits are all there."""
        with _in_use(Workspace(out, cls.analysis)):
            study = cls.stored(out, given)
            study._will_take_back = not is_same_run(study.workspace.manifest(), study.manifest)
            study.require([*study.layer_files(), *(step.makes for step in study.fit_steps())], "fit")
            yield study

    def ready_to_draw(self) -> Self:
        """Return the study under which new samples may be drawn.

        Another version draws other samples from the same seed, so its samples and counts are then out of date.
        """
        if self.manifest.draws_version == __version__:
            return self
        log.warning("Version %s drew this folder's samples, so all are drawn anew.", self.manifest.draws_version)
        return type(self)(self.workspace, msgspec.structs.replace(self.manifest, drawn_by=__version__), self.settings)

    @cached_property
    def labels(self) -> Labels:
        return read_labels(self.settings.labels)

    def name_unlabelled(self, kind: str, codes: Sequence[str]) -> None:
        """Tell the user which codes the tables of labels lack."""
        if unnamed := self.labels.unnamed(kind, codes):
            log.info("labels: no name for %s: %s", counted(len(unnamed), f"{kind} code"), listing(unnamed))

    def notes(self, artifact: Artifact) -> dict[str, Any] | None:
        """Return what the file's writer noted, or None unless it is up to date or `commit` will take it back."""
        if self._has(artifact):
            return self._notes[artifact.path]
        return self.previous.notes(artifact) if self._will_take_back else None

    def lacks(self, artifact: Artifact) -> bool:
        """Tell whether the file has still to be made."""
        return self.notes(artifact) is None

    def undone(self, steps: Iterable[Step]) -> list[Step]:
        """Return the steps whose files have still to be made."""
        return [step for step in steps if self.lacks(step.makes)]

    def require(self, artifacts: Iterable[Artifact], stage: str) -> None:
        """Stop, naming the stage to run first, unless all these files are up to date."""
        for artifact in filter(self.lacks, artifacts):
            if self._changed:
                names = listed(f"`{name}`" for name in self._changed)
                raise self.workspace.too_early(stage, f"no results for the {names} now given", ", and give it the same")
            path = artifact.path.relative_to(self.workspace.root).as_posix()
            raise self.workspace.too_early(stage, f"no whole, up-to-date {path}")

    def require_disk(self, steps: Sequence[Step]) -> None:
        """Stop unless these steps' samples fit on the disk, once all samples that they replace are given up."""
        if needed := sum(step.disk for step in steps):
            replaced = self.workspace.outdated(["sample"], self.files(), self._has)
            free = self.workspace.free_disk() + self.previous.sample_bytes()
            free += sum(path.stat().st_size for path in replaced)
            if needed > free:
                raise TriadsError(
                    f"{self.workspace.shown} needs {size_text(needed)} of disk and can have {size_text(free)}. "
                    "Free some, give fewer --samples, or use `run`, which keeps none."
                )
            log.info("sample: needs about %s of disk", size_text(needed))

    def commit(self) -> None:
        """Store the settings. What was made from other data or with other settings goes to `previous/`."""
        self.check()
        for note in self.manifest.notes:
            log.info("%s", note)
        for warning in self.manifest.warnings:
            log.warning("%s", warning)
        old, self._will_take_back = self.workspace.stored_manifest(), False
        outdated = self.workspace.outdated(self.folders, self.files(), self._has)
        if old is None or is_same_run(old, self.manifest):
            self.workspace.save(self.manifest)
            remove(outdated)
            self.previous.note_unchanged_run()
        else:
            self._replace(old, outdated)
        self.workspace.tidy(self.folders)

    def replace_scan(self, **settings: Any) -> None:
        """Before a scan with these settings: keep one that has others in `previous/`, as after any change."""
        record = ResultFolder(self.workspace.root, "scan").stored_record()
        if record and (changes := changed_settings({name: record["settings"][name] for name in settings}, settings)):
            self.previous.change_to(self.manifest, [], [], scan=settings)
            change = "; ".join(f"the scan's {name} from {old} to {new}" for name, old, new in changes)
            self._tell_of_change(change, is_slip=True)

    def do(self, stage: str, steps: Iterable[Step]) -> None:
        """Do those of the steps whose files are not up to date."""
        if steps := self.undone(steps):
            self.previous.make_room(sum(step.disk for step in steps))
        self.runner.run(stage, [step.task for step in steps])
        if self.settings.scheduler:  # only there does a run outlive a worker
            self.workspace.tidy(self.folders)
        log.info("%s: %s", stage, "done" if steps else "up to date")

    def _has(self, artifact: Artifact) -> bool:
        if self._notes.get(artifact.path) is None:
            self._notes[artifact.path] = artifact.notes()
        return self._notes[artifact.path] is not None

    def _replace(self, old: Manifest, outdated: Sequence[Path]) -> None:
        """Move from the `old` manifest to this study's, and tell the user if that replaces any work."""
        before = set(self.workspace.stage_files(["layers"]))
        after = {file.path for file in self.layer_files() if file.path.parent.name == "layers"}
        if self.previous.change_to(self.manifest, list(self.files()), outdated):
            old = msgspec.structs.replace(old, settings=with_defaults(self.settings_type, old.settings))
            self._tell_of_change(*describe_change(old, self.manifest, before, after, set(outdated)))

    def _tell_of_change(self, change: str, is_slip: bool) -> None:
        log.log(
            logging.WARNING if is_slip else logging.INFO,
            "Changed since the last run: %s.\n"
            "What this replaces is kept in %s. To undo the change, run the earlier command again.",
            *(change, self.previous.folder.shown),
        )


@contextmanager
def _in_use(workspace: Workspace, *, create: bool = False) -> Iterator[None]:
    """Lock the folder, and finish whatever a killed run left half done."""
    with workspace.locked(create=create):
        try:
            for name in RESULT_FOLDERS:
                ResultFolder(workspace.root, name).repair()
            Previous(workspace).recover()
            yield
            Previous(workspace).drop_older_if_finished()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                Previous(workspace).give_up_samples()
            raise


Analysis = type[Study[Any]]
SomeStudy = TypeVar("SomeStudy", bound=Study[Any])


def run(analysis: Analysis, inputs: Sequence[Sources], out: Path, given: Given, show: Show | None = None) -> None:
    """Do all four stages, without keeping the samples."""
    analysis.check_report(checked(analysis.settings_type, given))
    with analysis.from_input(inputs, out, given) as study:
        study.do("fit", study.fit_steps())
        study.count_unstored()
        study.publish(None if study.settings.quiet else show)
        study.finish()


def fit(analysis: Analysis, inputs: Sequence[Sources], out: Path, given: Given) -> None:
    """Read the input, and fit the null models."""
    with analysis.from_input(inputs, out, given) as study:
        study.do("fit", study.fit_steps())
        study.finish()


def sample(analysis: Analysis, out: Path, given: Given) -> None:
    """Draw and store the ensembles."""
    with analysis.resumed(out, given) as study:
        if study.undone(study.sample_steps()):
            study = study.ready_to_draw()
        steps = study.undone(study.sample_steps())
        study.require_disk(steps)
        study.commit()
        study.do("sample", steps)
        study.finish()


def count(analysis: Analysis, out: Path, given: Given) -> None:
    """Measure the stored ensembles, and run the tests."""
    with analysis.resumed(out, given) as study:
        steps = _countable(study)
        study.commit()
        study.do("count", [*steps, *study.test_steps()])
        study.finish()


def report(analysis: Analysis, out: Path, given: Given, show: Show | None = None) -> None:
    """Write the tables and the page."""
    with reportable(analysis, out, given) as study:
        study.publish(None if study.settings.quiet else show)
        study.finish()


@contextmanager
def reportable(analysis: type[SomeStudy], out: Path, given: Given) -> Iterator[SomeStudy]:
    """Lock and open a folder whose ensembles are all counted, and run any test that is left."""
    with analysis.resumed(out, given) as study:
        study.check_report(study.settings)
        study.require((step.makes for step in _countable(study)), "count")
        study.commit()
        if steps := study.undone(study.test_steps()):
            study.do("test", steps)
        yield study


def _countable(study: Study[Any]) -> list[Step]:
    """List the steps of `count` that are still to do. Stops if their samples are not stored."""
    steps = study.undone(study.count_steps())
    study.require((file for step in steps for file in step.needs), "sample")
    return steps
