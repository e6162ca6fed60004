"""Equations 1 to 7 of the PVTG paper (section 3.3), in its order and its symbols."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from pvtg_reference.retrieval.layers import Attention, Residual, attend, mlp, start_as_comparison


class Side(nn.Module):
    """The projections of V, or of U: the paper's FFNs. A side that is only read has no update."""

    def __init__(self, d: int, dropout: float, *, updated: bool) -> None:
        super().__init__()
        self.key, self.value = nn.Linear(d, d), nn.Linear(d, d)
        if updated:
            self.query, self.output = nn.Linear(d, d), nn.Linear(d, d)
            self.residual = Residual(d, dropout)


class UserVideoAttention(nn.Module):
    """One layer of Interest-Aware User-Video Interaction.

    (1) A_VU = FFN(V) FFN(U)^T / sqrt(d)
    (2) A_VV = FFN(V) FFN(V)^T / sqrt(d)
    (3) V' = softmax(A_VU + A_VV) (FFN(U) + FFN(V)), where + joins; and the same for U.

    The paper joins the values of (3) in the other order, which would weight each by another
    row's logit.
    """

    def __init__(self, d: int, heads: int, dropout: float, *, two_way: bool, compares: bool):
        super().__init__()
        self.heads, self.two_way = heads, two_way
        self.video, self.user = Side(d, dropout, updated=True), Side(d, dropout, updated=two_way)
        if compares:
            start_as_comparison(self.video.query, self.user.key, heads)
        if compares and two_way:
            start_as_comparison(self.user.query, self.video.key, heads)

    def forward(self, V: Tensor, U: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """`mask` covers the rows of U, then those of V."""
        keys = torch.cat([self.user.key(U), self.video.key(V)], dim=1)
        values = torch.cat([self.user.value(U), self.video.value(V)], dim=1)

        def update(side: Side, rows: Tensor) -> Tensor:
            attended = attend(side.query(rows), keys, values, mask, self.heads)  # (1) to (3)
            updated: Tensor = side.residual(rows, side.output(attended))
            return updated

        return update(self.video, V), update(self.user, U) if self.two_way else U


class SemanticSummary(nn.Module):
    """(4) c = FFN(LayerNorm(q + CrossAttn(q, V))), where q = W_p t."""

    def __init__(self, width: int, d: int, heads: int) -> None:
        super().__init__()
        self.W_p = nn.Linear(width, d, bias=False)
        self.cross_attention, self.norm = Attention(d, heads), nn.LayerNorm(d)
        self.ffn = mlp(d, d, d)

    def forward(self, t: Tensor, V: Tensor, mask: Tensor) -> Tensor:
        q = self.W_p(t)[:, None]
        c: Tensor = self.ffn(self.norm(q + self.cross_attention(q, V, mask)))
        return c


class Interest(nn.Module):
    """(5) p = LayerNorm(W_p [x_vis; x_ID] + b_p). The paper's W_p is another matrix than in (4)."""

    def __init__(self, d: int, streams: int) -> None:
        super().__init__()
        self.W_p, self.norm = nn.Linear(streams * d, d), nn.LayerNorm(d)

    def forward(self, streams: list[Tensor]) -> Tensor:
        p: Tensor = self.norm(self.W_p(torch.cat(streams, dim=-1)))
        return p


class GatedFusion(nn.Module):
    """(6) g = sigmoid(W_g [p; c] + b_g), r = LayerNorm(g p + (1 - g) c). Ungated, g = 1/2."""

    def __init__(self, d: int, *, gated: bool) -> None:
        super().__init__()
        self.W_g = nn.Linear(2 * d, d) if gated else None
        self.norm = nn.LayerNorm(d)

    def forward(self, p: Tensor, c: Tensor) -> Tensor:
        g = self.W_g(torch.cat([p, c.expand_as(p)], dim=-1)).sigmoid() if self.W_g else 0.5
        r: Tensor = self.norm(g * p + (1 - g) * c)
        return r


def focal_loss(logits: Tensor, y: Tensor, alpha: float, gamma: float) -> Tensor:
    """(7) alpha_i (1 - p_t)^gamma BCE, for each shot."""
    bce = binary_cross_entropy_with_logits(logits, y, reduction="none")
    # 1 - p_t goes through its logarithm, or a gamma below 1 would have no gradient at p_t = 1.
    log_miss = nn.functional.logsigmoid(logits * (1 - 2 * y))
    alpha_i = alpha * y + (1 - alpha) * (1 - y)
    return alpha_i * (gamma * log_miss).exp() * bce
