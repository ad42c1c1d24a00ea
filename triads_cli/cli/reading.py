"""The options that say how to read the flows."""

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
_SETTINGS = (
    *("header", "where", "duplicates", "negative", "missing", "totals", "min_weight"),
    *("publisher", "non_countries", "code_length", "directed", "input_output"),
    *("matrix", "sheet", "separator", "decimal", "encoding"),
)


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


flow_options = options.together(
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


def flow_settings(chosen: dict[str, Any]) -> dict[str, Any]:
    """Take the options of `flow_options` out of `chosen`, and return them as the config's table [flows]."""
    columns = {role: chosen.pop(f"{role}_column") for role in _ROLES}
    return {name: chosen.pop(name) for name in _SETTINGS} | {"columns": columns}
