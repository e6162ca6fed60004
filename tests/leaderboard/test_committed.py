"""The entries in this repository."""

import re
from pathlib import Path

from pvtg_leaderboard.collection import load_collection
from pvtg_leaderboard.site import build

COMMITTED = Path(__file__).parents[2] / "submissions"


def test_the_site_builds_with_real_data_in_front(tmp_path):
    build(COMMITTED, tmp_path / "site")
    assert (
        re.search("<h1>(.*)</h1>", (tmp_path / "site/index.html").read_text())[1] == "phd2-official"
    )


def test_the_published_controls_still_reproduce(phd2_official, cli):
    controls = [
        entry.folder
        for entry in load_collection(COMMITTED).entries
        if entry.result.dataset.fingerprint == phd2_official.card.fingerprint and entry.card.control
    ]
    output = cli("verify", *controls, "--data", phd2_official.folder, "--no-record").stdout
    assert output.count("reproduced") >= 4
