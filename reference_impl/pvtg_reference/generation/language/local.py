"""Vision-language models in transformers, with decoding held to the schema by xgrammar."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from pvtg_bench import Failure
from pvtg_bench.files import digest
from pvtg_bench.models import Weights, from_pretrained, in_batches, load_once, torch_device
from pvtg_bench.progress import log
from pvtg_reference.generation.language.model import LanguageModel, Question
from pvtg_reference.generation.large_models import check_room, loading

if TYPE_CHECKING:
    import torch

SMOLVLM = Weights(
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    sha256="74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e",
    revision="d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    patterns=("*.json", "merges.txt"),
)
_VERSION = 2


def hub_model(repository: str) -> Weights:
    return Weights(repository, file="*.safetensors", patterns=("*.json", "*.jinja", "merges.txt"))


class LocalModel(LanguageModel):
    batch = 16

    def __init__(self, weights: Weights, device: str | None = None) -> None:
        super().__init__()
        self.name, self._weights, self._device = weights.repository, weights, device

    @property
    def weights(self) -> tuple[Weights, ...]:
        return (self._weights,)

    @cached_property
    def identity(self) -> str:
        precision, libraries = _precision(torch_device(self._device)), ("transformers", "xgrammar")
        return digest(self._weights.identity, precision, _VERSION, *map(version, libraries))

    def check_ready(self) -> None:
        import transformers  # noqa: F401
        import xgrammar  # noqa: F401

        check_room(self.weights, device := torch_device(self._device))
        if device.type == "cuda" and "Qwen3.5" in self.name and not find_spec("fla"):
            log.warning(
                "%s is much slower without its kernels: pip install flash-linear-attention "
                "causal-conv1d",
                self.name,
            )

    def decoder(self) -> _Decoder:
        """The loaded network. Never keep it, or `release_models` could not free it."""
        return load_once(_Decoder, self._weights, self._device)

    def replies(self, questions: Sequence[Question]) -> list[str | Failure]:
        batches = in_batches(self.decoder().replies, questions, self.batch)
        return [reply for batch in batches for reply in batch]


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

        with loading(weights, device):
            # AutoModelForCausalLM would give Qwen3.5 without its vision tower.
            folder, dtype = weights.folder(), _precision(device)
            model = from_pretrained(AutoModelForImageTextToText, folder, dtype=dtype)
            self.model = model.to(device)
        self.processor = AutoProcessor.from_pretrained(folder)
        tokenizer = self.processor.tokenizer
        tokenizer.padding_side = "left"
        ends = model.generation_config.eos_token_id or []
        self.stops = sorted({*([ends] if isinstance(ends, int) else ends), tokenizer.eos_token_id})
        # The output layer is padded beyond the tokenizer's vocabulary.
        vocabulary = xgrammar.TokenizerInfo.from_huggingface(
            tokenizer, vocab_size=model.config.text_config.vocab_size, stop_token_ids=self.stops
        )
        self.compiler = xgrammar.GrammarCompiler(vocabulary)

    def replies(self, questions: Sequence[Question]) -> list[str | Failure]:
        import torch

        from pvtg_reference.generation.language.constrained import ConstrainedSampler

        images = [[picture.canonical() for picture in q.images] for q in questions]
        inputs = self.processor(
            text=[self.chat(question) for question in questions],
            images=[some for some in images if some] or None,
            padding=True,
            return_tensors="pt",
        ).to(self.model.device, self.model.dtype)
        grammars = [self._grammar(question) for question in questions]
        with torch.inference_mode():
            rows = self.model.generate(
                **inputs,
                do_sample=False,
                max_new_tokens=max(question.max_tokens for question in questions),
                eos_token_id=self.stops,
                pad_token_id=self.stops[0],
                logits_processor=[ConstrainedSampler(grammars, questions)],
            )[:, inputs["input_ids"].shape[1] :].tolist()
        return list(map(self._text, rows, questions, strict=True))

    def _grammar(self, question: Question) -> Any:
        if pattern := _bare_pattern(question.schema):
            return self.compiler.compile_regex(f" ?({pattern})")
        return self.compiler.compile_json_schema(json.dumps(question.schema), any_whitespace=False)

    def _text(self, tokens: list[int], question: Question) -> str | Failure:
        ends = (n for n, token in enumerate(tokens[: question.max_tokens]) if token in self.stops)
        if (end := next(ends, None)) is None:
            return Failure(f"the reply was cut off at {question.max_tokens} tokens")
        text: str = self.processor.tokenizer.decode(
            tokens[:end], clean_up_tokenization_spaces=False
        )
        return json.dumps(text.removeprefix(" ")) if _bare_pattern(question.schema) else text

    def chat(self, question: Question) -> str:
        content = [{"type": "image"}] * len(question.images)
        message = {"role": "user", "content": [*content, {"type": "text", "text": question.prompt}]}
        # The grammar binds from the first token, which leaves no room for thinking.
        thinks = "enable_thinking" in str(self.processor.chat_template)
        options = {"add_generation_prompt": True} | ({"enable_thinking": False} if thinks else {})
        return str(self.processor.apply_chat_template([message], tokenize=False, **options))


def _bare_pattern(schema: dict[str, Any]) -> str | None:
    """A choice or a patterned string is decoded without quotes, which derail small models."""
    if choices := schema.get("enum"):
        return "|".join(map(re.escape, choices)) if isinstance(choices[0], str) else None
    return str(schema.get("pattern", "")).removeprefix("^").removesuffix("$") or None
