"""An image-text model of CLIP's kind, and the quality score that prompts give it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pvtg_bench.images import ImageLike
from pvtg_bench.models.network import Network, Vectors

# CLIP-IQA's five pairs as pyiqa has them, good before bad, letter case included.
QUALITY_PROMPTS = (
    *("Good image", "bad image"),
    *("Sharp image", "blurry image"),
    *("sharp edges", "blurry edges"),
    *("High resolution image", "low resolution image"),
    *("Noise-free image", "noisy image"),
)


@dataclass(frozen=True)
class Encoder:
    image_tower: Network
    text_tower: Network
    """Its rows are as long as the model's learned logit scale."""

    def images(self, images: Sequence[ImageLike], device: str | None = None) -> Vectors:
        """Unit-length embeddings."""
        return unit(self.image_tower(images, device))

    def texts(self, texts: Sequence[str], device: str | None = None) -> Vectors:
        """Unit-length embeddings."""
        return unit(self.text_tower(texts, device))

    def quality(self, embeddings: Vectors, device: str | None = None) -> Vectors:
        """The mean probability of the good prompt of each pair, from `images`' embeddings."""
        logits = embeddings @ self.text_tower(QUALITY_PROMPTS, device).T
        margins = logits[:, 0::2] - logits[:, 1::2]
        quality: Vectors = ((1 + np.tanh(margins / 2)) / 2).mean(axis=1)
        return quality


def unit(vectors: Vectors) -> Vectors:
    """Rows scaled to length 1. A row of zeros stays as it is."""
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
    return scaled
