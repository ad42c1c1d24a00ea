"""Opens two finished runs of either analysis, and compares them."""

from pathlib import Path

import msgspec

from triads_cli.errors import InputError
from triads_cli.pipeline.differences import Finished
from triads_cli.pipeline.motifs import compare as motifs
from triads_cli.pipeline.motifs.publishing import read_results
from triads_cli.pipeline.motifs.settings import MotifSettings
from triads_cli.pipeline.previous import Previous
from triads_cli.pipeline.results import belongs_to, is_finished_run
from triads_cli.pipeline.settings import with_defaults
from triads_cli.pipeline.synergy import compare as synergy
from triads_cli.pipeline.synergy.settings import SynergySettings
from triads_cli.pipeline.workspace import Workspace
from triads_cli.text import Show


def compare_runs(old: Path, new: Path, show: Show) -> bool:
    """Show what differs, and return whether a verdict changed by more than sampling noise."""
    before, after = _finished(old), _finished(new)
    if before.manifest.analysis != after.manifest.analysis:
        raise InputError(f"{old} and {new} hold different analyses. Compare two runs of the same one.")
    compare = synergy.compare if after.manifest.analysis == "synergy" else motifs.compare
    return compare(before, after, show)


def compare_with_previous(out: Path, show: Show, *, is_check: bool) -> bool:
    """Compare a folder with the run that it replaced. A check, as a cron job makes it, reports each change once."""
    live = Workspace.found_at(out)
    live.manifest()  # stops unless it is an output folder
    previous = Previous(live)
    if not is_finished_run(previous.folder):
        nothing = f"No finished run in {out} has been replaced yet, so there is nothing to compare it with."
        if not is_check:
            raise InputError(f"{nothing} To compare two folders, name both.")
        show(nothing)
        return False
    if is_check and previous.is_old_news():
        show(f"The last run changed nothing. `triads compare {out}` shows the change before it.")
        return False
    has_changed = compare_runs(previous.folder.shown, out, show)
    if has_changed and is_check:
        previous.note_reported()
    return has_changed


def _finished(out: Path) -> Finished:
    tables, record = read_results(out, complete=True)
    workspace = Workspace(out, record["analysis"])
    manifest = workspace.manifest()
    if "withheld" in record:  # a protected report hides its input's fingerprint, and `private/` is not there
        record = record | {"input_fingerprint": manifest.input_fingerprint}
    if not belongs_to(record, manifest):
        raise workspace.too_early("report", "a report older than its data or settings")
    settings = with_defaults(SynergySettings if manifest.analysis == "synergy" else MotifSettings, manifest.settings)
    return Finished(msgspec.structs.replace(manifest, settings=settings), tables, out)
