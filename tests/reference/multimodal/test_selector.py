import numpy as np
import pytest
import torch
from scipy.special import expit

from pvtg_reference.multimodal.selector import ContextGate, Selector, Standardiser

WIDTHS = {"frames": 16, "audio": 24, "title": 8, "description": 8}


def video(**rows):
    return {
        m: torch.randn(rows[m], WIDTHS[m]) if rows.get(m) else torch.zeros(0, 0) for m in WIDTHS
    }


@pytest.fixture
def selector():
    torch.manual_seed(0)
    return Selector(WIDTHS).eval()


def test_the_papers_sizes():
    with torch.device("meta"):
        model = Selector({"frames": 512, "audio": 2048, "title": 768, "description": 768})
    dense = [tuple(layer.weight.shape) for layer in model.head if hasattr(layer, "weight")]
    assert dense == [(4096, 4096), (512, 4096), (512, 512), (512, 512)]
    for name, head_width in ("frames", 64), ("audio", 256):
        layers = model.encoders[name].layers
        sizes = [(x.self_attn.head_dim, x.linear1.out_features) for x in layers]
        assert sizes == [(head_width, 128)] * 2


def test_context_gating_is_equation_3():
    gate, vector = ContextGate(5).requires_grad_(False), np.arange(5, dtype=np.float32) - 2
    expected = expit(gate.weight.numpy() @ vector + gate.bias.numpy()) * vector
    assert gate(torch.from_numpy(vector)).numpy() == pytest.approx(expected, abs=1e-6)


def test_a_video_gets_one_answer_whatever_shares_its_batch(selector):
    videos = [video(frames=3), video(frames=9, audio=2, title=1), video(frames=1, audio=7)]
    with torch.inference_mode():
        torch.testing.assert_close(selector(videos), torch.cat([selector([v]) for v in videos]))


@pytest.mark.parametrize("modality", WIDTHS)
def test_every_modality_counts(selector, modality):
    full = video(frames=4, audio=3, title=1, description=1)
    assert not torch.allclose(selector([full]), selector([full | {modality: -full[modality]}]))


def test_the_order_of_frames_counts(selector):
    given = video(frames=4)
    backwards = given | {"frames": given["frames"].flip(0)}
    assert not torch.allclose(selector([given]), selector([backwards]), atol=1e-6)


def test_what_is_missing_teaches_its_branch_nothing(selector):
    selector.train().errors([video(frames=3), video(frames=2)], torch.ones(2, 16)).sum().backward()
    assert all(weights.grad.isfinite().all() for weights in selector.parameters())
    assert not any(weights.grad.any() for weights in selector.encoders["audio"].parameters())
    assert all(weights.grad.any() for weights in selector.gates["frames"].parameters())


def test_standardising_keeps_distances_in_proportion():
    rows, standardiser = torch.randn(50, 4) * torch.tensor([1, 2, 3, 40]) + 7, Standardiser(4)
    standardiser.measure([rows, torch.zeros(0, 0)])
    scaled = standardiser(rows)
    assert (scaled.mean(0).abs().max(), scaled.square().mean()) == pytest.approx((0, 1), abs=1e-4)
    torch.testing.assert_close(torch.pdist(scaled) * standardiser.spread, torch.pdist(rows))
