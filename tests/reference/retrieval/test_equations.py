"""The paper's equations, against values worked out on paper and against other code."""

from math import exp, log, sqrt

import pytest
import torch
from torch import nn
from torchvision.ops import sigmoid_focal_loss

from pvtg_reference.retrieval.layers import Attention
from pvtg_reference.retrieval.losses import pair_margins
from pvtg_reference.retrieval.pvtg_equations import (
    GatedFusion,
    Interest,
    SemanticSummary,
    UserVideoAttention,
    focal_loss,
)


def assert_close(actual, expected):
    torch.testing.assert_close(actual.detach(), torch.as_tensor(expected), atol=1e-4, rtol=0)


def with_identities(module):
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            nn.init.eye_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return module.requires_grad_(False)


class UpdateAlone(nn.Module):
    def forward(self, rows, update):
        return update


def test_equations_1_to_3_take_one_softmax_over_user_and_video():
    layer = with_identities(UserVideoAttention(2, 1, 0, two_way=True, compares=False))
    layer.video.residual = layer.user.residual = UpdateAlone()
    layer.user.value.weight *= 10
    V, U = torch.tensor([[[1.0, 0], [0, 1]]]), torch.tensor([[[2.0, 0], [9, 9]]])
    new_V, new_U = layer(V, U, torch.tensor([[True, False, True, True]]))
    # With a = e^(1/sqrt 2), the weights of (u, v1, v2) are (a^2, a, 1) for v1, (1, 1, a) for v2
    # and (a^4, a^2, 1) for u. The values are (20, 0), (1, 0) and (0, 1).
    assert_close(new_V[0], [[11.80350, 0.14003], [5.21336, 0.50349]])
    a = exp(1 / sqrt(2))
    assert_close(new_U[0, 0], torch.tensor([20 * a**4 + a**2, 1]) / (a**4 + a**2 + 1))


def test_without_a_history_the_layer_is_torchs_transformer_layer():
    torch.manual_seed(0)
    ours = UserVideoAttention(8, 2, 0, two_way=False, compares=True)
    side, theirs = ours.video, nn.TransformerEncoderLayer(8, 2, 8, 0, "gelu", batch_first=True)
    projections = (side.query, side.key, side.value)
    theirs.self_attn.in_proj_weight.data = torch.cat([p.weight for p in projections])
    theirs.self_attn.in_proj_bias.data = torch.cat([p.bias for p in projections])
    theirs.self_attn.out_proj = side.output
    theirs.linear1, theirs.linear2 = side.residual.mlp[0], side.residual.mlp[-1]
    V, U = torch.randn(1, 5, 8), torch.randn(1, 1, 8)
    assert_close(ours(V, U, torch.arange(6)[None] > 0)[0], theirs(V).detach())


def test_equation_4_adds_what_the_title_attends_to():
    summary = with_identities(SemanticSummary(3, 3, 1))
    summary.ffn = nn.Identity()
    t = torch.tensor([[sqrt(3) * log(3), 0, 0]])
    V = torch.tensor([[[1.0, 0, 0], [0, 4, 0], [7, 7, 7]]])
    # The logits are (log 3, 0), so the weights are (3/4, 1/4) and the sum is (2.65285, 1, 0).
    # That has the mean 1.21762 and the deviation 1.09390.
    c = summary(t, V, torch.tensor([[True, True, False]]))
    assert_close(c[0, 0], [1.31204, -0.19894, -1.11310])


def test_equation_5_projects_the_two_streams_side_by_side():
    interest = with_identities(Interest(3, streams=2))
    interest.W_p.weight[:, 3:] = 2 * torch.eye(3)
    interest.W_p.bias[2] = 3
    # (1, 0, 0) + 2 (0, 1, 0) + (0, 0, 3) = (1, 2, 3)
    p = interest([torch.tensor([1.0, 0, 0]), torch.tensor([0.0, 1, 0])])
    assert_close(p, [-sqrt(1.5), 0, sqrt(1.5)])


def test_equation_6_gates_each_dimension():
    p, c = torch.tensor([[4.0, 0, 0]]), torch.tensor([[0.0, 4, 4]])
    fusion = with_identities(GatedFusion(3, gated=True))
    fusion.W_g.weight.zero_()
    fusion.W_g.weight[0, 0] = fusion.W_g.weight[2, 5] = log(3) / 4
    # g = (3/4, 1/2, 3/4), so the mixture is (3, 2, 1). With g = 1/2 it is (2, 2, 2).
    assert_close(fusion(p, c)[0], [sqrt(1.5), 0, -sqrt(1.5)])
    assert_close(GatedFusion(3, gated=False)(p, c)[0], [0.0, 0, 0])


def test_equation_7_by_hand():
    losses = focal_loss(torch.full((2,), log(4)), torch.tensor([1.0, 0]), alpha=0.25, gamma=2)
    assert_close(losses, [0.25 * 0.2**2 * -log(0.8), 0.75 * 0.8**2 * -log(0.2)])


@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_equation_7_matches_torchvision_and_has_a_gradient_everywhere(gamma):
    logits = torch.tensor([-200, -3, -0.5, 0, 1, 4, 200] * 2, requires_grad=True)
    y = torch.tensor([0.0] * 7 + [1.0] * 7)
    losses = focal_loss(logits, y, 0.3, gamma)
    assert_close(losses, sigmoid_focal_loss(logits.detach(), y, 0.3, gamma))
    assert torch.autograd.grad(losses.sum(), logits)[0].isfinite().all()


def test_attention_to_nothing_gives_nothing():
    attention, rows = with_identities(Attention(2)), torch.ones(1, 3, 2)
    assert_close(attention(rows, rows, torch.zeros(1, 3, dtype=bool)), torch.zeros(1, 3, 2))


def test_pairs_are_a_highlight_and_another_real_shot():
    scores = torch.tensor([[1.0, 10, 100], [1000, 3000, 7]])
    labels = torch.tensor([[1.0, 0, 1], [0, 1, 0]])
    margins, real = pair_margins(scores, labels, torch.tensor([[1, 1, 1], [1, 1, 0]], dtype=bool))
    assert sorted(margins[real].tolist()) == [-9, 90, 2000]
