"""The `triads` command. Commands import the library only when they run, so that --help is instant."""

import io
import logging
import os
import sys
from typing import Any

import click

from triads_cli import __version__
from triads_cli.cli import general, motifs
from triads_cli.cli.options import OrderedGroup
from triads_cli.cli.synergy import synergy
from triads_cli.errors import TriadsError
from triads_cli.pipeline.memory import tune_memory

_INTERRUPTED = 130


class _Program(OrderedGroup):
    """Turns every expected failure into one message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except TriadsError as error:
            message, status = str(error), error.exit_status
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            place = f" ({error.filename})" if error.filename else ""
            message, status = f"{cause}{place}. Finished work is kept: put that right and run again.", 1
        except MemoryError:
            message, status = "Out of memory. Finished work is kept: run again with fewer --jobs.", 1
        except KeyboardInterrupt:
            message, status = "Interrupted. Finished work is kept: run again to resume.", _INTERRUPTED
        click.echo(f"Error: {message}", err=True)
        raise click.exceptions.Exit(status)


class _Messages(logging.Formatter):
    """Marks warnings, so that they stand out from the lines of progress."""

    def format(self, record: logging.LogRecord) -> str:
        return f"{'Warning: ' if record.levelno >= logging.WARNING else ''}{record.getMessage()}"


def _write_utf8() -> None:
    """Write UTF-8 to files and pipes, where Windows would use a code page that lacks most of the world's letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=stream.encoding if is_chosen else "utf-8", errors="backslashreplace")


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="triads")
def main() -> None:
    """Find the three-node patterns that occur, or carry money, more or less than chance allows.

    \b
    To try it:
      triads example demo
      triads run demo/flows.csv -o demo/out
    """
    _write_utf8()
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Messages())
    logging.getLogger("triads").handlers = [handler]
    tune_memory()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the runner pins it anyway; this spares starting the threads


for command in (*motifs.COMMANDS, synergy, general.plot, general.compare, general.example):
    main.add_command(command)
