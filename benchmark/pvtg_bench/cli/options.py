"""Options that several commands share."""

from pathlib import Path

import click

from pvtg_bench.declarations import declared_names

PATH = click.Path(path_type=Path)
FOLDER = click.Path(path_type=Path, file_okay=False)
_DATA_HELP = "A dataset's name, or its prepared folder."

data = click.option("--data", metavar="DATA", required=True, help=_DATA_HELP)
optional_data = click.option(
    "--data", metavar="DATA", help=f"{_DATA_HELP} Default: the one that submission.yaml names."
)
protocol = click.option(
    "--protocol",
    type=click.Choice(declared_names("pvtg_bench.protocols")),
    help="Which models to use. Default: the dataset's.",
)
device = click.option(
    "--device", help="A torch device. Default: CUDA if there is one, else the CPU."
)
cluster = click.option("--cluster", metavar="ADDRESS", help="Do the work on this Ray cluster.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
assignments = click.option(
    "--set", "assignments", metavar="NAME=VALUE", multiple=True, help="Change one setting."
)
settings_file = click.option(
    "--settings", "settings_file", type=PATH, help="A YAML file of settings."
)
