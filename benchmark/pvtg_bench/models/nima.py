"""pyiqa's `nima`: Inception-ResNet-v2, trained on AVA."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pvtg_bench.models.network import Network, Tower
from pvtg_bench.models.weights import Weights

if TYPE_CHECKING:
    import torch

BACKBONE = "inception_resnet_v2"
WEIGHTS = Weights(
    "chaofengc/IQA-PyTorch-Weights",
    sha256="b0c77c00",
    file="NIMA_InceptionV2_ava-b0c77c00.pth",
    patterns=(),
)


def _load(weights: Weights, device: torch.device) -> Tower:
    from unittest.mock import patch

    import timm
    import torch
    from pyiqa.archs.arch_util import clean_state_dict
    from pyiqa.archs.nima_arch import NIMA

    def bare(create: Any, name: str, **options: Any) -> Any:
        return create(name, **options | {"pretrained": False})

    # pyiqa always downloads ImageNet weights, which the checkpoint then replaces in full.
    with patch.object(timm, "create_model", partial(bare, timm.create_model)):
        model = NIMA(BACKBONE, pretrained=False)
    state = torch.load(weights.path(), map_location="cpu", weights_only=True)["params"]
    model.load_state_dict(clean_state_dict(state))
    model.eval().to(device, memory_format=torch.channels_last)
    return Tower(np.asarray, lambda pixels: model(pixels.permute(0, 3, 1, 2) / 255))


NIMA = Network("nima", WEIGHTS, _load)
