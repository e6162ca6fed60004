from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pvtg_bench
from pvtg_bench.cli import options

if TYPE_CHECKING:
    from pvtg_bench.datasets.dataset import Dataset

_out = click.option("--out", type=options.FOLDER, help="Default: a folder under PVTG_BENCH_HOME.")
_videos = click.option("--videos", type=options.PATH, help="The folder of the video files.")
_fetch_videos = click.option(
    "--fetch-videos", is_flag=True, help="PHD²: get the videos that --videos lacks from YouTube."
)
_cookies = click.option("--cookies", type=options.PATH, help="A cookies.txt file for YouTube.")
# Flags that stand for `--set NAME=VALUE`.
_SETTINGS = ("fetch_videos", "cookies", "ratio", "fold", "keep_recordings")


@click.group("data")
def command() -> None:
    """Prepare, describe and share datasets."""


@command.command()
@click.argument("name")
@click.option("--source", type=options.PATH, help="The source files. Default: fetch them.")
@_videos
@_fetch_videos
@_cookies
@click.option(
    "--ratio",
    type=click.Choice(["power", "entropy"]),
    help="eegsvrec: what engagement is a ratio of. Default: power.",
)
@click.option("--fold", type=int, help="eegsvrec: one fold alone, 0 to 9. Default: all ten.")
@click.option("--keep-recordings", is_flag=True, help="eegsvrec: keep the downloads (62 GB).")
@options.protocol
@_out
@options.assignments
@options.settings_file
@click.option(
    "--features/--no-features", default=True, help="Compute shot features now, or on first use."
)
@options.device
@options.cluster
def prepare(**arguments: Any) -> None:
    """Turn source files into a prepared dataset.

    NAME is demo, custom, phd2, phd2-official, eegsvrec, oasis, tvsum, a plug-in's, or module:Name.
    """
    settings = _take_settings(arguments)
    _show(pvtg_bench.prepare(settings=settings, **arguments))


@command.command()
@click.argument("data")
@options.as_json
def info(data: str, as_json: bool) -> None:
    """Show a dataset's statistics, and what was dropped from it."""
    from pvtg_bench.documents import to_json

    dataset = pvtg_bench.load_dataset(data)
    if as_json:
        click.echo(to_json(dataset.card).rstrip())
    else:
        _show(dataset)


@command.command()
@click.argument("data")
@click.option("--user", required=True, help="A user's id, such as 01.")
@click.option("--video", required=True, help="The id of a video that they watched.")
@click.option("--out", type=options.PATH, required=True, help="A .png, .svg or .pdf file.")
def plot(data: str, user: str, video: str, out: Path) -> None:
    """Draw one view's EEG engagement, threshold and highlight."""
    click.echo(pvtg_bench.plot_view(data, user, video, out))


@command.command()
@click.argument("data")
@click.argument("repository")
@click.option("--public", is_flag=True, help="Make a new repository public. Default: private.")
@options.device
def push(data: str, repository: str, public: bool, device: str | None) -> None:
    """Share a dataset, without pixels, on the Hugging Face Hub as OWNER/NAME."""
    commit = pvtg_bench.push_dataset(data, repository, public=public, device=device)
    click.echo(f"pvtg-bench data pull {repository} --revision {commit}")


@command.command()
@click.argument("repository")
@click.option("--revision", help="A commit, tag or branch. Default: main.")
@_videos
@_out
def pull(repository: str, revision: str | None, videos: Path | None, out: Path | None) -> None:
    """Fetch a dataset that `data push` shared. With --videos, rebuild its key frames too."""
    dataset = pvtg_bench.pull_dataset(repository, revision=revision, out=out)
    _show(pvtg_bench.restore_frames(dataset, videos) if videos else dataset)


@command.command()
@click.argument("data")
@_videos
@_fetch_videos
@_cookies
@options.assignments
@options.settings_file
def frames(**arguments: Any) -> None:
    """Rebuild a pulled dataset's key frames from your copies of its videos."""
    settings = _take_settings(arguments)
    _show(pvtg_bench.restore_frames(settings=settings, **arguments))


def _take_settings(arguments: dict[str, Any]) -> dict[str, Any]:
    from pvtg_bench.methods.settings import gather_settings

    settings = gather_settings(arguments.pop("settings_file"), arguments.pop("assignments"))
    flags = {name: arguments.pop(name, None) for name in _SETTINGS}
    return settings | {k: str(v) for k, v in flags.items() if v is not None and v is not False}


def _show(dataset: Dataset) -> None:
    from pvtg_bench.datasets.summary import describe

    click.echo(describe(dataset))
