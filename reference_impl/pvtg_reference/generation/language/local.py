"""Vision-language models in transformers, with decoding held to the schema by xgrammar."""

from __future__ import annotations

import json
import re
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from PIL import Image

from pvtg_bench.images import Picture
from pvtg_bench.models import Weights, from_pretrained, load_once, torch_device
from pvtg_reference.generation.calls import CallFailed
from pvtg_reference.generation.language.model import LanguageModel, Question
from pvtg_reference.generation.memory import make_room

if TYPE_CHECKING:
    import torch

SMOLVLM = Weights(
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    sha256="74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e",
    revision="d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    patterns=("*.json", "merges.txt"),
)
_VERSION = 1


def hub_model(repository: str) -> Weights:
    return Weights(repository, file="*.safetensors", patterns=("*.json", "*.jinja", "merges.txt"))


class LocalModel(LanguageModel):
    def __init__(self, weights: Weights, device: str | None = None) -> None:
        super().__init__()
        self.name, self._weights, self._device = weights.repository, weights, device

    @cached_property
    def identity(self) -> str:
        return f"{self._weights.identity} {_precision(torch_device(self._device))} {_VERSION}"

    def decoder(self) -> _Decoder:
        """The loaded network. Never keep it, or `release_models` could not free it."""
        load = _SmolVlm if self._weights == SMOLVLM else _Decoder
        return load_once(load, self._weights, self._device)

    def reply(self, question: Question, temperature: float, seed: int) -> str:
        import torch

        try:
            return self.decoder().reply(question, temperature, seed)
        except torch.OutOfMemoryError:
            raise CallFailed("the GPU ran out of memory") from None


def _precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is many times slower than float32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has = torch.cpu.get_capabilities()
        native = device.type == "cpu" and bool(has.get("avx512_bf16") or has.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


class _Decoder:
    def __init__(self, weights: Weights, device: torch.device) -> None:
        import xgrammar
        from transformers import AutoModelForImageTextToText, AutoProcessor

        make_room(folder := weights.folder(), device)
        # AutoModelForCausalLM would give Qwen3.5 without its vision tower.
        model = from_pretrained(AutoModelForImageTextToText, folder, dtype=_precision(device))
        self.model = model.to(device)
        self.processor = AutoProcessor.from_pretrained(folder)
        tokenizer = self.processor.tokenizer
        ends = model.generation_config.eos_token_id or []
        self.stops = sorted({*([ends] if isinstance(ends, int) else ends), tokenizer.eos_token_id})
        # The output layer is padded beyond the tokenizer's vocabulary.
        vocabulary = xgrammar.TokenizerInfo.from_huggingface(
            tokenizer, vocab_size=model.config.text_config.vocab_size, stop_token_ids=self.stops
        )
        self.compiler = xgrammar.GrammarCompiler(vocabulary)

    def reply(self, question: Question, temperature: float, seed: int) -> str:
        import torch
        from xgrammar.contrib.hf import LogitsProcessor

        if pattern := _bare_pattern(question.schema):
            grammar = self.compiler.compile_regex(f" ?({pattern})")
        else:
            schema = json.dumps(question.schema)
            grammar = self.compiler.compile_json_schema(schema, any_whitespace=False)
        sampling = {"temperature": temperature, "top_k": 20, "top_p": 1.0} if temperature else {}
        gpus = [self.model.device] if self.model.device.type == "cuda" else []
        with torch.inference_mode(), torch.random.fork_rng(gpus):
            torch.manual_seed(seed)
            inputs = self.inputs(question)
            tokens = self.model.generate(
                **inputs,
                **sampling,
                do_sample=bool(temperature),
                max_new_tokens=question.max_tokens,
                eos_token_id=self.stops,
                pad_token_id=self.stops[0],
                logits_processor=[LogitsProcessor(grammar)],
            )[0, inputs["input_ids"].shape[1] :].tolist()
        if tokens[-1] not in self.stops:
            raise CallFailed(f"the reply was cut off at {question.max_tokens} tokens")
        text: str = self.processor.tokenizer.decode(tokens[:-1], clean_up_tokenization_spaces=False)
        return json.dumps(text.removeprefix(" ")) if pattern else text

    def inputs(self, question: Question) -> dict[str, Any]:
        images = [picture.canonical() for picture in question.images]
        inputs = self.processor(
            text=self.chat(question), images=images or None, return_tensors="pt"
        )
        return dict(inputs.to(self.model.device, self.model.dtype))

    def chat(self, question: Question) -> str:
        content = [{"type": "image"}] * len(question.images)
        message = {"role": "user", "content": [*content, {"type": "text", "text": question.prompt}]}
        # The grammar binds from the first token, which leaves no room for thinking.
        thinks = "enable_thinking" in str(self.processor.chat_template)
        options = {"add_generation_prompt": True} | ({"enable_thinking": False} if thinks else {})
        return str(self.processor.apply_chat_template([message], tokenize=False, **options))


class _SmolVlm(_Decoder):
    """One tile an image, encoded once: the vision tower costs more than a short answer does."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        super().__init__(weights, device)
        tiles = self.processor.image_processor
        tiles.do_image_splitting, tiles.size = False, tiles.max_image_size
        self.features = lru_cache(maxsize=512)(self._features)
        blank = self.processor(text="<image>", images=[Image.new("RGB", (8, 8))])
        self.placeholder = self.processor.tokenizer.decode(blank["input_ids"][0])

    def _features(self, picture: Picture) -> torch.Tensor:
        pixels = self.processor.image_processor([picture.canonical()], return_tensors="pt")
        encoded = self.model.get_image_features(pixels["pixel_values"].to(self.model.device))
        features: torch.Tensor = encoded.pooler_output[0]
        return features

    def inputs(self, question: Question) -> dict[str, Any]:
        from transformers.modeling_outputs import BaseModelOutputWithPooling

        text = self.chat(question).replace("<image>", self.placeholder, len(question.images))
        inputs = dict(self.processor.tokenizer(text, return_tensors="pt").to(self.model.device))
        if features := [self.features(picture) for picture in question.images]:
            encoded = BaseModelOutputWithPooling(pooler_output=features)
            inputs["mm_encoder_outputs"] = {"image": encoded}
        return inputs


def _bare_pattern(schema: dict[str, Any]) -> str | None:
    """A choice or a patterned string is decoded without quotes, which derail small models."""
    if choices := schema.get("enum"):
        return "|".join(map(re.escape, choices)) if isinstance(choices[0], str) else None
    return str(schema.get("pattern", "")).removeprefix("^").removesuffix("$") or None
