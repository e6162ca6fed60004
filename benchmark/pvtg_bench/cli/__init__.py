"""The command line. It parses and prints; the library does the work.

A command is a file in `commands/`, or an entry point in `pvtg_bench.commands`. Its module must
be quick to import, because `--help` imports them all: the library is imported inside the command.
"""

import errno
import functools
import io
import logging
import sys
from typing import Any

import click

from pvtg_bench.declarations import declared, declared_names
from pvtg_bench.errors import BenchError, explaining_missing_extras
from pvtg_bench.version import VERSION

_OWN = "pvtg_bench.cli.commands"
_PLUGGED_IN = "pvtg_bench.commands"
_MENDS = dict.fromkeys([errno.ENOSPC, errno.EDQUOT], " Free some space and run it again.")
_MENDS |= dict.fromkeys([errno.EACCES, errno.EROFS], " Choose another --out or PVTG_BENCH_HOME.")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*declared_names(_OWN), *_plugged_in()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in declared_names(_OWN):
            command = declared(_OWN, cmd_name, "command")
        elif point := _plugged_in().get(cmd_name):
            try:
                command = point.load()
            except ImportError as error:
                click.echo(f"The command {cmd_name} cannot be loaded: {error}", err=True)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with explaining_missing_extras():
                return super().invoke(ctx)
        except BenchError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            message = f"{error.filename}: {error.strerror}." if error.filename else f"{error}."
            raise click.ClickException(message + _MENDS.get(error.errno or 0, "")) from None


@functools.cache
def _plugged_in() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=_PLUGGED_IN)}


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="pvtg-bench")
def main() -> None:
    """The benchmark for personalized video thumbnails."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    log = logging.getLogger("pvtg_bench")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
