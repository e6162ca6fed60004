from pathlib import Path
from typing import Any

import click

import pvtg_bench
from pvtg_bench.cli import options
from pvtg_bench.declarations import declared_names


@click.group("data")
def command() -> None:
    """Prepare, describe and share datasets."""


@command.command()
@click.argument("name", type=click.Choice(declared_names("pvtg_bench.datasets.sources")))
@click.option("--source", type=options.PATH, help="The folder of the source files.")
@click.option("--videos", type=options.PATH, help="The folder of the video files.")
@options.protocol
@click.option("--out", type=options.FOLDER, help="Default: a folder under PVTG_BENCH_HOME.")
@options.assignments
@options.settings_file
@click.option(
    "--features/--no-features", default=True, help="Compute shot features now, or on first use."
)
@options.device
@options.cluster
def prepare(assignments: tuple[str, ...], settings_file: Path | None, **arguments: Any) -> None:
    """Turn source files into a prepared dataset."""
    from pvtg_bench.datasets.describing import describe
    from pvtg_bench.settings import gather_settings

    dataset = pvtg_bench.prepare(settings=gather_settings(settings_file, assignments), **arguments)
    click.echo(describe(dataset))


@command.command()
@click.argument("data")
@options.as_json
def info(data: str, as_json: bool) -> None:
    """Show a dataset's statistics, and what was dropped from it."""
    from pvtg_bench.datasets.describing import describe
    from pvtg_bench.documents import to_json

    dataset = pvtg_bench.load_dataset(data)
    click.echo(to_json(dataset.card).rstrip() if as_json else describe(dataset))
