"""The commands of the synergy analysis."""

from pathlib import Path
from typing import Any

import click

from triads_cli.cli import options

_INPUTS = {"technologies": "technology", "products": "product"}

_reading = options.together(
    *(
        click.option(
            f"--{name}",
            type=options.FILE,
            multiple=True,
            required=True,
            help=f"Table of year, country, activity and value, with a {kind} as the activity. Repeatable.",
        )
        for name, kind in _INPUTS.items()
    ),
    options.new_out,
    *(
        click.option(f"--{kind}-digits", type=int, metavar="N", help=f"Cut {kind} codes to their first N characters.")
        for kind in _INPUTS.values()
    ),
)
_analysis = options.together(
    options.config,
    click.option("--lags", metavar="LIST", help="Years from technology to product, such as 0,5 or 0-10.  [default: 0]"),
    options.ensemble(samples=1000, alpha=0.01),
    click.option("--permutations", type=int, metavar="N", help="Shuffles of the countries.  [default: 9999]"),
    options.labels,
    options.execution,
)
_lag = click.option(
    "--lag", type=int, metavar="YEARS", help="From technology to product.  [default: the smallest of OUT's lags]"
)
_STAGE_HELPS = {
    "run": (
        "All four stages, without keeping the sampled networks.",
        "Fit, sample, count and report in one go, without keeping the sampled networks.",
    ),
    "fit": (
        "Stage 1: read the panels and fit each year's null model.",
        "Read the panels, find each country's advantages and fit each year's null model.\n\n"
        "The later stages take their settings from the folder.",
    ),
    "sample": (
        "Stage 2: draw and store each year's ensemble.",
        "Draw and store the ensembles of the years that the lags need. Options replace the settings stored in OUT.",
    ),
    "count": (
        "Stage 3: set links and triples against the ensembles.",
        "Count, in each year pair, the samples that reach each observed value. Options replace those stored in OUT.",
    ),
    "report": (
        "Stage 4: test regions and links, and write the page.",
        "Test regions and links, and write the tables and the page to OUT/report. Options replace those stored in OUT.",
    ),
}


def _take_panels(chosen: dict[str, Any]) -> tuple[list[tuple[Path, ...]], dict[str, Any]]:
    """Remove the panels' files and digits, and return the latter as the tables [technologies] and [products]."""
    tables = {name: {"digits": chosen.pop(f"{kind}_digits")} for name, kind in _INPUTS.items()}
    return [chosen.pop(name) for name in _INPUTS], tables


@click.group(cls=options.OrderedGroup, short_help="Technologies that go with success in products.")
def synergy() -> None:
    """Find the technologies that go with success in products, from patents and exports by country.

    Any two country x activity panels will do. Their columns are named under [technologies] and [products] in --config.

    \b
    To try it:
      triads example demo
      triads synergy run --technologies demo/technologies.csv --products demo/products.csv \\
          --config demo/synergy.toml -o demo/synergy
      triads synergy scan demo/synergy
    """


_STUDY = "triads_cli.pipeline.synergy.study:SynergyStudy"
for command in options.stage_commands(_STUDY, _STAGE_HELPS, _reading, _analysis, _take_panels):
    synergy.add_command(command)


@synergy.command(short_help="Rank every triple at one lag.")
@options.existing_out
@_lag
@click.option("--top", type=int, default=1000, show_default=True, metavar="N", help="How many of the best to keep.")
@options.config
@options.labels
@options.execution
def scan(out: Path, lag: int | None, top: int, **chosen: Any) -> None:
    """Rank every pair of technologies with every product, and write the best to OUT/scan. A rank is not a test.

    Run it after `fit` or `run`, whose samples, seed and alpha it uses. Triples are ranked by their mean p over the
    year pairs. Ties go to the triple that more countries hold whole, counting up to three, then to the one that stands
    furthest above its largest null value, then to the earlier codes.
    """
    from triads_cli.pipeline.synergy import study

    study.scan(out, options.given(**chosen), show=click.echo, lag=lag, top=top)


@synergy.command(short_help="Test whether a product needs both of two technologies.")
@options.existing_out
@click.option(
    "--technology",
    "technologies",
    multiple=True,
    required=True,
    metavar="NAME",
    help="A code or a label. Give it twice.",
)
@click.option("--product", required=True, metavar="NAME", help="A code or a label.")
@_lag
def explain(out: Path, technologies: tuple[str, ...], product: str, lag: int | None) -> None:
    """Show the countries that hold neither technology, one or both, and test whether both give more than each alone.

    The test is only for a triple that you chose before looking at the data, and so not for one from the scan.
    """
    from triads_cli.pipeline.synergy import study

    click.echo(study.explain(out, technologies, product, lag))
