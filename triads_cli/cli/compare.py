"""`triads compare`."""

from pathlib import Path

import click

from triads_cli.cli import options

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
    from triads_cli.pipeline.comparing import compare_runs, compare_with_previous

    lines: list[str] = []
    show = lines.append
    has_changed = compare_runs(old, new, show) if new else compare_with_previous(old, show, is_check=check)
    if has_changed or not quiet:
        click.echo("\n".join(lines))
    if has_changed and check:
        raise click.exceptions.Exit(_VERDICT_CHANGED)
