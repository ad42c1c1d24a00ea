"""Options that several commands share. Each leaves None when not given, so that the config can speak."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


class OrderedGroup(click.Group):
    """Lists its commands in the order of their use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def comma_list(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",")]


def switch(flag: str, name: str, value: Any, text: str) -> Decorator:
    """A flag that sets `name` to `value`, and is otherwise silent."""
    return click.option(flag, name, is_flag=True, help=text, callback=lambda _c, _o, on: value if on else None)


def _label_files(_context: click.Context, _option: click.Parameter, files: tuple[Path, ...]) -> Any:
    return [{"file": file} for file in files] or None


def ensemble(samples: int, alpha: float) -> Decorator:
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


def given(config: Path | None, **options: Any) -> dict[str, Any]:
    """The settings from the config and the options, named alike. Also applies `quiet`."""
    from triads_cli.pipeline.settings import gather

    settings = gather(config, options)
    logging.getLogger("triads").setLevel(logging.WARNING if settings.get("quiet") else logging.INFO)
    return settings
