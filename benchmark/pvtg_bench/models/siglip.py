"""SigLIP base: the `open` protocol's encoder and quality model."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pvtg_bench.models.encoder import Encoder
from pvtg_bench.models.network import Network, Tower
from pvtg_bench.models.pixels import SYMMETRIC, normalised, squashed
from pvtg_bench.models.pretrained import from_pretrained
from pvtg_bench.models.weights import Weights

if TYPE_CHECKING:
    import torch

WEIGHTS = Weights(
    "google/siglip-base-patch16-224",
    sha256="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    patterns=("*.json", "spiece.model"),
)


def _load_image_tower(weights: Weights, device: torch.device) -> Tower:
    from transformers import SiglipVisionModel

    model = from_pretrained(SiglipVisionModel, weights.folder()).to(device)
    return Tower(
        lambda image: squashed(image, model.config.image_size),
        lambda pixels: model(normalised(pixels, SYMMETRIC)).pooler_output,
    )


def _load_text_tower(weights: Weights, device: torch.device) -> Tower:
    import torch
    from safetensors import safe_open
    from transformers import SiglipTextModel, SiglipTokenizer

    model = from_pretrained(SiglipTextModel, weights.folder()).to(device)
    tokenizer = SiglipTokenizer.from_pretrained(weights.folder(), split_special_tokens=True)
    with safe_open(weights.path(), "pt") as file:
        scale = file.get_tensor("logit_scale").exp().item()

    def tokens(text: str) -> NDArray[np.int64]:
        # SigLIP was trained on text padded to its full length, and pools the last position.
        length = model.config.max_position_embeddings
        encoded = tokenizer(text, padding="max_length", truncation=True, max_length=length)
        return np.array(encoded["input_ids"])

    return Tower(
        tokens, lambda ids: scale * torch.nn.functional.normalize(model(ids).pooler_output)
    )


SIGLIP = Encoder(
    Network("siglip-image", WEIGHTS, _load_image_tower),
    Network("siglip-text", WEIGHTS, _load_text_tower),
)
