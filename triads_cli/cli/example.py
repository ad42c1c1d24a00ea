"""`triads example`."""

import shlex
from pathlib import Path

import click

from triads_cli.cli import options


@click.command(short_help="Write synthetic data to try the commands on.")
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--industries", type=click.IntRange(3, 862), default=120, show_default=True, help="Nodes in the economy.")
@click.option("--layers", type=click.IntRange(1, 187), default=10, show_default=True, help="Commodities.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seed of the random draws.")
def example(folder: Path, industries: int, layers: int, seed: int) -> None:
    """Write a synthetic economy with planted motifs, places and years, and panels with a planted synergy.

    The paper's size is --industries 862 --layers 187.
    """
    from triads_cli.example import write_examples

    write_examples(folder, industries, layers, seed)
    flows, out = (shlex.quote(str(folder / name)) for name in ("flows.csv", "out"))
    click.echo(f"Wrote synthetic data, described in {folder / 'README.md'}. Next:\n  triads run {flows} -o {out}")
