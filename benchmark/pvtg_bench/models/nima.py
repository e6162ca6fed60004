"""pyiqa's `nima`: Inception-ResNet-v2, trained on AVA."""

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
    """Built here, since pyiqa's class downloads ImageNet weights that the checkpoint replaces."""
    import timm
    import torch
    from torchvision.transforms.functional import center_crop, normalize, resize

    trunk = timm.create_model(BACKBONE, features_only=True)
    scores = torch.nn.Linear(trunk.feature_info.channels()[-1], 10)
    head = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Identity(), scores)
    model: Any = torch.nn.ModuleDict({"base_model": trunk, "classifier": head})
    state = torch.load(weights.path(), map_location="cpu", weights_only=True)["params"]
    model.load_state_dict({key.removeprefix("module."): value for key, value in state.items()})
    model.eval().to(device, memory_format=torch.channels_last)
    config, ratings = trunk.pretrained_cfg, torch.arange(1.0, 11, device=device)[:, None]
    side = config["input_size"][-1]

    def mean_rating(pixels: torch.Tensor) -> torch.Tensor:
        square = center_crop(resize(pixels.permute(0, 3, 1, 2) / 255, side), side)
        features = trunk(normalize(square, config["mean"], config["std"]))[-1].mean((2, 3))
        mean: torch.Tensor = head(features).softmax(-1) @ ratings
        return mean

    return Tower(np.asarray, mean_rating)


NIMA = Network("nima", WEIGHTS, _load)
