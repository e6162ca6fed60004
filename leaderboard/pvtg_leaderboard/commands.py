"""The commands `leaderboard` and `verify`. They parse and print; the library does the work."""

import click


@click.group("leaderboard")
def leaderboard() -> None:
    """Build, fill and publish the leaderboard."""


@click.command("verify")
def verify() -> None:
    """Check entries' numbers by rescoring their files or rerunning their method."""
    raise click.ClickException("verify is not written yet.")
