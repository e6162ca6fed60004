"""The base install, from a wheel and from a git URL, in a clean environment."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SHIPPED = (
    "benchmark",
    "reference_impl",
    "leaderboard",
    "pyproject.toml",
    "README.md",
    "LICENSE",
    ".gitignore",
)


def test_the_base_install_does_the_main_job(tmp_path):
    def call(*words, fails=False):
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    (repository := tmp_path / "repository").mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, repository / name)
    git = ("git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.org")
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        call(*git, *words)
    pip = (sys.executable, "-m", "pip")
    call(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "dist", repository)
    call(sys.executable, "-m", "venv", "--without-pip", "clean")
    install = (*pip, "--python", "clean", "install", "--no-compile")
    command = next((tmp_path / "clean").glob("[bS]*")) / "pvtg-bench"

    wheel = next((tmp_path / "dist").iterdir())
    for number, (origin, options) in enumerate(
        [(wheel.as_uri(), []), (f"git+{repository.as_uri()}", ["--force-reinstall", "--no-deps"])]
    ):
        call(*install, *options, origin)
        run = f"runs/{number}"
        call(command, "run", "earliest", "--data", "demo", "--out", run)
        assert "nmsd_duration" in call(command, "evaluate", run, "--report")
        call(command, "leaderboard", "build", ROOT / "submissions", "--out", f"site-{number}")
        assert (tmp_path / f"site-{number}" / "index.html").is_file()
        refusal = call(command, "run", "showme", "--data", "demo", "--out", "x", fails=True)
        assert f'pip install "pvtg-bench[open] @ {origin}"' in refusal
    assert "'open' extra" in call(command, "methods")
    assert "[video]" in call(
        command, "thumbnail", wheel, "--method", "centre", "--out", "x.jpg", fails=True
    )
