"""Layers that several retrievers share. None lets padding reach a real row."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from pvtg_bench import BenchError

SHARPNESS = 8.0
"""Attention that starts as a comparison has logits of about this much times the cosine."""


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, heads: int = 1) -> Tensor:
    """softmax(q k / sqrt(d)) v for each head, over the keys in `mask`; zeros if there are none.

    `mask` is B x keys, or B x queries x keys.
    """
    if queries.shape[-1] % heads:
        raise BenchError(f"The setting dimensions must be a multiple of the {heads} heads.")
    mask = mask[:, None] if mask.ndim == 2 else mask
    any_key = mask.any(-1, keepdim=True)
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
    attended = scaled_dot_product_attention(q, k, v, (mask | ~any_key)[:, None])
    return attended.transpose(1, 2).flatten(2) * any_key


def start_as_comparison(query: nn.Linear, key: nn.Linear, heads: int) -> None:
    """Start two projections as one rotation, so that like attends to like from the first step.

    Independent random ones give logits that are unrelated to resemblance.
    """
    gain = (SHARPNESS / (query.out_features / heads) ** 0.5) ** 0.5
    nn.init.orthogonal_(query.weight, gain)
    nn.init.zeros_(query.bias)
    key.load_state_dict(query.state_dict())


def mlp(inputs: int, hidden: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )


def projection(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs))


class Attention(nn.Module):
    def __init__(self, d: int, heads: int = 1, *, compares: bool = False) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (nn.Linear(d, d) for _ in range(4))
        if compares:
            start_as_comparison(self.query, self.key, heads)

    def forward(self, askers: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        keys, values = self.key(context), self.value(context)
        output: Tensor = self.output(attend(self.query(askers), keys, values, mask, self.heads))
        return output


class AttentionPool(nn.Module):
    """Learned queries, each of which takes a weighted sum of the items themselves."""

    def __init__(self, d: int, count: int = 1, heads: int = 1) -> None:
        super().__init__()
        self.heads = heads
        self.queries = nn.Parameter(torch.randn(count, d))

    def forward(self, items: Tensor, mask: Tensor) -> Tensor:
        return attend(self.queries.expand(len(items), -1, -1), items, items, mask, self.heads)


class Residual(nn.Module):
    """What follows attention in a transformer: add and normalise, an MLP, add and normalise."""

    def __init__(self, d: int, dropout: float) -> None:
        super().__init__()
        self.mlp, self.dropout = mlp(d, d, d), nn.Dropout(dropout)
        self.first_norm, self.second_norm = nn.LayerNorm(d), nn.LayerNorm(d)

    def forward(self, rows: Tensor, update: Tensor) -> Tensor:
        rows = self.first_norm(rows + self.dropout(update))
        updated: Tensor = self.second_norm(rows + self.dropout(self.mlp(rows)))
        return updated


class TemporalConvolution(nn.Module):
    """Each shot with its two neighbours, and zeros past either end of the video."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(inputs, outputs, 3, padding=1)

    def forward(self, shots: Tensor, mask: Tensor) -> Tensor:
        output: Tensor = self.convolution((shots * mask[..., None]).mT)
        return output.mT * mask[..., None]
