"""A dataset's card as text."""

from pvtg_bench.datasets.dataset import Dataset
from pvtg_bench.tabular import escape, render


def describe(dataset: Dataset) -> str:
    card = dataset.card
    head = [
        f"{card.label}: {card.description}",
        f"folder: {dataset.folder}",
        f"fingerprint: {card.fingerprint}",
        f"default protocol: {card.protocol}",
        f"tasks: retrieval{' and generation' if card.has_pixels else ' only (no pixels)'}",
    ]
    counts = [[name.replace("_", " "), f"{value:,}"] for name, value in card.statistics.items()]
    parts = ["\n".join(map(escape, head)), render(["statistic", "value"], counts)]
    if card.dropped:
        parts.append(render(["dropped", "count"], [[k, f"{v:,}"] for k, v in card.dropped.items()]))
    return "\n\n".join(parts)
