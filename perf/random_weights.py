"""A protocol's networks at full size with random weights, for timing without the real ones.

The files are laid out as the real ones are, so the usual code loads them. No score means anything.
"""

import os
from pathlib import Path

import pvtg_bench
from pvtg_bench.files import file_digest
from pvtg_bench.models import Weights, clip, clip_iqa, dino, nima, perceptual, siglip
from pvtg_bench.models.encoder import QUALITY_PROMPTS
from pvtg_bench.models.pixels import IMAGENET


def use_random_weights(folder: Path, *protocols: str) -> None:
    """Make the files if need be, and pin this process's declarations to them."""
    os.environ["PVTG_BENCH_MODELS"] = str(folder)
    for weights in {w for name in protocols for w in pvtg_bench.get_protocol(name).weights}:
        path, pin = (folder / weights.repository / name for name in (weights.file, "sha256"))
        if not pin.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _write(weights, path)
            pin.write_text(file_digest(path))
        object.__setattr__(weights, "sha256", pin.read_text())


def _write(weights: Weights, path: Path) -> None:
    import open_clip
    import torch
    import torchvision
    import transformers
    from safetensors.torch import save_file

    from tests import random_models

    torch.manual_seed(0)
    match weights:
        case siglip.WEIGHTS:
            transformers.SiglipModel(transformers.SiglipConfig()).save_pretrained(path.parent)
            processors = transformers.SiglipImageProcessor(), _siglip_tokenizer(path.parent)
            transformers.SiglipProcessor(*processors).save_pretrained(path.parent)
        case dino.WEIGHTS:
            config = transformers.Dinov2Config(image_size=518)
            transformers.Dinov2Model(config).save_pretrained(path.parent)
            transformers.BitImageProcessor(
                size={"shortest_edge": 256}, image_mean=IMAGENET[0], image_std=IMAGENET[1]
            ).save_pretrained(path.parent)
        case clip.WEIGHTS | clip_iqa.WEIGHTS:
            architecture = clip.ARCHITECTURE if weights is clip.WEIGHTS else "RN50-quickgelu"
            save_file(open_clip.create_model(architecture).state_dict(), path)
        case perceptual.VGG16:
            layers = torchvision.models.vgg16().features
            save_file(layers.state_dict(prefix="features."), path)
        case perceptual.ALEXNET:
            torch.save(random_models.lpips_alex()[1], path)
        case nima.WEIGHTS:
            torch.save({"params": random_models.pyiqa_nima(nima.BACKBONE).net.state_dict()}, path)


def _siglip_tokenizer(folder: Path):
    import sentencepiece
    from transformers import SiglipTokenizer

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=map(str.lower, QUALITY_PROMPTS),
        model_prefix=folder / "spiece",
        model_type="char",
        minloglevel=2,
    )
    return SiglipTokenizer(str(folder / "spiece.model"))
