"""The commands of the triad analysis."""

from pathlib import Path
from typing import Any

import click

from triads_cli.cli import options, reading

_SIDE_FILES = {"groups": "node, group", "places": "node, latitude, longitude", "pairs": "source, target, value"}
_reading = options.together(
    click.argument("sources", metavar="FLOWS...", nargs=-1, required=True, type=options.FILE),
    options.new_out,
    reading.flow_options,
    click.option(
        "--models", metavar="LIST", callback=options.comma_list, help="Null models.  [default: directed,reciprocal]"
    ),
    options.switch("--no-aggregate", "aggregate", False, "Leave out the layer (all), the sum of all layers."),
    *(
        click.option(f"--given-{name}", type=options.FILE, help=f"Also test given this table of {columns}.")
        for name, columns in _SIDE_FILES.items()
    ),
    options.switch("--given-other-layers", "given_other_layers", True, "Also test given the other layers' links."),
)
_analysis = options.together(
    options.config,
    options.ensemble(samples=500, alpha=0.05),
    click.option(
        "--statistics",
        metavar="LIST",
        callback=options.comma_list,
        help="Of count, flux, intensity.  [default: count,flux]",
    ),
    click.option(
        "--calibration/--no-calibration",
        default=None,
        help="Without it: the published procedure alone, and no verdicts.",
    ),
    click.option(
        "--public/--no-public",
        default=None,
        help="The input is public, so report/ withholds nothing.  [default: only for a publisher's download]",
    ),
    options.labels,
    options.execution,
)


def _given_with_flows(**chosen: Any) -> dict[str, Any]:
    flows = reading.flow_settings(chosen)
    return options.given(**chosen, flows=flows)


@click.command(short_help="All four stages, without storing the sampled networks.")
@_reading
@_analysis
def run(sources: tuple[Path, ...], out: Path, **chosen: Any) -> None:
    """Fit, sample, count and report in one go, without storing the sampled networks.

    FLOWS are CSV, TSV, Parquet or xlsx files with the columns layer, source, target and weight.
    """
    from triads_cli.pipeline import stages
    from triads_cli.pipeline.motifs.study import MotifStudy

    stages.run(MotifStudy, [sources], out, _given_with_flows(**chosen), show=click.echo)


@click.command(short_help="Stage 1: read the flows and fit the null models.")
@_reading
@_analysis
def fit(sources: tuple[Path, ...], out: Path, **chosen: Any) -> None:
    """Read the flows, split them into layers and fit the null models.

    FLOWS are CSV, TSV, Parquet or xlsx files with the columns layer, source, target and weight.
    The later stages take their settings from the folder.
    """
    from triads_cli.pipeline import stages
    from triads_cli.pipeline.motifs.study import MotifStudy

    stages.fit(MotifStudy, [sources], out, _given_with_flows(**chosen))


@click.command(short_help="Stage 2: draw and store each layer's ensemble.")
@options.existing_out
@_analysis
def sample(out: Path, **chosen: Any) -> None:
    """Draw each layer's ensemble and store the networks.

    Settings come from OUT, not from the defaults shown. Options replace them.
    """
    from triads_cli.pipeline import stages
    from triads_cli.pipeline.motifs.study import MotifStudy

    stages.sample(MotifStudy, out, options.given(**chosen))


@click.command(short_help="Stage 3: measure the observed and the stored networks.")
@options.existing_out
@_analysis
def count(out: Path, **chosen: Any) -> None:
    """Measure the observed and the stored networks.

    Settings come from OUT, not from the defaults shown. Options replace them.
    """
    from triads_cli.pipeline import stages
    from triads_cli.pipeline.motifs.study import MotifStudy

    stages.count(MotifStudy, out, options.given(**chosen))


@click.command(short_help="Stage 4: scores, verdicts, tables and the page.")
@options.existing_out
@_analysis
def report(out: Path, **chosen: Any) -> None:
    """Write scores, verdicts, tables and the page to OUT/report.

    Settings come from OUT, not from the defaults shown. Options replace them.
    """
    from triads_cli.pipeline import stages
    from triads_cli.pipeline.motifs.study import MotifStudy

    stages.report(MotifStudy, out, options.given(**chosen), show=click.echo)


@click.command(short_help="Whether each finding holds without light links or its leading node.")
@options.existing_out
@options.execution
def sensitivity(out: Path, **chosen: Any) -> None:
    """Repeat the tests without the lightest links, and without the node that adds most to each finding.

    The lightest links are those that hold 0.1% and 1% of a layer's value. The report gains each finding's range of
    ratios, and says whether it holds. It names no node.
    """
    from triads_cli.pipeline.motifs import study

    study.check_sensitivity(out, options.given(None, **chosen), show=click.echo)


_TABLE_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(short_help="Who is behind a motif.")
@options.existing_out
@click.option("--layer", metavar="NAME", help="A layer's code or label, unless there is only one.")
@click.option("--triad", required=True, type=click.IntRange(1, 13), metavar="M", help="Its number, from 1 to 13.")
@click.option("--period", metavar="NAME", help="One of the run's periods.  [default: the layer's last]")
@click.option("--model", metavar="NAME", help="directed or reciprocal.  [default: reciprocal, if fitted]")
@click.option("--top", type=click.IntRange(1), default=10, metavar="N", help="Rows in each table.  [default: 10]")
@click.option("-o", "--output", type=_TABLE_FILE, help="Write every node's row to this .csv or .parquet file.")
@click.option("--heaviest", type=_TABLE_FILE, help="Write the heaviest triads to this .csv or .parquet file.")
@options.labels
@options.execution
def explain(
    out: Path,
    layer: str | None,
    triad: int,
    period: str | None,
    model: str | None,
    top: int,
    output: Path | None,
    heaviest: Path | None,
    **chosen: Any,
) -> None:
    """Rank the nodes in each position of a triad by observed against expected participation, and list the heaviest.

    The output names nodes and gives their flows: it is as confidential as the input.
    """
    from triads_cli.pipeline.motifs import explain

    files = {"nodes": output, "heaviest": heaviest}
    explain.check_destinations(out, [file for file in files.values() if file])
    title, explanation = explain.explain(
        out, explain.Question(layer, triad, period, model, top), options.given(None, **chosen)
    )
    for table, file in files.items():
        if file:
            explain.write_table(getattr(explanation, table), file)
    if not chosen["quiet"]:
        click.echo(explain.describe(title, explanation, top))


COMMANDS = (run, fit, sample, count, report, sensitivity, explain)
