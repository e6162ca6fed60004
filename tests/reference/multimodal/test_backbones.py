from types import SimpleNamespace

import numpy as np
import pytest
import torch

from pvtg_bench import BenchError
from pvtg_bench.images import Picture
from pvtg_reference.multimodal import backbones
from pvtg_reference.multimodal.backbones import SAMPLE_RATE, hub_weights, sound_steps
from tests.sources import blotches

WAV2VEC = hub_weights(backbones.WAV2VEC)


def test_frame_features_are_timms_vgg16_with_a_global_maximum():
    import timm
    from safetensors.torch import load_file
    from torchvision.transforms.functional import normalize, to_tensor

    with torch.device("meta"):
        model = timm.create_model("vgg16.tv_in1k")
    model.load_state_dict(load_file(backbones.VGG16.path()), assign=True)
    pixels = to_tensor(Picture.of(blotches(0)).canonical().resize((224, 224)))
    with torch.inference_mode():
        scaled = normalize(pixels, model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
        expected = model.forward_features(scaled[None]).amax(dim=(2, 3))
    assert backbones.VGG_MAXIMA([blotches(0)]) == pytest.approx(expected.numpy(), abs=1e-3)


def test_electra_loads_as_it_was_published_and_gives_its_cls_vector(tmp_path, monkeypatch):
    """A tiny ELECTRA with random weights: the discriminator, in torch's format."""
    from transformers import ElectraConfig, ElectraForPreTraining

    folder = tmp_path / backbones.ELECTRA
    sizes = dict.fromkeys(("embedding_size", "hidden_size", "intermediate_size"), 8)
    config = ElectraConfig(vocab_size=7, num_hidden_layers=1, num_attention_heads=2, **sizes)
    config.save_pretrained(folder)
    torch.save(
        (model := ElectraForPreTraining(config).eval()).state_dict(), folder / "pytorch_model.bin"
    )
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nred\ncar\n")
    monkeypatch.setenv("PVTG_BENCH_MODELS", str(tmp_path))
    rows = backbones.text_network(backbones.ELECTRA)(["Red car", "car " * 5000])
    with torch.inference_mode():
        expected = model.electra(torch.tensor([[2, 5, 6, 3]])).last_hidden_state[0, 0]
    assert rows.shape == (2, 8)
    assert rows[0] == pytest.approx(expected.numpy(), abs=1e-5)


def test_sound_steps_are_each_seconds_mean_of_the_middle_layer():
    from transformers import Wav2Vec2Model

    samples = np.random.default_rng(0).normal(0, 0.1, 2 * SAMPLE_RATE).astype(np.float32)
    whole = Wav2Vec2Model.from_pretrained(WAV2VEC.folder()).eval()
    with torch.inference_mode():
        scaled = torch.from_numpy((samples - samples.mean()) / samples.std())[None]
        middle = whole(scaled, output_hidden_states=True).hidden_states[6][0].numpy()
    steps = sound_steps(np.array_split(samples, 7), 2.0, WAV2VEC, None)
    assert steps == pytest.approx(np.stack([middle[:49].mean(0), middle[49:].mean(0)]), abs=2e-3)


def test_a_model_of_the_wrong_kind_is_refused():
    with pytest.raises(BenchError, match="is no text encoder"):
        backbones.text_network("facebook/dinov2-small")(["text"])
    with pytest.raises(BenchError, match="Name one like"):
        sound_steps(
            [np.ones(SAMPLE_RATE, np.float32)], 1.0, hub_weights("facebook/dinov2-small"), None
        )


def test_a_long_video_has_300_steps_and_silence_has_none(monkeypatch):
    class Loudness:
        device = "cpu"

        def __call__(self, samples):
            return SimpleNamespace(last_hidden_state=samples.reshape(1, -1, 320).mean(2, True))

    def unscaled(chunk, **_):
        return SimpleNamespace(input_values=torch.from_numpy(chunk))

    monkeypatch.setattr(backbones, "load_once", lambda *_: (unscaled, Loudness()))
    seconds = (np.full(SAMPLE_RATE, second + 1, np.float32) for second in range(900))
    assert sound_steps(seconds, 900.0, WAV2VEC, None)[:, 0] == pytest.approx(np.arange(2, 900, 3))
    monkeypatch.setattr(backbones, "load_once", None)
    for samples in [], [np.zeros(SAMPLE_RATE, np.float32)], [np.ones(10, np.float32)]:
        assert len(sound_steps(samples, 1.0, WAV2VEC, None)) == 0
