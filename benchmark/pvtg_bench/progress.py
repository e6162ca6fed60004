"""Progress and notices, on standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator

log = logging.getLogger("pvtg_bench")


def progress[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Show a bar once the work has lasted a second; in a log file, a line every ten."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10
    return iter(tqdm(items, label, total, leave=False, delay=1, mininterval=interval))
