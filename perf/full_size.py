"""Stage 2's large models at their published sizes, with random weights and scripted replies.

The files are sparse, so they take no room on a disk and read as zeros. The usual code loads them,
and the weights are then drawn on the device: kernels run faster on zeros.
"""

import json
import struct
import weakref
from pathlib import Path

import diffusers
import torch
import transformers
from safetensors.torch import save_file

from perf.timing import timed
from pvtg_bench.models import load_once
from pvtg_reference.generation.directors import prompts
from pvtg_reference.generation.editors import diffusion
from pvtg_reference.generation.language import constrained, local
from pvtg_reference.generation.language.backends import QWEN
from tests.reference.generation import scripted, tiny

_SHARD_BYTES = 5 * 10**9
_EDIT, _KLEIN = diffusion.QWEN_EDIT.repository, diffusion.KLEIN.repository
# A sentence of the length that the prompts ask for, in place of each short one.
_SENTENCE = "Keep the main subject clear and large, so that a viewer sees what the video is about."
_TEXTS = {"anchor_summary", "reason", "expected_benefit", "instruction", "evidence", "requirement"}


def _decoder(hidden, inner, layers, heads, shared_heads, vocabulary, **others):
    names = "hidden_size intermediate_size num_hidden_layers num_attention_heads"
    names += " num_key_value_heads vocab_size"
    sizes = hidden, inner, layers, heads, shared_heads, vocabulary
    return dict(zip(names.split(), sizes, strict=True)) | others


def _networks(tokenizer):
    """Each folder's class and configuration. What is not given is the library's default."""
    rope, ids = {"rope_type": "default", "rope_theta": 1e6}, tiny.token_ids(tokenizer)
    mixed = rope | {"mrope_section": [11, 11, 10], "partial_rotary_factor": 0.25}
    language = transformers.Qwen3_5Config(
        text_config=_decoder(
            5120, 17408, 64, 24, 4, 248320, linear_num_value_heads=48, rope_parameters=mixed
        ),
        vision_config={"out_hidden_size": 5120},
        **ids,
    )
    encoder = transformers.Qwen2_5_VLConfig(
        text_config=_decoder(
            3584, 18944, 28, 28, 4, 152064, rope_parameters=rope | {"mrope_section": [16, 24, 24]}
        ),
        vision_config={"hidden_size": 1280},
        **ids,
    )
    return {
        QWEN: transformers.Qwen3_5ForConditionalGeneration(language),
        f"{_EDIT}/text_encoder": transformers.Qwen2_5_VLForConditionalGeneration(encoder),
        f"{_EDIT}/transformer": diffusers.QwenImageTransformer2DModel(zero_cond_t=True),
        f"{_EDIT}/vae": diffusers.AutoencoderKLQwenImage(),
        f"{_KLEIN}/text_encoder": transformers.Qwen3ForCausalLM(
            transformers.Qwen3Config(**_decoder(2560, 9728, 36, 32, 8, 151936, head_dim=128))
        ),
        f"{_KLEIN}/transformer": diffusers.Flux2Transformer2DModel(
            num_layers=5,
            num_single_layers=20,
            num_attention_heads=24,
            joint_attention_dim=7680,
            guidance_embeds=False,
        ),
        f"{_KLEIN}/vae": diffusers.AutoencoderKLFlux2(),
    }


