"""`triads plot`."""

from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    "file",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .pdf, .svg or .png.",
)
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
    type=click.Path(exists=True, file_okay=False, path_type=Path),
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
