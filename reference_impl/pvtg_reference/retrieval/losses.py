"""Losses that several retrievers share. Each gives one value for each query."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def mean_where(values: Tensor, mask: Tensor) -> Tensor:
    """Each query's mean over the entries in `mask`; 0 where there are none."""
    return (values * mask).flatten(1).sum(1) / mask.flatten(1).sum(1).clamp(min=1)


def cross_entropy(logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    return mean_where(binary_cross_entropy_with_logits(logits, labels, reduction="none"), mask)


def pair_margins(scores: Tensor, labels: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Each highlight's score minus each other shot's in its video, and which pairs are real."""
    is_highlight, highlights = labels.topk(int(labels.sum(1).max()))
    margins = scores.gather(1, highlights)[:, :, None] - scores[:, None, :]
    return margins, is_highlight.bool()[:, :, None] & (mask & (labels == 0))[:, None, :]
