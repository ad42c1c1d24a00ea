"""`triads compare`."""

from pathlib import Path

import click

from triads_cli.cli import options

_VERDICT_CHANGED = 3


@click.command(short_help="What changed between two runs.")
@click.argument("old", type=options.FOLDER)
@click.argument("new", type=options.FOLDER)
@click.option("--check", is_flag=True, help="Exit with status 3 if a verdict changed by more than sampling noise.")
def compare(old: Path, new: Path, check: bool) -> None:
    """List the layers, settings and verdicts that differ between two finished runs of either analysis."""
    from triads_cli.pipeline.differences import finished_pair
    from triads_cli.pipeline.motifs import compare as triads
    from triads_cli.pipeline.synergy import compare as synergy

    runs = finished_pair(old, new)
    analysis = synergy.compare if runs[0].manifest.analysis == "synergy" else triads.compare
    if analysis(*runs, click.echo) and check:
        raise click.exceptions.Exit(_VERDICT_CHANGED)
