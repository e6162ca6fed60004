"""The `paper` protocol's models with random weights, saved as the real files are."""

import dataclasses
import sys
import types
from functools import partial
from unittest.mock import patch

import packaging.version
import torch
from safetensors.torch import save_file

from pvtg_bench.files import file_digest
from pvtg_bench.models import Encoder


def with_state(model, state, folder):
    """A copy of a declared model, pinned to `state`, which is saved in a user's models folder."""
    if isinstance(model, Encoder):
        image_tower = with_state(model.image_tower, state, folder)
        return Encoder(
            image_tower, dataclasses.replace(model.text_tower, weights=image_tower.weights)
        )
    path = folder / model.weights.repository / model.weights.file
    path.parent.mkdir(parents=True, exist_ok=True)
    (save_file if path.suffix == ".safetensors" else torch.save)(state, path)
    weights = dataclasses.replace(model.weights, sha256=file_digest(path))
    return dataclasses.replace(model, weights=weights)


def pyiqa_nima(backbone):
    import pyiqa
    import timm

    create = timm.create_model
    with patch.object(timm, "create_model", lambda name, **_: create(name, features_only=True)):
        return pyiqa.create_metric("nima", device="cpu", base_model_name=backbone, pretrained=False)


def pyiqa_clipiqa(clip_model):
    """pyiqa's own metric class, which cannot be imported without pkg_resources."""
    import pyiqa

    sys.modules["pkg_resources"] = types.SimpleNamespace(packaging=packaging)
    try:
        from pyiqa.archs import clipiqa_arch
    finally:
        del sys.modules["pkg_resources"]
    with patch.object(clipiqa_arch, "load", lambda *_: clip_model):
        return pyiqa.create_metric("clipiqa", device="cpu")


def lpips_model(trunk):
    """The lpips package's model on a random trunk. Today's torch refuses its own way of loading."""
    import lpips

    with patch.object(torch, "load", partial(torch.load, weights_only=False)):
        return lpips.LPIPS(net=trunk, pnet_rand=True, verbose=False)


def lpips_alex():
    """That model, and its trunk as torchvision stores it."""
    model = lpips_model("alex")
    trunk = model.net.state_dict()
    return model, {"features." + key.partition(".")[2]: value for key, value in trunk.items()}
