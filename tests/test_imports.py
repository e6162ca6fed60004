"""Imports point one way, and the two plug-in packages use only pvtg_bench's public API."""

import ast
from pathlib import Path

import pytest

import pvtg_bench

ROOT = Path(__file__).parents[1]
# docs/python.md lists the same modules.
TOOLKIT = [
    *("cache", "cli.options", "comparison", "documents", "downloads", "errors", "files", "hub"),
    *("images", "models", "parallel", "presentation", "progress", "results", "statistics"),
    *("study.summary", "tables", "tabular", "version", "video"),
]


def imported(folder):
    """Each file under `folder`, with the dotted name of everything that it imports."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("benchmark", ("pvtg_reference", "pvtg_leaderboard")),
        ("reference_impl", ("pvtg_leaderboard",)),
        ("leaderboard", ("pvtg_reference", "torch")),
    ],
)
def test_imports_point_one_way(folder, forbidden):
    assert [entry for entry in imported(folder) if entry[1].startswith(forbidden)] == []


@pytest.mark.parametrize("folder", ["reference_impl", "leaderboard"])
def test_plug_ins_use_only_the_public_api(folder):
    public = tuple(f"pvtg_bench.{name}." for name in [*TOOLKIT, *pvtg_bench.__all__])
    used = [entry for entry in imported(folder) if entry[1].startswith("pvtg_bench.")]
    assert used
    assert [e for e in used if not f"{e[1]}.".startswith(public) or "._" in e[1]] == []


def test_every_public_name_exists_and_is_documented():
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in pvtg_bench.__all__:
        assert getattr(pvtg_bench, name)
    assert [name for name in [*pvtg_bench.__all__, *TOOLKIT] if f"`{name}" not in manual] == []
