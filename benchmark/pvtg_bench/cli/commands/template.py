from pathlib import Path

import click

import pvtg_bench
from pvtg_bench.cli import options


@click.command("template")
@options.data
@click.option("--out", type=options.FOLDER, required=True, help="The submission's folder.")
@click.option("--thumbnails", is_flag=True, help="Write thumbnails.csv in place of scores.csv.")
def command(data: str, out: Path, thumbnails: bool) -> None:
    """Write a valid submission to fill in."""
    dataset = pvtg_bench.load_dataset(data)
    pvtg_bench.template(dataset, out, thumbnails=thumbnails)
    click.echo(f"Wrote {out} for {dataset.card.label}. Fill it in, then: pvtg-bench evaluate {out}")
