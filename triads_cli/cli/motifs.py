"""The commands of the triad analysis."""

from pathlib import Path
from typing import Any

import click

from triads_cli.cli import options

_ROLES = {
    "layer": "the commodity",
    "source": "the supplier",
    "target": "the user",
    "weight": "the value",
    "period": "the year or month, to analyse each apart",
}
_SIDE_FILES = {"groups": "node, group", "places": "node, latitude, longitude", "pairs": "source, target, value"}


def _column(_context: click.Context, _option: click.Parameter, text: str | None) -> str | int | bool | None:
    if text is not None and text.lower() in ("none", "false"):
        return False
    return int(text) if text is not None and text.isdecimal() else text


def _policy(name: str, choices: tuple[str, ...], subject: str) -> options.Decorator:
    return click.option(
        f"--{name}",
        type=click.Choice(choices),
        help=f"What to do with {subject}.  [default: refuse; in a publisher's download, drop]",
    )


_flow_options = options.together(
    *(
        click.option(
            f"--{role}-column",
            metavar="COLUMN",
            callback=_column,
            help=f"Column of {meaning}: name or position, or {'A+B' if role in ('source', 'target') else 'none'}.",
        )
        for role, meaning in _ROLES.items()
    ),
    options.switch("--no-header", "header", False, "The file has no row of column names."),
    click.option(
        "--where",
        metavar="COLUMN=VALUE",
        multiple=True,
        callback=lambda _c, _o, conditions: conditions or None,
        help="Keep matching rows; != drops them. Repeatable.",
    ),
    options.switch("--sum-duplicates", "duplicates", "sum", "Add up rows that repeat a link."),
    _policy("negative", ("refuse", "drop"), "negative values"),
    _policy("missing", ("refuse", "drop"), "values that are not numbers"),
    _policy("totals", ("refuse", "drop", "keep"), "totals among the nodes or layers"),
    click.option("--min-weight", type=float, metavar="VALUE", help="Drop lighter links."),
    options.switch(
        "--matrix", "matrix", True, "Each file is a matrix or an input-output table, with suppliers in the rows."
    ),
    options.switch("--input-output", "input_output", True, "Keep only the codes that are both sources and targets."),
    options.switch("--directed", "directed", True, "The links have a direction, though the list looks undirected."),
    click.option("--code-length", type=int, metavar="N", help="Keep the layers whose codes have N characters."),
    click.option(
        "--non-countries",
        type=click.Choice(["drop", "keep"]),
        help="What to do with a publisher's codes for bunkers, unspecified areas and the like.  [default: drop]",
    ),
    options.switch("--no-publisher", "publisher", False, "Read a publisher's download as an ordinary table."),
    click.option("--sheet", metavar="NAME", help="Sheet of a workbook."),
    click.option("--separator", metavar="CHARACTER", help="Between the cells of a text file."),
    click.option("--decimal", type=click.Choice([".", ","]), help="Decimal mark."),
    click.option("--encoding", metavar="NAME", help="Of a text file."),
)
_reading = options.together(
    click.argument("sources", metavar="FLOWS...", nargs=-1, required=True, type=options.FILE),
    options.new_out,
    _flow_options,
    options.comma_list("--models", "Null models.  [default: directed,reciprocal]"),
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
    options.comma_list("--statistics", "Of count, flux, intensity.  [default: count,flux]"),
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
_ON_FLOWS = "\n\nFLOWS are publishers' downloads, or text, Parquet or Excel tables of layer, source, target, weight."
_ON_SETTINGS = "\n\nSettings come from OUT, not from the defaults shown. Options replace them."
_STAGE_HELPS = {
    "run": (
        "All four stages, without storing the sampled networks.",
        f"Fit, sample, count and report in one go, without storing the sampled networks.{_ON_FLOWS}",
    ),
    "fit": (
        "Stage 1: read the flows and fit the null models.",
        f"Read the flows, split them into layers and fit the null models.{_ON_FLOWS} "
        "The later stages take their settings from the folder.",
    ),
    "sample": (
        "Stage 2: draw and store each layer's ensemble.",
        f"Draw each layer's ensemble and store the networks.{_ON_SETTINGS}",
    ),
    "count": (
        "Stage 3: measure the observed and the stored networks.",
        f"Measure the observed and the stored networks.{_ON_SETTINGS}",
    ),
    "report": (
        "Stage 4: scores, verdicts, tables and the page.",
        f"Write scores, verdicts, tables and the page to OUT/report.{_ON_SETTINGS}",
    ),
}


def _take_flows(chosen: dict[str, Any]) -> tuple[list[tuple[Path, ...]], dict[str, Any]]:
    """Remove the files of flows and the options on how to read them, and return the latter as the table [flows]."""
    from triads_cli.ingest.spec import InputSpec

    flows = {name: chosen.pop(name) for name in InputSpec.__struct_fields__ if name in chosen}
    flows["columns"] = {role: chosen.pop(f"{role}_column") for role in _ROLES}
    return [chosen.pop("sources")], {"flows": flows}


@click.command(short_help="Whether each finding holds without light links or its leading node.")
@options.existing_out
@options.execution
def sensitivity(out: Path, **chosen: Any) -> None:
    """Repeat the tests without the lightest links, and without the node that adds most to each finding.

    The lightest links are those that hold 0.1% and 1% of a layer's value. The report gains each finding's range of
    ratios, and says whether it holds. It names no node.
    """
    from triads_cli.pipeline.motifs import study

    study.check_sensitivity(out, options.given(**chosen), show=click.echo)


@click.command(short_help="Who is behind a motif.")
@options.existing_out
@click.option("--layer", metavar="NAME", help="A layer's code or label, unless there is only one.")
@click.option("--triad", required=True, type=click.IntRange(1, 13), metavar="M", help="Its number, from 1 to 13.")
@click.option("--period", metavar="NAME", help="One of the run's periods.  [default: the layer's last]")
@click.option("--model", metavar="NAME", help="directed or reciprocal.  [default: reciprocal, if fitted]")
@click.option("--top", type=click.IntRange(1), default=10, metavar="N", help="Rows in each table.  [default: 10]")
@click.option("-o", "--output", type=options.NEW_FILE, help="Write every node's row to this .csv or .parquet file.")
@click.option("--heaviest", type=options.NEW_FILE, help="Write the heaviest triads to this .csv or .parquet file.")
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
        out, explain.Question(layer, triad, period, model, top), options.given(**chosen)
    )
    for table, file in files.items():
        if file:
            explain.write_table(getattr(explanation, table), file)
    if not chosen["quiet"]:
        click.echo(explain.describe(title, explanation, top))


_STUDY = "triads_cli.pipeline.motifs.study:MotifStudy"
COMMANDS = (*options.stage_commands(_STUDY, _STAGE_HELPS, _reading, _analysis, _take_flows), sensitivity, explain)
