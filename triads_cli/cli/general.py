"""The commands that serve both analyses: plot, compare and example."""

import shlex
from pathlib import Path
from typing import Any

import click

from triads_cli.cli import options

_VERDICT_CHANGED = 3
_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("out", type=_EXISTING_FOLDER)
@click.option("-o", "--output", "file", required=True, type=options.NEW_FILE, help="A .pdf, .svg or .png.")
@click.option("--figure", metavar="NAME", help="One of the figures listed above.")
@click.option("--layer", "layers", metavar="NAME", multiple=True, help="A code or a label. Some figures take several.")
@click.option("--period", metavar="NAME", help="[default: the last]")
@click.option("--baseline", metavar="NAME", help="degrees (default), or given.")
@click.option("--statistic", metavar="NAME", help="count (default), flux or intensity.")
@click.option("--model", metavar="NAME", help="directed or reciprocal.  [default: both]")
@click.option("--rule", metavar="NAME", help="verdict (default), or band for the published rule.")
@click.option(
    "--region", "regions", metavar="NAME", multiple=True, help="Synergy: a region. Some figures take several."
)
@click.option("--lag", type=int, help="Synergy: the lag.  [default: the first]")
@click.option(
    "--beside",
    metavar="OTHER",
    type=_EXISTING_FOLDER,
    help="Synergy: a second run for `signal`, such as one with coarser codes.",
)
@click.option("--top", type=click.IntRange(1, 100), help="The rows of `effects` (default 25) or `triples` (12).")
@click.option("--title/--no-title", default=True, help="Leave the title out where the figure will have a caption.")
def plot(out: Path, file: Path, figure: str | None, title: bool, **choice: Any) -> None:
    """Draw one figure of a finished report, for print.

    \b
    Triads:
      effects     layers by triads as ratios, or one layer's with intervals (the default)
      trend       a layer's ratios over time, beside its size
      profile     a layer's z-scores (the default with --statistic, --model or --rule)
      shares      each triad's share of a layer's count and flux
      prevalence  in how many layers each triad is a motif or an anti-motif
      deviations  how many triads deviate in a layer
      patterns    the 13 triads
    Synergies:
      signal      the paper's phi by lag, over the same years (the default)
      years       phi by year
      region      the countries behind a region's test
      links       a heat map of all technology-product links, or of a region's
      triples     a table of the best triples
    """
    from triads_cli.pipeline.plotting import write_figure
    from triads_cli.report.choice import Choice

    write_figure(out, file, figure, Choice(**choice), titled=title)
    click.echo(file)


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
