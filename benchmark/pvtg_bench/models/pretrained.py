"""Loading a transformers model from checked files."""

from pathlib import Path
from typing import Any

from pvtg_bench.errors import BenchError


def from_pretrained(model_class: Any, folder: Path, **options: Any) -> Any:
    """A transformers model, quietly, and never with layers left at random."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = model_class.from_pretrained(folder, output_loading_info=True, **options)
    finally:
        logging.set_verbosity(verbosity)
    if missing := sorted(report["missing_keys"]):
        raise BenchError(f"{folder} has no weights for {missing[0]}. Fetch the model again.")
    return model.eval()
