"""A protocol fixes the models. Results of different protocols never share a table."""

from dataclasses import dataclass

from pvtg_bench.declarations import declared
from pvtg_bench.models.dino import DINO
from pvtg_bench.models.encoder import Encoder
from pvtg_bench.models.network import Network
from pvtg_bench.models.perceptual import Perceptual
from pvtg_bench.models.weights import Weights


@dataclass(frozen=True)
class Protocol:
    name: str
    encoder: Encoder
    """Gives methods their shot features, and measures the difference between users."""
    difference_key: str
    quality: Encoder
    quality_key: str
    perceptual: Perceptual
    perceptual_key: str
    aesthetics: Network | None
    structure: Network = DINO

    @property
    def weights(self) -> list[Weights]:
        models = (
            self.encoder.image_tower,
            self.quality.image_tower,
            self.perceptual,
            self.structure,
            self.aesthetics,
        )
        return [model.weights for model in models if model]

    def weight_hashes(self) -> dict[str, str]:
        return {weights.repository: weights.identity for weights in self.weights}


def get_protocol(name: str) -> Protocol:
    protocol: Protocol = declared("pvtg_bench.protocols", name, "PROTOCOL")
    return protocol
