"""What a careful researcher would script, with each library's own classes and processors.

Every distinct picture passes each network once, in batches, and the prompts are encoded once.
LPIPS takes pairs, so it gets each distinct pair once. It leaves out `hit_rate` and `faithfulness`.
"""

from collections import defaultdict
from functools import cache
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import polars as pl
import torch
from PIL import Image
from safetensors.torch import load_file
from torch.nn.functional import normalize
from torchvision.transforms.functional import to_tensor
from transformers import AutoImageProcessor, AutoModel, AutoProcessor

import pvtg_bench
from pvtg_bench.models.encoder import QUALITY_PROMPTS
from tests import random_models

BATCH = 8


@cache
def load(path):
    image = Image.open(path).convert("RGB")
    scale = 640 / max(image.size)
    return image.resize([round(side * scale) for side in image.size], Image.Resampling.BICUBIC)


def open_models(protocol, device):
    folder = protocol.encoder.image_tower.weights.folder()
    model, processor = (
        AutoModel.from_pretrained(folder).to(device),
        AutoProcessor.from_pretrained(folder),
    )

    prompts = processor(text=list(QUALITY_PROMPTS), padding="max_length", return_tensors="pt")
    texts = normalize(model.get_text_features(**prompts.to(device)).pooler_output)

    def embed(images):
        inputs = processor(images=images, return_tensors="pt").to(device)
        return model.get_image_features(**inputs).pooler_output

    def quality(image, embedding):
        logits = model.logit_scale.exp() * texts @ embedding
        return logits.view(5, 2).softmax(1)[:, 0].mean().item()

    return {"siglip_iqa": quality}, embed, "vgg", load_file(protocol.perceptual.weights.path())


def paper_models(protocol, device):
    import open_clip
    from pyiqa.archs.clip_model import build_model

    nima = random_models.pyiqa_nima("inception_resnet_v2").net.to(device)
    nima.load_state_dict(torch.load(protocol.aesthetics.weights.path())["params"])
    resnet = build_model(load_file(protocol.quality.image_tower.weights.path())).float()
    scorers = {"nima": nima, "clip_iqa": random_models.pyiqa_clipiqa(resnet).net}
    model, _, transform = open_clip.create_model_and_transforms(
        "ViT-L-14-quickgelu",
        pretrained=str(protocol.encoder.image_tower.weights.path()),
        device=device,
    )
    return (
        {
            key: lambda image, _, net=net: net(to_tensor(image)[None].to(device)).item()
            for key, net in scorers.items()
        },
        lambda images: model.eval().encode_image(torch.stack([*map(transform, images)]).to(device)),
        "alex",
        torch.load(protocol.perceptual.weights.path()),
    )


@torch.no_grad()
def evaluate(submission: Path, data: Path, name: str, device: str) -> dict[str, float]:
    protocol, dataset = pvtg_bench.get_protocol(name), pvtg_bench.load_dataset(data)
    scorers, embed, trunk, state = {"open": open_models, "paper": paper_models}[name](
        protocol, device
    )
    perceptual = random_models.lpips_model(trunk).to(device)
    perceptual.net.load_state_dict(
        {k: state["features." + k.partition(".")[2]] for k in perceptual.net.state_dict()}
    )
    dino = AutoModel.from_pretrained(protocol.structure.weights.folder()).to(device)
    processor = AutoImageProcessor.from_pretrained(protocol.structure.weights.folder())

    def structure(paths):
        return dino(**processor([*map(load, paths)], return_tensors="pt").to(device)).pooler_output

    def distance(pairs):
        small = (
            [to_tensor(load(path).resize((256, 256), Image.Resampling.BICUBIC)) for path in side]
            for side in zip(*pairs, strict=True)
        )
        return perceptual(*(torch.stack(side).to(device) for side in small), normalize=True)

    def each(function, items):
        items = list(dict.fromkeys(items))
        rows = [function(items[start : start + BATCH]) for start in range(0, len(items), BATCH)]
        return dict(zip(items, torch.cat(rows), strict=True))

    cases, catalog = [], dataset.catalog()
    rows = pl.read_csv(submission / "thumbnails.csv").join(
        dataset.views, on=["user_id", "video_id"]
    )
    for video, image, base, liked in rows["video_id", "image", "base_shot", "highlights"].rows():
        frames = catalog.video(video).keyframes
        cases.append((video, submission / image, frames[base], [frames[shot] for shot in liked]))
    embeddings = each(lambda paths: normalize(embed([*map(load, paths)])), [c[1] for c in cases])
    shapes = each(
        lambda paths: normalize(structure(paths)), [p for c in cases for p in (*c[1:3], *c[3])]
    )
    pairs = [
        tuple(sorted((image, h))) for c in cases for image in c[1:3] for h in c[3] if image != h
    ]
    distances = each(distance, pairs)

    def likeness(image, highlights):
        return np.mean([(shapes[image] @ shapes[h]).item() for h in highlights])

    values, users = defaultdict(list), defaultdict(list)
    for video, thumbnail, base, highlights in cases:
        for key, scorer in scorers.items():
            values[key].append(scorer(load(thumbnail), embeddings[thumbnail]))
        for prefix, image in (("", base), ("thumbnail_", thumbnail)):
            far = [float(distances.get(tuple(sorted((image, h))), 0)) for h in highlights]
            values[prefix + protocol.perceptual_key].append(np.mean(far))
            values[prefix + "dino_sim"].append(likeness(image, highlights))
        users[video].append((thumbnail, highlights))
    for group in users.values():
        cosines = [(embeddings[u[0]] @ embeddings[w[0]]).item() for u, w in combinations(group, 2)]
        values[protocol.difference_key].append(1 - np.mean(cosines))
        gains = [likeness(*u) - likeness(w[0], u[1]) for u, w in permutations(group, 2)]
        values["personal_gain"].append(np.mean(gains))
    return {key: float(np.mean(column)) for key, column in values.items()}