def save_all(folder: Path) -> None:
    # Trained on our own prose, it cuts a prompt into about as many tokens as a real one does.
    prose = map(Path.read_text, [*Path("docs").glob("*.md"), Path(prompts.__file__)])
    tokenizer = tiny.byte_tokenizer().train_new_from_iterator(prose, 8000, show_progress=False)
    tiny.save_all(folder, tokenizer, image_area=4096**2)
    with torch.device("meta"):
        networks = _networks(tokenizer)
    for name, network in networks.items():
        _save_sparse(network, folder / name)
    (folder / QWEN / "generation_config.json").unlink()
    lora = {}
    for name, layer in networks[f"{_EDIT}/transformer"].named_modules():
        if isinstance(layer, torch.nn.Linear) and (".attn." in name or "_mlp." in name):
            lora[f"{name}.lora_down.weight"] = torch.zeros(64, layer.in_features).bfloat16()
            lora[f"{name}.lora_up.weight"] = torch.zeros(layer.out_features, 64).bfloat16()
            lora[f"{name}.alpha"] = torch.tensor(8.0)
    save_file(lora, folder / diffusion.LIGHTNING.repository / diffusion.LIGHTNING.file)


def _save_sparse(network, folder: Path) -> None:
    (earlier,) = folder.glob("*.safetensors")
    earlier.unlink()
    if isinstance(network, diffusers.ModelMixin):
        network.save_config(folder)
    else:
        network.config.save_pretrained(folder)
    shards, end = [{}], 0
    for name, tensor in network.state_dict().items():
        if end > _SHARD_BYTES:
            shards, end = [*shards, {}], 0
        kind, width = ("BF16", 2) if tensor.is_floating_point() else ("I64", 8)
        span = [end, end := end + width * tensor.numel()]
        shards[-1][name] = {"dtype": kind, "shape": tensor.shape, "data_offsets": span}
    places = {}
    for number, shard in enumerate(shards, 1):
        path = earlier.with_stem(f"{earlier.stem}-{number:05}-of-{len(shards):05}")
        header = json.dumps(shard).encode()
        header += b" " * (-len(header) % 8)
        with path.open("wb") as file:
            file.write(struct.pack("<Q", len(header)) + header)
            file.truncate(8 + len(header) + [*shard.values()][-1]["data_offsets"][1])
        places |= dict.fromkeys(shard, path.name)
    index = {"metadata": {}, "weight_map": places}
    earlier.with_suffix(".safetensors.index.json").write_text(json.dumps(index))


def stand_in() -> list[float]:
    """Draw weights when a model loads, and hold replies to a script. Returns each load's time."""
    drawn, tokenizers, loads = weakref.WeakSet(), [], []

    def load_and_draw(load, weights, device):
        seconds, loaded = timed(lambda: load_once(load, weights, device))
        if loaded not in drawn:
            loads.append(seconds)
            drawn.add(loaded)
            parts = vars(loaded).values()
            for network in (part for part in parts if isinstance(part, torch.nn.Module)):
                for weight in network.parameters():
                    weight.data.normal_(weight.ndim == 1, 0.01)
            if isinstance(loaded, local._Decoder):
                tokenizers[:] = [loaded.processor.tokenizer]
        return loaded

    class Prompter(constrained.ConstrainedSampler):
        def __init__(self, grammars, questions):
            super().__init__(grammars, questions)
            scripts = [tokenizers[0].encode(_reply(question)) for question in questions]
            self.script = iter(torch.tensor(scripts).T)

        def __call__(self, tokens, scores):
            if (wanted := next(self.script, None)) is not None:
                scores.scatter_(1, wanted[:, None].to(scores.device), 1e4)
            return super().__call__(tokens, scores)

    local.load_once = diffusion.load_once = load_and_draw
    constrained.ConstrainedSampler = Prompter
    return loads


def _reply(question) -> str:
    """No frame has text over it, a plan fuses two frames, and the first edit is accepted."""
    verdict = scripted.verdict("Perfect")
    reply = {
        "Finding": {"evidence": "", "found": False},
        "Plan": scripted.PLAN,
        "Verdict": verdict | {"atomic_checks": verdict["atomic_checks"] * 4},
    }[question.answer.__name__]

    def lengthened(fields):
        return {key: _SENTENCE if key in _TEXTS else value for key, value in fields.items()}

    return json.dumps(json.loads(json.dumps(reply), object_hook=lengthened))
