"""The command line. It parses and prints; the library does the work.

A command's module must be quick to import, because `--help` imports them all: the library is
imported inside the command.
"""

import errno
import io
import logging
import sys
from typing import Any

import click

from pvtg_bench.cli.memory import tune_memory
from pvtg_bench.errors import BenchError, explaining_missing_extras
from pvtg_bench.extensions import Extensions
from pvtg_bench.version import VERSION

COMMANDS: Extensions[click.Command] = Extensions(
    "command", "a click command", lambda declared: isinstance(declared, click.Command)
)
_MENDS = dict.fromkeys([errno.ENOSPC, errno.EDQUOT], " Free some space and run it again.")
_MENDS |= dict.fromkeys([errno.EACCES, errno.EROFS], " Choose another --out or PVTG_BENCH_HOME.")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS.names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS.names() and ":" not in cmd_name:
            return None
        try:
            return COMMANDS.load(cmd_name)
        except BenchError as error:  # One broken plug-in must not break --help.
            click.echo(error, err=True)
            return None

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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="pvtg-bench")
def main() -> None:
    """The benchmark for personalized video thumbnails."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    tune_memory()
    log = logging.getLogger("pvtg_bench")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
