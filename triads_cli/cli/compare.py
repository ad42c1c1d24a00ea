"""`triads compare`."""

from pathlib import Path

import click

from triads_cli.cli import options
from triads_cli.errors import InputError

_VERDICT_CHANGED = 3


@click.command(short_help="What changed between two runs.")
@click.argument("old", metavar="[OLD]", type=options.FOLDER)
@click.argument("new", metavar="OUT", type=options.FOLDER, required=False)
@click.option("--check", is_flag=True, help="Exit with status 3 if a verdict changed by more than sampling noise.")
@click.option("--quiet", "-q", is_flag=True, help="Say nothing unless a verdict changed by more than sampling noise.")
def compare(old: Path, new: Path | None, check: bool, quiet: bool) -> None:
    """List the layers, settings and verdicts that differ between two finished runs of either analysis.

    Without OLD, OUT is compared with OUT/previous, which holds what its last change replaced. --check then gives
    status 0 if nothing has been replaced yet, or if it has reported this change and a later run changed nothing.
    """
    has_changed = _compare(old, new, quiet) if new else _compare_with_previous(old, check, quiet)
    if has_changed and check:
        raise click.exceptions.Exit(_VERDICT_CHANGED)


def _compare_with_previous(out: Path, check: bool, quiet: bool) -> bool:
    from triads_cli.pipeline.previous import Previous
    from triads_cli.pipeline.results import is_finished_run
    from triads_cli.pipeline.workspace import Workspace

    live = Workspace.found_at(out)
    live.manifest()  # stops unless it is an output folder
    previous = Previous(live)
    if not is_finished_run(previous.folder):
        message = f"No finished run in {out} has been replaced yet, so there is nothing to compare it with."
        if not check:
            raise InputError(f"{message} To compare two folders, name both.")
    elif check and previous.is_old_news():
        message = f"The last run changed nothing. `triads compare {out}` shows the change before it."
    else:
        has_changed = _compare(previous.folder.shown, out, quiet)
        if has_changed and check:
            previous.note_reported()
        return has_changed
    if not quiet:
        click.echo(message)
    return False


def _compare(old: Path, new: Path, quiet: bool) -> bool:
    """Print what differs, and return whether a verdict changed by more than sampling noise."""
    from triads_cli.pipeline.differences import finished_pair
    from triads_cli.pipeline.motifs import compare as triads
    from triads_cli.pipeline.synergy import compare as synergy

    runs = finished_pair(old, new)
    analysis = synergy.compare if runs[0].manifest.analysis == "synergy" else triads.compare
    lines: list[str] = []
    has_changed = analysis(*runs, lines.append)
    if has_changed or not quiet:
        click.echo("\n".join(lines))
    return has_changed
