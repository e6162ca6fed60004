"""The frozen networks (section 4.3): VGG16 for frames, and a text and a sound model by name."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pvtg_bench import BenchError
from pvtg_bench.models import Network, Tower, Weights, exact_inference, from_pretrained, load_once
from pvtg_bench.models.perceptual import VGG16
from pvtg_bench.models.pixels import IMAGENET, normalised, squashed

Vectors = NDArray[np.float32]
ELECTRA = "google/electra-base-discriminator"
WAV2VEC = "facebook/wav2vec2-base-960h"
NOTHING: Vectors = np.zeros((0, 0), np.float32)
SAMPLE_RATE, SOUND_STEPS = 16_000, 300
_CHUNK, _SHORTEST_CHUNK = 10 * SAMPLE_RATE, SAMPLE_RATE // 10
_SILENCE = 1e-4
# These were published in torch's own format, which transformers reads as tensors only.
_BEFORE_SAFETENSORS = ("google/electra-", "microsoft/wavlm-")


def hub_weights(repository: str) -> Weights:
    file = "pytorch_model.bin" if repository.startswith(_BEFORE_SAFETENSORS) else Weights.file
    return Weights(repository, file=file, patterns=("*.json", "vocab.txt", "merges.txt", "*.model"))


def _load_vgg(weights: Weights, device: torch.device) -> Tower:
    from safetensors import safe_open
    from torchvision.models import vgg16

    with torch.device("meta"):
        layers = vgg16().features[:-1]
    with safe_open(weights.path(), "pt") as file:
        state = {name: file.get_tensor(f"features.{name}") for name in layers.state_dict()}
    layers.load_state_dict(state, assign=True)
    layers.to(device, memory_format=torch.channels_last)
    return Tower(
        lambda image: squashed(image, 224),
        lambda pixels: layers(normalised(pixels, IMAGENET)).amax(dim=(2, 3)),
    )


VGG_MAXIMA = Network("vgg16-maxima", VGG16, _load_vgg)


def text_network(repository: str) -> Network:
    """The last layer's vector for a text's first token, [CLS]."""
    return Network("text-cls", hub_weights(repository), _load_text)


def _load_text(weights: Weights, device: torch.device) -> Tower:
    from transformers import AutoModel, AutoTokenizer

    model = from_pretrained(AutoModel, weights.folder(), dtype=torch.float32).to(device)
    if model.main_input_name != "input_ids" or model.config.is_encoder_decoder:
        raise BenchError(f"{weights.repository} is no text encoder like ELECTRA or BERT.")
    tokenizer = AutoTokenizer.from_pretrained(weights.folder(), split_special_tokens=True)
    length = min(512, model.config.max_position_embeddings)
    return Tower(
        lambda text: np.array(tokenizer(text, truncation=True, max_length=length)["input_ids"]),
        lambda tokens: model(tokens).last_hidden_state[:, 0],
    )


def sound_steps(
    samples: Iterable[Vectors], duration: float, weights: Weights, device: str | None
) -> Vectors:
    """The mean of the model's middle layer over each second, or each 300th of a longer video.

    Silent stretches have no row, so a silent video has none at all and loads no model.
    """
    count = min(SOUND_STEPS, int(np.ceil(duration)))
    sums, totals = None, np.zeros(count)
    for number, chunk in enumerate(_chunks(samples)):
        if len(chunk) < _SHORTEST_CHUNK or abs(chunk).max() < _SILENCE:
            continue
        scaler, model = load_once(_load_sound, weights, device)
        scaled = scaler(chunk, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_values
        with exact_inference():
            rows = model(scaled.to(model.device)).last_hidden_state[0].cpu().numpy()
        places = number * _CHUNK + (np.arange(len(rows)) + 0.5) * len(chunk) / len(rows)
        steps = np.minimum(places / SAMPLE_RATE / duration * count, count - 1).astype(int)
        sums = np.zeros((count, rows.shape[1])) if sums is None else sums
        np.add.at(sums, steps, rows)
        np.add.at(totals, steps, 1)
    heard = totals > 0
    return NOTHING if sums is None else (sums[heard] / totals[heard, None]).astype(np.float32)


def _chunks(samples: Iterable[Vectors]) -> Iterator[Vectors]:
    pending = np.zeros(0, np.float32)
    for piece in samples:
        pending = np.concatenate([pending, piece])
        while len(pending) >= _CHUNK:
            yield pending[:_CHUNK]
            pending = pending[_CHUNK:]
    yield pending


def _load_sound(weights: Weights, device: torch.device) -> tuple[Any, Any]:
    from transformers import AutoConfig, AutoFeatureExtractor, AutoModel

    folder = weights.folder()
    config = AutoConfig.from_pretrained(folder)
    if not hasattr(config, "conv_stride"):
        raise BenchError(f"audio_model is {weights.repository}. Name one like {WAV2VEC} or WavLM.")
    # The last layers of a model tuned for recognition hold letters rather than sounds.
    config.num_hidden_layers //= 2
    config.mask_time_prob = 0  # Or it would expect a vector that only pre-training uses.
    model = from_pretrained(AutoModel, folder, config=config, dtype=torch.float32)
    return AutoFeatureExtractor.from_pretrained(folder), model.to(device)
