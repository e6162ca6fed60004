"""OpenAI's CLIP ViT-L/14 in open_clip: the `paper` protocol's encoder."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvtg_bench.models.encoder import Encoder
from pvtg_bench.models.network import Network, Tower
from pvtg_bench.models.pixels import OPENAI, normalised, with_short_side
from pvtg_bench.models.weights import Weights

if TYPE_CHECKING:
    import torch

# Plain "ViT-L-14" loads the same weights behind another activation and gives other embeddings.
ARCHITECTURE = "ViT-L-14-quickgelu"
WEIGHTS = Weights(
    "timm/vit_large_patch14_clip_224.openai",
    sha256="9ce2e8a8ebfff3793d7d375ad6d3c35cb9aebf3de7ace0fc7308accab7cd207e",
    revision="18d0535469bb561bf468d76c1d73aa35156c922b",
    file="open_clip_model.safetensors",
    patterns=(),
)


def _load(weights: Weights) -> Any:
    """The model on memory-mapped weights, so that a tower nobody runs costs nothing."""
    import open_clip
    import torch
    from safetensors.torch import load_file

    with torch.device("meta"):
        model = open_clip.CLIP(**open_clip.get_model_config(ARCHITECTURE))
    model.load_state_dict(load_file(weights.path()), assign=True)
    # Not among the weights, so it is still on the meta device.
    model.attn_mask = torch.full(model.attn_mask.shape, -torch.inf).triu(1)
    return model.eval()


def _centre(image: Image.Image) -> NDArray[np.uint8]:
    pixels = np.asarray(with_short_side(image, 224))
    top, left = (round((length - 224) / 2) for length in pixels.shape[:2])
    return pixels[top : top + 224, left : left + 224]


def _load_image_tower(weights: Weights, device: torch.device) -> Tower:
    visual = _load(weights).visual.float().to(device)
    return Tower(_centre, lambda pixels: visual(normalised(pixels, OPENAI)))


def _load_text_tower(weights: Weights, device: torch.device) -> Tower:
    model = _load(weights)
    del model.visual
    return text_tower(model.float().to(device))


def text_tower(model: Any) -> Tower:
    """The text side of any OpenAI CLIP. They all share one tokenizer."""
    import open_clip
    import torch

    tokenizer = open_clip.SimpleTokenizer()
    return Tower(
        lambda text: tokenizer(text)[0].numpy(),
        lambda ids: model.logit_scale.exp() * torch.nn.functional.normalize(model.encode_text(ids)),
    )


CLIP = Encoder(
    Network("clip-vit-l-14-image", WEIGHTS, _load_image_tower),
    Network("clip-vit-l-14-text", WEIGHTS, _load_text_tower),
)
