"""The options and stage commands that the analyses share. An option that is not given is None, so the config holds."""

import logging
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


class OrderedGroup(click.Group):
    """Lists its commands in the order of their use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def together(*decorators: Decorator) -> Decorator:
    """Combine options into one decorator. The help lists them in this order."""

    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def comma_list(flag: str, text: str) -> Decorator:
    """Make an option that takes names between commas."""

    def split(_context: click.Context, _option: click.Parameter, names: str | None) -> list[str] | None:
        return None if names is None else [name.strip() for name in names.split(",")]

    return click.option(flag, metavar="LIST", callback=split, help=text)


def switch(flag: str, name: str, value: Any, text: str) -> Decorator:
    """Make a flag that sets `name` to `value`."""
    return click.option(flag, name, is_flag=True, help=text, callback=lambda _c, _o, on: value if on else None)


def _label_files(_context: click.Context, _option: click.Parameter, files: tuple[Path, ...]) -> Any:
    return [{"file": file} for file in files] or None


def ensemble(samples: int, alpha: float) -> Decorator:
    """Make the options for the ensembles, whose help shows these defaults."""
    return together(
        click.option("--samples", type=int, metavar="N", help=f"Networks in each ensemble.  [default: {samples}]"),
        click.option("--seed", type=int, metavar="N", help="Seed of all random draws.  [default: 0]"),
        click.option("--alpha", type=float, metavar="LEVEL", help=f"Significance level.  [default: {alpha}]"),
    )


new_out = click.option("-o", "--out", type=FOLDER, required=True, help="Folder for the results.")
existing_out = click.argument("out", type=FOLDER)
config = click.option("--config", type=FILE, help="TOML file of settings. The command line wins.")
labels = click.option(
    "--labels", type=FILE, multiple=True, callback=_label_files, help="Table of codes and their names. Repeatable."
)
execution = together(
    click.option("--jobs", "-j", type=int, metavar="N", help="Worker processes.  [default: all usable cores]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must share the folder."),
    click.option("--quiet", "-q", is_flag=True, default=None, help="Say nothing unless something is wrong."),
)


def given(config: Path | None = None, **options: Any) -> dict[str, Any]:
    """Merge the config with the options, which bear the names of its settings, and apply `quiet` to the log."""
    from triads_cli.pipeline.settings import gather

    settings = gather(config, options)
    logging.getLogger("triads").setLevel(logging.WARNING if settings.get("quiet") else logging.INFO)
    return settings


def stage_commands(
    study: str,
    helps: Mapping[str, tuple[str, str]],
    reading: Decorator,
    settings: Decorator,
    take_inputs: Callable[[dict[str, Any]], tuple[Sequence[Sequence[Path]], dict[str, Any]]],
) -> list[click.Command]:
    """Make the commands run, fit, sample, count and report of one analysis.

    `study` is its class as `module:name`, and `helps` has each command's short and long help. All five take the options
    `settings`. The first two also take `reading`, which `take_inputs` removes from the chosen options, and returns as
    the files of each input and the config's tables for them.
    """

    def command(stage: str) -> click.Command:
        reads_input, (short_help, text) = stage in ("run", "fit"), helps[stage]

        @click.command(stage, short_help=short_help, help=text)
        @together(reading if reads_input else existing_out, settings)
        def invoke(out: Path, **chosen: Any) -> None:
            from triads_cli.pipeline import stages

            analysis = pkgutil.resolve_name(study)
            inputs, tables = take_inputs(chosen) if reads_input else ([], {})
            merged = given(**chosen, **tables)
            match stage:
                case "run":
                    stages.run(analysis, inputs, out, merged, show=click.echo)
                case "fit":
                    stages.fit(analysis, inputs, out, merged)
                case "sample":
                    stages.sample(analysis, out, merged)
                case "count":
                    stages.count(analysis, out, merged)
                case "report":
                    stages.report(analysis, out, merged, show=click.echo)

        return invoke

    return list(map(command, helps))
